/* Normalisation: v becomes (v - plane) / residual. statistics.cu measures both first. */
#include "kernels/cuda/plain/sums.cuh"
#include "kernels/shared/fit.h"

__global__ void crk_plain_normalize_pixels(const crk_plain_arguments a) {
    const crk_shape shape = a.stage.input;
    const float *in = a.input();
    float *out = a.output();
    const crk_region region = a.region();
    /* The fitted plane, and a scale of 1 / residual. A blank image is not scaled. */
    const crk_normalizer by =
        crk_normalizer_of(a.record(), a.record()->flags, a.stage.ramp, a.stage.negate, a.level());

    crk_coverage_counter coverage(a, CRK_PASS_APPLY);
    for (int64_t i = crk_first_index(); i < crk_pixels(shape); i += crk_grid_size()) {
        const crk_cursor at = crk_cursor_at(i, shape);
        const double x = crk_coordinate(at.x, shape.nx, 0);
        const double y = crk_coordinate(at.y, shape.ny, 0);
        const double plane = by.slope_x * x + by.slope_y * y + by.offset;
        const crk_zone zone = crk_zone_of(&region, crk_distances_of_pixel(region, shape, i));
        coverage.store(out, i, (float)((in[i] - plane) * by.scale), zone);
    }
    coverage.report();
}

crk_status crk_plain_normalize(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    return crk_make_plain(
        context, stage, op,
        {{crk_plain_statistics_sums, "plain_statistics_sums", CRK_SUMMING, true},
         {crk_plain_statistics_fit, "plain_statistics_fit", CRK_OVER_IMAGES, true},
         {crk_plain_normalize_pixels, "plain_normalize_pixels", CRK_OVER_PIXELS, stage->writes}});
}
