/* Kernels, with sizes that suit the device, and their checked launches. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_LAUNCHER_CUH
#define CRK_KERNELS_CUDA_RUNTIME_LAUNCHER_CUH

#include "kernels/cuda/runtime/context.cuh"

/* A kernel's launch bound sets its registers. Some are cut to the last register on sm_90, where
 * they were tuned, and would spill elsewhere. */
#if __CUDA_ARCH__ == 900
#define CRK_TUNED_OR(tuned, elsewhere) (tuned)
#else
#define CRK_TUNED_OR(tuned, elsewhere) (elsewhere)
#endif

enum { CRK_LARGEST_CLUSTER = 16 };

/* A kernel, with a block size that it can be launched with on this device. */
struct crk_launcher {
    const void *function;
    const char *name;
    int block;
    int cluster;  /* the blocks of one; 0 for no clusters */
    int resident; /* blocks that the whole device holds at once; 0 if no cluster fits */
    int forced_grid;
    size_t shared_bytes;
    bool cooperative; /* all blocks run at once, and may wait for each other */
};

/* The block is the caller's forced one, or as near `wanted_block` as the compiled kernel allows. */
crk_status crk_prepare_launcher(crk_context *context, crk_launcher *launcher, const void *function,
                                const char *name, int wanted_block, size_t shared_bytes,
                                int cluster);

/* The grid for work that `blocks` blocks would do in one step each. */
int crk_grid_for(const crk_launcher &launcher, int64_t blocks);

crk_status crk_launch_grid(const crk_launcher &launcher, dim3 grid, const void *arguments,
                           cudaStream_t stream);

/* Every kernel takes one struct of arguments, and strides over whatever its grid leaves. */
template <class Arguments>
struct crk_kernel {
    crk_status prepare(crk_context *context, void (*function)(Arguments), const char *name,
                       int wanted_block = 256, size_t shared_bytes = 0, int cluster = 0) {
        return crk_prepare_launcher(context, &launcher, (const void *)function, name, wanted_block,
                                    shared_bytes, cluster);
    }
    crk_status launch(int64_t blocks, const Arguments &arguments, cudaStream_t stream) const {
        return crk_launch_grid(launcher, crk_grid_for(launcher, blocks), &arguments, stream);
    }
    crk_status launch_threads(int64_t threads, const Arguments &arguments,
                              cudaStream_t stream) const {
        return launch(crk_ceil_div(threads, launcher.block), arguments, stream);
    }
    crk_launcher launcher;
};

/* A block-stride loop. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `thread` is declared here */
#define CRK_FOR_EACH_THREAD(thread, count)                                                         \
    _Pragma("unroll 1") for (unsigned thread = threadIdx.x; thread < (count); thread += blockDim.x)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A grid-stride loop starts at the first of these, and steps by the second. */
static inline __device__ int64_t crk_first_index() {
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

static inline __device__ int64_t crk_grid_size() {
    return (int64_t)gridDim.x * blockDim.x;
}

#endif
