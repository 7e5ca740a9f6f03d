#include "host/ops/op.h"

#define ADDRESS(NAME, name) &crk_op_##name,
static const crk_op *const ops[CRK_OP_KINDS] = {CRK_FOR_EACH_OPERATION(ADDRESS)};

const crk_op *crk_op_of(const crk_stage *stage) {
    return ops[stage->kind];
}

const char *crk_pass_name(const crk_stage *stage, int pass) {
    const char *name = crk_op_of(stage)->passes[pass];
    return name != NULL ? name : "a pass that it should not make";
}

const crk_step_type *crk_step_type_of(crk_step_kind kind) {
    for (int op = 0; op < CRK_OP_KINDS; op++) {
        for (int i = 0; i < CRK_MOST_STEP_TYPES; i++) {
            if (ops[op]->steps[i].add != NULL && ops[op]->steps[i].kind == kind) {
                return &ops[op]->steps[i];
            }
        }
    }
    return NULL;
}

void crk_expect_one_pass(const crk_stage *stage, const crk_region *region,
                         crk_expectation *passes) {
    (void)region;
    passes[CRK_PASS_WRITE] = crk_all_inside(crk_pixels(stage->input));
}
