/* The two halves of a soft mask, for one fragment. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_MASK_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_MASK_CUH

#include <type_traits>

#include "kernels/cuda/two_pass/cluster.cuh"

/* Calls each(i, w) for the pixels on the edge among the first `length` of a fragment, and
 * returns the pixels that it went through. Going `by_halves` keeps the compiler from loading all
 * weights at once, for a caller without the registers. */
template <int length, bool by_halves = false, int width, class Each>
static inline __device__ uint32_t crk_for_each_on_edge(const crk_fragment_mask<width> &mask,
                                                       Each each) {
    if (mask.zones.edge() == 0) {
        return crk_low_bits(length);
    }
    const float *weights = mask.weights();
    uint32_t taken = 0;
#pragma unroll
    for (int bit = 0; bit < length; bit += width) {
        if (by_halves && bit == CRK_FRAGMENT_PIXELS / 2 && mask.zones.edge() >> bit == 0) {
            return taken | ~crk_low_bits(bit);
        }
        float w[width] = {};
        crk_read<width, CRK_TABLE>(mask.zones.edge(), crk_group_of<width>(bit),
                                   weights + crk_fragment_offset(bit, width), w);
#pragma unroll
        for (int i = 0; i < width; i++) {
            if (crk_has(mask.zones.edge(), bit + i)) {
                each(bit + i, w[i]);
            }
            taken |= 1U << (bit + i);
        }
    }
    return taken;
}

/* The sums of w, w d and, with three columns, w d d, where d = v - shift. Within a fragment floats
 * are precise enough for a mean, which spares the GPUs that are slow in double precision. */
template <int columns, bool by_halves = false, int width>
static inline __device__ void crk_take_weighted(const crk_fragment_mask<width> &mask,
                                                const float (&values)[CRK_FRAGMENT_PIXELS],
                                                float shift, double *sums) {
    using Real = std::conditional_t<columns == 3, double, float>;
    Real weights = 0;
    Real first = 0;
    Real second = 0;
    const auto add = [&](int i, Real w) {
        const Real d = (Real)values[i] - shift;
        first = fma(w, d, first);
        second = fma(w * d, d, second);
    };
    uint32_t added = 0;
#pragma unroll
    for (int i = 0; i < CRK_FRAGMENT_PIXELS; i++) {
        if (crk_has(mask.zones.outside(), i)) {
            add(i, 1);
        }
        added |= 1U << i;
    }
    weights = (Real)__popc(mask.zones.outside() & added);
    crk_for_each_on_edge<CRK_FRAGMENT_PIXELS, by_halves>(mask, [&](int i, float w) {
        weights += w;
        add(i, w);
    });
    sums[0] = weights;
    sums[1] = first;
    if (columns == 3) {
        sums[2] = second;
    }
}

/* Fades pixel i to fill(i). The inside keeps its bits, and the outside gets the fill's. Only the
 * edge is watched. Returns the pixels that it went through. */
template <int width, int length, class Fill>
static inline __device__ uint32_t crk_blend(const crk_fragment_mask<width> &mask,
                                            float (&values)[length], crk_finite_watch &watch,
                                            Fill fill) {
    const uint32_t blended = crk_for_each_on_edge<length>(mask, [&](int i, float w) {
        values[i] = fmaf(w, fill(i) - values[i], values[i]);
        watch.see(values[i]);
    });
    uint32_t filled = 0;
#pragma unroll
    for (int i = 0; i < length; i++) {
        values[i] = crk_has(mask.zones.kept, i) ? values[i] : fill(i);
        filled |= 1U << i;
    }
    return blended & filled;
}

template <int length>
static inline __device__ void crk_watch_all(crk_finite_watch &watch,
                                            const float (&values)[length]) {
#pragma unroll
    for (int i = 0; i < length; i++) {
        watch.see(values[i]);
    }
}

/* Pixels are loaded in whole groups, so `values` may hold some that the step does not read. They
 * are told apart only if there is something to find. */
template <int length>
static inline __device__ void crk_watch_only(crk_finite_watch &watch, const float (&values)[length],
                                             uint32_t bits) {
    crk_finite_watch any;
    crk_watch_all(any, values);
    if (any.found()) {
#pragma unroll
        for (int i = 0; i < length; i++) {
            watch.see(crk_has(bits, i) ? values[i] : 0);
        }
    }
}

#endif
