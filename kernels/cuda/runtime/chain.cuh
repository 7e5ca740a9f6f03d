/* A program's stages, one after another, over images in device memory. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_CHAIN_CUH
#define CRK_KERNELS_CUDA_RUNTIME_CHAIN_CUH

#include "kernels/cuda/runtime/operation.cuh"

struct crk_chain {
    crk_status prepare(crk_context *context, crk_program *planned);
    void destroy();

    /* Queues a job whose pointers are all to device memory, its regions and records too. */
    crk_status launch(const crk_job &job, cudaStream_t stream) const;

    const crk_program *program;
    crk_operation operations[CRK_MAX_STAGES];

    /* The stages from this one on write to the job's output. The ones before it, which come before
     * a change of shape, write to scratch, which holds `most_images`. */
    int first_final;
    float *scratch[2];
    int64_t most_images;
};

#endif
