/* What the two sites on the GPU share. */
#ifndef BENCH_CUDA_GPU_H
#define BENCH_CUDA_GPU_H

#include <cuda_runtime_api.h>

#include "bench/site.h"

/* Exits, naming the call, unless it succeeds. */
#define REQUIRE_CUDA(call) require_cuda(call, #call)
void require_cuda(cudaError_t error, const char *call);

/* The stream of the open site. */
extern cudaStream_t gpu_stream;

void *open_gpu(int32_t device);
void close_gpu(void);
float *allocate_on_gpu(int64_t pixels);
void release_on_gpu(float *pixels);
void move_with_gpu(float *to, const float *from, int64_t pixels);

void *create_plain_filter(crk_shape shape, int64_t count, const crk_step *lowpass, int threads);
void run_plain_filter(void *filter, const float *input, float *output);
void destroy_plain_filter(void *filter);

#endif
