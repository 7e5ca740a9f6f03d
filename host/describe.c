/* Says in words what a plan chose. */
#include <stdio.h>
#include <stdlib.h>

#include "host/ops/op.h"

/* Each stage's line is well under this, with every step's name in it. */
enum { LINE_BYTES = 768 };

static char *describe_stage(const crk_plan *plan, int index, char *text) {
    const crk_program *program = &plan->program;
    const crk_stage *stage = &program->stages[index];
    const char *separator = "  ";
    if (stage->kind == CRK_OP_FLOAT16) {
        text += sprintf(text, "  %s float16", stage->to_float16 ? "to" : "from");
    }
    for (int step = 0; step < program->step_count; step++) {
        if (program->views[step].stage == index) {
            text +=
                sprintf(text, "%s%s", separator, crk_step_type_of(plan->steps[step].kind)->name);
            separator = " + ";
        } else if (program->views[step].lead_stage == index) {
            text += sprintf(text, "  %s", crk_op_of(stage)->name);
        }
    }
    return text + sprintf(text, ", %lld x %lld x %lld: %.200s\n", (long long)stage->output.nx,
                          (long long)stage->output.ny, (long long)stage->output.nz,
                          plan->table->describe(plan->state, index));
}

crk_status crk_describe(crk_plan *plan) {
    const crk_program *program = &plan->program;
    char *text = plan->description = malloc((size_t)(program->stage_count + 1) * LINE_BYTES);
    if (text == NULL) {
        return CRK_OUT_OF_MEMORY("the plan's description");
    }
    text += sprintf(text, "back end %s%s%s\n", crk_backend_name(plan->backend),
                    plan->choice[0] == '\0' ? "" : ", as ", plan->choice);
    for (int stage = 0; stage < program->stage_count; stage++) {
        text = describe_stage(plan, stage, text);
    }
    return CRK_OK;
}

const char *crk_plan_describe(const crk_plan *plan) {
    return plan == NULL ? "" : plan->description;
}
