/* The steps of `make-mask`: a low-pass, and the mask of the solid. */
#include "cli/recipe/builder.h"
#include "cryokern_maps.h"

static void supply(length *asked, double value, unit in) {
    if (!given(*asked)) {
        *asked = (length){value, in};
    }
}

bool supplies_lengths(const settings *chosen) {
    return chosen->threshold.automatic &&
           !(given(chosen->lowpass) && given(chosen->extend) && given(chosen->edge));
}

bool can_supply_lengths(const settings *chosen, const char *path, double pixel_size) {
    return !supplies_lengths(chosen) || pixel_size > 0 ||
           FAIL("%s has no pixel size, from which an automatic mask takes its low-pass, extension "
                "and edge; give --angpix",
                path);
}

static bool supply_lengths(settings *chosen, const char *path, double pixel_size) {
    if (!supplies_lengths(chosen)) {
        return true;
    }
    crk_auto_mask usual = {.size = sizeof usual};
    if (crk_auto_mask_lengths(pixel_size, &usual) != CRK_OK) {
        return FAIL("%s: %s, with --angpix", path, crk_last_error());
    }
    supply(&chosen->lowpass, usual.resolution, UNIT_ANGSTROM);
    supply(&chosen->extend, usual.extend, UNIT_PIXEL);
    supply(&chosen->edge, usual.edge, UNIT_PIXEL);
    return true;
}

bool add_make_mask(const recipe_builder *self) {
    recipe *made = self->recipe;
    settings supplied = *self->chosen;
    recipe_builder builder = *self;
    builder.chosen = &supplied;
    if (!supply_lengths(&supplied, self->path, made->pixel_size) || !add_filters(&builder)) {
        return false;
    }
    made->mask_lowpass = supplied.lowpass;
    made->mask_extend = supplied.extend;
    made->mask_edge = supplied.edge;

    crk_step step = crk_step_of(CRK_STEP_MAKE_MASK);
    step.threshold = as_relion_reads(supplied.threshold.value);
    step.extend = length_in_box(supplied.extend, made->pixel_size, made->output);
    step.edge = length_in_box(supplied.edge, made->pixel_size, made->output);
    step.invert = supplied.invert;
    *add_step(self, "make-mask", step) =
        phrase_of("threshold %s, extend %s, edge %s%s",
                  supplied.threshold.automatic ? "auto" : phrase_of("%g", step.threshold).text,
                  pixels_phrase(step.extend, made->pixel_size).text,
                  pixels_phrase(step.edge, made->pixel_size).text, step.invert ? ", inverted" : "");
    return true;
}

bool draws_solid(const settings *chosen) {
    return chosen->threshold.automatic || chosen->min_piece > 0;
}

void split_at_solid(const settings *chosen, const recipe *whole, recipe *filter, recipe *shaping) {
    *filter = *shaping = *whole;
    filter->step_count = whole->step_count - 1;
    shaping->step_count = 1;
    shaping->steps[0] = whole->steps[filter->step_count];
    if (draws_solid(chosen)) {
        shaping->steps[0].threshold = 0.5;
    }
}
