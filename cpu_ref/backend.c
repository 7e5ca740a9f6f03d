/* Takes each image through the stages, in double precision from the first to the last. */
#include <stdlib.h>

#include "common/error.h"
#include "cpu_ref/transform.h"
#include "kernels/cpu/runtime/planner_lock.h"

typedef struct reference {
    const crk_program *program;
    crk_ref_transforms transforms[CRK_MAX_STAGES];
} reference;

#define ADDRESS(NAME, name) crk_ref_##name,
static bool (*const operations[CRK_OP_KINDS])(crk_ref_image *) = {CRK_FOR_EACH_OPERATION(ADDRESS)};

static crk_status create(const crk_program *program, void **state) {
    reference *self = calloc(1, sizeof *self);
    *state = self;
    if (self == NULL) {
        return CRK_OUT_OF_MEMORY("the reference back end");
    }
    self->program = program;
    return CRK_OK;
}

static bool has_transforms(const crk_stage *stage) {
    return stage->columns > 0;
}

static crk_status prepare(void *state, int index, bool *declined) {
    reference *self = state;
    const crk_stage *stage = &self->program->stages[index];
    *declined = false;
    if (has_transforms(stage) && !crk_ref_plan_transforms(stage, &self->transforms[index])) {
        return CRK_OUT_OF_MEMORY("the reference's Fourier transforms");
    }
    return CRK_OK;
}

static void destroy(void *state) {
    reference *self = state;
    for (int s = 0; self != NULL && s < self->program->stage_count; s++) {
        if (has_transforms(&self->program->stages[s])) {
            crk_lock_fftw_planner();
            fftw_destroy_plan(self->transforms[s].forward);
            fftw_destroy_plan(self->transforms[s].inverse);
            crk_unlock_fftw_planner();
        }
    }
    free(self);
}

static bool run_stages(const reference *self, const crk_job *job, crk_ref_image *image) {
    const crk_program *program = self->program;
    for (int s = 0; s < program->stage_count; s++) {
        const crk_stage *stage = &program->stages[s];
        image->job = crk_job_at_stage(job, stage, NULL, NULL);
        image->stage = stage;
        image->transforms = &self->transforms[s];
        image->record = crk_record_of(&image->job, 0);
        image->region = crk_region_for(&image->job, 0, &stage->region);
        if (!operations[stage->kind](image)) {
            return false;
        }
        image->in_place |= stage->writes;
    }
    return true;
}

static bool run_image(const reference *self, const crk_job *whole, int64_t index) {
    const crk_job job = crk_job_part(whole, index, 1);
    const int64_t input_pixels = crk_pixels(self->program->input);
    const int64_t output_pixels = crk_pixels(self->program->output);
    const float *input = crk_first_floats(&job, CRK_OPERAND_INPUT);
    float *output = crk_first_floats(&job, CRK_OPERAND_OUTPUT);
    crk_ref_image image = {.options = &self->program->options,
                           .pixels = crk_ref_alloc(input_pixels),
                           .in_place = crk_is_shared(&job, CRK_OPERAND_OUTPUT)};
    if (image.pixels == NULL) {
        return false;
    }
    /* An extraction and a conversion from float16 read their own input. */
    for (int64_t i = 0; job.operands[CRK_OPERAND_INPUT].stride > 0 && i < input_pixels; i++) {
        image.pixels[i] = input[i];
    }
    const bool done = run_stages(self, &job, &image);
    for (int64_t i = 0; done && output != NULL && i < output_pixels; i++) {
        output[i] = (float)image.pixels[i];
    }
    fftw_free(image.pixels);
    fftw_free(image.noise);
    fftw_free(image.kept);
    return done;
}

static crk_status run(void *state, const crk_job *job) {
    const reference *self = state;
    int failures = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : failures) if (job->count > 1) num_threads(self->program->options.threads)
    for (int64_t index = 0; index < job->count; index++) {
        failures += !run_image(self, job, index);
    }
    return failures == 0 ? CRK_OK : CRK_OUT_OF_MEMORY("the reference's double-precision images");
}

static const char *describe(const void *state, int stage) {
    (void)state;
    (void)stage;
    return "plain double precision";
}

const crk_backend_table crk_reference_backend = {
    .create = create, .destroy = destroy, .prepare = prepare, .run = run, .describe = describe};
