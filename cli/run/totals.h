/* What a run counted. Totals of threads and of ranks add up to the same in any order. */
#ifndef CRK_CLI_RUN_TOTALS_H
#define CRK_CLI_RUN_TOTALS_H

#include "cli/maps/mask_facts.h"

enum { LISTED_IMAGES = 100 };

/* Numbers of images in the whole job: how many, and the lowest of them in order. */
typedef struct image_list {
    int64_t count;
    int64_t lowest[LISTED_IMAGES];
} image_list;

/* Images that were compared with the reference, and the largest of their errors. */
typedef struct compared {
    int64_t images;
    double error;
} compared;

typedef struct totals {
    int64_t images;
    int64_t kept_images; /* that an earlier run finished */
    crk_coverage coverage[MAX_RECIPE_STEPS];
    int64_t covered[MAX_RECIPE_STEPS]; /* images whose coverage the library checked, by step */
    uint64_t dust, replaced, clamped, hidden;
    image_list blank, no_background, nonfinite;

    mask_facts masks; /* that were made, all together */
    image_list flawed_masks[MASK_FLAWS];

    compared verified, spot_checked;
} totals;

void list_image(image_list *list, int64_t image);
/* A hidden frame of a tilt stack is counted as that, and is no news if it is blank. */
void add_results(totals *sum, const crk_result *results, int step_count, int64_t image,
                 bool hidden);
void add_mask_facts(totals *sum, const mask_facts *facts, int64_t image);
void add_compared(compared *sum, compared part);
void add_totals(totals *sum, const totals *part);

/* "passed: 3 images within..." */
phrase describe_comparisons(compared made, const char *noun);

/* Leaves rank 0 with the sum of all ranks' totals. */
void gather_totals(totals *mine);

#endif
