/* The mean and deviation of the particle, and the least and greatest pixel of its image. */
#include "host/ops/op.h"

static crk_status add(crk_plan *plan, int index) {
    crk_stage *stage = crk_add_stage(plan, index, CRK_OP_PARTICLE);
    stage->measures = true;
    stage->writes = false;
    crk_set_view(plan, index, CRK_PASS_MEASURE, CRK_VIEW_STATISTICS);
    return crk_set_region(plan, index, stage);
}

static void expect(const crk_stage *stage, const crk_region *region, crk_expectation *passes) {
    crk_expectation *pass = &passes[CRK_PASS_MEASURE];
    *pass = crk_over_region(stage, region);
    pass->sums_weights = pass->zones_known;
    pass->weight = (double)pass->zones.inside;
}

static double cpu_seconds(const crk_stage *stage) {
    return 0.3e-9 + crk_cpu_geometry_seconds(stage);
}

static crk_level_effect level_effect(const crk_stage *stage) {
    (void)stage;
    return CRK_PASSES_LEVEL;
}

const crk_op crk_op_particle = {
    .name = "particle's statistics",
    .steps = {{CRK_STEP_PARTICLE_STATISTICS, "particle statistics", add, CRK_OWN_REGION}},
    .passes = {"measuring the pixels"},
    .expect = expect,
    .cpu_seconds = cpu_seconds,
    .level_effect = level_effect};
