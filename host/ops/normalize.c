/* The background's statistics, and the normalisation that follows from them. */
#include <math.h>

#include "host/ops/op.h"
#include "host/region.h"

static crk_status check_background(const crk_stage *stage) {
    if (stage->per_image >= 0) {
        return CRK_OK;
    }
    const uint64_t pixels = crk_region_count(&stage->region, stage->input).outside;
    const uint64_t needed = stage->ramp && isfinite(stage->region.tube_radius) ? 5 : 1;
    if (pixels < needed) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "a radius of %g px leaves %llu background pixels and at least %llu are "
                        "needed; give a smaller one",
                        fmin(stage->region.radius, stage->region.tube_radius),
                        (unsigned long long)pixels, (unsigned long long)needed);
    }
    return CRK_OK;
}

static crk_status add(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    const bool writes = step->kind == CRK_STEP_NORMALIZE;
    CRK_TRY(writes ? crk_add_dust(plan, index) : CRK_OK);
    crk_stage *stage = crk_add_stage(plan, index, CRK_OP_NORMALIZE);
    stage->measures = true;
    stage->writes = writes;
    stage->ramp = !step->no_ramp && stage->input.nz == 1;
    crk_set_view(plan, index, CRK_PASS_MEASURE, CRK_VIEW_STATISTICS);
    CRK_TRY(crk_set_region(plan, index, stage));
    return check_background(stage);
}

/* Normalising is linear, so a mask's background value after it follows from sums over the pixels
 * before it. One measuring pass and one writing pass then do both steps. */
static bool fuse(crk_stage *stage, const crk_stage *mask) {
    if (!stage->writes || stage->fused || stage->per_image >= 0 || mask->kind != CRK_OP_MASK ||
        !mask->writes || mask->per_image >= 0 || mask->weights != NULL ||
        (mask->fill != CRK_FILL_BACKGROUND && mask->fill != CRK_FILL_CONSTANT)) {
        return false;
    }
    const crk_region measured = crk_region_measured(mask->region);
    const crk_coverage zones = crk_region_count(&measured, mask->input);
    if (zones.edge + zones.outside == 0) {
        return false;
    }
    stage->fused = true;
    stage->fused_mask = mask->region;
    stage->fill = mask->fill;
    stage->fill_value = mask->fill_value;
    if (stage->ramp) {
        crk_region_centroid(&measured, mask->input, &stage->fused_centroid_x,
                            &stage->fused_centroid_y);
    }
    return true;
}

static void expect(const crk_stage *stage, const crk_region *region, crk_expectation *passes) {
    passes[CRK_PASS_MEASURE] = crk_over_background(stage, region);
    if (stage->writes) {
        passes[CRK_PASS_APPLY] = stage->fused ? crk_over_region(stage, &stage->fused_mask)
                                              : crk_in_zones_of(passes[CRK_PASS_MEASURE]);
    }
    if (stage->fused) {
        passes[CRK_PASS_MEASURE_MASK] = crk_over_background(stage, &stage->fused_mask);
    }
}

static double cpu_seconds(const crk_stage *stage) {
    return 0.5e-9 + crk_cpu_geometry_seconds(stage);
}

static crk_level_effect level_effect(const crk_stage *stage) {
    return stage->writes ? CRK_REMOVES_LEVEL : CRK_PASSES_LEVEL;
}

const crk_op crk_op_normalize = {
    .name = "normalisation",
    .steps = {{CRK_STEP_STATISTICS, "statistics", add, CRK_OWN_REGION},
              {CRK_STEP_NORMALIZE, "normalize", add, CRK_OWN_REGION}},
    .passes = {"measuring the background", "writing the pixels", "measuring the mask's background"},
    .expect = expect,
    .cpu_seconds = cpu_seconds,
    .level_effect = level_effect,
    .fuse = fuse};
