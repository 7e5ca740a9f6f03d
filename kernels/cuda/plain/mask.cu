/* The soft mask: v becomes (1 - w) v + w fill. background.cu measures the usual fill first. */
#include "kernels/cuda/plain/sums.cuh"
#include "kernels/shared/random.h"

static __device__ float fill_at(const crk_plain_arguments &a, float background, int64_t i) {
    switch (a.stage.fill) {
    case CRK_FILL_CONSTANT:
        return (float)a.stage.fill_value;
    case CRK_FILL_VALUES:
        return *crk_floats_of(&a.job, CRK_OPERAND_FILL_VALUES, blockIdx.y);
    case CRK_FILL_IMAGES:
        return crk_floats_of(&a.job, CRK_OPERAND_FILL_IMAGES, blockIdx.y)[i];
    case CRK_FILL_COLORED:
        return background + (float)a.record()->fill_deviation *
                                crk_floats_of(&a.job, CRK_OPERAND_FILL_IMAGES, blockIdx.y)[i];
    case CRK_FILL_NOISE:
        return background +
               (float)a.record()->fill_deviation *
                   crk_normal(a.job.seed, CRK_STREAM_FILL, crk_key_of(&a.job, blockIdx.y), i);
    default:
        return background;
    }
}

__global__ void crk_plain_blend(const crk_plain_arguments a) {
    const int64_t pixels = crk_pixels(a.stage.input);
    const float *in = a.input();
    float *out = a.output();
    const crk_region region = a.region();
    const float background = (float)(a.record()->fill_mean - a.level());
    const bool has_fill = !a.stage.measures || a.record()->weight[CRK_PASS_MEASURE] > 0;

    crk_coverage_counter coverage(a, CRK_PASS_APPLY);
    for (int64_t i = crk_first_index(); i < pixels; i += crk_grid_size()) {
        const float w = crk_mask_weight(a.stage, region, i);
        if (w == 0 && in == out && !a.scan_all) {
            coverage.skip(i, CRK_INSIDE);
        } else if (w == 0 || !has_fill) {
            coverage.store(out, i, in[i], crk_zone_of_weight(w));
        } else if (w < 1) {
            coverage.store(out, i, in[i] + w * (fill_at(a, background, i) - in[i]), CRK_EDGE);
        } else {
            if (a.stage.measures || a.scan_all) {
                coverage.checked(in[i]); /* a NaN is flagged even though it is overwritten */
            }
            coverage.store(out, i, fill_at(a, background, i), CRK_OUTSIDE);
        }
    }
    coverage.report();
}

crk_status crk_plain_mask(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    return crk_make_plain(
        context, stage, op,
        {{crk_plain_background_sums, "plain_background_sums", CRK_SUMMING, stage->measures},
         {crk_plain_background_value, "plain_background_value", CRK_OVER_IMAGES, stage->measures},
         {crk_plain_blend, "plain_blend", CRK_OVER_PIXELS, stage->writes}});
}
