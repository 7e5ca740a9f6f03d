/* The benchmark's own kernels. Each function queues one and returns the status of the launch. */
#ifndef BENCH_CUDA_KERNELS_H
#define BENCH_CUDA_KERNELS_H

#include <cuda_runtime_api.h>

#include "bench/waves.h"

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t launch_pattern(float *images, crk_shape shape, int64_t count, cudaStream_t stream);
cudaError_t launch_waves(float *image, crk_shape shape, const bench_waves *waves,
                         cudaStream_t stream);

/* Multiplies each of `count` spectra by the same `length` gains. */
cudaError_t launch_multiply(float2 *spectra, const float *gains, int64_t length, int64_t count,
                            cudaStream_t stream);

/* Keeps the stream busy for that many clock cycles. */
cudaError_t launch_delay(int64_t cycles, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
