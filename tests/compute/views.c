#include "tests/compute/views.h"

#include <stdlib.h>
#include <string.h>

#include "tests/compute/gpu.h"

const gpu_view view_64k = {"64k", 64 << 10, 5, 4 << 20};
const gpu_view view_99k = {"99k", 99 << 10, 46, 4 << 20};

bool has_no_room;
_Atomic size_t largest_allocation;

static const gpu_view *chosen;

const gpu_view *current_view(void) {
    const char *name = getenv("CRYOKERN_GPU_VIEW");
    if (chosen != NULL || name == NULL) {
        return chosen;
    }
    if (strcmp(name, view_64k.name) != 0 && strcmp(name, view_99k.name) != 0) {
        abort();
    }
    return strcmp(name, view_64k.name) == 0 ? &view_64k : &view_99k;
}

void set_view(const gpu_view *view) {
    chosen = view;
}

#ifdef CRK_WITH_CUDA
#define WRAPPED(function, ...)                                                                     \
    cudaError_t __real_##function(__VA_ARGS__);                                                    \
    cudaError_t __wrap_##function(__VA_ARGS__);                                                    \
    cudaError_t __wrap_##function(__VA_ARGS__)

static void hold_to(int *value, int most) {
    *value = *value < most ? *value : most;
}

WRAPPED(cudaDeviceGetAttribute, int *value, enum cudaDeviceAttr which, int device) {
    const cudaError_t error = __real_cudaDeviceGetAttribute(value, which, device);
    const gpu_view *view = error == cudaSuccess ? current_view() : NULL;
    if (view != NULL && which == cudaDevAttrMaxSharedMemoryPerBlockOptin) {
        hold_to(value, view->shared_bytes);
    } else if (view != NULL && which == cudaDevAttrMultiProcessorCount) {
        hold_to(value, view->multiprocessors);
    } else if (view != NULL && which == cudaDevAttrL2CacheSize) {
        hold_to(value, view->l2_bytes);
    }
    return error;
}

WRAPPED(cudaFuncGetAttributes, struct cudaFuncAttributes *attributes, const void *kernel) {
    const cudaError_t error = __real_cudaFuncGetAttributes(attributes, kernel);
    if (error == cudaSuccess && current_view() != NULL) {
        hold_to(&attributes->binaryVersion, 86);
    }
    return error;
}

WRAPPED(cudaOccupancyMaxActiveBlocksPerMultiprocessor, int *blocks, const void *kernel, int threads,
        size_t shared_bytes) {
    const cudaError_t error =
        __real_cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
    const gpu_view *view = current_view();
    if (shared_bytes > 0 && (has_no_room || view != NULL)) {
        hold_to(blocks, has_no_room ? 0 : view->shared_bytes / (int)shared_bytes);
    }
    return error;
}

WRAPPED(cudaMalloc, void **memory, size_t bytes) {
    largest_allocation = bytes > largest_allocation ? bytes : largest_allocation;
    return __real_cudaMalloc(memory, bytes);
}
#endif
