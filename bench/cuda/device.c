/* The CUDA back end on images that stay in device memory. */
#include <stdlib.h>

#include "bench/cuda/gpu.h"
#include "bench/cuda/kernels.h"

/* About 50 us: time for the host to queue a first kernel before the start event is reached. */
enum { HEAD_START_CYCLES = 100000 };

cudaStream_t gpu_stream;
static cudaEvent_t started, stopped;

void require_cuda(cudaError_t error, const char *call) {
    if (error != cudaSuccess) {
        die(EXIT_FAILURE, "%s: %s", call, cudaGetErrorString(error));
    }
}

void *open_gpu(int32_t device) {
    REQUIRE_CUDA(cudaSetDevice(device));
    REQUIRE_CUDA(cudaStreamCreateWithFlags(&gpu_stream, cudaStreamNonBlocking));
    REQUIRE_CUDA(cudaEventCreate(&started));
    REQUIRE_CUDA(cudaEventCreate(&stopped));
    return gpu_stream;
}

void close_gpu(void) {
    REQUIRE_CUDA(cudaEventDestroy(started));
    REQUIRE_CUDA(cudaEventDestroy(stopped));
    REQUIRE_CUDA(cudaStreamDestroy(gpu_stream));
}

float *allocate_on_gpu(int64_t pixels) {
    void *memory = NULL;
    const cudaError_t error = cudaMalloc(&memory, bytes_of(pixels));
    if (error == cudaErrorMemoryAllocation) {
        die(EXIT_FAILURE, "the GPU has no room for %zu more bytes; choose smaller --bytes",
            bytes_of(pixels));
    }
    require_cuda(error, "cudaMalloc");
    return memory;
}

void release_on_gpu(float *pixels) {
    REQUIRE_CUDA(cudaFree(pixels));
}

static void wait_for_gpu(void) {
    REQUIRE_CUDA(cudaStreamSynchronize(gpu_stream));
}

static void generate_on_gpu(float *images, crk_shape shape, int64_t count) {
    REQUIRE_CUDA(launch_pattern(images, shape, count, gpu_stream));
    wait_for_gpu();
}

static void generate_waves_on_gpu(float *image, crk_shape shape, const bench_waves *waves) {
    REQUIRE_CUDA(launch_waves(image, shape, waves, gpu_stream));
    wait_for_gpu();
}

/* A float with every bit set is a NaN. */
static void poison_on_gpu(float *pixels, int64_t count) {
    REQUIRE_CUDA(cudaMemsetAsync(pixels, 0xFF, bytes_of(count), gpu_stream));
    wait_for_gpu();
}

void move_with_gpu(float *to, const float *from, int64_t pixels) {
    REQUIRE_CUDA(cudaMemcpyAsync(to, from, bytes_of(pixels), cudaMemcpyDefault, gpu_stream));
    wait_for_gpu();
}

static void copy_on_gpu(float *to, const float *from, int64_t pixels, int threads) {
    (void)threads;
    REQUIRE_CUDA(cudaMemcpyAsync(to, from, bytes_of(pixels), cudaMemcpyDeviceToDevice, gpu_stream));
}

/* On an idle stream the events would also span the host's time to launch. */
static void start_events(void) {
    REQUIRE_CUDA(launch_delay(HEAD_START_CYCLES, gpu_stream));
    REQUIRE_CUDA(cudaEventRecord(started, gpu_stream));
}

static double stop_events(void) {
    float milliseconds = 0;
    REQUIRE_CUDA(cudaEventRecord(stopped, gpu_stream));
    REQUIRE_CUDA(cudaEventSynchronize(stopped));
    REQUIRE_CUDA(cudaEventElapsedTime(&milliseconds, started, stopped));
    return 1e-3 * milliseconds;
}

#define DEVICE_MEMORY                                                                              \
    .backend = CRK_BACKEND_CUDA, .memory = CRK_MEMORY_DEVICE, .batch_bytes = 2048 * MIB,           \
    .sweep_bytes = 1024 * MIB, .repeats = 9, .open = open_gpu, .close = close_gpu,                 \
    .allocate = allocate_on_gpu, .release = release_on_gpu, .generate = generate_on_gpu,           \
    .generate_waves = generate_waves_on_gpu, .poison = poison_on_gpu, .move = move_with_gpu,       \
    .copy = copy_on_gpu, .wait = wait_for_gpu, .start_events = start_events,                       \
    .stop_events = stop_events, .create_filter = create_plain_filter,                              \
    .run_filter = run_plain_filter, .destroy_filter = destroy_plain_filter

const bench_site cuda_site = {.name = "cuda", DEVICE_MEMORY};
const bench_site plain_site = {.name = "plain", .plain_kernels = true, DEVICE_MEMORY};
