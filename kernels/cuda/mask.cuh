/* The two halves of a soft mask, for one strand. */
#ifndef CRK_KERNELS_CUDA_MASK_CUH
#define CRK_KERNELS_CUDA_MASK_CUH

#include <type_traits>

#include "kernels/cuda/two_pass.cuh"

/* Adds w, w d and, with three columns, w d d to `sums`, where d = v - shift. Within a strand floats
 * are precise enough for a mean, which spares the GPUs that are slow in double precision. */
template <int columns, int width>
static inline __device__ void crk_add_weighted(crk_strand_mask<width> &mask,
                                               const float (&values)[CRK_STRAND_PIXELS],
                                               float shift, double *sums) {
    using Real = std::conditional_t<columns == 3, double, float>;
    Real weights = 0;
    Real first = 0;
    Real second = 0;
#pragma unroll
    for (int bit = 0; bit < CRK_STRAND_PIXELS; bit += width) {
        float w[width];
#pragma unroll
        for (int i = 0; i < width; i++) {
            w[i] = crk_has(mask.zones.weighted, bit) ? 1 : 0;
        }
        if (crk_has(mask.mixed, bit)) {
            mask.take_weights(w);
        }
#pragma unroll
        for (int i = 0; i < width; i++) {
            const Real d = w[i] > 0 ? (Real)values[bit + i] - (Real)shift : 0;
            weights += w[i];
            first = fma((Real)w[i], d, first);
            second = fma(w[i] * d, d, second);
        }
    }
    sums[0] += weights;
    sums[1] += first;
    if (columns == 3) {
        sums[2] += second;
    }
}

/* Fades the group at `bit` to fill(i), for each pixel i that it changes. A weight of 0 keeps the
 * pixel's bits, and a weight of 1 gives the fill's. */
template <int width, int length, class Fill>
static inline __device__ void crk_blend_group(crk_strand_mask<width> &mask, int bit,
                                              float (&values)[length], Fill fill) {
    if (crk_has(mask.mixed, bit)) {
        float w[width];
        mask.take_weights(w);
#pragma unroll
        for (int i = 0; i < width; i++) {
            const float v = values[bit + i];
            const float target = fill(i);
            const float blended = w[i] < 1 ? fmaf(w[i], target - v, v) : target;
            values[bit + i] = w[i] > 0 ? blended : v;
        }
    } else if (crk_has(mask.zones.weighted, bit)) {
#pragma unroll
        for (int i = 0; i < width; i++) {
            values[bit + i] = fill(i);
        }
    }
}

template <int length>
static inline __device__ void crk_watch_all(crk_finite_watch &watch,
                                            const float (&values)[length]) {
#pragma unroll
    for (int i = 0; i < length; i++) {
        watch.see(values[i]);
    }
}

#endif
