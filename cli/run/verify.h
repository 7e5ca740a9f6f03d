/* Compares an image that has been through a recipe with what the reference back end makes of it.
 * --verify does so for every image, and the spot check for one. */
#ifndef CRK_CLI_RUN_VERIFY_H
#define CRK_CLI_RUN_VERIFY_H

#include <math.h>

#include "cli/recipe/recipe.h"

#define VERIFY_TOLERANCE 1e-5

typedef enum verdict {
    AGREES,
    DIFFERS,
    /* Beyond the tolerance, but the steps magnify float32's rounding enough to explain that. */
    ILL_CONDITIONED,
    NOT_COMPARED /* for a failure that has been printed */
} verdict;

typedef struct comparison {
    verdict verdict;
    double error; /* as a share of the image's scale */
    phrase fault; /* unless it agrees: a sentence about "it" */
} comparison;

/* The larger of two errors, or NaN if either is. */
static inline double worse(double a, double b) {
    return isnan(a) || a >= b ? a : b;
}

typedef struct verifier verifier;

/* `options` are those of the plan under test. destroy_verifier() is due even after a failure. */
bool create_verifier(verifier **created, const recipe *steps, crk_options options);
void destroy_verifier(verifier *self);

/* Call before the batch runs, which may overwrite its input. Copies `count` images from `first`,
 * unless they are boxes, whose micrograph stays as it is. */
void keep_inputs(verifier *self, const crk_batch *batch, int64_t first, int64_t count);

/* For one of the images kept, once the batch has run. */
comparison verify_image(verifier *self, const crk_batch *batch, int64_t index);

#endif
