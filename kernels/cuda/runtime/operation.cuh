/* What the CUDA back end asks of each operation. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_OPERATION_CUH
#define CRK_KERNELS_CUDA_RUNTIME_OPERATION_CUH

#include "kernels/cuda/runtime/launcher.cuh"

/* A stage that is ready to run. Its state is memory of the context. */
struct crk_cuda_op {
    void *state;
    const char *description;
    int64_t most_images; /* in one launch, such as its scratch has room for */
    /* Only queues work, on a job at this stage whose operands are all in device memory. */
    crk_status (*launch)(const void *state, const crk_job &job, cudaStream_t stream);
    void (*destroy)(void *state); /* optional */

    /* Optional. Is shown the next stage once that has tuned kernels, and sets `launch_joined` if it
     * has a kernel for both. That is offered the jobs where the next stage works in place. It gives
     * the same bits as the two launches, and may leave any job to them. */
    crk_status (*join)(crk_context *context, crk_cuda_op *op, const crk_stage *next);
    crk_status (*launch_joined)(const void *state, const crk_job &job, const void *next_state,
                                const crk_job &next_job, cudaStream_t stream, bool *launched);
};

typedef crk_status crk_cuda_op_maker(crk_context *context, const crk_stage *stage, crk_cuda_op *op);

/* Every operation has plain kernels. */
#define CRK_DECLARE(NAME, name) crk_cuda_op_maker crk_plain_##name;
CRK_FOR_EACH_OPERATION(CRK_DECLARE)
#undef CRK_DECLARE

/* Some have tuned ones too. These leave `op` alone for a shape that they do not serve. */
crk_cuda_op_maker crk_tuned_mask, crk_tuned_dust, crk_tuned_normalize, crk_tuned_fourier;

/* Gives `op` a zeroed state, whose launch() method it will call. */
template <class State>
crk_status crk_begin_op(crk_context *context, crk_cuda_op *op, const char *description,
                        State **state) {
    CRK_TRY(crk_own(context, CRK_ON_HOST, state, 1, "a plan"));
    op->state = *state;
    op->description = description;
    op->launch = [](const void *self, const crk_job &job, cudaStream_t stream) {
        return ((const State *)self)->launch(job, stream);
    };
    return CRK_OK;
}

/* How many images of `image_bytes` fit in `budget`; at least one. */
static inline int64_t crk_images_within(int64_t budget, int64_t image_bytes) {
    return image_bytes > 0 && image_bytes < budget ? budget / image_bytes : 1;
}

/* The images that scratch between two launches has room for. Each launch leaves the GPU part idle
 * at its ends, so long runs get more where a step is `many_launches`. */
static inline int64_t crk_images_between_launches(const crk_context *context, int64_t image_bytes,
                                                  bool many_launches) {
    const int64_t few = crk_images_within(128 << 20, image_bytes);
    return many_launches && crk_expects_more_than(context, 4 * few)
               ? crk_images_within(512 << 20, image_bytes)
               : few;
}

/* crk_region_for(), by value: a kernel that chose between pointers would copy its arguments to the
 * stack. */
static inline __device__ crk_region crk_copy_region(const crk_job &job, int64_t image,
                                                    const crk_region &shared) {
    return crk_has_operand(&job, CRK_OPERAND_REGIONS)
               ? *(const crk_region *)crk_operand_of(&job, CRK_OPERAND_REGIONS, image)
               : shared;
}

#endif
