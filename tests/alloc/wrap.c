/* mk/verify.mk has the linker wrap each function that is defined here with __wrap_ before its name.
 * Only the library's calls are redirected, so these reach the real ones by their plain names. */
#include "tests/alloc/wrap.h"

#include <fftw3.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#ifdef CRK_WITH_CUDA
#include <cuda_runtime_api.h>
#include <cufft.h>
#endif

static atomic_int failing = -1, tried, live;

void fail_allocation(int index) {
    failing = index;
    tried = 0;
}

int allocations_tried(void) {
    return tried;
}

int allocations_live(void) {
    return live;
}

static bool refuses(void) {
    return tried++ == failing;
}

#define WRAPPER(type, name, parameters)                                                            \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

/* A function that returns what it made, or NULL. */
#define MAKES(name, parameters, arguments)                                                         \
    WRAPPER(void *, name, parameters) {                                                            \
        void *made = refuses() ? NULL : name arguments;                                            \
        live += made != NULL;                                                                      \
        return made;                                                                               \
    }

#define FREES(name)                                                                                \
    WRAPPER(void, name, (void *made)) {                                                            \
        live -= made != NULL;                                                                      \
        name(made);                                                                                \
    }

MAKES(malloc, (size_t bytes), (bytes))
MAKES(calloc, (size_t count, size_t size), (count, size))
MAKES(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
FREES(free)

WRAPPER(void *, realloc, (void *old, size_t bytes)) {
    const bool is_new = old == NULL;
    void *made = refuses() ? NULL : realloc(old, bytes);
    live += made != NULL && is_new;
    return made;
}

MAKES(fftw_malloc, (size_t bytes), (bytes))
FREES(fftw_free)
MAKES(fftw_plan_dft_r2c_3d, (int nz, int ny, int nx, double *in, fftw_complex *out, unsigned flags),
      (nz, ny, nx, in, out, flags))
MAKES(fftw_plan_dft_c2r_3d, (int nz, int ny, int nx, fftw_complex *in, double *out, unsigned flags),
      (nz, ny, nx, in, out, flags))
FREES(fftw_destroy_plan)
MAKES(fftwf_plan_guru64_split_dft,
      (int rank, const fftwf_iodim64 *sides, int loop_rank, const fftwf_iodim64 *loops, float *ri,
       float *ii, float *ro, float *io, unsigned flags),
      (rank, sides, loop_rank, loops, ri, ii, ro, io, flags))
FREES(fftwf_destroy_plan)

#ifdef CRK_WITH_CUDA

/* A function that returns a status, 0 for success. */
#define TRIES(type, refusal, name, parameters, arguments)                                          \
    WRAPPER(type, name, parameters) {                                                              \
        const type status = refuses() ? (refusal) : name arguments;                                \
        live += status == 0;                                                                       \
        return status;                                                                             \
    }

#define CUDA_MAKES(...) TRIES(cudaError_t, cudaErrorMemoryAllocation, __VA_ARGS__)

#define CUDA_FREES(name)                                                                           \
    WRAPPER(cudaError_t, name, (void *made)) {                                                     \
        live -= made != NULL;                                                                      \
        return name(made);                                                                         \
    }

CUDA_MAKES(cudaMalloc, (void **memory, size_t bytes), (memory, bytes))
CUDA_FREES(cudaFree)
CUDA_MAKES(cudaMallocHost, (void **memory, size_t bytes), (memory, bytes))
CUDA_MAKES(cudaHostAlloc, (void **memory, size_t bytes, unsigned flags), (memory, bytes, flags))
CUDA_FREES(cudaFreeHost)
CUDA_MAKES(cudaStreamCreateWithFlags, (cudaStream_t * stream, unsigned flags), (stream, flags))
CUDA_FREES(cudaStreamDestroy)
CUDA_MAKES(cudaEventCreateWithFlags, (cudaEvent_t * event, unsigned flags), (event, flags))
CUDA_FREES(cudaEventDestroy)
TRIES(cufftResult, CUFFT_ALLOC_FAILED, cufftCreate, (cufftHandle * handle), (handle))

WRAPPER(cufftResult, cufftDestroy, (cufftHandle handle)) {
    const cufftResult status = cufftDestroy(handle);
    live -= status == CUFFT_SUCCESS;
    return status;
}

#endif
