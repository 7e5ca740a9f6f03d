/* Dust removal: the first stage of a normalisation that has thresholds. */
#include <math.h>

#include "host/ops/op.h"

crk_status crk_add_dust(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    if (!(isfinite(step->white_dust) && isfinite(step->black_dust))) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the dust thresholds are %g and %g; give finite ones, or 0 for none",
                        step->white_dust, step->black_dust);
    }
    if (step->white_dust <= 0 && step->black_dust <= 0) {
        return CRK_OK;
    }
    crk_stage *stage = crk_add_stage(plan, index, CRK_OP_DUST);
    stage->measures = true;
    stage->white_dust = step->white_dust;
    stage->black_dust = step->black_dust;
    CRK_TRY(crk_use_operand(plan, CRK_OPERAND_KEYS, 1));
    return crk_set_region(plan, index, stage);
}

static void expect(const crk_stage *stage, const crk_region *region, crk_expectation *passes) {
    passes[CRK_PASS_MEASURE] = crk_over_background(stage, region);
    passes[CRK_PASS_APPLY] = crk_in_zones_of(passes[CRK_PASS_MEASURE]);
}

static double cpu_seconds(const crk_stage *stage) {
    return 0.8e-9 + crk_cpu_geometry_seconds(stage);
}

/* A draw that is stored beside raw counts would be rounded as coarsely as they are. */
static crk_level_effect level_effect(const crk_stage *stage) {
    (void)stage;
    return CRK_MAY_WITHHOLD_LEVEL;
}

const crk_op crk_op_dust = {.name = "dust removal",
                            .passes = {"measuring the background", "replacing the dust"},
                            .expect = expect,
                            .cpu_seconds = cpu_seconds,
                            .level_effect = level_effect};
