#include "host/weights.h"

#include <stdlib.h>

#include "common/error.h"
#include "kernels/shared/geometry.h"

static crk_status allocate(crk_plan *plan, int index, crk_shape shape) {
    plan->weights[index] = malloc((size_t)crk_pixels(shape) * sizeof(float));
    return plan->weights[index] != NULL ? CRK_OK : CRK_OUT_OF_MEMORY("the mask's weights");
}

/* Waking threads pays only for a map. */
static int threads_for(const crk_plan *plan, crk_shape shape) {
    return crk_pixels(shape) >= 1 << 22 ? plan->program.options.threads : 1;
}

static bool is_weight(float value) {
    return (value >= 0) & (value <= 1);
}

crk_status crk_copy_weights(crk_plan *plan, int index, crk_shape shape, crk_weighting which) {
    const crk_step *step = &plan->steps[index];
    if (step->per_image != 0 || step->tube_radius != 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "a mask given as weights takes neither a tube nor per-image geometry");
    }
    CRK_TRY(allocate(plan, index, shape));
    const bool as_given = (step->invert != 0) == (which == CRK_OF_BACKGROUND);
    const float *given = step->weights;
    float *weights = plan->weights[index];
    int bad = 0;
#pragma omp parallel for simd reduction(| : bad) num_threads(threads_for(plan, shape))
    for (int64_t i = 0; i < crk_pixels(shape); i++) {
        bad |= !is_weight(given[i]);
        weights[i] = as_given ? given[i] : 1 - given[i];
    }
    for (int64_t i = 0; bad; i++) {
        if (!is_weight(given[i])) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "the mask's weights must lie in 0..1, but pixel %lld is %.9g; clamp or "
                            "rescale them",
                            (long long)i, given[i]);
        }
    }
    return CRK_OK;
}

static float weight_at(const crk_region *region, crk_profile profile, crk_distances squared) {
    if (profile == CRK_PROFILE_LINEAR && crk_zone_of(region, squared) == CRK_EDGE) {
        return (float)fmin((sqrt(squared.sphere) - region->radius) / region->edge, 1);
    }
    return crk_weight(region, squared);
}

crk_status crk_tabulate_weights(crk_plan *plan, int index, crk_shape shape,
                                const crk_region *region, crk_weighting which) {
    const crk_step *step = &plan->steps[index];
    if (step->profile != CRK_PROFILE_COSINE && step->profile != CRK_PROFILE_LINEAR) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the profile %d is not a crk_profile",
                        (int)step->profile);
    }
    if (step->profile == CRK_PROFILE_LINEAR && (step->per_image != 0 || step->tube_radius != 0)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "a linear edge takes neither a tube nor per-image geometry; use the "
                        "cosine profile for those");
    }
    CRK_TRY(allocate(plan, index, shape));
#pragma omp parallel for num_threads(threads_for(plan, shape))
    for (int64_t row = 0; row < shape.ny * shape.nz; row++) {
        float *weights = plan->weights[index] + row * shape.nx;
        for (int64_t x = 0; x < shape.nx; x++) {
            const float w =
                weight_at(region, step->profile,
                          crk_distances_at(region, shape, x, row % shape.ny, row / shape.ny));
            weights[x] = which == CRK_OF_BACKGROUND ? w : 1 - w;
        }
    }
    return CRK_OK;
}
