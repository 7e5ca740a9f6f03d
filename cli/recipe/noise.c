/* The steps that use the background's spectrum. Their tables are flat until it has been measured.
 */
#include <math.h>
#include <stdlib.h>

#include "cli/recipe/builder.h"

static void size_table(noise_spectrum *noise, int32_t groups, crk_step *user) {
    const size_t values = (size_t)groups * (size_t)noise->shells;
    free(noise->power);
    free(noise->table);
    noise->power = allocate(values, sizeof *noise->power);
    noise->table = allocate(values, sizeof *noise->table);
    for (size_t i = 0; i < values; i++) {
        noise->table[i] = 1;
    }
    noise->measure.groups = groups;
    if (user) {
        user->table = noise->table;
        user->shells = noise->shells;
        user->groups = groups;
    }
}

bool add_spectrum(const recipe_builder *self, const char *option, crk_step *user) {
    recipe *made = self->recipe;
    const crk_shape shape = made->output;
    if (shortest_side(shape) != longest_side(shape) || shape.nx % 2 != 0) {
        /* The mask's own step comes after this run's window, and whitening before it. */
        const bool follows_window = user && user->kind != CRK_STEP_GAIN;
        return FAIL(
            "%s: %s needs a square or cube with an even side, not %s px; %s --window %" PRId64 "%s",
            self->path, option, shape_phrase(shape).text,
            follows_window ? "give" : "first use process", shortest_side(shape) / 2 * 2,
            follows_window ? "" : " in a run of its own");
    }
    noise_spectrum *noise = &made->spectra[made->spectrum_count++];
    *noise = (noise_spectrum){.step = made->step_count,
                              .shape = shape,
                              .shells = crk_shell_count(shape),
                              .measure = crk_step_of(CRK_STEP_NOISE_SPECTRUM)};
    size_table(noise, 1, user);
    return true;
}

bool add_whitening(const recipe_builder *self) {
    crk_step step = crk_step_of(CRK_STEP_GAIN);
    if (!self->chosen->whiten) {
        return true;
    }
    if (!add_spectrum(self, "--whiten", &step)) {
        return false;
    }
    add_step(self, "whiten", step);
    return true;
}

static bool has_background(const noise_spectrum *noise) {
    const crk_step step = crk_step_background(noise->measure.radius, noise->measure.edge);
    crk_coverage zones;
    return coverage_of(noise->shape, &step, 1, &zones) == CRK_OK && zones.edge + zones.outside > 0;
}

/* Lengths are in the output's pixels, and whitening comes before the resize. */
static bool set_region(const recipe_builder *self, noise_spectrum *noise, bool before_resize) {
    const recipe *made = self->recipe;
    const double diameter = background_diameter(self), edge = mask_edge(self);
    const double scale = before_resize ? made->scale : 1;
    noise->measure.radius = diameter / 2 / scale;
    noise->measure.edge = edge / scale;
    noise->region = phrase_of("outside a diameter of %s, edge %s",
                              pixels_phrase(diameter, made->output_pixel_size).text,
                              pixels_phrase(edge, made->output_pixel_size).text);
    return has_background(noise) ||
           FAIL("%s: no background for a spectrum lies %s, in the box of %s; give a smaller "
                "--bg-diameter, and check its unit (a bare number is in A)",
                self->path, noise->region.text,
                box_phrase(noise->shape, made->output_pixel_size * scale).text);
}

static bool is_whitening(const recipe *steps, const noise_spectrum *noise) {
    return noise->step < steps->step_count && steps->steps[noise->step].kind == CRK_STEP_GAIN;
}

bool finish_spectra(const recipe_builder *self) {
    recipe *made = self->recipe;
    for (noise_spectrum *noise = made->spectra; noise < made->spectra + made->spectrum_count;
         noise++) {
        if (!set_region(self, noise, is_whitening(made, noise))) {
            return false;
        }
        for (entry *user = made->entries; user < made->entries + made->entry_count; user++) {
            if (user->step == noise->step) {
                phrase_append(&user->description, "%sby the spectrum %s",
                              user->description.text[0] ? " " : "", noise->region.text);
            }
        }
    }
    return true;
}

void size_spectra(recipe *self) {
    for (noise_spectrum *noise = self->spectra; noise < self->spectra + self->spectrum_count;
         noise++) {
        size_table(noise, self->group_count,
                   noise->step < self->step_count ? &self->steps[noise->step] : NULL);
    }
}

/* The share of the coefficients, and so of the variance, that a resize keeps. Enlarging drops the
 * corners. */
static double share_kept(const recipe *self, bool cube) {
    return self->scale > 1 ? M_PI / (cube ? 6 : 4) : pow(self->scale, cube ? 3 : 2);
}

static bool set_gains(const recipe *self, const noise_spectrum *noise, const double *power,
                      float *gains) {
    const double kept = share_kept(self, noise->shape.nz > 1);
    const bool ok = succeeded(crk_whitening_gain(noise->shape, power, gains));
    for (int32_t shell = 0; shell < noise->shells; shell++) {
        gains[shell] = (float)(gains[shell] / sqrt(kept));
    }
    return ok;
}

bool use_spectrum(const recipe *self, const noise_spectrum *noise, int32_t group, bool *powerless) {
    const double *power = noise->power + group * noise->shells;
    float *table = noise->table + group * noise->shells;
    double peak = 0;
    for (int32_t shell = 0; shell < noise->shells; shell++) {
        peak = fmax(peak, power[shell]);
    }
    *powerless = peak == 0;
    if (*powerless) {
        return true;
    }
    if (is_whitening(self, noise)) {
        return set_gains(self, noise, power, table);
    }
    for (int32_t shell = 0; shell < noise->shells; shell++) {
        table[shell] = (float)(power[shell] / peak);
    }
    return true;
}
