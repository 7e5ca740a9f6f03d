#include "cli/maps/mask_facts.h"

#include <math.h>

#include "cryokern_maps.h"

/* A complex may fall into a few pieces at its threshold. More than this are specks of noise. */
enum { MOST_PIECES = 10 };

/* The box cuts a mask off, which matters only if the mask is above this there. */
static const double harmless_on_faces = 0.05;

bool find_solid(const settings *chosen, const recipe *steps, float *map, mask_facts *facts,
                phrase *fault) {
    crk_auto_mask mask = {.size = sizeof mask,
                          .threshold = find_step(steps, CRK_STEP_MAKE_MASK)->threshold};
    /* The threshold does not depend on the pixel size, which may be unknown. */
    if (chosen->threshold.automatic && crk_choose_mask(map, steps->output, 1, &mask) != CRK_OK) {
        *fault = phrase_of("has no automatic threshold: %s", crk_last_error());
        return false;
    }
    crk_solid solid = {.size = sizeof solid};
    if (crk_find_solid(map, steps->output, mask.threshold, chosen->min_piece,
                       draws_solid(chosen) ? map : NULL, &solid) != CRK_OK) {
        *fault = phrase_of("cannot have its pieces counted: %s", crk_last_error());
        return false;
    }
    *facts = (mask_facts){.masks = 1,
                          .lowest_threshold = mask.threshold,
                          .highest_threshold = mask.threshold,
                          .voxels = shape_pixels(steps->output),
                          .solid_voxels = solid.kept_voxels,
                          .pieces = solid.kept_pieces,
                          .dropped_pieces = solid.pieces - solid.kept_pieces,
                          .most_pieces = solid.kept_pieces};
    facts->flaws[MASK_NEGATIVE] = mask.negative;
    facts->flaws[MASK_NO_SOLVENT] = mask.no_solvent && !mask.negative;
    facts->flaws[MASK_IN_PIECES] = solid.kept_pieces > MOST_PIECES;
    return true;
}

bool inspect_mask(const float *mask, crk_shape shape, bool inverted, mask_facts *facts) {
    crk_mask_values values = {.size = sizeof values};
    if (!succeeded(crk_inspect_mask(mask, shape, &values))) {
        return false;
    }
    const bool empty = inverted ? values.lowest >= 1 : values.highest <= 0;
    const bool full = inverted ? values.highest <= 0 : values.lowest >= 1;
    facts->highest_on_faces = inverted ? 1 - values.lowest_on_faces : values.highest_on_faces;
    facts->flaws[MASK_EMPTY] = empty;
    facts->flaws[MASK_FULL] = full;
    facts->flaws[MASK_AT_FACES] = !full && facts->highest_on_faces > harmless_on_faces;
    facts->flaws[MASK_HARD] = !empty && !full && values.soft_voxels == 0;
    return true;
}

void merge_mask_facts(mask_facts *sum, const mask_facts *part) {
    if (sum->masks == 0) {
        *sum = *part;
    } else if (part->masks > 0) {
        sum->masks += part->masks;
        sum->lowest_threshold = fmin(sum->lowest_threshold, part->lowest_threshold);
        sum->highest_threshold = fmax(sum->highest_threshold, part->highest_threshold);
        sum->voxels += part->voxels;
        sum->solid_voxels += part->solid_voxels;
        sum->pieces += part->pieces;
        sum->dropped_pieces += part->dropped_pieces;
        sum->most_pieces = larger(sum->most_pieces, part->most_pieces);
        sum->highest_on_faces = fmax(sum->highest_on_faces, part->highest_on_faces);
        for (mask_flaw flaw = 0; flaw < MASK_FLAWS; flaw++) {
            sum->flaws[flaw] |= part->flaws[flaw];
        }
    }
}

static phrase length_as_typed(length amount) {
    return phrase_of("%s%s", exact_phrase(amount.value).text,
                     amount.unit == UNIT_ANGSTROM  ? "A"
                     : amount.unit == UNIT_PERCENT ? "%"
                                                   : "px");
}

