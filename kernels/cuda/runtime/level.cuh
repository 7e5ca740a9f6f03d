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

/* For a stage that records the mean, and has taken `mean` out of the image in all: the level from
 * the pixels, and the rest from the spectrum. `gain` is what the stage would multiply it by. */
static inline __device__ void crk_record_level(const crk_job &job, int64_t image, double mean,
                                               double gain) {
    crk_record_of(&job, image)->level = gain * (crk_level_before(&job, image) + mean);
}

/* The background value that a noise spectrum takes off the pixels as they are stored. One float
 * would leave so much of it on raw counts that the lowest shells would show it. */
struct crk_background_level {
    float most, rest;

    __device__ crk_background_level(const crk_job &job, int64_t image) {
        const double value =
            crk_previous_record_of(&job, image)->fill_mean - crk_level_before(&job, image);
        most = (float)value;
        rest = (float)(value - most);
    }
    __device__ float weigh(float pixel, float weight) const {
        return ((pixel - most) - rest) * weight;
    }
};

#endif
