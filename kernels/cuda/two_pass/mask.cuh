/* The two halves of a soft mask, for one fragment. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_MASK_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_MASK_CUH

#include "kernels/cuda/two_pass/cluster.cuh"
#include "kernels/cuda/two_pass/units.cuh"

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

struct crk_weighted_sums {
    float weights, first, second; /* of w, w d and w d d */
};

/* With d = difference(v). Within a fragment floats are precise enough for a mean. */
template <bool by_halves = false, int width, class Difference>
static inline __device__ crk_weighted_sums
crk_take_weighted(const crk_fragment_mask<width> &mask, const float (&values)[CRK_FRAGMENT_PIXELS],
                  Difference difference) {
    crk_weighted_sums sums = {};
    const auto add = [&](int i, float w) {
        const float d = difference(values[i]);
        sums.first = fmaf(w, d, sums.first);
        sums.second = fmaf(w * d, d, sums.second);
    };
    uint32_t added = 0;
#pragma unroll
    for (int i = 0; i < CRK_FRAGMENT_PIXELS; i++) {
        if (crk_has(mask.zones.outside(), i)) {
            add(i, 1);
        }
        added |= 1U << i;
    }
    sums.weights = (float)__popc(mask.zones.outside() & added);
    crk_for_each_on_edge<CRK_FRAGMENT_PIXELS, by_halves>(mask, [&](int i, float w) {
        sums.weights += w;
        add(i, w);
    });
    return sums;
}

/* The sums of w and w d, where d = v - shift. */
template <bool by_halves = false, int width>
static inline __device__ void crk_take_mean(const crk_fragment_mask<width> &mask,
                                            const float (&values)[CRK_FRAGMENT_PIXELS], float shift,
                                            double *sums) {
    const auto taken =
        crk_take_weighted<by_halves>(mask, values, [=](float v) { return v - shift; });
    sums[0] = taken.weights;
    sums[1] = taken.first;
}

/* The same and the sum of w d d; it uses up `values`. Floats lose nothing to cancellation if they
 * are taken about the fragment's own middle, from where doubles move them to the shift. */
template <int width>
static inline __device__ void crk_take_spread(const crk_fragment_mask<width> &mask,
                                              float (&values)[CRK_FRAGMENT_PIXELS], float shift,
                                              double *sums) {
    const crk_units units = crk_to_units(values, mask.zones.weighted, shift);
    float total = 0;
#pragma unroll
    for (const float value : values) {
        total = fmaf(value, units.scale, total);
    }
    const float middle = __fdividef(total, (float)max(__popc(mask.zones.weighted), 1));
    const auto taken = crk_take_weighted<true>(
        mask, values, [=](float value) { return fmaf(value, units.scale, -middle); });
    const double unit = units.unit();
    const double first = fma((double)middle, (double)taken.weights, (double)taken.first);
    sums[0] = taken.weights;
    sums[1] = unit * first;
    sums[2] = unit * unit * fma((double)middle, first + taken.first, (double)taken.second);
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
