/* The inside of a plan, shared by the files of the host layer. */
#ifndef CRK_HOST_PLAN_H
#define CRK_HOST_PLAN_H

#include "common/backend.h"

/* What a pass must count in each image. */
typedef struct crk_expectation {
    int64_t elements; /* 0 for a pass that is not made */
    bool zones_known; /* false where the zones depend on the pixels or on the image's geometry */
    crk_coverage zones;
    bool sums_weights; /* then crk_record.weight must be within the margin of this */
    double weight, weight_margin;
} crk_expectation;

/* Images whose records are still to be checked, and where their results go. */
typedef struct crk_claim {
    int64_t slot; /* of the first image, in the back end's log and in the plan's geometry */
    int64_t count;
    int64_t first_image;
    char *results;
    size_t result_size;
} crk_claim;

typedef struct crk_spectrum_sums crk_spectrum_sums;

struct crk_plan {
    crk_program program;
    crk_step steps[CRK_MAX_STEPS];
    int step_of_stage[CRK_MAX_STAGES]; /* the first step that a stage does, if any */
    float *weights[CRK_MAX_STEPS];     /* of masks given pixel by pixel, and of noise spectra */
    float *tables[CRK_MAX_STEPS];      /* by shell */
    int32_t groups;                    /* the fewest that any step with groups has */
    crk_expectation expected[CRK_MAX_STAGES][CRK_MAX_PASSES];
    int pass_counts[CRK_MAX_STAGES];
    crk_summary summaries[CRK_MAX_STEPS];
    crk_spectrum_sums *spectra; /* NULL without a step that measures one */

    crk_backend backend;
    const crk_backend_table *table;
    void *state;
    char choice[512]; /* why CRK_BACKEND_AUTO took this back end */
    char *description;

    int64_t first_nonfinite; /* in the run or finish under way, or -1 */
    char *records;           /* for one job */
    crk_region *regions;     /* for each slot; NULL if no stage has a region for each image */
    crk_settings *settings;  /* the same, if none takes settings */

    /* What each of those regions must count, in as many passes as any of their stages makes. */
    crk_expectation *own_expected;
    int own_passes;

    /* Runs on device memory that crk_finish() has yet to check. */
    crk_claim *claims;
    int64_t claim_count;
    void *stream;
    bool captured; /* they are in a graph, so they outlast a crk_finish() */
    bool checked;  /* and have been through one */
};

static inline bool crk_same_shape(crk_shape a, crk_shape b) {
    return a.nx == b.nx && a.ny == b.ny && a.nz == b.nz;
}

static inline crk_region *crk_regions_at(const crk_plan *plan, int64_t slot) {
    return (crk_region *)((char *)plan->regions +
                          slot * plan->program.strides[CRK_OPERAND_REGIONS]);
}

static inline crk_settings *crk_settings_at(const crk_plan *plan, int64_t slot) {
    return (crk_settings *)((char *)plan->settings +
                            slot * plan->program.strides[CRK_OPERAND_SETTINGS]);
}

static inline bool crk_extracts(const crk_program *program) {
    return program->micrograph.nx > 0;
}

static inline bool crk_keeps_shape(const crk_program *program) {
    return crk_same_shape(program->input, program->output) && !crk_extracts(program);
}

/* Whether the batch's float32 input can be its float32 output. */
static inline bool crk_can_run_in_place(const crk_program *program) {
    return crk_keeps_shape(program) && !program->options.float16_input &&
           !program->options.float16_output;
}

/* Whether there are steps, and none of them changes the images. */
static inline bool crk_only_measures(const crk_program *program) {
    bool writes = false;
    for (int stage = 0; stage < program->stage_count; stage++) {
        writes |= program->stages[stage].writes && program->stages[stage].kind != CRK_OP_FLOAT16;
    }
    return program->step_count > 0 && !writes;
}

/* ---- Planning, in this order ---- */

/* steps.c: validates and copies the steps, and makes the program's stages. */
crk_status crk_read_steps(crk_plan *plan, crk_shape shape, const crk_step *steps,
                          size_t step_count);

/* choose.c: picks a back end, and starts it with crk_prepare_backend() of prepare.c. */
crk_status crk_start_backend(crk_plan *plan);
crk_status crk_prepare_backend(crk_plan *plan);

/* layout.c: the first before the stages are prepared, and the second after. */
void crk_choose_levels(crk_program *program);
void crk_lay_out(crk_plan *plan);

/* spectra.c */
crk_status crk_open_spectra(crk_plan *plan);
void crk_close_spectra(crk_spectrum_sums *sums);

/* describe.c */
crk_status crk_describe(crk_plan *plan);

/* ---- Running ---- */

/* Work that takes one thread less than this is not worth waking others for. */
#define CRK_WAKING_SECONDS 100e-6

/* batch.c: validates a batch and makes it a job, as yet without the library's own operands. */
crk_status crk_read_batch(const crk_plan *plan, const crk_batch *theirs, crk_batch *batch,
                          crk_job *job);

/* geometry.c: validates the geometry of all its images. */
crk_status crk_check_geometry(const crk_plan *plan, const crk_batch *batch);

/* Turns that of a job's images, which are the batch's from `first` on, into regions and settings in
 * the slots from `slot` on, and gives the job those. */
crk_status crk_read_geometry(const crk_plan *plan, const crk_batch *batch, int64_t first,
                             int64_t slot, crk_job *job);

/* run.c: the claim of `count` of its images. */
crk_claim crk_claim_part(const crk_plan *plan, crk_claim claim, int64_t first, int64_t count);

/* check.c: works out what the regions in `count` slots must count, ahead of their check. */
void crk_expect_regions(const crk_plan *plan, int64_t slot, int64_t count);

/* Compares records with what is expected; hands out their results and sums them up. */
crk_status crk_check_coverage(const crk_plan *plan, const crk_claim *claim, const char *records);
void crk_report_results(crk_plan *plan, const crk_claim *claim, const char *records);

/* spectra.c: adds each image's spectrum, among its records, to its group's. */
void crk_add_spectra(const crk_plan *plan, const crk_claim *claim, const char *records);

/* audit.c: runs a job of at most crk_audited_images(), and checks its coverage too. */
int64_t crk_audited_images(const crk_program *program);
crk_status crk_run_audited(crk_plan *plan, const crk_job *job, const crk_claim *claim);

#endif
