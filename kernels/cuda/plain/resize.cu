/* A resize: each coefficient of the new half spectrum is the old one of the same frequency, or 0.
 */
#include "kernels/cuda/plain/fourier.cuh"

static __device__ bool is_copied(const crk_fourier_arguments &a, crk_cursor k) {
    const crk_shape to = a.stage.output;
    return crk_resize_copies(a.stage.input, to, k.x, crk_frequency_at(k.y, to.ny),
                             crk_frequency_at(k.z, to.nz));
}

static __device__ float2 old_coefficient(const crk_fourier_arguments &a, crk_cursor k) {
    const crk_shape from = a.stage.input;
    const int y = crk_frequency_at(k.y, a.stage.output.ny);
    const int z = crk_frequency_at(k.z, a.stage.output.nz);
    return is_copied(a, k) ? a.spectrum()[crk_index_at(a.stored, k.x, y < 0 ? y + (int)from.ny : y,
                                                       z < 0 ? z + (int)from.nz : z)]
                           : float2{0, 0};
}

__global__ void crk_plain_resize(const crk_fourier_arguments a) {
    const crk_shape half = crk_half_spectrum(a.stage.output);
    const crk_shape to = a.stage.output;
    const float scale = a.stage.filters ? 1 : a.scale;
    float2 *resized = a.resized + blockIdx.y * crk_pixels(half);

    /* k is crk_cursor_at(i), moved along with i so that the loop need not divide. */
    const crk_cursor step = crk_cursor_at(crk_grid_size(), half);
    crk_cursor k = crk_cursor_at(crk_first_index(), half);
    crk_coverage_counter coverage(a, CRK_PASS_RESIZE);
    for (int64_t i = crk_first_index(); i < crk_pixels(half); i += crk_grid_size()) {
        float2 value = old_coefficient(a, k);
        /* In the planes that are their own mirror images, G(k) becomes (G(k) + conj G(-k)) / 2. */
        if (crk_is_mirror_column(k.x, to.nx)) {
            const float2 opposite = old_coefficient(a, crk_mate_of(k, to));
            value = {(value.x + opposite.x) / 2, (value.y - opposite.y) / 2};
        }
        coverage.store(resized, i, crk_scaled(a, value, scale, coverage),
                       is_copied(a, k) ? CRK_INSIDE : CRK_OUTSIDE);
        k = crk_cursor_after(k, step, half);
    }
    coverage.report();
}
