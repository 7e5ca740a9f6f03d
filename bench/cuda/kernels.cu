#include "bench/cuda/kernels.h"

constexpr unsigned BLOCK = 256;
constexpr int64_t MOST_BLOCKS = 65535; /* the limit of a grid's second dimension */
constexpr int64_t SPECTRA_PER_THREAD = 4;

static unsigned blocks_for(int64_t items, int64_t per_block) {
    const int64_t blocks = (items + per_block - 1) / per_block;
    return (unsigned)(blocks < MOST_BLOCKS ? blocks : MOST_BLOCKS);
}

static __global__ void pattern_kernel(float *images, crk_shape shape, int64_t rows) {
    for (int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
        pattern_row(images, shape, row, threadIdx.x, blockDim.x);
    }
}

cudaError_t launch_pattern(float *images, crk_shape shape, int64_t count, cudaStream_t stream) {
    const int64_t rows = count * shape.nz * shape.ny;
    pattern_kernel<<<blocks_for(rows, 1), 64, 0, stream>>>(images, shape, rows);
    return cudaGetLastError();
}

static __global__ void waves_kernel(float *image, crk_shape shape, bench_waves waves) {
    for (int64_t row = blockIdx.x; row < shape.nz * shape.ny; row += gridDim.x) {
        waves_row(image + row * shape.nx, &waves, shape, row, threadIdx.x, blockDim.x);
    }
}

cudaError_t launch_waves(float *image, crk_shape shape, const bench_waves *waves,
                         cudaStream_t stream) {
    waves_kernel<<<blocks_for(shape.nz * shape.ny, 1), 32, 0, stream>>>(image, shape, *waves);
    return cudaGetLastError();
}

static __global__ void multiply_kernel(float2 *spectra, const float *gains, int64_t length,
                                       int64_t count) {
    const int64_t stride = (int64_t)gridDim.x * blockDim.x;
    for (int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; i < length; i += stride) {
        const float gain = gains[i];
        for (int64_t image = blockIdx.y; image < count; image += gridDim.y) {
            const float2 value = spectra[image * length + i];
            spectra[image * length + i] = make_float2(gain * value.x, gain * value.y);
        }
    }
}

cudaError_t launch_multiply(float2 *spectra, const float *gains, int64_t length, int64_t count,
                            cudaStream_t stream) {
    const dim3 grid(blocks_for(length, BLOCK), blocks_for(count, SPECTRA_PER_THREAD));
    multiply_kernel<<<grid, BLOCK, 0, stream>>>(spectra, gains, length, count);
    return cudaGetLastError();
}

static __global__ void delay_kernel(int64_t cycles) {
    const int64_t start = clock64();
    while (clock64() - start < cycles) {
    }
}

cudaError_t launch_delay(int64_t cycles, cudaStream_t stream) {
    delay_kernel<<<1, 1, 0, stream>>>(cycles);
    return cudaGetLastError();
}
