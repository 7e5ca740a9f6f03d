/* The CUDA back end on images in page-locked host memory. */
#include "bench/cuda/gpu.h"

static int32_t open_device;
static cudaStream_t download_stream;

/* The two ends of the transfers on the GPU. */
static float *staging;
static int64_t staging_pixels;

static void *open_pinned(int32_t device) {
    open_device = device;
    open_gpu(device);
    REQUIRE_CUDA(cudaStreamCreateWithFlags(&download_stream, cudaStreamNonBlocking));
    return NULL;
}

static void close_pinned(void) {
    release_on_gpu(staging);
    staging = NULL;
    staging_pixels = 0;
    REQUIRE_CUDA(cudaStreamDestroy(download_stream));
    close_gpu();
}

static float *allocate_pinned(int64_t pixels) {
    void *memory = NULL;
    require(crk_pinned_alloc(&memory, bytes_of(pixels), open_device));
    return memory;
}

static void release_pinned(float *pixels) {
    crk_pinned_free(pixels);
}

/* An upload and a download at once: no library can take host images through the GPU faster. */
static void transfer_both_ways(float *to, const float *from, int64_t pixels, int threads) {
    (void)threads;
    if (pixels > staging_pixels) {
        release_on_gpu(staging);
        staging = allocate_on_gpu(2 * pixels);
        staging_pixels = pixels;
        REQUIRE_CUDA(cudaMemsetAsync(staging + pixels, 0, bytes_of(pixels), download_stream));
    }
    const size_t bytes = bytes_of(pixels);
    REQUIRE_CUDA(cudaMemcpyAsync(staging, from, bytes, cudaMemcpyHostToDevice, gpu_stream));
    REQUIRE_CUDA(cudaMemcpyAsync(to, staging + staging_pixels, bytes, cudaMemcpyDeviceToHost,
                                 download_stream));
    REQUIRE_CUDA(cudaDeviceSynchronize());
}

const bench_site pinned_site = {.name = "pinned",
                                .backend = CRK_BACKEND_CUDA,
                                .memory = CRK_MEMORY_PINNED,
                                .batch_bytes = 512 * MIB,
                                .sweep_bytes = 256 * MIB,
                                .repeats = 5,
                                .open = open_pinned,
                                .close = close_pinned,
                                .allocate = allocate_pinned,
                                .release = release_pinned,
                                .generate = generate_on_host,
                                .generate_waves = generate_waves_on_host,
                                .poison = poison_on_host,
                                .move = move_on_host,
                                .copy = transfer_both_ways};
