/* The filters and the resize. */
#include <math.h>

#include "cli/recipe/builder.h"

enum { DEFAULT_FILTER_EDGE = 2 };

static bool is_square(crk_shape shape) {
    return shortest_side(shape) == longest_side(shape);
}

/* The new longest side. For a square or cube an odd one is raised, as by RELION's --scale. */
static int64_t resized_side(const recipe_builder *self) {
    return self->chosen->resize + (is_square(self->recipe->input) ? self->chosen->resize % 2 : 0);
}

static const char *separator(const phrase *words) {
    return words->text[0] ? ", " : "";
}

/* Once one has been added. */
static const entry *filters(const recipe_builder *self) {
    return &self->recipe->entries[self->recipe->entry_count - 1];
}

static bool add_band(const recipe_builder *self, crk_step_kind kind, length cutoff, double *shell) {
    const settings *chosen = self->chosen;
    const recipe *made = self->recipe;
    const bool low = kind == CRK_STEP_LOWPASS;
    const char *option = low ? "--lowpass" : "--highpass";

    /* The filter acts before the resize, but pixels are those of the output. */
    const double scale =
        chosen->resize ? (double)resized_side(self) / (double)longest_side(made->input) : 1;
    const double size = made->pixel_size / scale;
    const bool in_angstrom = cutoff.unit == UNIT_ANGSTROM;
    const phrase period = pixels_phrase(length_in_pixels(cutoff, size), size);
    if (crk_cutoff(made->input, in_angstrom ? made->pixel_size : scale, cutoff.value, shell) !=
        CRK_OK) {
        return FAIL("%s: %s %s is finer than the Nyquist limit of %s; give a coarser resolution, "
                    "or check the pixel size (--angpix)",
                    self->path, option, period.text, pixels_phrase(2 * scale, size).text);
    }
    if (!in_angstrom && chosen->resize) {
        /* The same, but no rounding of `scale` can decide a tie. */
        *shell = crk_shell((crk_shape){resized_side(self), 1, 1}, 1, cutoff.value);
    }
    if (*shell == 0) {
        print_warning("%s: %s %s rounds to shell 0, as the box is only %s", self->path, option,
                      period.text, box_phrase(made->input, made->pixel_size).text);
    }
    const double edge = chosen->filter_edge.given ? chosen->filter_edge.value : DEFAULT_FILTER_EDGE;
    phrase *words = add_step(self, "filter", crk_step_round(kind, *shell, edge));
    phrase_append(words, "%s%s at %s = shell %.0f", separator(words),
                  low ? "low-pass" : "high-pass", period.text, *shell);
    return true;
}

static bool add_bfactor(const recipe_builder *self) {
    const recipe *made = self->recipe;
    const double bfactor = as_relion_reads(self->chosen->bfactor.value);
    crk_step step = crk_step_of(CRK_STEP_BFACTOR);
    step.bfactor = bfactor / (made->pixel_size * made->pixel_size);
    phrase *words = add_step(self, "filter", step);
    phrase_append(words, "%sB-factor %.5g px^2 (%g A^2)", separator(words), step.bfactor, bfactor);

    crk_coverage zones;
    const crk_status status =
        expect_coverage(self, made->input, made->step_count - filters(self)->step, &zones);
    if (status == CRK_ERROR_ARGUMENT) {
        return FAIL("%s: --bfactor %g A^2 (%.5g px^2) overflows float32 on the way to the Nyquist "
                    "limit of %s; give a milder B-factor or a coarser --lowpass",
                    self->path, bfactor, step.bfactor, pixels_phrase(2, made->pixel_size).text);
    }
    return succeeded(status);
}

bool add_filters(const recipe_builder *self) {
    const settings *chosen = self->chosen;
    double top = INFINITY;
    double bottom = 0;
    if ((given(chosen->lowpass) && !add_band(self, CRK_STEP_LOWPASS, chosen->lowpass, &top)) ||
        (given(chosen->highpass) &&
         !add_band(self, CRK_STEP_HIGHPASS, chosen->highpass, &bottom))) {
        return false;
    }
    if (bottom > top) {
        return FAIL("%s: no band lies between the two filters (%s); --highpass must be the larger "
                    "length",
                    self->path, filters(self)->description.text);
    }
    return chosen->bfactor.value == 0 || add_bfactor(self);
}

/* A resize holds the first pixel still, and so the centre only if both sides are even. */
static void warn_of_odd_sides(const recipe_builder *self) {
    const recipe *made = self->recipe;
    const int64_t from[] = {made->input.nx, made->input.ny, made->input.nz};
    const int64_t to[] = {made->resized.nx, made->resized.ny, made->resized.nz};
    double shift = 0;
    for (int i = 0; i < 3; i++) {
        const int64_t old_centre = from[i] / 2, new_centre = to[i] / 2;
        shift =
            fmax(shift, fabs((double)old_centre - (double)(new_centre * from[i]) / (double)to[i]));
    }
    if (shift > 0 && (made->of_particles || is_square(made->input))) {
        print_warning("%s: with an odd side, a resize moves the centre by %s, as in RELION; to "
                      "avoid that, first use --window %" PRId64 " in a run of its own",
                      self->path, pixels_phrase(shift, made->pixel_size).text,
                      (longest_side(made->input) + 1) / 2 * 2);
    }
}

bool add_resize(const recipe_builder *self) {
    const int64_t side = resized_side(self);
    if (side == 0) {
        return true;
    }
    if (side != self->chosen->resize) {
        print_warning("--resize %" PRId64 " is odd, so it is raised to %" PRId64,
                      self->chosen->resize, side);
    }
    recipe *made = self->recipe;
    const crk_shape from = made->input;
    crk_step step = crk_step_of(CRK_STEP_RESIZE);
    step.box = (crk_shape){side, side, from.nz > 1 ? side : 1};
    if (!is_square(from) && crk_resized_box(from, side, &step.box) != CRK_OK) {
        return FAIL("%s: --resize %" PRId64 ": %s", self->path, side, crk_last_error());
    }
    made->output = made->resized = step.box;
    made->scale = from.nx > 1 ? (double)step.box.nx / (double)from.nx
                              : (double)side / (double)longest_side(from);
    made->output_pixel_size = made->pixel_size / made->scale;
    warn_of_odd_sides(self);
    if (made->pixel_size == 0 && crk_names_table(self->chosen->output)) {
        print_warning("%s has no pixel size, so %s cannot give the new one; give --angpix",
                      self->path, self->chosen->output);
    }
    *add_step(self, "resize", step) =
        phrase_of("to %s", box_phrase(step.box, made->output_pixel_size).text);
    return check_new_box(self, "--resize", from);
}
