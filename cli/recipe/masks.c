/* The steps that draw a circle, sphere or tube: normalising and masking. */
#include <math.h>
#include <stdlib.h>

#include "cli/recipe/builder.h"

static const double default_mask_edge = 5;
static const char doubt[] = "check the unit (a bare number is in A) and the pixel size (--angpix)";

static double pixels(const recipe_builder *self, length value) {
    return length_in_box(value, self->recipe->output_pixel_size, self->recipe->output);
}

static phrase both_units(const recipe_builder *self, double length_pixels) {
    return pixels_phrase(length_pixels, self->recipe->output_pixel_size);
}

static phrase the_box(const recipe_builder *self) {
    return box_phrase(self->recipe->output, self->recipe->output_pixel_size);
}

static phrase set_tube(const recipe_builder *self, length diameter, crk_step *step) {
    step->tube_radius = pixels(self, diameter) / 2;
    step->psi = as_relion_reads(self->chosen->tube_psi.value);
    step->tilt = as_relion_reads(self->chosen->tube_tilt.value);
    step->per_image = self->recipe->uses_priors ? CRK_PER_IMAGE_ANGLES : 0;
    phrase words = phrase_of("a tube of %s", both_units(self, 2 * step->tube_radius).text);
    if (step->per_image) {
        phrase_append(&words, " at each row's angles");
    } else if (self->recipe->output.nz > 1) {
        phrase_append(&words, " at psi %g, tilt %g", step->psi, step->tilt);
    } else {
        phrase_append(&words, " at psi %g", step->psi);
    }
    return words;
}

/* Some programs take a fraction of the box where we take a length. */
static void warn_if_tiny(const recipe_builder *self, const char *option, length diameter) {
    if (given(diameter) && pixels(self, diameter) < 2) {
        print_warning("%s: %s is only %s in the box of %s; it is a length, not a fraction of the "
                      "box, which is written as in 85%%",
                      self->path, option, both_units(self, pixels(self, diameter)).text,
                      the_box(self).text);
    }
}

double background_diameter(const recipe_builder *self) {
    const settings *chosen = self->chosen;
    const length asked = given(chosen->bg_diameter) ? chosen->bg_diameter : chosen->mask_diameter;
    return given(asked) ? pixels(self, asked)
                        : DEFAULT_BACKGROUND_SHARE * (double)shortest_side(self->recipe->output);
}

double mask_edge(const recipe_builder *self) {
    return given(self->chosen->mask_edge) ? pixels(self, self->chosen->mask_edge)
                                          : default_mask_edge;
}

static bool set_round_background(const recipe_builder *self, crk_step *step, phrase *words) {
    const settings *chosen = self->chosen;
    const double diameter = background_diameter(self);
    step->radius = floor(diameter / 2);
    warn_if_tiny(self, "--bg-diameter", chosen->bg_diameter);
    if (2 * step->radius > (double)self->recipe->output.nx) {
        return FAIL("%s: the background diameter of %s is beyond the box of %s; give a smaller "
                    "--bg-diameter, or %s",
                    self->path, both_units(self, diameter).text, the_box(self).text, doubt);
    }
    *words = phrase_of("a diameter of %s", both_units(self, 2 * step->radius).text);
    return true;
}

static void describe_normalize(const recipe_builder *self, const crk_step *step, phrase *words) {
    if (!step->no_ramp && self->recipe->output.nz == 1) {
        phrase_append(words, ", ramp removed");
    }
    if (step->white_dust > 0) {
        phrase_append(words, ", white dust %g sigma", step->white_dust);
    }
    if (step->black_dust > 0) {
        phrase_append(words, ", black dust %g sigma", step->black_dust);
    }
}

