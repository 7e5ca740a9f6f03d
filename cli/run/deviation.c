#include "cli/run/deviation.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { SAMPLED_STACKS = 32, SAMPLED_IMAGES = 8, LARGEST_PARTICLE = 2048 };

static int by_deviation(const void *left, const void *right) {
    const crk_result *a = left, *b = right;
    return (a->deviation > b->deviation) - (a->deviation < b->deviation);
}

/* The median image's default background. Its deviation is NaN if there is none. */
static crk_result typical_background(crk_shape shape, const float *images, int64_t count) {
    crk_step step = crk_step_of(CRK_STEP_STATISTICS);
    step.radius = floor(DEFAULT_BACKGROUND_SHARE * (double)shortest_side(shape) / 2);
    step.no_ramp = true;
    crk_options options = crk_default_options();
    options.backend = CRK_BACKEND_CPU;
    options.threads = 1;
    crk_result results[SAMPLED_IMAGES];
    crk_batch batch = crk_batch_of(images, NULL, smaller(count, SAMPLED_IMAGES));
    batch.results = results;
    crk_plan *plan = NULL;
    const bool measured = crk_plan_create(&plan, shape, &step, 1, &options) == CRK_OK &&
                          crk_run(plan, &batch) == CRK_OK;
    crk_plan_destroy(plan);
    if (!measured) {
        return (crk_result){.deviation = NAN};
    }
    qsort(results, (size_t)batch.count, sizeof *results, by_deviation);
    return results[batch.count / 2];
}

bool is_resized_normalised(const job *whole, const stack *input, const float *images,
                           int64_t count) {
    const recipe *steps = input->recipe;
    if (steps->scale == 1 || steps->extracts || whole->chosen->whiten || whole->chosen->normalize ||
        !steps->of_particles || steps->input.nx > LARGEST_PARTICLE ||
        (input->index >= SAMPLED_STACKS && !input->leads_recipe)) {
        return false;
    }
    const crk_result found = typical_background(steps->input, images, count);
    return fabs(found.mean) < 0.25 && fabs(found.deviation - 1) < 0.25;
}

/* relion_refine complains beyond a factor of two. This speaks up halfway there, as its sample is
 * small. */
void warn_of_deviation(const job *whole, const stack *input, const float *images, int64_t count) {
    const double deviation = typical_background(input->recipe->output, images, count).deviation;
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (fabs(log2(deviation)) > 0.5 && !atomic_flag_test_and_set(&warned)) {
        print_warning("%s was normalised, but after the resize its background has a deviation of "
                      "%.2g%s; add --normalize",
                      input->source.path, deviation,
                      is_for_cryosparc(whole->chosen) ? "" : ", where relion_refine expects 1");
    }
}
