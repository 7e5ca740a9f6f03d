/* Making a mask: one distance transform extends the solid set, and a second gives it its edge. */
#include <math.h>

#include "host/ops/op.h"

/* Squared distances are kept in 32 bits. */
enum { MAX_SIDE = 32768 };

static crk_status add(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    const crk_shape shape = plan->program.output;
    if (!isfinite(step->threshold) || !isfinite(step->extend)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the threshold is %g and the extension %g px; both must be finite",
                        step->threshold, step->extend);
    }
    CRK_TRY(crk_check_edge(step->edge, "px"));
    if (crk_max(shape.nx, crk_max(shape.ny, shape.nz)) > MAX_SIDE) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "masks can be made for sides of up to %d px", MAX_SIDE);
    }
    /* No other voxel is nearer than 1, so a shorter extension changes nothing. */
    const bool extends = fabs(step->extend) > 1;
    if (extends) {
        crk_stage *extend = crk_add_stage(plan, index, CRK_OP_DISTANCE);
        extend->threshold = step->threshold;
        extend->distance = step->extend;
    }
    crk_stage *soften = crk_add_stage(plan, index, CRK_OP_DISTANCE);
    soften->softens = true;
    soften->threshold = extends ? 0.5 : step->threshold;
    soften->distance = step->edge;
    soften->negate = step->invert != 0;
    crk_set_view(plan, index, CRK_PASS_ALONG_Z, CRK_VIEW_COVERAGE);
    return CRK_OK;
}

static void expect(const crk_stage *stage, const crk_region *region, crk_expectation *passes) {
    (void)region;
    passes[CRK_PASS_ALONG_X] = passes[CRK_PASS_ALONG_Y] = crk_all_inside(crk_pixels(stage->input));
    passes[CRK_PASS_ALONG_Z] = crk_in_any_zones(crk_pixels(stage->input));
}

static double cpu_seconds(const crk_stage *stage) {
    (void)stage;
    return 8e-9;
}

const crk_op crk_op_distance = {.name = "distance transform",
                                .steps = {{CRK_STEP_MAKE_MASK, "make mask", add, 0}},
                                .passes = {"along x", "along y", "along z"},
                                .expect = expect,
                                .cpu_seconds = cpu_seconds};
