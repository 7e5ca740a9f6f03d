#include "kernels/cuda/context.cuh"

#include <stdlib.h>

struct crk_owned {
    crk_owned *next;
    crk_place place;
    void *memory;
};

static crk_status attribute(int *value, cudaDeviceAttr which, int device) {
    return crk_cuda_check(cudaDeviceGetAttribute(value, which, device), "querying the device");
}

crk_status crk_context_open(crk_context *context, const crk_program *program) {
    context->program = program;
    const int device = program->options.device;
    int cooperates = 0;
    CRK_TRY(attribute(&context->multiprocessors, cudaDevAttrMultiProcessorCount, device));
    CRK_TRY(attribute(&cooperates, cudaDevAttrCooperativeLaunch, device));
    context->cooperates = cooperates != 0;
    return crk_cuda_check(cudaStreamCreateWithFlags(&context->stream, cudaStreamNonBlocking),
                          "creating a stream");
}

void crk_context_close(crk_context *context) {
    while (context->owned != nullptr) {
        crk_release(context, context->owned->memory);
    }
    if (context->stream != nullptr) {
        (void)cudaStreamDestroy(context->stream);
    }
}

static crk_status allocate_on_device(crk_context *context, void **memory, size_t bytes,
                                     const char *what) {
    const cudaError_t error = cudaMalloc(memory, bytes);
    if (error == cudaErrorMemoryAllocation) {
        (void)cudaGetLastError();
        *memory = nullptr;
        size_t free_bytes = 0;
        size_t total_bytes = 0;
        (void)cudaMemGetInfo(&free_bytes, &total_bytes);
        return CRK_FAIL(CRK_ERROR_DEVICE_MEMORY,
                        "out of GPU memory for %s: %.1f MB are needed, and %.1f of %.0f MB are "
                        "free; free some, or use the cpu back end",
                        what, (double)bytes / 1e6, (double)free_bytes / 1e6,
                        (double)total_bytes / 1e6);
    }
    CRK_CUDA(error, "allocating GPU memory");
    return crk_cuda_check(cudaMemsetAsync(*memory, 0, bytes, context->stream),
                          "clearing GPU memory");
}

static crk_status allocate(crk_context *context, crk_owned *owned, size_t bytes, const char *what) {
    if (owned->place == CRK_ON_DEVICE) {
        return allocate_on_device(context, &owned->memory, bytes, what);
    }
    if (owned->place == CRK_ON_HOST) {
        owned->memory = calloc(1, bytes);
    } else if (cudaMallocHost(&owned->memory, bytes) == cudaSuccess) {
        memset(owned->memory, 0, bytes);
    } else {
        (void)cudaGetLastError();
        owned->memory = nullptr;
    }
    return owned->memory == nullptr ? CRK_OUT_OF_MEMORY(what) : CRK_OK;
}

crk_status crk_own_bytes(crk_context *context, crk_place place, void **memory, size_t bytes,
                         const char *what) {
    *memory = nullptr;
    auto *owned = (crk_owned *)malloc(sizeof(crk_owned));
    if (owned == nullptr) {
        return CRK_OUT_OF_MEMORY(what);
    }
    *owned = {context->owned, place, nullptr};
    context->owned = owned;
    const crk_status status = allocate(context, owned, bytes > 0 ? bytes : 1, what);
    if (status != CRK_OK) {
        crk_release(context, owned->memory);
        return status;
    }
    *memory = owned->memory;
    return CRK_OK;
}

void crk_release(crk_context *context, const void *memory) {
    crk_owned **link = &context->owned;
    while (*link != nullptr && (*link)->memory != memory) {
        link = &(*link)->next;
    }
    crk_owned *owned = *link;
    if (owned == nullptr) {
        return;
    }
    if (owned->place == CRK_ON_HOST) {
        free(owned->memory);
    } else {
        (void)(owned->place == CRK_PINNED ? cudaFreeHost(owned->memory) : cudaFree(owned->memory));
    }
    *link = owned->next;
    free(owned);
}

