/* What the targets of crk_star_write() mean for each row and size row. */
#ifndef CRK_HOST_IO_STAR_CHANGE_H
#define CRK_HOST_IO_STAR_CHANGE_H

#include "host/io/star/star.h"

typedef struct crk_change {
    bool applies;                      /* if not, no value is rewritten, even where two conflict */
    bool dropped;                      /* an optics group that is left out */
    double old_pixel_size, pixel_size; /* 0 for unknown */
    double scale;
    int64_t box;             /* 0 for unchanged */
    crk_shape input, output; /* zeros for unknown */
} crk_change;

typedef struct crk_changes {
    crk_star_target *targets; /* of each stack */
    crk_change *size_rows;
    bool applies;                    /* to any row */
    crk_fields for_rows, for_groups; /* the columns that these must have */

    /* Of a subset; otherwise zeros. Its targets have no name where the old one stays. */
    const uint8_t *keep;
    char **names; /* the memory of the targets' names */
    int64_t name_count;
} crk_changes;

/* change.c: checks the caller's targets. Whatever the status, call crk_changes_free(). */
crk_status crk_changes_plan(crk_changes *changes, const crk_star *star,
                            const crk_star_target *targets);
void crk_changes_free(crk_changes *changes);
crk_change crk_change_of_row(const crk_changes *changes, const crk_particle *row);

/* change.c: refuses a name that a STAR file cannot hold. */
crk_status crk_check_stack_name(const char *name, bool whole_file);

/* subset.c: the other way to plan, for crk_star_write_rows() to a table at `path`. */
crk_status crk_changes_plan_subset(crk_changes *changes, const crk_star *star, const uint8_t *keep,
                                   const char *path);

/* unchanged.c: refuses, or warns of, what a table says that cannot follow its images. */
crk_status crk_check_unchanged(const crk_star *star, const crk_changes *changes);

/* A row that is being rewritten. */
typedef struct crk_rewrite {
    crk_change change;
    crk_values values; /* as they were */
    crk_fields fields; /* of its category, with those that are added */
    bool has_detector; /* anywhere in the table */
} crk_rewrite;

/* rewrite.c: whether a field may change, and then its new value or NaN to keep the old. */
bool crk_is_rewritten(const crk_rewrite *row, crk_field field);
double crk_new_value(const crk_rewrite *row, crk_field field, double old);

/* Warp gives a subtomogram's place in units of its row's _rlnPixelSize. */
static inline bool crk_has_warp_coordinates(crk_fields fields) {
    return CRK_HAS(fields, CRK_FIELD_WARP_PIXEL_SIZE) && CRK_HAS(fields, CRK_FIELD_COORDINATE_Z);
}

#endif
