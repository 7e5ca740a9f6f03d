/* A cryoSPARC table behind a crk_star. Its rows, stacks and targets are those of host/io/star; only
 * the reading and writing of the file are here.
 *
 * A job may split its particles' fields over a main file and a passthrough file. A joined row is a
 * row of the first followed by the row of the second that has the same uid. */
#ifndef CRK_HOST_IO_CS_CS_H
#define CRK_HOST_IO_CS_CS_H

#include "host/io/cs/npy.h"
#include "host/io/star/change.h"

#include <math.h>

#define CRK_DEGREES_PER_RADIAN (180 / M_PI)

struct crk_cs {
    crk_npy main, passthrough; /* the second is zeros if there is none */
    int32_t *partners;         /* for each row, its row in the passthrough file */
    char *left_out;            /* a likely passthrough file that was not needed, or NULL */

    crk_npy_field *fields; /* of a joined row: the main file's, then those that it lacks */
    int64_t field_count;
    const crk_npy_field *path, *index, *shape, *pixel_size, *sign; /* the last three may be NULL */
    int64_t exposure_groups;
};

static inline const crk_npy_field *crk_cs_field(const crk_cs *table, const char *name) {
    return crk_npy_find(table->fields, table->field_count, name);
}

/* The file that a field comes from, and from whose folder its paths start. */
static inline const crk_npy *crk_cs_file_of(const crk_cs *table, const crk_npy_field *field) {
    return field < table->fields + table->main.field_count ? &table->main : &table->passthrough;
}

#define CRK_CS_ROW_FAILURE(star, index, format, ...)                                               \
    CRK_FAIL(CRK_ERROR_FORMAT, "%s, row %" PRId64 ": " format, (star)->path, (index) + 1,          \
             __VA_ARGS__)

/* load.c: sets `cs`, the rows and the stacks. `passthrough` may be NULL. */
crk_status crk_cs_load(crk_star *star, const char *passthrough);
void crk_cs_free(crk_cs *table);

/* load.c: refuses a field, unless it is NULL, that is not `count` numbers of one of NumPy's
 * `kinds`. A count of 0 allows any. */
crk_status crk_cs_check_numbers(const crk_cs *table, const crk_npy_field *field, const char *kinds,
                                int64_t count);

/* load.c: the same for the field of that name, which is left NULL if the table lacks it. */
crk_status crk_cs_find_numbers(const crk_cs *table, const char *name, const char *kinds,
                               int64_t count, const crk_npy_field **field);

/* passthrough.c: sets `fields`, with those of the named passthrough file, or with NULL of one that
 * lies beside the main file and has what that lacks. */
crk_status crk_cs_join(crk_star *star, const char *passthrough);

/* Is called with each joined row in turn, and may change it. */
typedef crk_status crk_cs_visitor(void *context, int64_t index, char *row);

/* rows.c: the first sets a checksum of the rows, and the second refuses rows that have changed. */
crk_status crk_cs_visit_first(crk_star *star, crk_cs_visitor *visit, void *context);
crk_status crk_cs_visit(const crk_star *star, crk_cs_visitor *visit, void *context);

/* ctf.c */
crk_status crk_cs_read_ctfs(const crk_star *star, crk_ctf *ctfs);

/* write.c: with a NULL `output` it only checks. */
crk_status crk_cs_write(const crk_star *star, const crk_changes *changes, crk_output *output);

/* group.c: refuses a table's name that a .csg file cannot hold, or whose .csg is another's. */
crk_status crk_cs_check_group(const char *path);

/* group.c: gives the output of a table of so many rows its .csg file. */
crk_status crk_cs_add_group(const crk_cs *table, int64_t rows, crk_output *output);

#endif
