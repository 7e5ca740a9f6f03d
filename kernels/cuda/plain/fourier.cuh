/* The plain kernels before, between and after cuFFT's transforms. cufft.cu runs them in order. */
#ifndef CRK_KERNELS_CUDA_PLAIN_FOURIER_CUH
#define CRK_KERNELS_CUDA_PLAIN_FOURIER_CUH

#include "kernels/cuda/plain/plain.cuh"
#include "kernels/cuda/runtime/divide.cuh"
#include "kernels/shared/fft_sizes.h"
#include "kernels/shared/fsc.h"
#include "kernels/shared/gain.h"

struct crk_fourier_arguments : crk_plain_arguments {
    crk_cufft_route route;
    float *staging;         /* [image][pixel]: where cuFFT's real transforms find or leave images */
    float2 *spectra;        /* [image], each of the shape `stored` */
    crk_shape stored;       /* the half spectrum, or after a complex transform the whole */
    float2 *resized;        /* [image]: half spectra of the output */
    float *gains;           /* of the half spectrum: see filter.cu */
    crk_divisor half_row;   /* its length */
    float *powers;          /* [image]: |F|^2 of half spectra, with rows of crk_power_pitch() */
    float *slab_sums;       /* [image][slab][shell]: see shells.cu */
    crk_fsc_sums *fsc_sums; /* the same: see fsc.cu */
    float scale;            /* cuFFT does not divide by the number of pixels */

    __device__ float2 *spectrum() const {
        return spectra + blockIdx.y * crk_pixels(stored);
    }
    /* Of coefficient `i` of the half spectrum. For a complex transform each row also has its
     * negative kx. */
    __device__ int64_t place_of(int64_t i) const {
        return route.complex_forward ? i + half_row.divide(i) * (stored.nx - half_row.value) : i;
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

/* Stores coefficient `i` times `gain` for the inverse transform. A complex one reads the negative
 * kx too. Only the real part of its result is kept, so the positive half can stand for both. */
static inline __device__ void crk_store_coefficient(const crk_fourier_arguments &a, int64_t i,
                                                    float2 value, float gain, crk_zone zone,
                                                    crk_coverage_counter &coverage) {
    const int64_t kx = a.route.complex_inverse ? i - a.half_row.divide(i) * a.half_row.value : 0;
    if (kx > 0) {
        gain *= 2;
        a.spectrum()[a.place_of(i) + a.stored.nx - 2 * kx] = {0, 0};
    }
    coverage.store(a.spectrum(), a.place_of(i), i, crk_scaled(a, value, gain, coverage), zone);
}

/* The place of a coefficient's Friedel mate, in a plane that is its own mirror image. */
static inline __device__ crk_cursor crk_mate_of(crk_cursor k, crk_shape shape) {
    return {k.x, k.y == 0 ? 0 : (int)shape.ny - k.y, k.z == 0 ? 0 : (int)shape.nz - k.z};
}

/* The least k with k^2 > squared. A float's root is never half a unit off. */
static inline __device__ int crk_first_beyond(int squared) {
    const int k = __float2int_rn(sqrtf((float)max(squared, 0)));
    return k + (k * k <= squared);
}

__global__ void crk_plain_load_pixels(crk_fourier_arguments a);
__global__ void crk_plain_record_mean(crk_fourier_arguments a);
__global__ void crk_plain_tabulate_gains(crk_fourier_arguments a);
__global__ void crk_plain_filter(crk_fourier_arguments a);
__global__ void crk_plain_own_filter(crk_fourier_arguments a);
__global__ void crk_plain_resize(crk_fourier_arguments a);
__global__ void crk_plain_real_part(crk_fourier_arguments a);

/* ---- On the host ----------------------------------------------------------------------------- */

struct crk_fourier_kernel {
    void (*function)(crk_fourier_arguments);
    const char *name;
    bool needed;
    int64_t elements; /* of each image; 0 for a thread for each image */
    int64_t per_thread;
    int block = 256;
};

/* Kernels that run one after another. */
struct crk_fourier_kernels {
    /* Appends those that are needed. */
    crk_status add(crk_context *context, std::initializer_list<crk_fourier_kernel> wanted);
    crk_status launch(const crk_fourier_arguments &a, cudaStream_t stream) const;

    enum { MOST = 4 };
    int count;
    crk_fourier_kernel listed[MOST];
    crk_kernel<crk_fourier_arguments> prepared[MOST];
};

crk_status crk_set_fourier_arguments(crk_context *context, const crk_stage *stage,
                                     crk_fourier_arguments *a);

/* Adds an operation's own kernels, and gives `a` their scratch for route.batch images. */
typedef crk_status crk_fourier_kernels_maker(crk_context *context, crk_fourier_arguments *a,
                                             crk_fourier_kernels *kernels);

/* Makes a stage of those kernels and the transforms that it has before and after them. */
crk_status crk_make_cufft(crk_context *context, const crk_fourier_arguments &a,
                          crk_fourier_kernels_maker *make, crk_cuda_op *op);

/* shells.cu: adds the kernels that take a spectrum stage's powers to its result, and gives `a`
 * their scratch for so many images. */
crk_status crk_add_shell_sums(crk_context *context, int64_t images, crk_fourier_arguments *a,
                              crk_fourier_kernels *kernels);

#endif
