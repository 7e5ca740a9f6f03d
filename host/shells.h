/* Tables with a value for each shell round(k). */
#ifndef CRK_HOST_SHELLS_H
#define CRK_HOST_SHELLS_H

#include "host/plan.h"

/* The coefficients of a half spectrum that lie in one shell. */
typedef struct crk_shell_size {
    int64_t all;
    int64_t mirrored; /* those at kx = 0 or kx = nx / 2, which are there with their Friedel mates */
} crk_shell_size;

/* One for each of the shape's shells, to be freed; NULL without memory. */
crk_shell_size *crk_shell_sizes(crk_shape shape);

/* Refuses all but the squares and cubes, whose squared shells are whole numbers of 32 bits. `what`
 * needs that. */
crk_status crk_check_whole_shells(crk_shape shape, const char *what);

/* Has a stage take each image's group, if step `index` has groups. */
crk_status crk_take_groups(crk_plan *plan, int index, crk_stage *stage);

/* Gives a stage a table of zeros with so many rows, which lies in plan->tables[index]. */
crk_status crk_add_table(crk_plan *plan, int index, crk_stage *stage, int32_t groups);

/* The same, with the values of the step's own table. None may be less than `least`. */
crk_status crk_copy_table(crk_plan *plan, int index, crk_stage *stage, float least);

static inline int64_t crk_table_rows(const crk_shell_table *table) {
    return crk_max(table->groups, 1);
}

#endif
