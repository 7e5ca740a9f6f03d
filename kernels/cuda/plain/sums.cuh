/* Sums over an image, without float atomics and so in a fixed order. Each thread adds up its own
 * pixels and each block its threads. A second kernel then adds up the blocks. */
#ifndef CRK_KERNELS_CUDA_PLAIN_SUMS_CUH
#define CRK_KERNELS_CUDA_PLAIN_SUMS_CUH

#include "kernels/cuda/plain/plain.cuh"

enum { CRK_MOST_SUMS = 5 };

/* The parts of an image's sum number `which`: one for each block, or under CRK_OVER_PARTS each
 * thread. */
static inline __device__ double *crk_partial_sums(const crk_plain_arguments &a, int64_t image,
                                                  int which) {
    return a.partial_sums + (image * CRK_MOST_SUMS + which) * a.parts;
}

/* Every thread of the block calls this, with its own share. */
static inline __device__ void crk_sum_over_block(const crk_plain_arguments &a, int which,
                                                 double share) {
    __shared__ double shares[1024];
    shares[threadIdx.x] = share;
    for (unsigned half = 512; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half && threadIdx.x + half < blockDim.x) {
            shares[threadIdx.x] += shares[threadIdx.x + half];
        }
    }
    if (threadIdx.x == 0) {
        crk_partial_sums(a, blockIdx.y, which)[blockIdx.x] = shares[0];
    }
    __syncthreads();
}

/* The ways to join two parts. */
struct crk_add {
    __device__ double operator()(double a, double b) const {
        return a + b;
    }
};

struct crk_take_greater {
    __device__ double operator()(double a, double b) const {
        return fmax(a, b);
    }
};

template <class Join = crk_add>
static inline __device__ double crk_sum_over_image(const crk_plain_arguments &a, int64_t image,
                                                   int which, Join join = {}) {
    double sum = crk_partial_sums(a, image, which)[0];
    for (int part = 1; part < a.parts; part++) {
        sum = join(sum, crk_partial_sums(a, image, which)[part]);
    }
    return sum;
}

/* Pixels are summed less the image's first, so that raw counts keep their small variance. */
static inline __device__ double crk_shift_of(const float *image) {
    return isfinite(image[0]) ? image[0] : 0;
}

/* background.cu and statistics.cu: the two kernels that measure before a stage writes. */
__global__ void crk_plain_background_sums(crk_plain_arguments a);
__global__ void crk_plain_background_value(crk_plain_arguments a);
__global__ void crk_plain_statistics_sums(crk_plain_arguments a);
__global__ void crk_plain_statistics_fit(crk_plain_arguments a);

#endif
