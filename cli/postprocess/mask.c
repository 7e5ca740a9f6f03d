/* Makes the automatic mask, and warns of the flaws of that or of a given one. */
#include <stdlib.h>

#include "cli/postprocess/postprocess.h"

/* The mask of `make-mask --threshold auto` on the mean of the halves. */
static bool make_mask(postprocessing *self, const char *name, mask_facts *facts) {
    settings *automatic = &self->of_half[0];
    automatic->threshold = (threshold_choice){.given = true, .automatic = true};
    recipe *steps = self->builder.recipe;
    if (!add_make_mask(&(recipe_builder){.chosen = automatic, .path = name, .recipe = steps})) {
        return false;
    }
    recipe filter, shaping;
    split_at_solid(automatic, steps, &filter, &shaping);
    average_halves(self, self->mask);
    const crk_batch batch = crk_batch_of(self->mask, self->mask, 1);
    phrase fault;
    return run_part(self, &filter, 0, batch, NULL) &&
           (find_solid(automatic, steps, self->mask, facts, &fault) ||
            FAIL("%s %s", name, fault.text)) &&
           run_part(self, &shaping, filter.step_count, batch, NULL);
}

/* As in make-mask, the warnings of a mask that was made name the map that it came from. */
static bool check_mask(const postprocessing *self, const char *name, mask_facts *facts,
                       const recipe *made_by) {
    if (!inspect_mask(self->mask, self->shape, false, facts)) {
        return false;
    }
    if (facts->flaws[MASK_EMPTY]) {
        return FAIL("the mask %s is 0 all over; name one that is 1 on the molecule",
                    mask_name(self));
    }
    for (mask_flaw flaw = 0; flaw < MASK_FLAWS; flaw++) {
        if (facts->flaws[flaw]) {
            warn_of_flaw(flaw, name, facts, made_by);
        }
    }
    return true;
}

bool prepare_mask(postprocessing *self) {
    const settings *chosen = self->chosen;
    if (!makes_mask(chosen)) {
        return !self->mask || check_mask(self, chosen->mask_file, &(mask_facts){.masks = 1}, NULL);
    }
    char *name = format_text("the mean of %s and %s", chosen->input, chosen->second_input);
    const bool ok = make_mask(self, name, &self->totals.masks) &&
                    check_mask(self, name, &self->totals.masks, self->builder.recipe);
    free(name);
    return ok;
}
