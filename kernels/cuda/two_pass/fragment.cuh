/* One thread's 32 pixels (see kernels/shared/fragments.h): how they are read and written. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_FRAGMENT_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_FRAGMENT_CUH

#include "kernels/cuda/runtime/access.cuh"
#include "kernels/cuda/runtime/coverage.cuh"
#include "kernels/cuda/runtime/divide.cuh"
#include "kernels/shared/fragments.h"

template <int group_width>
struct crk_fragment {
    static constexpr int width = group_width;
    static constexpr bool in_shared_memory = false; /* see cluster.cuh */
    static constexpr bool may_be_large = false; /* its image, whose tables then leave the cache */
    unsigned image, span, lane;

    /* The index of the span's first pixel, and how far beyond it the fragment's first lies. */
    __device__ int64_t start() const {
        return (int64_t)span * CRK_SPAN_PIXELS;
    }
    __device__ unsigned offset() const {
        return lane * width;
    }
    __device__ int64_t first() const {
        return start() + offset();
    }
};

template <int width>
struct crk_large_fragment : crk_fragment<width> {
    static constexpr bool may_be_large = true;
};

/* The bits of the group that `bit` is in. */
template <int width>
static inline __device__ uint32_t crk_group_of(int bit) {
    return crk_low_bits(width) << (bit - bit % width);
}

static inline __device__ bool crk_has(uint32_t bits, int bit) {
    return (bits & 1U << bit) != 0;
}

/* Reads the groups that have a pixel in `bits`, all at once, and leaves the other values alone.
 * Like crk_write_fragment(), it returns those of `bits` that it took. */
template <int width, crk_reuse reuse, int length>
static inline __device__ uint32_t crk_read_fragment(const float *pixels, uint32_t bits,
                                                    bool aligned, float (&values)[length]) {
    uint32_t taken = 0;
    if (width == 4 && aligned) {
#pragma unroll
        for (int bit = 0; bit < length; bit += 4) {
            taken |= crk_read<4, reuse>(bits, crk_group_of<4>(bit),
                                        pixels + crk_fragment_offset(bit, 4), values + bit);
        }
        return taken;
    }
#pragma unroll
    for (int bit = 0; bit < length; bit++) {
        taken |= crk_read<1, reuse>(bits, crk_group_of<width>(bit),
                                    pixels + crk_fragment_offset(bit, width), values + bit);
    }
    return taken;
}

/* For groups of four. */
template <crk_reuse reuse>
static inline __device__ void crk_prefetch_fragment(const float *pixels, uint32_t bits) {
#pragma unroll
    for (int bit = 0; bit < CRK_FRAGMENT_PIXELS; bit += 4) {
        crk_prefetch<reuse>(bits, crk_group_of<4>(bit), pixels + crk_fragment_offset(bit, 4));
    }
}

template <int width, int length>
static inline __device__ uint32_t crk_write_fragment(float *pixels, uint32_t bits, bool aligned,
                                                     const float (&values)[length]) {
    uint32_t taken = 0;
    if (width == 4 && aligned) {
#pragma unroll
        for (int bit = 0; bit < length; bit += 4) {
            taken |= crk_write<4>(bits, crk_group_of<4>(bit), pixels + crk_fragment_offset(bit, 4),
                                  values + bit);
        }
        return taken;
    }
#pragma unroll
    for (int bit = 0; bit < length; bit++) {
        taken |= crk_write<1>(bits, crk_group_of<width>(bit),
                              pixels + crk_fragment_offset(bit, width), values + bit);
    }
    return taken;
}

/* It is slow to write a part of a 32-byte sector. This adds to `bits` the groups that share one
 * with them. All lanes call it together. */
template <int width>
static inline __device__ uint32_t crk_in_whole_sectors(uint32_t bits) {
    const bool paired = width == 4 && crk_unhoisted(blockDim.x) >= CRK_LANES;
    return paired ? bits | __shfl_xor_sync(crk_whole_warp, bits, 1) : bits;
}

/* Every bit of the groups that have one of `bits`. */
template <int width>
static inline __device__ uint32_t crk_in_whole_groups(uint32_t bits) {
    return width == 1 ? bits : ((bits | bits >> 1 | bits >> 2 | bits >> 3) & 0x11111111U) * 0xF;
}

/* What it takes to follow x and y, from the image's origin, along a fragment. */
template <class Number>
struct crk_row_steps {
    Number nx;
    Number step_x, step_y; /* from group to group */
    Number last_x;         /* from here on a step reaches one more row */

    static crk_row_steps of(crk_shape shape) {
        const int64_t step = CRK_LANES * crk_tiling_of(shape).width;
        const int64_t step_x = step % shape.nx;
        const int64_t step_y = step / shape.nx;
        const int64_t last_x = shape.nx - shape.nx / 2 - step_x;
        return {(Number)shape.nx, (Number)step_x, (Number)step_y, (Number)last_x};
    }
};

/* The steps come both as ints and as floats, since converting them would take registers. */
struct crk_rows : crk_row_steps<int>, crk_row_steps<float> {
    crk_divisor length;
    int left, bottom;

    static crk_rows of(crk_shape shape) {
        return {crk_row_steps<int>::of(shape), crk_row_steps<float>::of(shape),
                crk_divisor::of(shape.nx), -(int)(shape.nx / 2), -(int)(shape.ny / 2)};
    }
};

/* In a map, which has no ramp, y means nothing. */
template <class Number>
struct crk_position {
    Number x, y;

    __device__ crk_position(const crk_rows &rows, int64_t index) {
        const unsigned row = (unsigned)rows.length.divide((uint64_t)index);
        x = (Number)((int)((unsigned)index - row * rows.length.value) + rows.left);
        y = (Number)(int)(row + rows.bottom);
    }

    __device__ void to_next_group(const crk_row_steps<Number> &steps) {
        const bool wraps = x >= steps.last_x;
        x += steps.step_x;
        y += steps.step_y;
        if (wraps) {
            x -= steps.nx;
            y += 1;
        }
    }
};

#endif
