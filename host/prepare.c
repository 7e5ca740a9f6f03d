/* Chooses the code that does each stage, and has the back end prepare it. */
#include "host/ops/op.h"

/* Takes stage `gone` out, and gives its steps to the stage before it. */
static void remove_stage(crk_plan *plan, int gone) {
    crk_program *program = &plan->program;
    program->stage_count--;
    for (int stage = gone; stage < program->stage_count; stage++) {
        program->stages[stage] = program->stages[stage + 1];
        plan->step_of_stage[stage] = plan->step_of_stage[stage + 1];
    }
    for (int step = 0; step < program->step_count; step++) {
        program->views[step].stage -= program->views[step].stage >= gone;
        program->views[step].lead_stage -= program->views[step].lead_stage >= gone;
    }
}

static crk_method best_method(const crk_plan *plan) {
    if (plan->backend == CRK_BACKEND_CUDA) {
        return plan->program.options.plain_kernels ? CRK_CUDA_PLAIN : CRK_CUDA_TUNED;
    }
    return plan->backend == CRK_BACKEND_CPU ? CRK_CPU_VECTORS : CRK_BY_REFERENCE;
}

/* The best code is offered first, fused with the next stage if it can be. If the GPU has none for
 * this stage, or cannot launch it, the stage goes to the plain kernels on its own. */
static crk_status prepare_stage(crk_plan *plan, int index) {
    crk_stage *stage = &plan->program.stages[index];
    const crk_stage alone = *stage;
    const crk_op *op = crk_op_of(stage);
    stage->method = best_method(plan);
    const bool fused = (stage->method == CRK_CPU_VECTORS || stage->method == CRK_CUDA_TUNED) &&
                       op->fuse != NULL && index + 1 < plan->program.stage_count &&
                       op->fuse(stage, stage + 1);
    bool declined = false;
    CRK_TRY(plan->table->prepare(plan->state, index, &declined));
    if (declined) {
        *stage = alone;
        stage->method = CRK_CUDA_PLAIN;
        return plan->table->prepare(plan->state, index, &declined);
    }
    if (fused) {
        remove_stage(plan, index + 1);
    }
    return CRK_OK;
}

crk_status crk_prepare_backend(crk_plan *plan) {
    crk_choose_levels(&plan->program);
    CRK_TRY(plan->table->create(&plan->program, &plan->state));
    for (int index = 0; index < plan->program.stage_count; index++) {
        CRK_TRY(prepare_stage(plan, index));
    }
    crk_lay_out(plan);
    return plan->table->complete != NULL ? plan->table->complete(plan->state) : CRK_OK;
}
