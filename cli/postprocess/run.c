/* Runs some steps of the recipe as one plan, and compares the outcome with the reference's. */
#include <math.h>
#include <stdlib.h>

#include "cli/postprocess/postprocess.h"
#include "cli/run/verify.h"

static bool run_plan(const postprocessing *self, const crk_step *steps, int count,
                     const crk_options *options, const crk_batch *batch, crk_plan **plan) {
    crk_plan *made = NULL;
    crk_status status = crk_plan_create(&made, self->shape, steps, (size_t)count, options);
    status = status == CRK_OK ? crk_run(made, batch) : status;
    const bool ok =
        status == CRK_OK ||
        FAIL("%s and %s: %s", self->chosen->input, self->chosen->second_input,
             status == CRK_ERROR_NONFINITE
                 ? "these steps overflow float32; scale the maps down, or give a milder "
                   "--bfactor"
                 : crk_last_error());
    if (plan) {
        *plan = made;
    } else {
        crk_plan_destroy(made);
    }
    return ok;
}

/* ---- Steps that only measure ----------------------------------------------------------------- */

static bool run_reference(const postprocessing *self, crk_step step, crk_batch batch) {
    crk_options options = self->halves->options;
    options.backend = CRK_BACKEND_REFERENCE;
    options.plain_kernels = 0;
    batch.memory = CRK_MEMORY_HOST;
    batch.results = NULL;
    return run_plan(self, &step, 1, &options, &batch, NULL);
}

/* The amplitude of white noise that is as strong as the map. Rounding is in proportion to it. */
static double white_amplitude(const float *pixels, int64_t count) {
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        squares += (double)pixels[i] * pixels[i];
    }
    return sqrt(squares) / (double)count;
}

static double amplitude_error(const float *found, const float *exact, int32_t shells) {
    double largest = 0, error = 0;
    for (int32_t shell = 0; shell < shells; shell++) {
        largest = fmax(largest, exact[shell]);
        error = worse(error, fabs((double)found[shell] - exact[shell]));
    }
    return error == 0 ? 0 : error / largest;
}

/* A shell that is weaker than `white` magnifies rounding, and so does dividing by 1 - Q. */
static double curve_error(const postprocessing *self, const float *exact, const float *amplitudes,
                          double white) {
    double error = 0;
    for (int which = 0; which < CRK_FSC_CURVES; which++) {
        for (int32_t shell = 0; shell < self->shells; shell++) {
            const int32_t at = which * self->shells + shell;
            const double randomized = exact[CRK_FSC_RANDOMIZED * self->shells + shell];
            const double weight =
                fmin(1, amplitudes[shell] / white) *
                (which == CRK_FSC_CORRECTED ? pow(fmin(1, 1 - randomized), 2) : 1);
            error = worse(error, weight * fabs((double)self->curves[at] - exact[at]));
        }
    }
    return error;
}

static comparison compare_measured(const postprocessing *self, crk_step step, crk_batch batch) {
    const int32_t shells = crk_shell_count(self->shape);
    float *curves = allocate((size_t)self->shells * CRK_FSC_CURVES, sizeof *curves);
    crk_batch spectrum = crk_batch_of(batch.input, NULL, 1);
    spectrum.spectra = allocate((size_t)shells, sizeof(float));
    bool ok = run_reference(self, crk_step_of(CRK_STEP_AMPLITUDE_SPECTRUM), spectrum);
    double error = 0;
    if (step.kind == CRK_STEP_FSC) {
        batch.curves = curves;
        ok = ok && run_reference(self, step, batch);
        error = curve_error(self, curves, spectrum.spectra,
                            white_amplitude(batch.input, shape_pixels(self->shape)));
    } else {
        error = amplitude_error(batch.spectra, spectrum.spectra, shells);
    }
    free(curves);
    free(spectrum.spectra);
    return (comparison){!ok                         ? NOT_COMPARED
                        : error <= VERIFY_TOLERANCE ? AGREES
                                                    : DIFFERS,
                        error,
                        phrase_of("its %s differs from the reference's by %.3g; `cryokern "
                                  "selftest` checks this machine",
                                  step.kind == CRK_STEP_FSC ? "FSC" : "spectrum", error)};
}

/* ---- Any steps ------------------------------------------------------------------------------- */

/* Nobody asked for a spot check, so there rounding that no float32 back end could avoid only
 * warns. */
static bool accept(postprocessing *self, comparison made) {
    const settings *chosen = self->chosen;
    if (made.verdict == ILL_CONDITIONED && !chosen->verify) {
        print_warning("the spot check of %s is inconclusive: %s", chosen->output, made.fault.text);
    } else if (made.verdict != AGREES) {
        return made.verdict != NOT_COMPARED &&
               FAIL("%s fails %s: %s", chosen->output,
                    chosen->verify ? "--verify" : "the spot check", made.fault.text);
    }
    compared *sum = chosen->verify ? &self->totals.verified : &self->totals.spot_checked;
    *sum = (compared){1, fmax(sum->error, made.error)};
    return true;
}

bool run_part(postprocessing *self, const recipe *part, int first, crk_batch batch,
              crk_plan **plan) {
    const job *run = self->halves;
    batch.memory = CRK_MEMORY_HOST;
    batch.results = self->results + first;
    verifier *checker = NULL;
    bool ok = !self->checked || !batch.output || create_verifier(&checker, part, run->options);
    if (ok && checker) {
        keep_inputs(checker, &batch, 0, 1);
    }
    ok = ok && run_plan(self, part->steps, part->step_count, &run->options, &batch, plan) &&
         (!self->checked || accept(self, checker ? verify_image(checker, &batch, 0)
                                                 : compare_measured(self, part->steps[0], batch)));
    destroy_verifier(checker);
    return ok;
}

bool run_steps_from(postprocessing *self, int first, crk_batch batch, crk_plan **plan) {
    recipe part = *self->builder.recipe;
    part.step_count -= first;
    memmove(part.steps, part.steps + first, (size_t)part.step_count * sizeof *part.steps);
    return run_part(self, &part, first, batch, plan);
}
