/* Runs on host memory. The operands cross in chunks, through three staging buffers and on three
 * streams, so that one chunk comes in while another is worked on and a third goes out. A micrograph
 * crosses once, ahead of them all. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_TRANSFER_CUH
#define CRK_KERNELS_CUDA_RUNTIME_TRANSFER_CUH

#include "kernels/cuda/runtime/chain.cuh"

enum { CRK_STAGING_BUFFERS = 3 };

struct crk_transfer {
    /* The job's geometry, records and visits are in device memory, and its other operands on the
     * host. The kernels go to the context's stream. On return nothing is under way, even after a
     * failure. */
    crk_status run(crk_context *context, const crk_chain &chain, const crk_job &job);
    void destroy();

    /* All is made by the first run that needs it. */
    cudaStream_t inward, outward;
    cudaEvent_t arrived[CRK_STAGING_BUFFERS], worked[CRK_STAGING_BUFFERS],
        departed[CRK_STAGING_BUFFERS];
    char *memory;
    int64_t bytes;
    int64_t most_images; /* in a chunk, once memory has run short; else 0 */
};

#endif
