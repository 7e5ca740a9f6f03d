/* v becomes -v. */
#include "host/ops/op.h"

static crk_status add(crk_plan *plan, int index) {
    /* After a normalisation it is only the sign of that stage's scale. */
    if (index > 0 && plan->steps[index - 1].kind == CRK_STEP_NORMALIZE) {
        crk_last_stage(plan)->negate = true;
        crk_set_view(plan, index, CRK_PASS_APPLY, CRK_VIEW_ALL_INSIDE);
    } else {
        crk_add_stage(plan, index, CRK_OP_INVERT);
        crk_set_view(plan, index, CRK_PASS_WRITE, CRK_VIEW_COVERAGE);
    }
    return CRK_OK;
}

static double cpu_seconds(const crk_stage *stage) {
    (void)stage;
    return 0.3e-9;
}

static crk_level_effect level_effect(const crk_stage *stage) {
    (void)stage;
    return CRK_NEGATES_LEVEL;
}

const crk_op crk_op_invert = {.name = "inversion",
                              .steps = {{CRK_STEP_INVERT, "invert", add, 0}},
                              .passes = {"writing the pixels"},
                              .expect = crk_expect_one_pass,
                              .cpu_seconds = cpu_seconds,
                              .level_effect = level_effect};
