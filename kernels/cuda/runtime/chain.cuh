/* A program's stages, one after another, over images in device memory. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_CHAIN_CUH
#define CRK_KERNELS_CUDA_RUNTIME_CHAIN_CUH

#include "kernels/cuda/runtime/operation.cuh"

struct crk_poison_search {
    crk_job job;
    int64_t pixels;
};

struct crk_chain {
    /* As in crk_backend_table. */
    crk_status prepare(int index, bool *declined);
    crk_status complete();
    void destroy();

    /* Queues a job whose operands are all in device memory. */
    crk_status launch(const crk_job &job, cudaStream_t stream) const;

    crk_context *context;
    crk_cuda_op ops[CRK_MAX_STAGES];
    float *scratch[CRK_SCRATCH_ARRAYS]; /* for `most_images` between stages, and their noise */
    int64_t most_images;
    crk_kernel<crk_poison_search> count_poison; /* in an audit */
};

#endif
