/* Takes the mean of the halves through the MTF, the FSC's weights, a B-factor and a low-pass. */
#include <math.h>
#include <stdlib.h>

#include "cli/postprocess/postprocess.h"

static const length default_fit_from = {10, UNIT_ANGSTROM};

/* Of white noise as strong as the map. No unfiltered map has a shell below this. */
static const double empty_shell = 1e-3;

static bool add_given_filters(const postprocessing *self, recipe *steps, length lowpass,
                              double bfactor) {
    const settings filters = {.lowpass = lowpass, .bfactor = {bfactor, true}};
    return add_filters(
        &(recipe_builder){.chosen = &filters, .path = self->chosen->input, .recipe = steps});
}

bool check_filters(const postprocessing *self) {
    const settings *chosen = self->chosen;
    recipe trial = *self->builder.recipe;
    return add_given_filters(self, &trial, chosen->final_lowpass.amount,
                             chosen->final_lowpass.automatic ? 0 : chosen->sharpening.value);
}

static double mtf_pixel_size(const postprocessing *self) {
    const optional_real own = self->chosen->mtf_angpix;
    return own.given ? as_relion_reads(own.value) : self->builder.recipe->pixel_size;
}

bool read_mtf(postprocessing *self) {
    const char *path = self->chosen->mtf;
    self->mtf = crk_step_of(CRK_STEP_GAIN);
    self->mtf.by_squared_shell = 1;
    self->mtf.shells = 3 * (self->shells - 1) * (self->shells - 1) + 1;
    float *gain = allocate((size_t)self->mtf.shells, sizeof *gain);
    self->mtf.table = gain;
    double *rows = NULL;
    int64_t count = 0;
    const bool ok = note_input(&self->halves->table, path, NULL) &&
                    succeeded(crk_star_read_mtf(path, &rows, &count)) &&
                    (crk_mtf_gain(rows, count, self->shape.nx,
                                  mtf_pixel_size(self) / self->builder.recipe->pixel_size, gain,
                                  self->mtf.shells) == CRK_OK ||
                     FAIL("%s: %s", path, crk_last_error()));
    free(rows);
    return ok;
}

static bool filter_map(postprocessing *self, int first) {
    return first == self->builder.recipe->step_count ||
           run_steps_from(self, first, crk_batch_of(self->maps[0], self->maps[0], 1), NULL);
}

static bool measure_amplitudes(postprocessing *self, const char *description, float *amplitudes) {
    const int first = self->builder.recipe->step_count;
    *add_step(&self->builder, "spectrum", crk_step_of(CRK_STEP_AMPLITUDE_SPECTRUM)) =
        phrase_of("%s", description);
    crk_batch batch = crk_batch_of(self->maps[0], NULL, 1);
    batch.spectra = amplitudes;
    return run_steps_from(self, first, batch, NULL);
}

static bool divide_by_mtf(postprocessing *self, float *amplitudes) {
    const int first = self->builder.recipe->step_count;
    *add_step(&self->builder, "mtf", self->mtf) =
        phrase_of("for pixels of %g A, from %s", mtf_pixel_size(self), self->chosen->mtf);
    return filter_map(self, first) &&
           measure_amplitudes(self, "amplitudes over the MTF", amplitudes);
}

/* Flattening a map's corners after a low-pass refills the empty shells a little. What gives the
 * filter away then is a cliff: the noise of an unfiltered map never falls this steeply. Returns the
 * amplitude that marks the foot of one at this shell, or 0 where none is looked for. */
static double foot_of_cliff(const postprocessing *self, const float *amplitudes, int32_t shell) {
    enum { CLIFF_SHELLS = 4, CLIFF_FACTOR = 5, FIRST_STEADY_SHELL = 8 };
    const int32_t top = shell - CLIFF_SHELLS;
    if (top < FIRST_STEADY_SHELL || top >= final_shell(self)) {
        return 0;
    }
    const double fsc = fmax(0, curve_at(self, CRK_FSC_UNMASKED)[top]);
    const double noise = amplitudes[top] * sqrt(fmax(0, 1 - fsc) / (1 + fsc));
    return noise / CLIFF_FACTOR;
}

static void warn_if_filtered(const postprocessing *self, const float *amplitudes) {
    double variance = 0;
    for (int32_t shell = 1; shell < self->shells; shell++) {
        variance += 4 * M_PI * pow(shell * (double)amplitudes[shell], 2);
    }
    const double least = empty_shell * sqrt(variance / (double)shape_pixels(self->shape));
    const int32_t nyquist = self->shells - 1;
    int32_t first_empty = nyquist;
    double strongest = 0; /* from this shell on */
    for (int32_t shell = nyquist - 1; shell > 0; shell--) {
        strongest = fmax(strongest, amplitudes[shell]);
        if (strongest < fmax(least, foot_of_cliff(self, amplitudes, shell))) {
            first_empty = shell;
        }
    }
    if (first_empty < nyquist) {
        print_warning(
            "%s and %s are empty from %.2f A on, so they have been low-passed, and neither the FSC "
            "nor a fitted B-factor can be trusted; use the unfiltered half maps",
            self->chosen->input, self->chosen->second_input, self->box / first_empty);
    }
}

