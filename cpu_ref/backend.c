/* Takes each image through the stages, in double precision from the first to the last. */
#include <pthread.h>
#include <stdlib.h>

#include "common/error.h"
#include "cpu_ref/reference.h"

typedef struct reference {
    const crk_program *program;
    crk_ref_transforms transforms[CRK_MAX_STAGES];
} reference;

static bool (*const operations[CRK_STAGE_KINDS])(crk_ref_image *) = {
    [CRK_STAGE_MASK] = crk_ref_mask,           [CRK_STAGE_DUST] = crk_ref_dust,
    [CRK_STAGE_NORMALIZE] = crk_ref_normalize, [CRK_STAGE_FOURIER] = crk_ref_fourier,
    [CRK_STAGE_WINDOW] = crk_ref_window,       [CRK_STAGE_INVERT] = crk_ref_invert,
    [CRK_STAGE_EXTEND] = crk_ref_extend,       [CRK_STAGE_SOFTEN] = crk_ref_soften,
};

static crk_status create(crk_program *program, void **state) {
    static pthread_once_t planner_lock = PTHREAD_ONCE_INIT;
    pthread_once(&planner_lock, fftw_make_planner_thread_safe);

    reference *self = calloc(1, sizeof *self);
    *state = self;
    if (self == NULL) {
        return CRK_OUT_OF_MEMORY("the reference back end");
    }
    self->program = program;
    for (int s = 0; s < program->stage_count; s++) {
        const crk_stage *stage = &program->stages[s];
        if (stage->kind == CRK_STAGE_FOURIER &&
            !crk_ref_plan_transforms(stage, &self->transforms[s])) {
            return CRK_OUT_OF_MEMORY("the reference's Fourier transforms");
        }
    }
    return CRK_OK;
}

static void destroy(void *state) {
    reference *self = state;
    for (int s = 0; self != NULL && s < self->program->stage_count; s++) {
        if (self->program->stages[s].kind == CRK_STAGE_FOURIER) {
            fftw_destroy_plan(self->transforms[s].forward);
            fftw_destroy_plan(self->transforms[s].inverse);
        }
    }
    free(self);
}

static bool run_stages(const reference *self, crk_ref_image *image) {
    const crk_program *program = self->program;
    const crk_job *job = image->job;
    for (int s = 0; s < program->stage_count; s++) {
        const crk_stage *stage = &program->stages[s];
        image->stage = stage;
        image->transforms = &self->transforms[s];
        image->record = &job->records[image->index * program->stage_count + s];
        image->region = &stage->region;
        if (stage->per_image >= 0) {
            image->region =
                &job->regions[image->index * program->regions_per_image + stage->per_image];
        }
        if (job->visits != NULL) {
            image->visits =
                &job->visits[image->index * program->visits_per_image + stage->visit_offset];
        }
        if (!operations[stage->kind](image)) {
            return false;
        }
        image->in_place |= stage->writes;
    }
    return true;
}

static bool run_image(const reference *self, const crk_job *job, int64_t index) {
    const int64_t input_pixels = crk_pixels(self->program->input);
    const int64_t output_pixels = crk_pixels(self->program->output);
    crk_ref_image image = {.options = &self->program->options,
                           .job = job,
                           .index = index,
                           .pixels = crk_ref_alloc(input_pixels),
                           .in_place = job->input == job->output};
    if (image.pixels == NULL) {
        return false;
    }
    for (int64_t i = 0; i < input_pixels; i++) {
        image.pixels[i] = job->input[index * input_pixels + i];
    }
    const bool done = run_stages(self, &image);
    for (int64_t i = 0; done && job->output != NULL && i < output_pixels; i++) {
        job->output[index * output_pixels + i] = (float)image.pixels[i];
    }
    fftw_free(image.pixels);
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

static const char *method(const void *state, int stage) {
    (void)state;
    (void)stage;
    return "plain double precision";
}

const crk_backend_table crk_reference_backend = {
    .create = create, .destroy = destroy, .run = run, .method = method};