crk_status crk_upload_bytes(crk_context *context, const void **copy, const void *memory,
                            size_t bytes, const char *what) {
    void *target = nullptr;
    CRK_TRY(crk_own_bytes(context, CRK_ON_DEVICE, &target, bytes, what));
    *copy = target;
    CRK_CUDA(cudaMemcpyAsync(target, memory, bytes, cudaMemcpyHostToDevice, context->stream),
             "copying a table to the GPU");
    return crk_cuda_check(cudaStreamSynchronize(context->stream), "copying a table to the GPU");
}

/* A kernel that is prepared in several ways is listed with the last. */
static crk_status list_kernel(crk_context *context, const crk_launcher &launcher,
                              const cudaFuncAttributes &compiled) {
    size_t place = 0;
    while (place < context->kernel_count &&
           strcmp(context->kernels[place].name, launcher.name) != 0) {
        place++;
    }
    context->kernel_count += place == context->kernel_count;
    int most_threads = 0;
    CRK_TRY(attribute(&most_threads, cudaDevAttrMaxThreadsPerMultiProcessor,
                      context->program->options.device));
    const int threads = launcher.resident / context->multiprocessors * launcher.block;
    context->kernels[place] = {sizeof(crk_kernel_info),
                               launcher.name,
                               compiled.numRegs,
                               compiled.maxThreadsPerBlock,
                               launcher.block,
                               (int32_t)(compiled.sharedSizeBytes + launcher.shared_bytes),
                               (double)threads / most_threads};
    return CRK_OK;
}

crk_status crk_prepare_launcher(crk_context *context, crk_launcher *launcher, const void *function,
                                const char *name, int wanted_block, size_t shared_bytes) {
    const crk_options &options = context->program->options;
    cudaFuncAttributes compiled;
    CRK_CUDA(cudaFuncGetAttributes(&compiled, function), "loading a kernel");
    const int most = compiled.maxThreadsPerBlock;
    if (options.block_threads > most) {
        return CRK_FAIL(CRK_ERROR_LAUNCH,
                        "a block of %d threads is beyond the limit of %d for the kernel %s, which "
                        "has %d registers a thread; force a smaller block, or none",
                        options.block_threads, most, name, compiled.numRegs);
    }
    const int block =
        options.block_threads > 0 ? options.block_threads : (int)crk_min(wanted_block, most);
    int blocks = 0;
    CRK_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, block, shared_bytes),
             "asking for a kernel's occupancy");
    if (blocks == 0) {
        return CRK_FAIL(CRK_ERROR_LAUNCH,
                        "the kernel %s, with %d threads and %zu bytes of shared memory, is beyond "
                        "the limit of this GPU",
                        name, block, compiled.sharedSizeBytes + shared_bytes);
    }
    const int resident = blocks * context->multiprocessors;
    *launcher = {function, name, block, resident, options.grid_blocks, shared_bytes, false};
    return list_kernel(context, *launcher, compiled);
}

int crk_grid_for(const crk_launcher &launcher, int64_t blocks) {
    /* Blocks that wait their turn even out the load; past this many turns they add nothing. */
    const int64_t most = (int64_t)launcher.resident * 256;
    return launcher.forced_grid > 0 ? launcher.forced_grid : (int)crk_min(blocks, most);
}

crk_status crk_launch_raw(const crk_launcher &launcher, int64_t blocks, const void *arguments,
                          cudaStream_t stream) {
    void *pointers[] = {const_cast<void *>(arguments)};
    const int grid = crk_grid_for(launcher, blocks);
    const cudaError_t error =
        launcher.cooperative
            ? cudaLaunchCooperativeKernel(launcher.function, dim3(grid), dim3(launcher.block),
                                          pointers, launcher.shared_bytes, stream)
            : cudaLaunchKernel(launcher.function, dim3(grid), dim3(launcher.block), pointers,
                               launcher.shared_bytes, stream);
    const crk_status status = crk_cuda_check(error, "launching a kernel");
    if (status != CRK_OK) {
        crk_set_error("%s (%s, %d blocks of %d threads)", crk_last_error(), launcher.name, grid,
                      launcher.block);
    }
    return status;
}
