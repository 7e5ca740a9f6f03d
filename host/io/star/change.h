/* What the targets of crk_star_write() mean for each row and optics group. */
#ifndef CRK_HOST_IO_STAR_CHANGE_H
#define CRK_HOST_IO_STAR_CHANGE_H

#include "host/io/star/star.h"

typedef struct crk_change {
    double pixel_size; /* 0 for unchanged */
    double scale;
    int64_t box; /* 0 for unchanged */
} crk_change;

typedef struct crk_changes {
    crk_star_target *targets; /* of each stack */
    char *quotes;             /* that each target's name needs, or NUL */
    crk_change *groups;       /* in the order of crk_star.groups */
} crk_changes;

/* Checks the caller's targets. Whatever the status, call crk_changes_free(). */
crk_status crk_changes_plan(crk_changes *changes, const crk_star *star,
                            const crk_star_target *targets);
void crk_changes_free(crk_changes *changes);

crk_change crk_change_of_row(const crk_changes *changes, const crk_particle *row);

#endif
