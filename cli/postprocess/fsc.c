/* The FSC, the resolution and the verdict on the mask. */
#include <math.h>

#include "cli/postprocess/postprocess.h"

/* 0 leaves the choice to the library. */
static double first_random_shell(const postprocessing *self) {
    const length from = self->chosen->randomize_from;
    return given(from) ? floor(shell_of(self, from)) : 0;
}

bool check_randomize_from(const postprocessing *self) {
    const double shell = first_random_shell(self);
    return !given(self->chosen->randomize_from) || (shell >= 1 && shell < self->shells) ||
           FAIL("%s: --randomize-from is outside the resolutions of its box; give one from "
                "%.4g to %.4g A",
                self->chosen->input, self->box, self->box / (self->shells - 1));
}

const char *verdict_name(const postprocessing *self) {
    static const char *const names[] = {[CRK_MASK_ABSENT] = "none",
                                        [CRK_MASK_FINE] = "fine",
                                        [CRK_MASK_TOO_TIGHT] = "too tight",
                                        [CRK_MASK_HARMFUL] = "worse than none",
                                        [CRK_MASK_UNTESTED] = "untested"};
    return names[self->verdict.mask];
}

phrase verdict_advice(const postprocessing *self) {
    const double randomized = curve_at(self, CRK_FSC_RANDOMIZED)[self->verdict.corrected_shell];
    switch (self->verdict.mask) {
    case CRK_MASK_FINE:
        return phrase_of(
            "random phases give an FSC of %.2f at the resolution, and the limit is 0.1",
            fmax(0, randomized));
    case CRK_MASK_TOO_TIGHT:
        return phrase_of("even random phases give an FSC of %.2f at the resolution; make it wider "
                         "and softer (make-mask --extend, --edge)",
                         randomized);
    case CRK_MASK_HARMFUL:
        return phrase_of("it lowers the resolution, %s; make one that holds the whole molecule and "
                         "has a softer edge",
                         self->drops_mask
                             ? "so the unmasked FSC was used (--force-mask prevents that)"
                             : "and was used only for --force-mask");
    case CRK_MASK_UNTESTED:
        return phrase_of("the random phases begin only at %.2f A, too late to test the resolution; "
                         "give a coarser --randomize-from",
                         self->box / self->verdict.randomized_from);
    default:
        return phrase_of("the solvent's noise lowers this FSC; add --mask auto or --mask FILE");
    }
}

static bool check_curves(const postprocessing *self) {
    const char *first = self->chosen->input, *second = self->chosen->second_input;
    const crk_mask_verdict mask = self->verdict.mask;
    if (self->verdict.randomized_from == self->shells) {
        return FAIL(
            "the FSC of %s and %s never falls below 0.8, so the mask cannot be tested; use "
            "independent halves that are neither masked nor filtered, or if these are, give "
            "--randomize-from a resolution such as %.3g",
            first, second, 2 * self->box / (self->shells - 1));
    }
    if (final_shell(self) == 0) {
        return FAIL("nothing is resolved: the FSC of %s and %s is below %g from the first shell; "
                    "check that they are aligned halves of one map%s",
                    first, second, CRK_FSC_THRESHOLD,
                    self->mask ? ", and that the mask holds the molecule" : "");
    }
    if (final_shell(self) == self->shells - 1) {
        print_warning(
            "the FSC of %s and %s never falls below %g, so %.2f A is only the Nyquist "
            "limit; refine with smaller pixels, or if the halves were masked, filtered or "
            "refined together, use independent, unfiltered ones",
            first, second, CRK_FSC_THRESHOLD, final_resolution(self));
    }
    if (mask != CRK_MASK_ABSENT && mask != CRK_MASK_FINE) {
        print_warning("the mask %s is %s: %s", mask_name(self), verdict_name(self),
                      verdict_advice(self).text);
    }
    return true;
}

bool measure_fsc(postprocessing *self) {
    const int first = self->builder.recipe->step_count;
    crk_step step = crk_step_of(CRK_STEP_FSC);
    step.weights = self->mask;
    step.randomize_from = (int32_t)first_random_shell(self);
    phrase *description = add_step(&self->builder, "fsc", step);
    *description = phrase_of("without a mask");
    self->curves = allocate((size_t)self->shells * CRK_FSC_CURVES, sizeof *self->curves);
    self->verdict.size = sizeof self->verdict;

    crk_batch batch = crk_batch_of(self->maps[0], NULL, 1);
    batch.partners = self->maps[1];
    batch.curves = self->curves;
    crk_plan *plan = NULL;
    const bool ok = run_steps_from(self, first, batch, &plan) &&
                    succeeded(crk_judge_fsc(plan, self->curves, &self->verdict));
    crk_plan_destroy(plan);
    if (!ok) {
        return false;
    }
    self->drops_mask = self->verdict.mask == CRK_MASK_HARMFUL && !self->chosen->force_mask;
    if (self->mask) {
        const int32_t from = self->verdict.randomized_from;
        *description = phrase_of("random phases from %.2f A = shell %d, mask %s", self->box / from,
                                 from, mask_name(self));
    }
    return check_curves(self);
}
