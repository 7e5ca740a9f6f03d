/* The inside of a plan, shared by the files of the host layer. */
#ifndef CRK_HOST_PLAN_H
#define CRK_HOST_PLAN_H

#include "common/backend.h"

/* What a pass must count in each image. */
typedef struct crk_expectation {
    int64_t elements; /* 0 for a pass that is not made */
    bool zones_known; /* false where the zones depend on the pixels or on the image's geometry */
    crk_coverage zones;
} crk_expectation;

/* Images whose records are still to be checked, and where their results go. */
typedef struct crk_claim {
    int64_t slot; /* of the first image, in the back end's log and in crk_plan.regions */
    int64_t count;
    int64_t first_image;
    char *results;
    size_t result_size;
} crk_claim;

struct crk_plan {
    crk_program program;
    crk_step steps[CRK_MAX_STEPS];
    int step_of_stage[CRK_MAX_STAGES]; /* the first step that a stage does */
    float *weights[CRK_MAX_STEPS];     /* of masks given pixel by pixel */
    crk_expectation expected[CRK_MAX_STAGES][CRK_MAX_PASSES];
    crk_summary summaries[CRK_MAX_STEPS];

    crk_backend backend;
    const crk_backend_table *table;
    void *state;
    char choice[512]; /* why CRK_BACKEND_AUTO took this back end */
    char *description;

    int64_t first_nonfinite; /* in the run or finish under way, or -1 */
    crk_record *records;     /* for one job */
    crk_region *regions;     /* [slot][program.regions_per_image] */

    /* Runs on device memory that crk_finish() has yet to check. */
    crk_claim *claims;
    int64_t claim_count;
    void *stream;
    bool captured; /* they are in a graph, so they outlast a crk_finish() */
    bool checked;  /* and have been through one */
};

/* steps.c: validates and copies the steps, and lays out the program's stages. */
crk_status crk_read_steps(crk_plan *plan, const crk_step *steps, size_t step_count);
crk_status crk_check_shape(crk_shape shape);
const char *crk_step_name(crk_step_kind kind);

/* filter.c: builds a filter from its steps, and counts the zones of a filter and a resize. */
crk_status crk_filter_add(crk_filter *filter, const crk_step *step);
crk_status crk_filter_close(crk_filter *filter, crk_shape shape);
crk_coverage crk_filter_count(const crk_filter *filter, crk_shape shape);
crk_coverage crk_resize_count(crk_shape input, crk_shape output);

/* fuse.c: joins each normalisation with a mask that follows it, where that gives the same. */
void crk_fuse_normalize_mask(crk_plan *plan);

/* choose.c: picks a back end and creates its state. */
crk_status crk_start_backend(crk_plan *plan);

/* expect.c: fills `expected`, the layout of the visit map and the summaries' fixed fields. */
void crk_expect_coverage(crk_plan *plan);

/* check.c: compares records with what is expected, then hands out results and sums them up. */
crk_status crk_check_records(crk_plan *plan, const crk_claim *claim, const crk_record *records);
crk_status crk_check_visits(crk_plan *plan, const uint32_t *visits, int64_t first_image,
                            int64_t count);

/* describe.c */
crk_status crk_describe(crk_plan *plan);
const char *crk_stage_name(const crk_stage *stage);

/* batch.c: validates a batch, and turns the geometry of some of its images into regions
 * (with `regions` NULL it only validates). */
crk_status crk_read_batch(const crk_plan *plan, const crk_batch *theirs, crk_batch *batch);
crk_status crk_read_geometry(const crk_plan *plan, const crk_batch *batch, int64_t first,
                             int64_t count, crk_region *regions);

#endif
