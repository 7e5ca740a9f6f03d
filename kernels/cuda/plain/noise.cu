/* Noise with a given spectrum: Gaussian coefficients, then cuFFT's inverse transform. */
#include "kernels/cuda/plain/fourier.cuh"
#include "kernels/shared/random.h"

__global__ void crk_plain_draw_coefficients(const crk_fourier_arguments a) {
    const crk_shape shape = a.stage.output;
    const crk_shape half = crk_half_spectrum(shape);
    const philox4x32_ctr_t image_words =
        crk_random_words(a.job.seed, CRK_STREAM_COEFFICIENTS, crk_key_of(&a.job, blockIdx.y), 0);

    crk_coverage_counter coverage(a, CRK_PASS_DRAW);
    for (int64_t i = crk_first_index(); i < crk_pixels(half); i += crk_grid_size()) {
        const crk_cursor k = crk_cursor_at(i, half);
        float deviation = a.table()[crk_rounded_shell(crk_squared_shell(shape, k.x, k.y, k.z))];
        crk_normal_pair drawn = crk_normal_coefficient(image_words, i);
        /* In the planes that are their own mirror images, G(k) becomes (G(k) + conj G(-k)) / 2. */
        if (crk_is_mirror_column(k.x, shape.nx)) {
            const crk_cursor mate = crk_mate_of(k, shape);
            const crk_normal_pair opposite =
                crk_normal_coefficient(image_words, crk_index_at(half, mate.x, mate.y, mate.z));
            drawn = {(drawn.even + opposite.even) / 2, (drawn.odd - opposite.odd) / 2};
            deviation *= a.stage.mirror_gain;
        }
        crk_store_coefficient(a, i, {drawn.even, drawn.odd}, deviation, CRK_INSIDE, coverage);
    }
    coverage.report();
}

static crk_status add_kernels(crk_context *context, crk_fourier_arguments *a,
                              crk_fourier_kernels *kernels) {
    const int64_t count = crk_pixels(crk_half_spectrum(a->stage.output));
    return kernels->add(context, {{crk_plain_draw_coefficients, "plain_draw_coefficients", true,
                                   count, CRK_ELEMENTS_PER_THREAD}});
}

crk_status crk_plain_noise(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    crk_fourier_arguments a = {};
    CRK_TRY(crk_set_fourier_arguments(context, stage, &a));
    return crk_make_cufft(context, a, add_kernels, op);
}
