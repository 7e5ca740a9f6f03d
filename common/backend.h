/* The table of functions through which the host layer drives a back end. */
#ifndef CRK_COMMON_BACKEND_H
#define CRK_COMMON_BACKEND_H

#include "common/job.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct crk_backend_table {
    /* `program` outlives the state. On failure *state is NULL or fit for `destroy`. */
    crk_status (*create)(const crk_program *program, void **state);
    void (*destroy)(void *state);

    /* Makes the tables of one stage, for the method that the host has set in it. The stages come in
     * order. CRK_CUDA_TUNED alone may be declined, and the host then offers the stage again. */
    crk_status (*prepare)(void *state, int stage, bool *declined);

    /* Optional. All stages are prepared, and the program is laid out. */
    crk_status (*complete)(void *state);

    /* Runs a job to its end and fills its records. If no stage writes, an output gets a copy of the
     * input. */
    crk_status (*run)(void *state, const crk_job *job);

    /* A few words on how a stage is done. */
    const char *(*describe)(const void *state, int stage);

    /* The rest is NULL in a back end without device memory. */

    /* Queues a job, whose records go to the back end's log from image `slot` on. */
    crk_status (*enqueue)(void *state, const crk_job *job, int64_t slot);
    /* Waits for `stream` and moves the records of `count` images out of the log. */
    crk_status (*collect)(void *state, void *stream, int64_t slot, int64_t count,
                          const char **records);
    crk_status (*is_capturing)(void *state, void *stream, bool *capturing);
    /* Copies between host and device memory after the work on `stream`, and waits. */
    crk_status (*copy)(void *state, void *stream, void *to, const void *from, size_t bytes);
    /* NULL beyond the last kernel. */
    const crk_kernel_info *(*kernel)(const void *state, size_t index);
} crk_backend_table;

/* The most images in one `run` or `collect`, which bounds the memory that records take. */
enum { CRK_JOB_IMAGES = 4096 };

extern const crk_backend_table crk_cuda_backend;
extern const crk_backend_table crk_cpu_backend;
extern const crk_backend_table crk_reference_backend;

#ifdef __cplusplus
}
#endif

#endif
