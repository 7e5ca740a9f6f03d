/* A float transform's rounding errors are in proportion to the image's mean. If a high-pass then
 * removes the mean, a normalisation would take those of a blank image for signal. So such a filter
 * takes a level off the pixels first, and gives it back to the spectrum's first coefficient. */
#ifndef CRK_KERNELS_CUDA_LEVEL_CUH
#define CRK_KERNELS_CUDA_LEVEL_CUH

#include "kernels/shared/gain.h"

static inline bool crk_needs_level(const crk_stage *stage) {
    return stage->filters && crk_filter_zone(&stage->filter, 0) != CRK_INSIDE;
}

/* The median of three pixels, which one hot pixel does not move. */
static inline __device__ float crk_level_of(const float *image, int64_t pixels) {
    const float a = image[0];
    const float b = image[pixels > 2 ? 1 : 0];
    const float c = image[pixels > 2 ? 2 : 0];
    return fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
}

#endif
