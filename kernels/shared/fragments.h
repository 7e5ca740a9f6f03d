/* The index arithmetic of the two-pass CUDA kernels, kept where the host can compile and test it
 * too. */
#ifndef CRK_KERNELS_SHARED_FRAGMENTS_H
#define CRK_KERNELS_SHARED_FRAGMENTS_H

#include "common/stage.h"

/* An image is cut into spans of 1024 pixels, and a span into a fragment of 32 for each of a warp's
 * 32 lanes. A fragment's pixels come in groups of `width` neighbours, and the lanes' groups lie
 * side by side, so that a warp always touches one run of memory. Bit b of a 32-bit word stands for
 * the fragment's pixel b.
 *
 * Spans are dealt round to tiles. A tile is the unit of work of one warp and the unit of summation,
 * and as tiles depend on the shape alone, so does the order of every sum. */
enum {
    CRK_LANES = 32,
    CRK_FRAGMENT_PIXELS = 32,
    CRK_SPAN_PIXELS = CRK_LANES * CRK_FRAGMENT_PIXELS,
    /* Tiles' sums meet in this many slots of shared memory. An image with no more spans than that,
     * up to 512 x 512 pixels, has a tile for each and can be done by one block. */
    CRK_SLOTS = 256,
    /* Enough to fill a large GPU. Not a power of two, or in most volumes each tile would meet the
     * same rows of every slice, and some tiles would have twice the work of others. */
    CRK_MOST_TILES = 4000
};

typedef struct crk_tiling {
    int64_t pixels, spans;
    int tiles;
    int width; /* 4, for 16-byte accesses, where no group then straddles two rows; else 1 */
} crk_tiling;

CRK_INLINE crk_tiling crk_tiling_of(crk_shape shape) {
    const int64_t spans = crk_ceil_div(crk_pixels(shape), CRK_SPAN_PIXELS);
    /* Blocks that share an image each wait for an atomic at their end, which a few spans make up
     * for. The largest images come one at a time, and need all their tiles to fill the GPU. */
    const bool batched = spans > CRK_SLOTS && spans <= CRK_MOST_TILES;
    const int64_t tiles = batched ? spans / 6 | 1 : crk_min(spans, CRK_MOST_TILES);
    const crk_tiling tiling = {crk_pixels(shape), spans, (int)tiles, shape.nx % 4 == 0 ? 4 : 1};
    return tiling;
}

/* The index of a fragment's pixel 0. */
CRK_INLINE int64_t crk_fragment_first(int64_t span, int lane, int width) {
    return span * CRK_SPAN_PIXELS + lane * width;
}

/* How far its pixel `bit` lies beyond that. */
CRK_INLINE int crk_fragment_offset(int bit, int width) {
    return bit / width * (CRK_LANES * width) + bit % width;
}

/* How many of its pixels lie within the image. */
CRK_INLINE int crk_fragment_length(int64_t first, int64_t pixels, int width) {
    const int64_t groups = crk_ceil_div(crk_max(pixels - first, 0), CRK_LANES * width);
    return (int)crk_min(groups * width, CRK_FRAGMENT_PIXELS);
}

/* Bits 0 to length - 1. */
CRK_INLINE uint32_t crk_low_bits(int length) {
    return (uint32_t)((1ULL << length) - 1);
}

CRK_INLINE int crk_count_bits(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __popc(bits);
#else
    return __builtin_popcount(bits);
#endif
}

/* The sum of the offsets within their span of a fragment's pixels `bits`, which are whole groups
 * unless `width` is 1. The groups' numbers are added up one binary digit at a time. */
CRK_INLINE int crk_fragment_checksum(uint32_t bits, int lane, int width) {
    const int pixels = crk_count_bits(bits);
    const int fours = crk_count_bits(bits & 0xF0F0F0F0U) + 2 * crk_count_bits(bits & 0xFF00FF00U) +
                      4 * crk_count_bits(bits & 0xFFFF0000U);
    const int within_fours = width == 4 ? pixels + pixels / 2
                                        : CRK_LANES * (crk_count_bits(bits & 0xAAAAAAAAU) +
                                                       2 * crk_count_bits(bits & 0xCCCCCCCCU));
    return pixels * lane * width + fours * 4 * CRK_LANES + within_fours;
}

#endif