static phrase choices_of(const settings *chosen, const recipe *steps, const mask_facts *facts) {
    if (facts->lowest_threshold != facts->highest_threshold || steps->next) {
        return phrase_of("each image has its own threshold, from %g to %g", facts->lowest_threshold,
                         facts->highest_threshold);
    }
    phrase flags = phrase_of(
        "--lowpass %s --threshold %s --extend %s --edge %s",
        length_as_typed(steps->mask_lowpass).text, exact_phrase(facts->lowest_threshold).text,
        length_as_typed(steps->mask_extend).text, length_as_typed(steps->mask_edge).text);
    if (chosen->min_piece > 0) {
        phrase_append(&flags, " --min-piece %s%%", exact_phrase(100 * chosen->min_piece).text);
    }
    phrase_append(&flags, "%s", chosen->invert ? " --invert" : "");
    return flags;
}

void print_mask_facts(const settings *chosen, const recipe *steps, const mask_facts *facts) {
    if (chosen->threshold.automatic) {
        print_result("%-10s %s", "auto mask", choices_of(chosen, steps, facts).text);
    }
    phrase words = phrase_of("%.3g%% of the box, in %s", 100 * solid_share(facts),
                             count_phrase(facts->pieces, "piece").text);
    if (facts->masks > 1) {
        phrase_append(&words, " over %s, at most %" PRId64 " in one",
                      count_phrase(facts->masks, "mask").text, facts->most_pieces);
    }
    if (chosen->min_piece > 0) {
        phrase_append(&words, "; %s dropped",
                      count_phrase(facts->dropped_pieces, "smaller piece").text);
    }
    print_result("%-10s %s", "solid", words.text);
}

static void warn_of_uniform_mask(bool empty, const char *name, const mask_facts *facts,
                                 const recipe *steps) {
    if (!steps) {
        print_warning("%s: the mask is 1 all over, so it does nothing; name one that is 1 on the "
                      "molecule and 0 around it",
                      name);
        return;
    }
    const double extend = find_step(steps, CRK_STEP_MAKE_MASK)->extend;
    print_warning("%s: %s voxel is solid at --threshold %s%s, so the mask is the same everywhere; "
                  "`cryokern info --statistics` shows the range of the values",
                  name, empty ? "no" : "every",
                  facts->lowest_threshold == facts->highest_threshold
                      ? phrase_of("%g", facts->lowest_threshold).text
                      : "auto",
                  extend != 0 ? phrase_of(" and --extend %gpx", extend).text : "");
}

/* Other commands than make-mask warn too, so the way out names it. */
void warn_of_flaw(mask_flaw flaw, const char *name, const mask_facts *facts, const recipe *steps) {
    const char *up_to = facts->masks > 1 ? "up to " : "";
    switch (flaw) {
    case MASK_NEGATIVE:
        print_warning("%s: the density seems to be negative, so the automatic mask misses the "
                      "molecule; first reverse the contrast with process --invert",
                      name);
        break;
    case MASK_NO_SOLVENT:
        print_warning("%s: no clear solvent lies around the density, so the automatic threshold is "
                      "in doubt; check that the density is positive and fills under half of the "
                      "box, or give make-mask a number for --threshold",
                      name);
        break;
    case MASK_IN_PIECES:
        print_warning("%s: the solid is in %s%" PRId64 " pieces, so the mask may hold specks of "
                      "noise; give make-mask %s, another --threshold, or --min-piece 10%% to keep "
                      "the large ones",
                      name, up_to, facts->most_pieces,
                      steps && given(steps->mask_lowpass) ? "a coarser --lowpass"
                                                          : "--lowpass 15A");
        break;
    case MASK_AT_FACES:
        print_warning("%s: the mask reaches %s%.2g on the box's faces, which cut it off; drop "
                      "specks with make-mask --min-piece 10%%, give it a smaller --extend or "
                      "--edge, or pad the map with process --window",
                      name, up_to, facts->highest_on_faces);
        break;
    case MASK_HARD:
        print_warning(
            "%s: the mask has no soft edge, so it would ring in a transform and inflate an "
            "FSC; give make-mask %s--edge 6",
            name, steps ? "" : "this mask with --threshold 0.5 ");
        break;
    default:
        warn_of_uniform_mask(flaw == MASK_EMPTY, name, facts, steps);
    }
}
