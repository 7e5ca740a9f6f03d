/* The table of functions through which the host layer drives a back end. */
#ifndef CRK_COMMON_BACKEND_H
#define CRK_COMMON_BACKEND_H

#include "common/record.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Some images of a batch, validated. The pointers mean what they do in crk_batch. */
typedef struct crk_job {
    const float *input;
    float *output; /* gets a copy of the input if no stage writes; then it may also be NULL */
    int64_t count;
    int64_t first_image;
    const float *fill_values;
    const float *fill_images;
    float *background_values; /* written by each mask stage that only measures */

    /* In host memory. */
    const crk_region *regions; /* [image][program.regions_per_image] */
    crk_record *records;       /* [image][stage], zeroed; not used by `enqueue` */
    uint32_t *visits;          /* [image][program.visits_per_image], zeroed; NULL unless auditing */

    /* For device memory. */
    bool on_device;
    bool captured; /* the stream is recording a graph */
    void *stream;
    char *device_results;
    size_t result_size;
} crk_job;

/* The images `first` to `first + count - 1` of a job. */
static inline crk_job crk_job_part(const crk_program *program, const crk_job *job, int64_t first,
                                   int64_t count) {
    crk_job part = *job;
    part.count = count;
    part.first_image += first;
#define CRK_ADVANCE(field, stride) part.field = (job->field ? job->field + first * (stride) : NULL)
    CRK_ADVANCE(input, crk_pixels(program->input));
    CRK_ADVANCE(output, crk_pixels(program->output));
    CRK_ADVANCE(fill_values, 1);
    CRK_ADVANCE(fill_images, program->fill_pixels);
    CRK_ADVANCE(background_values, 1);
    CRK_ADVANCE(regions, program->regions_per_image);
    CRK_ADVANCE(records, program->stage_count);
    CRK_ADVANCE(visits, program->visits_per_image);
    CRK_ADVANCE(device_results, program->step_count * (int64_t)job->result_size);
#undef CRK_ADVANCE
    return part;
}

typedef struct crk_backend_table {
    bool fuses_normalize_mask;

    /* `program` outlives the state. On failure *state is NULL or fit for `destroy`. */
    crk_status (*create)(crk_program *program, void **state);
    void (*destroy)(void *state);

    /* Runs a job to its end and fills its records. */
    crk_status (*run)(void *state, const crk_job *job);

    /* A few words on how a stage is done. */
    const char *(*method)(const void *state, int stage);

    /* The rest is NULL in a back end without device memory. */

    /* Queues a job, whose records go to the back end's log from image `slot` on. */
    crk_status (*enqueue)(void *state, const crk_job *job, int64_t slot);
    /* Waits for `stream` and moves the records of `count` images out of the log. */
    crk_status (*collect)(void *state, void *stream, int64_t slot, int64_t count,
                          const crk_record **records);
    crk_status (*is_capturing)(void *state, void *stream, bool *capturing);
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
