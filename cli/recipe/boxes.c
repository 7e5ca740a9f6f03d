/* The steps that come before the filters: cutting a box from a micrograph, and the CTF. */
#include "cli/recipe/builder.h"

bool add_extraction(const recipe_builder *self) {
    const settings *chosen = self->chosen;
    const recipe *made = self->recipe;
    if (!made->extracts) {
        return true;
    }
    const int64_t side = larger(chosen->box_side, chosen->ctf_box);
    crk_step step = crk_step_of(CRK_STEP_EXTRACT);
    step.box = (crk_shape){side, side, 1};
    /* Repeated pixels would make streaks in the transform, so they come only after the CTF. */
    step.fill = applies_ctf(chosen) ? CRK_FILL_VALUES : CRK_FILL_BACKGROUND;
    *add_step(self, "extract", step) =
        phrase_of("boxes of %s", box_phrase(step.box, made->pixel_size).text);
    if (cuts_segments(chosen) && chosen->normalize && !draws_a_tube(chosen)) {
        print_warning("%s: a filament crosses the background of its box; give --bg-tube-diameter "
                      "to normalise outside it",
                      chosen->input);
    }
    return check_new_box(self, side > chosen->box_side ? "--ctf-box" : "--box", made->source);
}

static void warn_of_unrecorded_ctf(const settings *chosen) {
    if (chosen->phase_flip && is_for_cryosparc(chosen)) {
        print_warning("no field of %s records a phase flip, so cryoSPARC would correct its images "
                      "for the CTF again; for cryoSPARC, leave out --phase-flip",
                      chosen->output);
    } else if (chosen->phase_flip) {
        print_warning("no file records a phase flip, so give relion_refine --ctf_phase_flipped for "
                      "%s, and do not flip it again",
                      chosen->output);
    } else if (crk_format_of_name(chosen->output) != CRK_FORMAT_STAR) {
        print_warning("only a table can record that %s is premultiplied; for RELION, %sname a STAR "
                      "file as the output",
                      chosen->output,
                      crk_format_of_name(chosen->input) == CRK_FORMAT_CS
                          ? "convert the input with pyem's csparc2star.py and "
                          : "");
    }
}

bool add_ctf(const recipe_builder *self) {
    const settings *chosen = self->chosen;
    const recipe *made = self->recipe;
    if (!applies_ctf(chosen)) {
        return true;
    }
    crk_step step =
        crk_step_of(chosen->phase_flip ? CRK_STEP_PHASE_FLIP : CRK_STEP_PREMULTIPLY_CTF);
    step.pixel_size = made->exact_pixel_size;
    step.intact_first_peak = chosen->intact_first_peak;
    phrase *words = add_step(self, "ctf", step);
    *words =
        phrase_of("%s each row's CTF%s", chosen->phase_flip ? "phases flipped by" : "multiplied by",
                  chosen->intact_first_peak ? ", intact up to its first peak" : "");
    if (made->extracts) {
        step = crk_step_of(CRK_STEP_REPEAT_EDGE);
        step.box = made->input;
        add_step(self, "ctf", step);
    }
    if (chosen->ctf_box > chosen->box_side) {
        phrase_append(words, ", then cropped to %" PRId64 " px", chosen->box_side);
    }
    crk_coverage zones;
    if (expect_coverage(self, made->source, made->step_count, &zones) != CRK_OK) {
        return FAIL("%s: %s: %s", self->path, ctf_option(chosen), crk_last_error());
    }
    warn_of_unrecorded_ctf(chosen);
    return true;
}

static bool transforms(crk_step_kind kind) {
    return kind == CRK_STEP_GAIN || kind == CRK_STEP_LOWPASS || kind == CRK_STEP_HIGHPASS ||
           kind == CRK_STEP_BFACTOR || kind == CRK_STEP_RESIZE;
}

bool recipe_for_inner_boxes(const recipe *self, recipe *inner) {
    const crk_step *steps = self->steps;
    *inner = *self;
    inner->steps[CTF_STEP] = steps[REPEAT_EDGE_STEP];
    inner->steps[REPEAT_EDGE_STEP] = steps[CTF_STEP];
    return self->step_count > REPEAT_EDGE_STEP + 1 &&
           steps[REPEAT_EDGE_STEP].kind == CRK_STEP_REPEAT_EDGE &&
           same_shape(steps[0].box, self->input) && transforms(steps[REPEAT_EDGE_STEP + 1].kind);
}
