/* Where runs leave their records until the host checks them. A slot is zero unless a run has filled
 * it since it was last collected, so a kernel that did not run shows as no coverage. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_RECORDS_CUH
#define CRK_KERNELS_CUDA_RUNTIME_RECORDS_CUH

#include "kernels/cuda/runtime/launcher.cuh"

struct crk_drain_arguments {
    uint64_t *log, *host;
    int64_t words;
};

struct crk_publish_arguments {
    crk_job job;
    const crk_view *views;
    int steps;
    int64_t result_size; /* the caller's */
};

struct crk_record_log {
    crk_status prepare(crk_context *context);

    /* Points a job at the slots from `slot` on, and sends its regions there. */
    crk_status open(crk_job *job, int64_t slot, cudaStream_t stream);

    /* Queues the job's device_results. */
    crk_status publish(const crk_job &job, cudaStream_t stream) const;

    /* Waits for the stream, and moves up to CRK_JOB_IMAGES slots to `collected`. */
    crk_status collect(int64_t slot, int64_t count, cudaStream_t stream) const;

    const crk_program *program;
    char *records, *collected;
    char *regions, *pinned_regions;
    /* A graph fetches its regions at every replay, so they have a place that is never used again.
     */
    char *graph_regions;
    int64_t graph_images;
    const crk_view *views;
    /* A graph may be replayed, and a run may fail half way, with no collection after it. From then
     * on each run clears its slots itself. */
    bool may_be_stale;
    crk_kernel<crk_drain_arguments> drain;
    crk_kernel<crk_publish_arguments> publisher;
};

#endif
