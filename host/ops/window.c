/* A crop, or a pad with zeros, about a whole pixel. */
#include <math.h>

#include "host/ops/op.h"
#include "host/region.h"

static crk_status add(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    CRK_TRY(crk_check_shape(step->box));
    CRK_TRY(crk_check_center(step->center, plan->program.output));
    crk_stage *stage = crk_add_stage(plan, index, CRK_OP_WINDOW);
    for (int axis = 0; axis < 3; axis++) {
        if (step->center[axis] != floor(step->center[axis])) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "the centre's %c is %g px, but a window moves whole pixels; round it",
                            "xyz"[axis], step -> center[axis]);
        }
        stage->region.center[axis] = step->center[axis];
    }
    stage->output = plan->program.output = step->box;
    crk_set_view(plan, index, CRK_PASS_WRITE, CRK_VIEW_COVERAGE);
    return CRK_OK;
}

/* How many of the output's pixels along one axis lie within the input. */
static int64_t overlap(int64_t from, int64_t to, double center) {
    const int64_t first = (int64_t)center - to / 2;
    return crk_max(0, crk_min(first + to, from - from / 2) - crk_max(first, -(from / 2)));
}

static int64_t copied_pixels(const crk_stage *stage) {
    const double *center = stage->region.center;
    return overlap(stage->input.nx, stage->output.nx, center[0]) *
           overlap(stage->input.ny, stage->output.ny, center[1]) *
           overlap(stage->input.nz, stage->output.nz, center[2]);
}

static void expect(const crk_stage *stage, const crk_region *region, crk_expectation *passes) {
    (void)region;
    const uint64_t copied = (uint64_t)copied_pixels(stage);
    passes[CRK_PASS_WRITE] =
        crk_exactly((crk_coverage){copied, 0, (uint64_t)crk_pixels(stage->output) - copied});
}

static double cpu_seconds(const crk_stage *stage) {
    (void)stage;
    return 0.3e-9;
}

static crk_level_effect level_effect(const crk_stage *stage) {
    return copied_pixels(stage) == crk_pixels(stage->output) ? CRK_PASSES_LEVEL : CRK_NEEDS_LEVEL;
}

const crk_op crk_op_window = {.name = "window",
                              .steps = {{CRK_STEP_WINDOW, "window", add, false}},
                              .passes = {"writing the pixels"},
                              .expect = expect,
                              .cpu_seconds = cpu_seconds,
                              .level_effect = level_effect};
