#include "kernels/cuda/runtime/context.cuh"

#include <stdlib.h>

/* A bit for each stage. */
using stage_set = unsigned __int128;
static_assert(CRK_MAX_STAGES <= 8 * sizeof(stage_set), "each stage has a bit");

struct crk_owned {
    crk_owned *next;
    crk_place place;
    void *memory;
    size_t bytes;
    stage_set stages;   /* that use it */
    const void *source; /* of crk_upload_once() */
};

static stage_set bit_of(int stage) {
    return (stage_set)1 << stage;
}

static bool is_scratch(crk_place place) {
    return place == CRK_SCRATCH || place == CRK_SHARED_SCRATCH;
}

static crk_status attribute(int *value, cudaDeviceAttr which, int device) {
    return crk_cuda_check(cudaDeviceGetAttribute(value, which, device), "querying the device");
}

crk_status crk_context_open(crk_context *context, const crk_program *program) {
    context->program = program;
    const int device = program->options.device;
    int cooperates = 0;
    CRK_TRY(attribute(&context->multiprocessors, cudaDevAttrMultiProcessorCount, device));
    CRK_TRY(attribute(&cooperates, cudaDevAttrCooperativeLaunch, device));
    CRK_TRY(
        attribute(&context->most_shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
    CRK_TRY(attribute(&context->most_threads, cudaDevAttrMaxThreadsPerMultiProcessor, device));
    CRK_TRY(attribute(&context->l2_bytes, cudaDevAttrL2CacheSize, device));
    context->cooperates = cooperates != 0;
    cudaFuncAttributes compiled;
    CRK_CUDA(cudaFuncGetAttributes(&compiled, crk_probe_kernel), "loading a kernel");
    context->on_hopper = compiled.ptxVersion == CRK_HOPPER && compiled.binaryVersion == CRK_HOPPER;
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
    if (owned->place == CRK_ON_DEVICE || is_scratch(owned->place)) {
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

/* Gives the stage that is being prepared what fits among the memory of the others, or NULL. */
template <class Test>
static void *share(crk_context *context, Test fits) {
    for (crk_owned *owned = context->owned; owned != nullptr; owned = owned->next) {
        if (!(owned->stages & bit_of(context->stage)) && fits(*owned)) {
            owned->stages |= bit_of(context->stage);
            return owned->memory;
        }
    }
    return nullptr;
}

crk_status crk_own_bytes(crk_context *context, crk_place place, void **memory, size_t bytes,
                         const char *what) {
    *memory = share(context, [&](const crk_owned &other) {
        return place == CRK_SHARED_SCRATCH && other.place == place && other.bytes == bytes;
    });
    if (*memory != nullptr) {
        return CRK_OK;
    }
    auto *owned = (crk_owned *)malloc(sizeof(crk_owned));
    if (owned == nullptr) {
        return CRK_OUT_OF_MEMORY(what);
    }
    *owned = {context->owned, place, nullptr, bytes, bit_of(context->stage), nullptr};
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

void crk_release_stage(crk_context *context, int stage) {
    for (crk_owned *owned = context->owned, *next = nullptr; owned != nullptr; owned = next) {
        next = owned->next;
        owned->stages &= ~bit_of(stage);
        if (owned->stages == 0) {
            crk_release(context, owned->memory);
        }
    }
}

crk_status crk_poison_scratch(const crk_context *context, int stage, int poison,
                              cudaStream_t stream) {
    for (const crk_owned *owned = context->owned; owned != nullptr; owned = owned->next) {
        if (is_scratch(owned->place) && (owned->stages & bit_of(stage))) {
            CRK_CUDA(cudaMemsetAsync(owned->memory, poison, owned->bytes, stream),
                     "poisoning scratch");
        }
    }
    return CRK_OK;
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

crk_status crk_upload_once(crk_context *context, const float **copy, const float *memory,
                           int64_t count, const char *what) {
    *copy = (float *)share(context, [&](const crk_owned &other) { return other.source == memory; });
    if (*copy == nullptr) {
        CRK_TRY(crk_upload(context, copy, memory, count, what));
        context->owned->source = memory; /* the newest comes first */
    }
    return CRK_OK;
}
