/* What the operations of one plan share: its device, its memory and its list of kernels. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_CONTEXT_CUH
#define CRK_KERNELS_CUDA_RUNTIME_CONTEXT_CUH

#include <cuda_runtime.h>

#include "common/backend.h"
#include "common/error.h"

/* Turns a CUDA error into a status, with a message that says what was being done. */
crk_status crk_cuda_check(cudaError_t error, const char *doing);
#define CRK_CUDA(call, doing) CRK_TRY(crk_cuda_check((call), (doing)))

/* Loading it shows what code this build has for a device. */
__global__ void crk_probe_kernel();

/* Refuses a device that is missing, or for which this build has no code, and says why. */
crk_status crk_cuda_check_device(int device);

/* Scratch is device memory that no launch of a stage expects anything of, so an audit poisons it.
 * Stages that ask for shared scratch of one size get the same memory, as they run in turn. */
enum crk_place { CRK_ON_HOST, CRK_PINNED, CRK_ON_DEVICE, CRK_SCRATCH, CRK_SHARED_SCRATCH };

/* More than there are kernels. */
enum { CRK_MAX_KERNELS = 96 };

struct crk_context {
    const crk_program *program;
    int multiprocessors;
    int most_threads;      /* on one multiprocessor */
    int most_shared_bytes; /* of one block */
    int l2_bytes;
    bool cooperates;     /* the device takes cooperative launches */
    bool on_hopper;      /* the device is one, and its code has CRK_ON_HOPPER */
    cudaStream_t stream; /* for set-up, and for the kernels of runs on host memory */
    struct crk_owned *owned;
    int stage;   /* that is being prepared, and gets any new memory */
    bool frugal; /* memory has run out once, so no stage takes any for speed alone */
    crk_kernel_info kernels[CRK_MAX_KERNELS];
    size_t kernel_count;
};

crk_status crk_context_open(crk_context *context, const crk_program *program);
void crk_context_close(crk_context *context);

/* Zeroed memory that lasts until the context is closed, or until it is released. On the device it
 * is zeroed in the order of the context's stream. */
crk_status crk_own_bytes(crk_context *context, crk_place place, void **memory, size_t bytes,
                         const char *what);
void crk_release(crk_context *context, const void *memory);
void crk_release_stage(crk_context *context, int stage);

/* Whether it is worth taking more memory to be faster on runs of more than so many images. */
static inline bool crk_expects_more_than(const crk_context *context, int64_t images) {
    const int64_t expected = context->program->options.expected_images;
    return !context->frugal && (expected == 0 || expected > images);
}

crk_status crk_poison_scratch(const crk_context *context, int stage, int poison,
                              cudaStream_t stream);

template <class T>
crk_status crk_own(crk_context *context, crk_place place, T **memory, int64_t count,
                   const char *what) {
    return crk_own_bytes(context, place, (void **)memory, (size_t)count * sizeof(T), what);
}

/* A copy of host memory on the device. */
crk_status crk_upload_bytes(crk_context *context, const void **copy, const void *memory,
                            size_t bytes, const char *what);

template <class T>
crk_status crk_upload(crk_context *context, const T **copy, const T *memory, int64_t count,
                      const char *what) {
    return crk_upload_bytes(context, (const void **)copy, memory, (size_t)count * sizeof(T), what);
}

/* The same for one of the plan's own arrays, of which all stages share one copy. */
crk_status crk_upload_once(crk_context *context, const float **copy, const float *memory,
                           int64_t count, const char *what);

/* Thread-block clusters and L2 hints are used where they were measured, given a
 * toolkit with the instructions of exchange.cuh. */
#define CRK_HOPPER (CUDART_VERSION >= 12080 ? 90 : -1)
#define CRK_ON_HOPPER (__CUDA_ARCH__ == 10 * CRK_HOPPER)

#endif
