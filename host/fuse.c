/* Normalising is linear, so a mask's background value after it follows from sums over the pixels
 * before it. One measuring pass and one writing pass then do both steps. */
#include "host/plan.h"
#include "host/region.h"

static bool can_fuse(const crk_stage *normalize, const crk_stage *mask) {
    if (normalize->kind != CRK_STAGE_NORMALIZE || !normalize->writes || normalize->per_image >= 0 ||
        mask->kind != CRK_STAGE_MASK || !mask->writes || mask->per_image >= 0 ||
        mask->weights != NULL ||
        (mask->fill != CRK_FILL_BACKGROUND && mask->fill != CRK_FILL_CONSTANT)) {
        return false;
    }
    const crk_region measured = crk_region_measured(mask->region);
    const crk_coverage zones = crk_region_count(&measured, mask->input);
    return zones.edge + zones.outside > 0;
}

static void fuse(crk_stage *stage, const crk_stage *mask) {
    stage->kind = CRK_STAGE_NORMALIZE_MASK;
    stage->fused_mask = mask->region;
    stage->fill = mask->fill;
    stage->fill_value = mask->fill_value;
    if (stage->ramp) {
        const crk_region measured = crk_region_measured(mask->region);
        crk_region_centroid(&measured, mask->input, &stage->fused_centroid_x,
                            &stage->fused_centroid_y);
    }
}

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

void crk_fuse_normalize_mask(crk_plan *plan) {
    crk_stage *stages = plan->program.stages;
    for (int stage = 1; stage < plan->program.stage_count; stage++) {
        if (can_fuse(&stages[stage - 1], &stages[stage])) {
            fuse(&stages[stage - 1], &stages[stage]);
            remove_stage(plan, stage);
        }
    }
}
