/* What the operations of one plan share: its device, its memory and its checked launches. */
#ifndef CRK_KERNELS_CUDA_CONTEXT_CUH
#define CRK_KERNELS_CUDA_CONTEXT_CUH

#include <cuda_runtime.h>

#include "common/backend.h"
#include "common/error.h"

/* Turns a CUDA error into a status, with a message that says what was being done. */
crk_status crk_cuda_check(cudaError_t error, const char *doing);
#define CRK_CUDA(call, doing) CRK_TRY(crk_cuda_check((call), (doing)))

/* Refuses a device that is missing, or for which this build has no code, and says why. */
crk_status crk_cuda_check_device(int device);

enum crk_place { CRK_ON_HOST, CRK_PINNED, CRK_ON_DEVICE };

/* More than there are kernels. */
enum { CRK_MAX_KERNELS = 96 };

struct crk_context {
    const crk_program *program;
    int multiprocessors;
    bool cooperates;     /* the device takes cooperative launches */
    cudaStream_t stream; /* for set-up, and for the kernels of runs on host memory */
    struct crk_owned *owned;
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

/* A kernel's launch bound sets its registers. Some are cut to the last register on sm_90, where
 * they were tuned, and would spill elsewhere. */
#if __CUDA_ARCH__ == 900
#define CRK_TUNED_OR(tuned, elsewhere) (tuned)
#else
#define CRK_TUNED_OR(tuned, elsewhere) (elsewhere)
#endif

/* A kernel, with a block size that it can be launched with on this device. */
struct crk_launcher {
    const void *function;
    const char *name;
    int block;
    int resident; /* blocks that the whole device holds at once */
    int forced_grid;
    size_t shared_bytes;
    bool cooperative; /* all blocks run at once, and may wait for each other */
};

/* The block is the caller's forced one, or as near `wanted_block` as the compiled kernel allows. */
crk_status crk_prepare_launcher(crk_context *context, crk_launcher *launcher, const void *function,
                                const char *name, int wanted_block, size_t shared_bytes);

/* The grid for work that `blocks` blocks would do in one step each. */
int crk_grid_for(const crk_launcher &launcher, int64_t blocks);

crk_status crk_launch_raw(const crk_launcher &launcher, int64_t blocks, const void *arguments,
                          cudaStream_t stream);

/* Every kernel takes one struct of arguments, and strides over whatever its grid leaves. */
template <class Arguments>
struct crk_kernel {
    crk_status prepare(crk_context *context, void (*function)(Arguments), const char *name,
                       int wanted_block = 256, size_t shared_bytes = 0) {
        return crk_prepare_launcher(context, &launcher, (const void *)function, name, wanted_block,
                                    shared_bytes);
    }
    crk_status launch(int64_t blocks, const Arguments &arguments, cudaStream_t stream) const {
        return crk_launch_raw(launcher, blocks, &arguments, stream);
    }
    crk_status launch_threads(int64_t threads, const Arguments &arguments,
                              cudaStream_t stream) const {
        return launch(crk_ceil_div(threads, launcher.block), arguments, stream);
    }
    crk_launcher launcher;
};

static inline __device__ int64_t crk_thread_index() {
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

static inline __device__ int64_t crk_thread_count() {
    return (int64_t)gridDim.x * blockDim.x;
}

#endif
