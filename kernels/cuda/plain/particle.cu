/* The mean and deviation of the pixels inside a region, and the least and greatest of all. */
#include "kernels/cuda/plain/sums.cuh"
#include "kernels/shared/fit.h"

/* The sums, with d = v - shift, and the greatest of v and of -v. */
enum { N, D, DD, MAXIMUM, NEGATED_MINIMUM };

/* These kernels have no tuned ones beside them, so their sums too must be the same on any grid. One
 * thread therefore takes all the pixels of a part. */
__global__ void crk_plain_particle_sums(const crk_plain_arguments a) {
    const crk_shape shape = a.stage.input;
    const float *in = a.input();
    const crk_region region = a.region();
    const double shift = crk_particle_shift(in, shape, &region);

    crk_coverage_counter coverage(a, CRK_PASS_MEASURE);
    for (int64_t part = crk_first_index(); part < a.parts; part += crk_grid_size()) {
        crk_moments sums = {};
        float minimum = INFINITY;
        float maximum = -INFINITY;
        for (int64_t i = part; i < crk_pixels(shape); i += a.parts) {
            const crk_zone zone = crk_zone_of(&region, crk_distances_of_pixel(region, shape, i));
            const float v = coverage.load(in, i, zone);
            minimum = fminf(minimum, v);
            maximum = fmaxf(maximum, v);
            if (zone == CRK_INSIDE) {
                const double d = v - shift;
                sums.n += 1;
                sums.d += d;
                sums.dd += d * d;
            }
        }
        crk_partial_sums(a, blockIdx.y, N)[part] = sums.n;
        crk_partial_sums(a, blockIdx.y, D)[part] = sums.d;
        crk_partial_sums(a, blockIdx.y, DD)[part] = sums.dd;
        crk_partial_sums(a, blockIdx.y, MAXIMUM)[part] = maximum;
        crk_partial_sums(a, blockIdx.y, NEGATED_MINIMUM)[part] = -minimum;
    }
    coverage.report();
}

__global__ void crk_plain_particle_figures(const crk_plain_arguments a) {
    for (int64_t image = crk_first_index(); image < a.job.count; image += crk_grid_size()) {
        const auto sum = [&](int which) { return crk_sum_over_image(a, image, which); };
        const crk_region region = crk_copy_region(a.job, image, a.stage.region);
        const double shift =
            crk_particle_shift(crk_input_of(&a.job, image), a.stage.input, &region);
        const crk_moments sums = {shift, sum(N), sum(D), sum(DD), 0, 0};
        const double minimum = -crk_sum_over_image(a, image, NEGATED_MINIMUM, crk_take_greater{});
        const double maximum = crk_sum_over_image(a, image, MAXIMUM, crk_take_greater{});
        crk_record_particle(sums, minimum, maximum, crk_level_before(&a.job, image),
                            crk_record_of(&a.job, image));
    }
}

crk_status crk_plain_particle(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    return crk_make_plain(
        context, stage, op,
        {{crk_plain_particle_sums, "plain_particle_sums", CRK_OVER_PARTS, true},
         {crk_plain_particle_figures, "plain_particle_figures", CRK_OVER_IMAGES, true}});
}
