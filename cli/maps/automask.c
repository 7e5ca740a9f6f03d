#include "cli/maps/automask.h"

#include "cli/maps/mask_facts.h"
#include "cli/run/job.h"

static bool run_once(const settings *chosen, const char *name, const recipe *steps,
                     const float *input, float *output) {
    crk_options options = options_of(chosen);
    options.expected_images = 1;
    const crk_batch batch = crk_batch_of(input, output, 1);
    crk_plan *plan = NULL;
    const bool ok =
        (plan_recipe(&plan, steps, &options) == CRK_OK && crk_run(plan, &batch) == CRK_OK) ||
        FAIL("%s: %s", name, crk_last_error());
    crk_plan_destroy(plan);
    return ok;
}

static void warn_of_flaws(const char *name, const mask_facts *facts, const recipe *steps) {
    for (mask_flaw flaw = 0; flaw < MASK_FLAWS; flaw++) {
        if (facts->flaws[flaw]) {
            warn_of_flaw(flaw, name, facts, steps);
        }
    }
}

bool make_auto_mask(const settings *chosen, const char *name, const float *map, crk_shape shape,
                    double pixel_size, float *mask) {
    const settings automatic = {.threshold = {.given = true, .automatic = true}};
    recipe steps, filter, shaping;
    if (!recipe_for_mask(&automatic, name, shape, pixel_size, &steps)) {
        return false;
    }
    split_at_solid(&automatic, &steps, &filter, &shaping);
    mask_facts facts;
    phrase fault;
    if (!run_once(chosen, name, &filter, map, mask) ||
        !(find_solid(&automatic, &steps, mask, &facts, &fault) ||
          FAIL("%s %s", name, fault.text)) ||
        !run_once(chosen, name, &shaping, mask, mask) ||
        !inspect_mask(mask, shape, false, &facts)) {
        return false;
    }
    warn_of_flaws(name, &facts, &steps);
    if (!chosen->quiet) {
        print_mask_facts(&automatic, &steps, &facts);
    }
    return true;
}

bool warn_of_given_mask(const char *name, const float *mask, crk_shape shape) {
    mask_facts facts = {.masks = 1};
    const bool ok = inspect_mask(mask, shape, false, &facts);
    warn_of_flaws(name, &facts, NULL);
    return ok;
}
