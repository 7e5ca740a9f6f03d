/* What the tool finds out about the masks that it makes or is given, and how it says so. */
#ifndef CRK_CLI_MAPS_MASK_FACTS_H
#define CRK_CLI_MAPS_MASK_FACTS_H

#include "cli/recipe/recipe.h"

typedef enum mask_flaw {
    MASK_NEGATIVE,
    MASK_NO_SOLVENT,
    MASK_EMPTY,
    MASK_FULL,
    MASK_IN_PIECES,
    MASK_AT_FACES,
    MASK_HARD,
    MASK_FLAWS
} mask_flaw;

/* Of one mask, or of several together. Start from zeros. */
typedef struct mask_facts {
    int64_t masks;
    double lowest_threshold, highest_threshold;
    int64_t voxels, solid_voxels; /* of the box; of the pieces that were kept */
    int64_t pieces, dropped_pieces, most_pieces;
    double highest_on_faces;
    bool flaws[MASK_FLAWS];
} mask_facts;

/* Finds the threshold and the solid of a map that has had the recipe's low-pass, and replaces the
 * map if draws_solid(). A failure is not printed, but left in `fault` to follow the map's name. */
bool find_solid(const settings *chosen, const recipe *steps, float *map, mask_facts *facts,
                phrase *fault);

/* Adds what the finished mask shows. An inverted one is judged as it was before that. */
bool inspect_mask(const float *mask, crk_shape shape, bool inverted, mask_facts *facts);

void merge_mask_facts(mask_facts *sum, const mask_facts *part);

static inline double solid_share(const mask_facts *facts) {
    return (double)facts->solid_voxels / (double)facts->voxels;
}

/* Lines of a summary: the flags that repeat an automatic mask, and the solid. */
void print_mask_facts(const settings *chosen, const recipe *steps, const mask_facts *facts);

/* `steps` made the mask, or are NULL for one that was given and is not empty. */
void warn_of_flaw(mask_flaw flaw, const char *name, const mask_facts *facts, const recipe *steps);

#endif
