#include "host/settings.h"

#include <math.h>

#include "host/ctf.h"
#include "host/ops/op.h"

crk_status crk_read_whole_pixels(const double lengths[3], crk_shape shape, const char *what,
                                 int32_t whole[3]) {
    for (int axis = 0; axis < 3; axis++) {
        const char name = "xyz"[axis];
        if (!(fabs(lengths[axis]) <= (double)CRK_MAX_SIDE)) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "the %s's %c is %g px; it must be finite and within %lld px", what,
                            name, lengths[axis], (long long)CRK_MAX_SIDE);
        }
        whole[axis] = (int32_t)lengths[axis];
        if (whole[axis] != lengths[axis]) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "the %s's %c is %g px, but this step moves whole pixels; round it",
                            what, name, lengths[axis]);
        }
    }
    if (shape.nz == 1 && whole[2] != 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the %s's z is %g px in a 2D image; set it to 0", what,
                        lengths[2]);
    }
    return CRK_OK;
}

crk_status crk_check_scale(double scale) {
    return isfinite((float)scale)
               ? CRK_OK
               : CRK_FAIL(CRK_ERROR_ARGUMENT, "the scale %g is not a finite float32", scale);
}

static crk_status read_origin(const crk_stage *stage, const double coordinate[3],
                              crk_settings *settings) {
    const crk_shape micrograph = stage->window.micrograph;
    const double truncated[] = {trunc(coordinate[0]), trunc(coordinate[1]), trunc(coordinate[2])};
    CRK_TRY(crk_read_whole_pixels(truncated, micrograph, "coordinate", settings->origin));
    if (crk_over_window(stage, settings).zones.inside == 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "its box at (%g, %g, %g) lies wholly outside the micrograph of %lld x %lld "
                        "x %lld px; check the scale of the coordinates, or leave it out",
                        coordinate[0], coordinate[1], coordinate[2], (long long)micrograph.nx,
                        (long long)micrograph.ny, (long long)micrograph.nz);
    }
    return CRK_OK;
}

static crk_status read_group(const crk_plan *plan, int64_t group, crk_settings *settings) {
    settings->group = group;
    if (group < 0 || group >= plan->groups) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "its group is %lld; the plan's run from 0 to %d",
                        (long long)group, plan->groups - 1);
    }
    return CRK_OK;
}

static crk_status read_for_stage(const crk_plan *plan, const crk_stage *stage,
                                 const crk_geometry *own, crk_settings *settings) {
    if (stage->takes & CRK_TAKES_SHIFT) {
        CRK_TRY(crk_read_whole_pixels(own->shift, stage->input, "shift", settings->shift));
    }
    if (stage->takes & CRK_TAKES_SCALE) {
        CRK_TRY(crk_check_scale(own->scale));
        settings->scale = own->scale;
    }
    CRK_TRY(stage->takes & CRK_TAKES_ORIGIN ? read_origin(stage, own->coordinate, settings)
                                            : CRK_OK);
    CRK_TRY(stage->takes & CRK_TAKES_GROUP ? read_group(plan, own->group, settings) : CRK_OK);
    return stage->takes & CRK_TAKES_CTF ? crk_read_ctf(stage, &own->ctf, settings) : CRK_OK;
}

crk_status crk_read_settings(const crk_plan *plan, const crk_geometry *own,
                             crk_settings *settings) {
    memset(settings, 0, offsetof(crk_settings, ctf));
    for (int index = 0; index < plan->program.stage_count; index++) {
        CRK_TRY(read_for_stage(plan, &plan->program.stages[index], own, settings));
    }
    return CRK_OK;
}
