/* The mean and deviation of the pixels outside a region, and the plane that fits them. */
#include "kernels/cuda/plain/sums.cuh"
#include "kernels/shared/fit.h"

/* The sums, with d = v - shift. */
enum { N, D, DD, XD, YD };

__global__ void crk_plain_statistics_sums(const crk_plain_arguments a) {
    const crk_shape shape = a.stage.input;
    const float *in = a.input();
    const crk_region region = a.region();

    crk_moments sums = {crk_shift_of(in), 0, 0, 0, 0, 0};
    crk_coverage_counter coverage(a, CRK_PASS_MEASURE);
    for (int64_t i = crk_first_index(); i < crk_pixels(shape); i += crk_grid_size()) {
        if (crk_zone_of(&region, crk_distances_of_pixel(region, shape, i)) == CRK_INSIDE) {
            coverage.skip(i, CRK_INSIDE);
            continue;
        }
        const crk_cursor at = crk_cursor_at(i, shape);
        const double d = coverage.load(in, i, CRK_OUTSIDE) - sums.shift;
        sums.n += 1;
        sums.d += d;
        sums.dd += d * d;
        sums.xd += crk_coordinate(at.x, shape.nx, 0) * d;
        sums.yd += crk_coordinate(at.y, shape.ny, 0) * d;
    }
    coverage.report();
    crk_sum_over_block(a, N, sums.n);
    crk_sum_over_block(a, D, sums.d);
    crk_sum_over_block(a, DD, sums.dd);
    crk_sum_over_block(a, XD, sums.xd);
    crk_sum_over_block(a, YD, sums.yd);
}

__global__ void crk_plain_statistics_fit(const crk_plain_arguments a) {
    for (int64_t image = crk_first_index(); image < a.job.count; image += crk_grid_size()) {
        const double shift =
            crk_shift_of(crk_input_of(&a.job, image)) + crk_level_before(&a.job, image);
        const auto sum = [&](int which) { return crk_sum_over_image(a, image, which); };
        const crk_moments sums = {shift, sum(N), sum(D), sum(DD), sum(XD), sum(YD)};
        const crk_region region = crk_copy_region(a.job, image, a.stage.region);
        crk_record *record = crk_record_of(&a.job, image);
        record->weight[CRK_PASS_MEASURE] = sums.n;
        record->flags |= crk_fit_background(&region, sums, record);
    }
}
