/* One thread's 32 pixels (see kernels/shared/strands.h): how they are tallied, read and written. */
#ifndef CRK_KERNELS_CUDA_STRAND_CUH
#define CRK_KERNELS_CUDA_STRAND_CUH

#include "kernels/cuda/tally.cuh"
#include "kernels/cuda/zones.cuh"

struct crk_strand {
    int64_t image, span;
    int lane;
    int64_t first; /* the index of its pixel 0 */
};

/* Whether any pixel of the group that starts at `bit` is in `bits`. */
template <int width>
static inline __device__ bool crk_group_has(uint32_t bits, int bit) {
    return (bits & ((1U << width) - 1) << bit) != 0;
}

static inline __device__ bool crk_has(uint32_t bits, int bit) {
    return (bits & 1U << bit) != 0;
}

/* A strand's entry in a table. Its weights must be taken group by group, in order. */
template <int width>
struct crk_strand_mask {
    crk_strand_zones zones;
    uint32_t mixed;
    const float *weights;

    /* The very bits that will steer the work are what is tallied. */
    __device__ crk_strand_mask(const crk_zone_table &table, const crk_strand &strand,
                               const crk_work &work, int pass, int64_t pixels,
                               crk_thread_tally<uint32_t> &tally) {
        const int64_t entry = table.entry(strand.image, strand.span, strand.lane);
        const uint2 words = __ldg((const uint2 *)table.zones + entry);
        zones = {words.x, words.y};
        mixed = zones.mixed(width);
        weights = table.weights;
        if (weights != nullptr && mixed != 0) {
            weights += __ldg(table.starts + entry);
        }
        if (crk_tallies_singly(work)) {
#pragma unroll 1
            for (int bit = 0; bit < __popc(zones.all()); bit++) {
                const int zone = crk_has(zones.weighted, bit) + !crk_has(zones.kept, bit);
                tally.visit(work, strand.image, pass, (crk_zone)zone,
                            strand.first + crk_strand_offset(bit, width), pixels);
            }
            return;
        }
        tally.inside += __popc(zones.kept & ~zones.weighted);
        tally.edge += __popc(zones.kept & zones.weighted);
        tally.outside += __popc(zones.weighted & ~zones.kept);
        tally.checksum += crk_strand_checksum(strand.first, __popc(zones.all()), width);
    }

    /* For a mixed group. */
    __device__ void take_weights(float (&group)[width]) {
        if constexpr (width == 4) {
            const float4 quad = __ldg((const float4 *)weights);
            group[0] = quad.x, group[1] = quad.y, group[2] = quad.z, group[3] = quad.w;
        } else {
            group[0] = __ldg(weights);
        }
        weights += width;
    }

    /* Makes pixel `bits` the new pixel 0. */
    __device__ void skip(int bits) {
        zones = {zones.weighted >> bits, zones.kept >> bits};
        mixed >>= bits;
    }
};

/* Pixels that are read for the last time, and all that are written, are marked as the first to
 * leave the cache, which keeps it for those that a second pass will read. */
template <bool last_use, class T>
static inline __device__ T crk_read(const T *address) {
    return last_use ? __ldcs(address) : __ldcg(address);
}

/* Reads the groups that have a pixel in `bits`, all at once, and leaves the other values alone. */
template <int width, bool last_use, int length>
static inline __device__ void crk_read_strand(const float *pixels, uint32_t bits, bool aligned,
                                              float (&values)[length]) {
    if (width == 4 && aligned) {
#pragma unroll
        for (int bit = 0; bit < length; bit += 4) {
            if (crk_group_has<4>(bits, bit)) {
                const float4 quad =
                    crk_read<last_use>((const float4 *)(pixels + crk_strand_offset(bit, 4)));
                values[bit] = quad.x, values[bit + 1] = quad.y;
                values[bit + 2] = quad.z, values[bit + 3] = quad.w;
            }
        }
        return;
    }
#pragma unroll
    for (int bit = 0; bit < length; bit++) {
        if (crk_group_has<width>(bits, bit - bit % width)) {
            values[bit] = crk_read<last_use>(pixels + crk_strand_offset(bit, width));
        }
    }
}

template <int width, int length>
static inline __device__ void crk_write_strand(float *pixels, uint32_t bits, bool aligned,
                                               const float (&values)[length]) {
    if (width == 4 && aligned) {
#pragma unroll
        for (int bit = 0; bit < length; bit += 4) {
            if (crk_group_has<4>(bits, bit)) {
                __stcs((float4 *)(pixels + crk_strand_offset(bit, 4)),
                       {values[bit], values[bit + 1], values[bit + 2], values[bit + 3]});
            }
        }
        return;
    }
#pragma unroll
    for (int bit = 0; bit < length; bit++) {
        if (crk_group_has<width>(bits, bit - bit % width)) {
            __stcs(pixels + crk_strand_offset(bit, width), values[bit]);
        }
    }
}

/* What it takes to follow x and y, from the image's origin, along a strand. */
struct crk_rows {
    double per_pixel; /* 1 / nx */
    int nx, left, bottom;
    int step_x, step_y; /* from group to group */

    static crk_rows of(crk_shape shape) {
        const int step = CRK_LANES * crk_tiling_of(shape).width;
        const int nx = (int)shape.nx;
        return {1.0 / nx, nx, -(nx / 2), -(int)(shape.ny / 2), step % nx, step / nx};
    }
};

template <class Real>
struct crk_position {
    Real x, y;

    /* The half keeps the rounded quotient on the right side of every integer. */
    __device__ crk_position(const crk_rows &rows, int64_t index) {
        const double row = floor(((double)index + 0.5) * rows.per_pixel);
        x = (Real)((double)index - row * rows.nx + rows.left);
        y = (Real)(row + rows.bottom);
    }

    __device__ void to_next_group(const crk_rows &rows) {
        const bool wraps = x >= (Real)(rows.nx + rows.left - rows.step_x);
        x += wraps ? (Real)(rows.step_x - rows.nx) : (Real)rows.step_x;
        y += wraps ? (Real)(rows.step_y + 1) : (Real)rows.step_y;
    }
};

#endif
