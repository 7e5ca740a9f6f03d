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

/* The way to the device of the regions or the settings, which the host has for each slot. */
struct crk_geometry_log {
    crk_operand_id id;
    char *on_device, *pinned;
    /* A graph fetches its own at every replay, so they have a place that is never used again. */
    char *for_graphs;
};

struct crk_record_log {
    crk_status prepare(crk_context *context);

    /* Points a job at the slots from `slot` on, and sends its geometry there. */
    crk_status open(crk_job *job, int64_t slot, cudaStream_t stream);

    /* Queues the job's device_results. */
    crk_status publish(const crk_job &job, cudaStream_t stream) const;

    /* Waits for the stream, and moves up to CRK_JOB_IMAGES slots to `collected`. */
    crk_status collect(int64_t slot, int64_t count, cudaStream_t stream) const;

    const crk_program *program;
    char *records, *collected;
    crk_geometry_log geometry[2];
    int64_t graph_images;
    const crk_view *views;
    /* A graph may be replayed, and a run may fail half way, with no collection after it. From then
     * on each run clears its slots itself. */
    bool may_be_stale;
    crk_kernel<crk_drain_arguments> drain;
    crk_kernel<crk_publish_arguments> publisher;
};

#endif
