/* The level that a Fourier stage takes off an image's pixels: see crk_subtracts_level(). */
#ifndef CRK_KERNELS_CUDA_RUNTIME_LEVEL_CUH
#define CRK_KERNELS_CUDA_RUNTIME_LEVEL_CUH

#include "common/job.h"

/* The median of three pixels, which one hot pixel does not move. */
static inline __device__ float crk_level_of(const float *image, int64_t pixels) {
    const float a = image[0];
    const float b = image[pixels > 2 ? 1 : 0];
    const float c = image[pixels > 2 ? 2 : 0];
    return fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
}

/* For a stage that withholds its level, and has taken `mean` out of the image in all: the level
 * from the pixels, and the rest from the spectrum. */
static inline __device__ void crk_record_level(const crk_job &job, int64_t image, double mean) {
    crk_record_of(&job, image)->level = crk_level_before(&job, image) + mean;
}

#endif
