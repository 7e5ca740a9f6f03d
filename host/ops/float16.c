/* The conversions of a batch's input from float16 and of its output to float16. Options ask for
 * them, so they belong to no step. */
#include "host/ops/op.h"

crk_status crk_add_from_float16(crk_plan *plan) {
    crk_add_stage(plan, CRK_NO_STEP, CRK_OP_FLOAT16);
    return crk_use_operand(plan, CRK_OPERAND_FLOAT16_INPUT, crk_pixels(plan->program.input));
}

crk_status crk_add_to_float16(crk_plan *plan) {
    crk_stage *stage = crk_add_stage(plan, CRK_NO_STEP, CRK_OP_FLOAT16);
    stage->to_float16 = true;
    stage->writes = false;
    return crk_use_operand(plan, CRK_OPERAND_FLOAT16_OUTPUT, crk_pixels(stage->output));
}

crk_status crk_require_float32(const crk_plan *plan, const char *input) {
    if (plan->program.options.float16_input) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "%s cannot be float16; convert with a plan that has no steps first", input);
    }
    return CRK_OK;
}

static double cpu_seconds(const crk_stage *stage) {
    (void)stage;
    return 0.3e-9;
}

const crk_op crk_op_float16 = {.name = "float16 conversion",
                               .passes = {"writing the pixels"},
                               .expect = crk_expect_one_pass,
                               .cpu_seconds = cpu_seconds};
