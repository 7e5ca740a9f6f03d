#include "cli/run/totals.h"

#include <math.h>
#include <stdlib.h>

#include "cli/run/ranks.h"
#include "cli/run/verify.h"

void list_image(image_list *list, int64_t image) {
    int64_t place = smaller(list->count++, LISTED_IMAGES);
    for (; place > 0 && list->lowest[place - 1] > image; place--) {
        if (place < LISTED_IMAGES) {
            list->lowest[place] = list->lowest[place - 1];
        }
    }
    if (place < LISTED_IMAGES) {
        list->lowest[place] = image;
    }
}

static void add_list(image_list *sum, const image_list *part) {
    const int64_t listed = smaller(part->count, LISTED_IMAGES);
    for (int64_t i = 0; i < listed; i++) {
        list_image(sum, part->lowest[i]);
    }
    sum->count += part->count - listed;
}

static void add_coverage(crk_coverage *sum, crk_coverage part) {
    sum->inside += part.inside;
    sum->edge += part.edge;
    sum->outside += part.outside;
}

void add_results(totals *sum, const crk_result *results, int step_count, int64_t image,
                 bool hidden) {
    uint32_t flags = 0;
    for (int step = 0; step < step_count; step++) {
        const crk_coverage zones = results[step].coverage;
        add_coverage(&sum->coverage[step], zones);
        sum->covered[step] += zones.inside + zones.edge + zones.outside > 0;
        sum->dust += results[step].dust;
        flags |= results[step].flags;
    }
    sum->hidden += hidden;
    if (flags & CRK_FLAG_BLANK && !hidden) {
        list_image(&sum->blank, image);
    }
    if (flags & CRK_FLAG_NO_BACKGROUND) {
        list_image(&sum->no_background, image);
    }
    if (flags & CRK_FLAG_NONFINITE) {
        list_image(&sum->nonfinite, image);
    }
    sum->images++;
}

void add_mask_facts(totals *sum, const mask_facts *facts, int64_t image) {
    merge_mask_facts(&sum->masks, facts);
    for (mask_flaw flaw = 0; flaw < MASK_FLAWS; flaw++) {
        if (facts->flaws[flaw]) {
            list_image(&sum->flawed_masks[flaw], image);
        }
    }
}

void add_compared(compared *sum, compared part) {
    sum->images += part.images;
    sum->error = fmax(sum->error, part.error);
}

void add_totals(totals *sum, const totals *part) {
    sum->images += part->images;
    sum->kept_images += part->kept_images;
    for (int step = 0; step < MAX_RECIPE_STEPS; step++) {
        add_coverage(&sum->coverage[step], part->coverage[step]);
        sum->covered[step] += part->covered[step];
    }
    sum->dust += part->dust;
    sum->replaced += part->replaced;
    sum->clamped += part->clamped;
    sum->hidden += part->hidden;
    add_list(&sum->blank, &part->blank);
    add_list(&sum->no_background, &part->no_background);
    add_list(&sum->nonfinite, &part->nonfinite);
    merge_mask_facts(&sum->masks, &part->masks);
    for (mask_flaw flaw = 0; flaw < MASK_FLAWS; flaw++) {
        add_list(&sum->flawed_masks[flaw], &part->flawed_masks[flaw]);
    }
    add_compared(&sum->verified, part->verified);
    add_compared(&sum->spot_checked, part->spot_checked);
}

phrase describe_comparisons(compared made, const char *noun) {
    return phrase_of("%s: %s within %.2g of the reference (tolerance %g)",
                     made.error <= VERIFY_TOLERANCE ? "passed" : "INCONCLUSIVE",
                     count_phrase(made.images, noun).text, made.error, VERIFY_TOLERANCE);
}

void gather_totals(totals *mine) {
    const int ranks = is_first_rank() ? this_rank().size : 0;
    totals *all = allocate((size_t)ranks, sizeof *all);
    gather_from_ranks(mine, all, sizeof *mine);
    for (int rank = 1; rank < ranks; rank++) {
        add_totals(mine, &all[rank]);
    }
    free(all);
}