bool add_normalize(const recipe_builder *self) {
    const settings *chosen = self->chosen;
    if (!chosen->normalize && !chosen->measure) {
        return true;
    }
    crk_step step = crk_step_of(chosen->measure ? CRK_STEP_STATISTICS : CRK_STEP_NORMALIZE);
    step.no_ramp = chosen->no_ramp;
    step.white_dust = as_relion_reads(chosen->white_dust.value);
    step.black_dust = as_relion_reads(chosen->black_dust.value);
    phrase region;
    if (draws_a_tube(chosen) && !given(chosen->bg_diameter)) {
        const bool own = given(chosen->bg_tube_diameter);
        region = set_tube(self, own ? chosen->bg_tube_diameter : chosen->tube_diameter, &step);
    } else if (!set_round_background(self, &step, &region)) {
        return false;
    }
    if (chosen->measure) {
        *add_step(self, "background", step) = phrase_of("measured outside %s", region.text);
    } else {
        phrase *words = add_step(self, "normalize", step);
        *words = phrase_of("background outside %s", region.text);
        describe_normalize(self, &step, words);
    }

    crk_coverage zones;
    const crk_status status = expect_coverage(self, self->recipe->output, 1, &zones);
    if (status == CRK_ERROR_ARGUMENT) {
        return FAIL("%s: too little background lies outside %s in the box of %s; give a smaller "
                    "diameter, or %s",
                    self->path, region.text, the_box(self).text, doubt);
    }
    return succeeded(status);
}

/* Normalising takes a carbon edge's step into the plane and the scale, and then no figure of the
 * whole background shows it. A low-pass leaves little of noise and most of such a step. */
static void add_coarse_statistics(const recipe_builder *self) {
    enum { COARSE_SHELL = 4, COARSE_EDGE = 2 };
    crk_step step = self->recipe->steps[BACKGROUND_STEP];
    step.kind = CRK_STEP_NORMALIZE;
    *add_step(self, "coarse", step) =
        phrase_of("background measured again, normalised and low-passed at shell %d", COARSE_SHELL);
    add_step(self, "coarse", crk_step_lowpass(COARSE_SHELL, COARSE_EDGE));
    step.kind = CRK_STEP_STATISTICS;
    step.no_ramp = true;
    add_step(self, "coarse", step);
}

void add_further_statistics(const recipe_builder *self) {
    crk_step step = self->recipe->steps[BACKGROUND_STEP];
    step.kind = CRK_STEP_PARTICLE_STATISTICS;
    *add_step(self, "particle", step) = phrase_of("measured inside it, with the image's extremes");
    if (self->chosen->coarse) {
        add_coarse_statistics(self);
    }
}

static bool check_weights(const recipe_builder *self) {
    const char *path = self->chosen->mask_file;
    bool keeps = false;
    bool fades = false;
    for (int64_t i = 0; i < shape_pixels(self->recipe->output); i++) {
        keeps |= self->recipe->weights[i] > 0;
        fades |= self->recipe->weights[i] < 1;
    }
    if (!keeps) {
        print_warning("%s: the mask is 0 all over, so it keeps nothing of an image", path);
    }
    return fades || FAIL("%s: the mask is 1 all over the box of %s, so it leaves no background and "
                         "changes nothing; name one that is 0 outside the particle",
                         path, the_box(self).text);
}

static bool read_mask_file(const recipe_builder *self, crk_step *step, phrase *words) {
    recipe *made = self->recipe;
    const char *path = self->chosen->mask_file;
    step->weights = made->weights = allocate((size_t)shape_pixels(made->output), sizeof(float));
    /* A micrograph says nothing of the size of its boxes, so their mask must fit as it is. */
    const crk_status status =
        made->extracts ? crk_reader_read_mask(self->mask, NULL, made->output, made->weights)
                       : crk_reader_fit_mask(self->mask, self->reader, made->resized, made->output,
                                             made->weights);
    const bool ok = status == CRK_OK ||
                    FAIL("%s; the box to be masked is %s", crk_last_error(), the_box(self).text);
    print_reader_warnings(self->mask);
    *words = phrase_of("from %s", path);
    return ok && check_weights(self);
}

