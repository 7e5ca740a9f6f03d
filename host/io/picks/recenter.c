/* Moves refined particles' boxes onto a point of their reference, by default its centre. */
#include "host/io/picks/picks.h"

#include <math.h>

static bool is_origin(const double point[3]) {
    return point[0] == 0 && point[1] == 0 && point[2] == 0;
}

static crk_status pixel_size_of_particles(const crk_table *optics, double *size) {
    for (int64_t group = 0; group < optics->count; group++) {
        double own = 0;
        CRK_TRY(crk_table_number(optics, group, crk_field_name(CRK_FIELD_PIXEL_SIZE), &own));
        *size = group == 0 ? own : *size;
        if (!(fabs(own - *size) < CRK_SAME_PIXEL_SIZE * *size)) {
            return CRK_ROW_FAILURE(optics, group,
                                   "the particles have no one pixel size (%g and %g A); give "
                                   "--recenter-at in Angstrom, such as 10,0,-25A",
                                   *size, own);
        }
    }
    return CRK_OK;
}

crk_status crk_recentering_point(const crk_picker *self, double target[3]) {
    const crk_pick_options *options = &self->options;
    double unit = 1;
    if (options->center_in_pixels && !is_origin(options->center)) {
        CRK_TRY(pixel_size_of_particles(self->shared.optics, &unit));
    }
    for (int axis = 0; axis < 3; axis++) {
        target[axis] = unit * options->center[axis];
    }
    return CRK_OK;
}

/* Where a point of the reference appears in a row's image. */
static crk_status project(const crk_table *table, int64_t row, const double point[3],
                          double seen[2]) {
    static const char *const labels[] = {"_rlnAngleRot", "_rlnAngleTilt", "_rlnAnglePsi"};
    double angles[3] = {0};
    for (int i = 0; i < 3 && !is_origin(point); i++) {
        CRK_TRY(crk_table_number(table, row, labels[i], &angles[i]));
        angles[i] *= M_PI / 180;
    }
    const double rot = angles[0], tilt = angles[1], psi = angles[2];
    const double u = (point[0] * cos(rot) + point[1] * sin(rot)) * cos(tilt) - point[2] * sin(tilt);
    const double v = point[1] * cos(rot) - point[0] * sin(rot);
    seen[0] = u * cos(psi) + v * sin(psi);
    seen[1] = v * cos(psi) - u * sin(psi);
    return CRK_OK;
}

crk_status crk_recenter(const crk_micrograph *micrograph, int64_t row, const double target[3],
                        double point[2], double origin[2]) {
    static const char *const labels[] = {"_rlnOriginXAngst", "_rlnOriginYAngst"};
    const crk_table *table = micrograph->table;
    double seen[2];
    for (int axis = 0; axis < 2; axis++) {
        if (!crk_table_has(table, labels[axis])) {
            return CRK_FAIL(CRK_ERROR_FORMAT,
                            "%s has no %s to recentre by; name the _data.star of a refinement or "
                            "classification, or leave out --recenter",
                            table->path, labels[axis]);
        }
        CRK_TRY(crk_table_number(table, row, labels[axis], &origin[axis]));
    }
    CRK_TRY(project(table, row, target, seen));
    for (int axis = 0; axis < 2; axis++) {
        const double shift = (origin[axis] - seen[axis]) / micrograph->pixel_size;
        point[axis] -= round(shift);
        origin[axis] = micrograph->pixel_size * (shift - round(shift));
        if (!isfinite(point[axis])) {
            return CRK_ROW_FAILURE(table, row, "its %s is too large to recentre by; mend it",
                                   labels[axis]);
        }
    }
    return CRK_OK;
}
