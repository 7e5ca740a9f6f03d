/* The generated images, for the host and the GPU alike: a dome in uniform noise. */
#ifndef BENCH_PATTERN_H
#define BENCH_PATTERN_H

#include "cryokern.h"

#ifdef __CUDACC__
#define PATTERN_FUNCTION static inline __host__ __device__
#else
#define PATTERN_FUNCTION static inline
#endif

#define PATTERN_PEAK 3.0F

/* The noise reaches 1.732 deviations below its mean, and the dome 8.66 above. These thresholds take
 * 0.35% of the background, evenly scattered, and the very top of the dome. */
#define PATTERN_BLACK_DUST 1.72
#define PATTERN_WHITE_DUST 8.3

/* The finaliser of SplitMix64, scaled to [0, 1). Its mean of 1/2 makes a lost background show. */
PATTERN_FUNCTION float pattern_noise(uint64_t index) {
    uint64_t bits = (index + 1) * 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
    return (float)(int32_t)(bits >> 40) * 0x1p-24F;
}

/* The squared distance from the centre along one axis, in radii of the dome. */
PATTERN_FUNCTION float pattern_distance(int64_t index, int64_t side) {
    const int64_t coordinate = index - side / 2;
    const float distance = (float)coordinate / (0.35F * (float)side);
    return distance * distance;
}

/* Writes every `stride`th pixel, from `first` on, of one row of a stack. */
PATTERN_FUNCTION void pattern_row(float *images, crk_shape shape, int64_t row, int64_t first,
                                  int64_t stride) {
    const float across = pattern_distance(row % shape.ny, shape.ny) +
                         pattern_distance(row / shape.ny % shape.nz, shape.nz);
    for (int64_t x = first; x < shape.nx; x += stride) {
        const int64_t index = row * shape.nx + x;
        const float dome = 1 - across - pattern_distance(x, shape.nx);
        images[index] = pattern_noise((uint64_t)index) + (dome > 0 ? (PATTERN_PEAK - 1) * dome : 0);
    }
}

#endif
