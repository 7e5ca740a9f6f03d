/* The background value and the soft mask. */
#include <math.h>

#include "host/ops/op.h"
#include "host/region.h"
#include "host/weights.h"

crk_status crk_use_flat_fill(crk_plan *plan, const crk_stage *stage) {
    if (stage->fill == CRK_FILL_VALUES) {
        return crk_use_operand(plan, CRK_OPERAND_FILL_VALUES, 1);
    }
    return isfinite((float)stage->fill_value)
               ? CRK_OK
               : CRK_FAIL(CRK_ERROR_ARGUMENT, "the fill value %g is not a finite float32",
                          stage->fill_value);
}

static crk_status use_fill(crk_plan *plan, crk_stage *stage) {
    switch (stage->fill) {
    case CRK_FILL_BACKGROUND:
    case CRK_FILL_COLORED:
        return CRK_OK;
    case CRK_FILL_CONSTANT:
    case CRK_FILL_VALUES:
        return crk_use_flat_fill(plan, stage);
    case CRK_FILL_IMAGES:
        return crk_use_operand(plan, CRK_OPERAND_FILL_IMAGES, crk_pixels(stage->input));
    case CRK_FILL_NOISE:
        return crk_use_operand(plan, CRK_OPERAND_KEYS, 1);
    case CRK_FILL_SPECTRUM:
        stage->fill = CRK_FILL_IMAGES;
        return CRK_OK;
    }
    return CRK_FAIL(CRK_ERROR_ARGUMENT, "the fill %d is not a crk_fill", (int)stage->fill);
}

/* Kernels know only the cosine edge, so any other becomes a table of weights. */
static crk_status set_weights(crk_plan *plan, int index, crk_stage *stage) {
    const crk_step *step = &plan->steps[index];
    if (step->weights != NULL) {
        CRK_TRY(crk_copy_weights(plan, index, stage->input, CRK_OF_BACKGROUND));
    } else if (step->profile != CRK_PROFILE_COSINE) {
        crk_region region;
        CRK_TRY(crk_region_of(step, stage->input, false, &region));
        CRK_TRY(crk_tabulate_weights(plan, index, stage->input, &region, CRK_OF_BACKGROUND));
    } else {
        CRK_TRY(crk_set_region(plan, index, stage));
    }
    stage->weights = plan->weights[index];
    return CRK_OK;
}

crk_status crk_add_background(crk_plan *plan, int index) {
    crk_stage *stage = crk_add_stage(plan, index, CRK_OP_MASK);
    stage->writes = false;
    stage->measures = true;
    return set_weights(plan, index, stage);
}

static crk_status add_background(crk_plan *plan, int index) {
    CRK_TRY(crk_add_background(plan, index));
    crk_set_view(plan, index, CRK_PASS_MEASURE, CRK_VIEW_FILL);
    return crk_use_operand(plan, CRK_OPERAND_BACKGROUND_VALUES, 1);
}

static crk_status add_mask(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    const bool has_spectrum = step->fill == CRK_FILL_COLORED || step->fill == CRK_FILL_SPECTRUM;
    CRK_TRY(has_spectrum ? crk_add_noise(plan, index) : CRK_OK);
    crk_stage *stage = crk_add_stage(plan, index, CRK_OP_MASK);
    stage->follows_noise = has_spectrum;
    stage->fill = step->fill;
    stage->fill_value = step->fill_value;
    stage->measures = stage->fill == CRK_FILL_BACKGROUND || crk_fill_spreads(stage->fill);
    CRK_TRY(use_fill(plan, stage));
    crk_set_view(plan, index, CRK_PASS_APPLY, CRK_VIEW_FILL);
    return set_weights(plan, index, stage);
}

crk_expectation crk_over_region(const crk_stage *stage, const crk_region *region) {
    const int64_t pixels = crk_pixels(stage->input);
    if (stage->weights == NULL) {
        return region == NULL ? crk_in_any_zones(pixels)
                              : crk_exactly(crk_region_count(region, stage->input));
    }
    crk_coverage zones = {0, 0, 0};
    for (int64_t i = 0; i < pixels; i++) {
        zones.inside += stage->weights[i] == 0;
        zones.outside += stage->weights[i] == 1;
    }
    zones.edge = (uint64_t)pixels - zones.inside - zones.outside;
    return crk_exactly(zones);
}

static double weight_of_edge(const crk_stage *stage, const crk_region *region) {
    if (stage->weights == NULL) {
        return crk_region_edge_weight(region, stage->input);
    }
    double sum = 0;
    for (int64_t i = 0; i < crk_pixels(stage->input); i++) {
        sum += stage->weights[i] < 1 ? stage->weights[i] : 0;
    }
    return sum;
}

crk_expectation crk_over_background(const crk_stage *stage, const crk_region *region) {
    if (region == NULL) {
        return crk_over_region(stage, NULL);
    }
    const crk_region measured = crk_region_measured(*region);
    crk_expectation expected = crk_over_region(stage, &measured);
    const crk_coverage zones = expected.zones;
    /* Adding up each image's own edge would take the host longer than the GPU takes for the image.
     */
    double edge = (double)zones.edge / 2;
    double doubt = edge;
    if (stage->per_image < 0 && zones.edge > 0) {
        edge = weight_of_edge(stage, &measured);
        doubt = 0;
    }
    expected.sums_weights = true;
    expected.weight = (double)zones.outside + edge;
    /* Weights on the edge are float32, and a GPU thread adds up to 32 of them in float32. */
    expected.weight_margin = doubt + (zones.edge > 0 ? 1e-5 * (expected.weight + 1) : 0);
    return expected;
}

static void expect(const crk_stage *stage, const crk_region *region, crk_expectation *passes) {
    if (stage->measures) {
        passes[CRK_PASS_MEASURE] = crk_over_background(stage, region);
    }
    if (stage->writes) {
        /* Both passes have the same zones, unless the first measures with a tube alone. */
        const bool same = stage->measures && (region == NULL || isinf(region->tube_radius));
        passes[CRK_PASS_APPLY] =
            same ? crk_in_zones_of(passes[CRK_PASS_MEASURE]) : crk_over_region(stage, region);
    }
}

static double cpu_seconds(const crk_stage *stage) {
    return 0.4e-9 + (stage->fill == CRK_FILL_NOISE ? 5e-9 : 0) + crk_cpu_geometry_seconds(stage);
}

/* A fill that is measured moves with the pixels, and one that is given does not. */
static crk_level_effect level_effect(const crk_stage *stage) {
    return stage->measures ? CRK_PASSES_LEVEL : CRK_NEEDS_LEVEL;
}

const crk_op crk_op_mask = {
    .name = "mask",
    .steps = {{CRK_STEP_BACKGROUND, "background", add_background, CRK_OWN_REGION},
              {CRK_STEP_MASK, "mask", add_mask, CRK_OWN_REGION}},
    .passes = {"measuring the background", "blending"},
    .expect = expect,
    .cpu_seconds = cpu_seconds,
    .level_effect = level_effect};
