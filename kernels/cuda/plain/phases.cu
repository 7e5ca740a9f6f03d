/* Turns each coefficient with k >= s by a random angle, between cuFFT's two transforms. */
#include "kernels/cuda/plain/fourier.cuh"
#include "kernels/shared/random.h"

/* The cosine and sine of coefficient `i`'s angle. */
static __device__ float2 random_turn(philox4x32_ctr_t image_words, int64_t i) {
    float2 turn;
    sincospif((float)(crk_coefficient_words(image_words, i).v[1] >> 8) * 0x1p-23F, &turn.y,
              &turn.x);
    return turn;
}

__global__ void crk_plain_turn_phases(const crk_fourier_arguments a) {
    const crk_shape shape = a.stage.input;
    const crk_shape half = crk_half_spectrum(shape);
    const philox4x32_ctr_t image_words =
        crk_random_words(a.job.seed, crk_phase_stream(&a.stage), crk_key_of(&a.job, blockIdx.y), 0);
    const int first =
        crk_first_random_shell(&a.stage, crk_curve_of(&a.job, blockIdx.y, shape, CRK_FSC_UNMASKED));

    crk_coverage_counter coverage(a, CRK_PASS_PHASES);
    for (int64_t i = crk_first_index(); i < crk_pixels(half); i += crk_grid_size()) {
        const crk_cursor k = crk_cursor_at(i, half);
        const int ky = crk_frequency_at(k.y, shape.ny);
        const int kz = crk_frequency_at(k.z, shape.nz);
        const bool turns = k.x * k.x + ky * ky + kz * kz >= first * first;
        float2 turn = turns ? random_turn(image_words, i) : float2{1, 0};
        /* In the planes that are their own mirror images, G(k) becomes (G(k) + conj G(-k)) / 2. */
        if (turns && crk_is_mirror_column(k.x, shape.nx)) {
            const crk_cursor mate = crk_mate_of(k, shape);
            const float2 opposite =
                random_turn(image_words, crk_index_at(half, mate.x, mate.y, mate.z));
            turn = {(turn.x + opposite.x) / 2, (turn.y - opposite.y) / 2};
        }
        const float2 f = a.spectrum()[a.place_of(i)];
        crk_store_coefficient(a, i, {f.x * turn.x - f.y * turn.y, f.x * turn.y + f.y * turn.x},
                              a.scale, turns ? CRK_OUTSIDE : CRK_INSIDE, coverage);
    }
    coverage.report();
}

static crk_status add_kernels(crk_context *context, crk_fourier_arguments *a,
                              crk_fourier_kernels *kernels) {
    const int64_t count = crk_pixels(crk_half_spectrum(a->stage.input));
    return kernels->add(context, {{crk_plain_turn_phases, "plain_turn_phases", true, count,
                                   CRK_ELEMENTS_PER_THREAD}});
}

crk_status crk_plain_phases(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    crk_fourier_arguments a = {};
    CRK_TRY(crk_set_fourier_arguments(context, stage, &a));
    return crk_make_cufft(context, a, add_kernels, op);
}