static void keep_logarithms(postprocessing *self, guinier_curve which, const float *amplitudes) {
    self->guinier[which] = allocate((size_t)self->shells, sizeof(double));
    for (int32_t shell = 0; shell < self->shells; shell++) {
        self->guinier[which][shell] = log((double)amplitudes[shell]);
    }
}

/* Adds the step, and does to the amplitudes what it will do to the map. */
static bool add_weights(postprocessing *self, float *weights, float *amplitudes) {
    crk_step step = crk_step_of(CRK_STEP_GAIN);
    step.table = weights;
    step.shells = self->shells;
    *add_step(&self->builder, "filter", step) = phrase_of("FSC weighting");
    const bool ok = succeeded(crk_fsc_weights(final_curve(self), self->shells, weights));
    for (int32_t shell = 0; shell < self->shells; shell++) {
        amplitudes[shell] *= weights[shell];
    }
    return ok;
}

static bool fit_bfactor(postprocessing *self, const float *amplitudes) {
    const settings *chosen = self->chosen;
    const double nyquist = self->shells - 1;
    const double from =
        shell_of(self, given(chosen->fit_from) ? chosen->fit_from : default_fit_from);
    const double to = chosen->fit_to.automatic ? final_shell(self)
                      : given(chosen->fit_to.amount)
                          ? fmin(nyquist, shell_of(self, chosen->fit_to.amount))
                          : nyquist;
    self->fit.size = sizeof self->fit;
    if (ceil(from) > to || crk_fit_bfactor(amplitudes, self->shape.nx, (int32_t)ceil(from),
                                           (int32_t)to, &self->fit) != CRK_OK) {
        return FAIL("%s and %s resolve %.2f A, and have under three shells of signal to fit a "
                    "B-factor to from %.3g to %.3g A; give a coarser --fit-from, or a number for "
                    "--bfactor",
                    chosen->input, chosen->second_input, final_resolution(self), self->box / from,
                    self->box / to);
    }
    self->bfactor = as_relion_reads(self->fit.bfactor * pow(self->builder.recipe->pixel_size, 2));
    if (self->fit.first >= final_shell(self) || self->bfactor > 0) {
        print_warning("%s: the B-factor of %.1f A^2 %s; give a wider range with --fit-from, or a "
                      "number for --bfactor",
                      chosen->output, self->bfactor,
                      self->bfactor > 0 ? "blurs the map"
                                        : "was fitted to noise, beyond the resolution");
    }
    return true;
}

/* The sharpened curve takes the B-factor's gain at the middle of each shell. */
static bool add_sharpening(postprocessing *self, const float *amplitudes) {
    const settings *chosen = self->chosen;
    self->bfactor = chosen->sharpening.value;
    if (chosen->sharpening.automatic && !fit_bfactor(self, amplitudes)) {
        return false;
    }
    keep_logarithms(self, GUINIER_WEIGHTED, amplitudes);
    keep_logarithms(self, GUINIER_SHARPENED, amplitudes);
    for (int32_t shell = 0; shell < self->shells; shell++) {
        self->guinier[GUINIER_SHARPENED][shell] -= self->bfactor * pow(shell / self->box, 2) / 4;
    }
    const length found = {final_resolution(self), UNIT_ANGSTROM};
    return add_given_filters(self, self->builder.recipe,
                             chosen->final_lowpass.automatic ? found : chosen->final_lowpass.amount,
                             self->bfactor);
}

static bool sharpen_with(postprocessing *self, float *amplitudes, float *weights) {
    if (!measure_amplitudes(self, "amplitudes of the halves' mean", amplitudes)) {
        return false;
    }
    warn_if_filtered(self, amplitudes);
    keep_logarithms(self, GUINIER_ORIGINAL, amplitudes);
    if (self->mtf.table && !divide_by_mtf(self, amplitudes)) {
        return false;
    }
    keep_logarithms(self, GUINIER_MTF_CORRECTED, amplitudes);
    const int first = self->builder.recipe->step_count;
    return (self->chosen->no_fsc_weighting || add_weights(self, weights, amplitudes)) &&
           add_sharpening(self, amplitudes) && filter_map(self, first);
}

bool sharpen(postprocessing *self) {
    float *amplitudes = allocate((size_t)crk_shell_count(self->shape), sizeof *amplitudes);
    float *weights = allocate((size_t)self->shells, sizeof *weights);
    average_halves(self, self->maps[0]);
    const bool ok = sharpen_with(self, amplitudes, weights);
    free(amplitudes);
    free(weights);
    add_results(&self->totals, self->results, self->builder.recipe->step_count, 0, false);
    return ok;
}
