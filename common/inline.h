/* Small functions that the host's C and the GPU's kernels both compile. */
#ifndef CRK_COMMON_INLINE_H
#define CRK_COMMON_INLINE_H

#include <stdbool.h>

#include "cryokern.h"

#ifdef __CUDACC__
#define CRK_INLINE static inline __host__ __device__
#else
#define CRK_INLINE static inline
#endif

CRK_INLINE int64_t crk_pixels(crk_shape shape) {
    return shape.nx * shape.ny * shape.nz;
}

/* The stored half of an image's transform. */
CRK_INLINE crk_shape crk_half_spectrum(crk_shape shape) {
    shape.nx = shape.nx / 2 + 1;
    return shape;
}

CRK_INLINE int64_t crk_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

CRK_INLINE int64_t crk_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

CRK_INLINE int64_t crk_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

CRK_INLINE int64_t crk_round_up(int64_t count, int64_t multiple) {
    return crk_ceil_div(count, multiple) * multiple;
}

#endif