static bool set_tube_mask(const recipe_builder *self, crk_step *step, phrase *words) {
    const double largest = floor(((double)shortest_side(self->recipe->output) - 1) / 2);
    if (!given(self->chosen->mask_diameter)) {
        step->radius = largest;
    }
    const phrase tube = set_tube(self, self->chosen->tube_diameter, step);
    *words =
        phrase_of("%s within a diameter of %s", tube.text, both_units(self, 2 * step->radius).text);
    if (step->tube_radius < 1 || step->tube_radius > step->radius || step->radius > largest) {
        return FAIL("%s: %s is not possible in the box of %s: the tube must be from 2 px to the "
                    "mask's diameter, and that at most %s; %s",
                    self->path, words->text, the_box(self).text, both_units(self, 2 * largest).text,
                    doubt);
    }
    return true;
}

static bool set_drawn_mask(const recipe_builder *self, crk_step *step, phrase *words) {
    const settings *chosen = self->chosen;
    step->radius = pixels(self, chosen->mask_diameter) / 2;
    warn_if_tiny(self, "--mask-diameter", chosen->mask_diameter);
    step->edge = mask_edge(self);
    step->profile = chosen->mask_profile;
    *words = phrase_of("diameter %s", both_units(self, 2 * step->radius).text);
    if (given(chosen->tube_diameter) && !set_tube_mask(self, step, words)) {
        return false;
    }
    phrase_append(words, ", %sedge %s", step->profile == CRK_PROFILE_LINEAR ? "linear " : "",
                  both_units(self, step->edge).text);
    return true;
}

static bool check_drawn_mask(const recipe_builder *self, const crk_step *step) {
    const phrase diameter = both_units(self, 2 * step->radius);
    crk_coverage zones;
    if (expect_coverage(self, self->recipe->output, 1, &zones) != CRK_OK) {
        return FAIL("%s: %s", self->path, crk_last_error());
    }
    if (!step->per_image && zones.edge + zones.outside == 0) {
        return FAIL("%s: a mask diameter of %s leaves no background in the box of %s, so it would "
                    "change nothing; %s",
                    self->path, diameter.text, the_box(self).text, doubt);
    }
    if (2 * step->radius > (double)shortest_side(self->recipe->output)) {
        print_warning(
            "%s: the mask diameter of %s is wider than the box of %s, so only corners are "
            "masked",
            self->path, diameter.text, the_box(self).text);
    }
    return true;
}

bool add_mask(const recipe_builder *self) {
    const settings *chosen = self->chosen;
    if (!asks_for_mask(chosen)) {
        return true;
    }
    crk_step step = crk_step_of(CRK_STEP_MASK);
    step.fill = chosen->mask_fill.kind;
    step.fill_value = chosen->mask_fill.value;
    phrase words;
    if (!(chosen->mask_file ? read_mask_file : set_drawn_mask)(self, &step, &words) ||
        (step.fill == CRK_FILL_COLORED && !add_spectrum(self, "--mask-fill colored", &step))) {
        return false;
    }
    if (step.fill == CRK_FILL_CONSTANT) {
        phrase_append(&words, ", fill %g", step.fill_value);
    } else {
        phrase_append(&words, ", fill %s",
                      step.fill == CRK_FILL_COLORED ? "noise colored"
                      : step.fill == CRK_FILL_NOISE ? "noise"
                                                    : "background");
    }
    *add_step(self, "mask", step) = words;
    if (chosen->normalize && !fills_with_noise(chosen) && self->recipe->of_particles) {
        print_warning("%s: a flat mask takes away the unit deviation of the background%s",
                      chosen->input,
                      is_for_cryosparc(chosen) ? "; to keep it, add --mask-fill noise"
                                               : ", which relion_refine checks; for RELION add "
                                                 "--mask-fill noise, or leave masking to it");
    }
    return chosen->mask_file || check_drawn_mask(self, &step);
}
