/* Works out, from the geometry alone, what every pass of a plan must count. */
#include "host/plan.h"
#include "host/region.h"

static crk_expectation exactly(crk_coverage zones) {
    return (crk_expectation){(int64_t)(zones.inside + zones.edge + zones.outside), true, zones};
}

static crk_expectation all_inside(crk_shape shape) {
    return exactly((crk_coverage){(uint64_t)crk_pixels(shape), 0, 0});
}

static crk_expectation in_any_zones(crk_shape shape) {
    return (crk_expectation){crk_pixels(shape), false, {0, 0, 0}};
}

static crk_coverage count_weights(const float *weights, int64_t pixels) {
    crk_coverage zones = {0, 0, 0};
    for (int64_t i = 0; i < pixels; i++) {
        zones.inside += weights[i] == 0;
        zones.outside += weights[i] == 1;
    }
    zones.edge = (uint64_t)pixels - zones.inside - zones.outside;
    return zones;
}

static crk_expectation over_region(const crk_stage *stage, crk_region region) {
    if (stage->weights != NULL) {
        return exactly(count_weights(stage->weights, crk_pixels(stage->input)));
    }
    return stage->per_image >= 0 ? in_any_zones(stage->input)
                                 : exactly(crk_region_count(&region, stage->input));
}

static void expect_two_passes(const crk_stage *stage, crk_expectation *passes) {
    const bool fused = stage->kind == CRK_STAGE_NORMALIZE_MASK;
    if (stage->measures) {
        passes[CRK_PASS_MEASURE] = over_region(stage, crk_region_measured(stage->region));
    }
    if (stage->writes) {
        passes[CRK_PASS_APPLY] = over_region(stage, fused ? stage->fused_mask : stage->region);
    }
    if (fused) {
        passes[CRK_PASS_MEASURE_MASK] = over_region(stage, crk_region_measured(stage->fused_mask));
    }
}

static void expect_fourier(const crk_stage *stage, crk_expectation *passes) {
    if (stage->filters) {
        passes[CRK_PASS_FILTER] = exactly(crk_filter_count(&stage->filter, stage->input));
    }
    if (stage->resizes) {
        passes[CRK_PASS_RESIZE] = exactly(crk_resize_count(stage->input, stage->output));
    }
    if (stage->tallies_forward) {
        passes[CRK_PASS_FORWARD] = all_inside(stage->input);
    }
    if (stage->tallies_inverse) {
        passes[CRK_PASS_INVERSE] = all_inside(stage->output);
    }
}

static void expect_window(const crk_stage *stage, crk_expectation *passes) {
    const crk_shape overlap = {crk_min(stage->input.nx, stage->output.nx),
                               crk_min(stage->input.ny, stage->output.ny),
                               crk_min(stage->input.nz, stage->output.nz)};
    const uint64_t copied = (uint64_t)crk_pixels(overlap);
    passes[CRK_PASS_APPLY] =
        exactly((crk_coverage){copied, 0, (uint64_t)crk_pixels(stage->output) - copied});
}

static void expect_invert(const crk_stage *stage, crk_expectation *passes) {
    passes[CRK_PASS_APPLY] = all_inside(stage->input);
}

static void expect_distances(const crk_stage *stage, crk_expectation *passes) {
    passes[CRK_PASS_ALONG_X] = all_inside(stage->input);
    passes[CRK_PASS_ALONG_Y] = all_inside(stage->input);
    passes[CRK_PASS_ALONG_Z] = in_any_zones(stage->input);
}

static void (*const expect_stage[CRK_STAGE_KINDS])(const crk_stage *, crk_expectation *) = {
    [CRK_STAGE_MASK] = expect_two_passes,      [CRK_STAGE_DUST] = expect_two_passes,
    [CRK_STAGE_NORMALIZE] = expect_two_passes, [CRK_STAGE_NORMALIZE_MASK] = expect_two_passes,
    [CRK_STAGE_FOURIER] = expect_fourier,      [CRK_STAGE_WINDOW] = expect_window,
    [CRK_STAGE_INVERT] = expect_invert,        [CRK_STAGE_EXTEND] = expect_distances,
    [CRK_STAGE_SOFTEN] = expect_distances,
};

static crk_summary empty_summary(const crk_plan *plan, int step) {
    const crk_view view = plan->program.views[step];
    const crk_stage *stage = &plan->program.stages[view.stage];
    const bool filters = stage->kind == CRK_STAGE_FOURIER && view.pass == CRK_PASS_FILTER;
    const crk_expectation expected = view.values == CRK_VIEW_ALL_INSIDE
                                         ? all_inside(stage->input)
                                         : plan->expected[view.stage][view.pass];
    return (crk_summary){.input = stage->input,
                         .output = filters ? stage->input : stage->output,
                         .expected = expected.zones,
                         .first_flagged = -1};
}

void crk_expect_coverage(crk_plan *plan) {
    crk_program *program = &plan->program;
    for (int index = 0; index < program->stage_count; index++) {
        crk_stage *stage = &program->stages[index];
        expect_stage[stage->kind](stage, plan->expected[index]);
        stage->visit_offset = program->visits_per_image;
        /* A half spectrum is never longer than its image. */
        program->visits_per_image += crk_max(crk_pixels(stage->input), crk_pixels(stage->output));
    }
    for (int step = 0; step < program->step_count; step++) {
        plan->summaries[step] = empty_summary(plan, step);
    }
}
