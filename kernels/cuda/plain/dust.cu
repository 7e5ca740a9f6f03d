/* Dust removal: pixels too far above, then too far below, the background's mean become draws from
 * its distribution. statistics.cu measures that first. */
#include "kernels/cuda/plain/sums.cuh"
#include "kernels/shared/fit.h"
#include "kernels/shared/random.h"

static __device__ float draw(const crk_plain_arguments &a, uint32_t stream, int64_t i) {
    atomicAdd((unsigned long long *)&a.record()->dust, 1);
    return crk_normal(a.job.seed, stream, crk_key_of(&a.job, blockIdx.y), i);
}

__global__ void crk_plain_replace_dust(const crk_plain_arguments a) {
    const crk_shape shape = a.stage.input;
    const float *in = a.input();
    float *out = a.output();
    const crk_region region = a.region();
    const uint32_t flags = a.record()->flags & (CRK_FLAG_BLANK | CRK_FLAG_NO_BACKGROUND);
    const double mean = a.record()->mean - a.level();
    const double deviation = a.record()->deviation;
    const double white = flags == 0 ? a.stage.white_dust : 0;
    const double black = flags == 0 ? a.stage.black_dust : 0;
    const float level = crk_dust_level(a.record(), flags, a.level());
    if (crk_first_index() == 0) {
        a.record()->level = a.level() + level;
    }

    crk_coverage_counter coverage(a, CRK_PASS_APPLY);
    for (int64_t i = crk_first_index(); i < crk_pixels(shape); i += crk_grid_size()) {
        double v = coverage.checked(in[i]);
        if (white > 0 && v - mean > white * deviation) {
            v = mean + deviation * draw(a, CRK_STREAM_WHITE_DUST, i);
        }
        if (black > 0 && v - mean < -black * deviation) {
            v = mean + deviation * draw(a, CRK_STREAM_BLACK_DUST, i);
        }
        const crk_zone zone = crk_zone_of(&region, crk_distances_of_pixel(region, shape, i));
        coverage.store(out, i, (float)(v - level), zone);
    }
    coverage.report();
}

crk_status crk_plain_dust(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    return crk_make_plain(
        context, stage, op,
        {{crk_plain_statistics_sums, "plain_statistics_sums", CRK_SUMMING, true},
         {crk_plain_statistics_fit, "plain_statistics_fit", CRK_OVER_IMAGES, true},
         {crk_plain_replace_dust, "plain_replace_dust", CRK_OVER_PIXELS, true}});
}
