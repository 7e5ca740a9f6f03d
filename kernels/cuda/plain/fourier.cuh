/* The plain kernels before, between and after cuFFT's transforms. fourier.cu runs them in order. */
#ifndef CRK_KERNELS_CUDA_PLAIN_FOURIER_CUH
#define CRK_KERNELS_CUDA_PLAIN_FOURIER_CUH

#include "kernels/cuda/plain/plain.cuh"
#include "kernels/cuda/runtime/divide.cuh"
#include "kernels/shared/fft_sizes.h"
#include "kernels/shared/gain.h"

struct crk_fourier_arguments : crk_plain_arguments {
    crk_cufft_route route;
    float *staging;       /* [image][pixel]: where cuFFT's real transforms find or leave images */
    float2 *spectra;      /* [image], each of the shape `stored` */
    crk_shape stored;     /* the half spectrum, or after a complex transform the whole */
    float2 *resized;      /* [image]: half spectra of the output */
    float *gains;         /* of the half spectrum: see filter.cu */
    crk_divisor half_row; /* its length */
    float scale;          /* cuFFT does not divide by the number of pixels */

    __device__ float2 *spectrum() const {
        return spectra + blockIdx.y * crk_pixels(stored);
    }
};

/* A NaN or infinity among the pixels reaches the spectrum. The inverse transform adds up all the
 * coefficients, so it cannot overflow if each times their number is finite. */
static inline __device__ float2 crk_scaled(const crk_fourier_arguments &a, float2 value, float gain,
                                           crk_coverage_counter &coverage) {
    const float2 result = {value.x * gain, value.y * gain};
    coverage.checked((fabsf(result.x) + fabsf(result.y)) * (float)crk_pixels(a.stage.output));
    return result;
}

__global__ void crk_plain_load_pixels(crk_fourier_arguments a);
__global__ void crk_plain_withhold_level(crk_fourier_arguments a);
__global__ void crk_plain_tabulate_gains(crk_fourier_arguments a);
__global__ void crk_plain_filter(crk_fourier_arguments a);
__global__ void crk_plain_resize(crk_fourier_arguments a);
__global__ void crk_plain_real_part(crk_fourier_arguments a);

#endif
