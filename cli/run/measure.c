#include "cli/run/measure.h"

#include <stdlib.h>

#include "cli/run/pipeline.h"

const char *const statistic_names[STAT_COUNT] = {
    "mean",        "deviation",        "ramp_x", "ramp_y", "ramp_offset",     "residual",
    "inside_mean", "inside_deviation", "min",    "max",    "coarse_deviation"};

static bool keep_results(void *context, range chunk, const worker *done) {
    measurement *kept = (measurement *)context + chunk.stack->first_image + chunk.first;
    const int steps = done->recipe->step_count;
    for (int64_t i = 0; i < chunk.count; i++) {
        const crk_result *results = &done->results[i * steps];
        const crk_result *background = &results[BACKGROUND_STEP],
                         *particle = &results[PARTICLE_STEP];
        kept[i] = (measurement){.values = {[STAT_MEAN] = background->mean,
                                           [STAT_DEVIATION] = background->deviation,
                                           [STAT_RAMP_X] = background->ramp_x,
                                           [STAT_RAMP_Y] = background->ramp_y,
                                           [STAT_RAMP_OFFSET] = background->ramp_offset,
                                           [STAT_RESIDUAL] = background->residual,
                                           [STAT_INSIDE_MEAN] = particle->mean,
                                           [STAT_INSIDE_DEVIATION] = particle->deviation,
                                           [STAT_MIN] = particle->minimum,
                                           [STAT_MAX] = particle->maximum},
                                .inside = background->coverage.inside,
                                .outside = background->coverage.outside,
                                .flags = background->flags |
                                         (results[steps - 1].flags & CRK_FLAG_NONFINITE)};
        /* A blank background is not scaled, so it has no such figure. */
        if (steps > COARSE_STEP && !(background->flags & CRK_FLAG_BLANK)) {
            kept[i].values[STAT_COARSE] = results[COARSE_STEP].deviation;
        }
    }
    return true;
}

measurement *measure_images(const job *input, totals *sum) {
    measurement *measured = allocate((size_t)input->images, sizeof *measured);
    range *ranges = whole_ranges(input);
    const sink table = {.context = measured, .take = keep_results};
    const bool ok =
        run_pipeline(input, ranges, input->stack_count, table, sum) && check_inputs(input);
    free(ranges);
    if (!ok) {
        free(measured);
        return NULL;
    }
    return measured;
}
