/* A job: some images of a validated batch, with their operands. */
#ifndef CRK_COMMON_JOB_H
#define CRK_COMMON_JOB_H

#include "common/operand.h"
#include "common/record.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An audit runs each job more than once (see host/audit.c). Before each stage a back end then fills
 * that stage's scratch with crk_poison_of(), and its output too unless that is its input. */
typedef enum crk_audit_run {
    CRK_NO_AUDIT,
    /* No stage runs in place, and after each the back end counts the poison left in its output. */
    CRK_AUDIT_APART,
    CRK_AUDIT_AS_ASKED
} crk_audit_run;

/* The byte to fill with: NaNs in one run and zeros in the other. */
CRK_INLINE int crk_poison_of(crk_audit_run run) {
    return run == CRK_AUDIT_APART ? 0xFF : 0;
}

typedef struct crk_job {
    int64_t count;
    int64_t first_image; /* as in crk_batch */
    uint64_t seed;       /* the batch's, or else the plan's */
    crk_array operands[CRK_OPERANDS];
    crk_audit_run audit;

    /* For device memory. */
    bool on_device;
    bool captured; /* the stream is recording a graph */
    void *stream;

    /* Set by crk_job_at_stage(), as in crk_stage. */
    crk_level_source level;
    int64_t previous_record, visits_per_pass;
} crk_job;

/* Up to `most` of a job's images, from `first` on. */
crk_job crk_job_part(const crk_job *job, int64_t first, int64_t most);

/* What one stage has to do: `input` and `output` are its own, and the records, regions and visits
 * start at its part of them. */
crk_job crk_job_at_stage(const crk_job *job, const crk_stage *stage, const float *input,
                         float *output);

/* The same with the stage's arrays where they belong, given where the images now are and the back
 * end's scratch. A stage that only measures has no output. One that correlates finds the transform
 * that the stage before it kept in place of the partners. */
crk_job crk_routed_job(const crk_job *job, const crk_stage *stage, const float *images,
                       float *const scratch[CRK_SCRATCH_ARRAYS]);

CRK_INLINE bool crk_has_operand(const crk_job *job, crk_operand_id id) {
    return job->operands[id].first != NULL;
}

/* Whether one of the batch's operands is the same array as the one that it may share. */
static inline bool crk_is_shared(const crk_job *job, int id) {
    const int other = crk_operands[id].shares;
    return other != id && job->operands[id].first != NULL &&
           job->operands[id].first == job->operands[other].first;
}

/* One image's part of an operand that the job has. */
CRK_INLINE void *crk_operand_of(const crk_job *job, crk_operand_id id, int64_t image) {
    return job->operands[id].first + image * job->operands[id].stride;
}

CRK_INLINE float *crk_floats_of(const crk_job *job, crk_operand_id id, int64_t image) {
    return (float *)crk_operand_of(job, id, image);
}

CRK_INLINE const float *crk_input_of(const crk_job *job, int64_t image) {
    return crk_floats_of(job, CRK_OPERAND_INPUT, image);
}

CRK_INLINE float *crk_output_of(const crk_job *job, int64_t image) {
    return crk_floats_of(job, CRK_OPERAND_OUTPUT, image);
}

/* The first image of an operand, or NULL where a job has float16 in its place, or nothing. */
CRK_INLINE float *crk_first_floats(const crk_job *job, crk_operand_id id) {
    return (float *)job->operands[id].first;
}

/* What keys an image's random numbers. */
CRK_INLINE int64_t crk_key_of(const crk_job *job, int64_t image) {
    return crk_has_operand(job, CRK_OPERAND_KEYS)
               ? ((const int64_t *)job->operands[CRK_OPERAND_KEYS].first)[image]
               : job->first_image + image;
}

/* NULL in a plan that takes none. */
CRK_INLINE const crk_settings *crk_settings_of(const crk_job *job, int64_t image) {
    return crk_has_operand(job, CRK_OPERAND_SETTINGS)
               ? (const crk_settings *)crk_operand_of(job, CRK_OPERAND_SETTINGS, image)
               : NULL;
}

/* The row of a table that serves an image. */
CRK_INLINE const float *crk_row_of(const crk_shell_table *table, const crk_job *job,
                                   int64_t image) {
    return table->values +
           (table->groups > 0 ? crk_settings_of(job, image)->group * table->shells : 0);
}

/* The rest is for a job at a stage. */

CRK_INLINE crk_record *crk_record_of(const crk_job *job, int64_t image) {
    return (crk_record *)crk_operand_of(job, CRK_OPERAND_RECORDS, image);
}

CRK_INLINE const crk_record *crk_previous_record_of(const crk_job *job, int64_t image) {
    return (const crk_record *)((const char *)crk_record_of(job, image) - job->previous_record);
}

/* The image's own region if it has one, else `shared`. */
CRK_INLINE const crk_region *crk_region_for(const crk_job *job, int64_t image,
                                            const crk_region *shared) {
    return crk_has_operand(job, CRK_OPERAND_REGIONS)
               ? (const crk_region *)crk_operand_of(job, CRK_OPERAND_REGIONS, image)
               : shared;
}

/* A byte for each element of a pass, which counts the visits to it; NULL unless auditing. */
CRK_INLINE uint8_t *crk_visits_of(const crk_job *job, int64_t image, int pass) {
    return crk_has_operand(job, CRK_OPERAND_VISITS)
               ? (uint8_t *)crk_operand_of(job, CRK_OPERAND_VISITS, image) +
                     pass * job->visits_per_pass
               : NULL;
}

/* One of an image's curves, in a plan with an FSC step. */
CRK_INLINE float *crk_curve_of(const crk_job *job, int64_t image, crk_shape shape, int curve) {
    return crk_floats_of(job, CRK_OPERAND_CURVES, image) + curve * crk_half_spectrum(shape).nx;
}

/* What has to be added to each pixel of the stage's input to give its true value. */
CRK_INLINE double crk_level_before(const crk_job *job, int64_t image) {
    if (job->level.sign == 0) {
        return 0;
    }
    const char *own = (const char *)crk_record_of(job, image);
    return job->level.sign * ((const crk_record *)(own - job->level.bytes_back))->level;
}

#ifdef __cplusplus
}
#endif

#endif
