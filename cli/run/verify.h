/* --verify: compares a run's output with the reference back end's. */
#ifndef CRK_CLI_RUN_VERIFY_H
#define CRK_CLI_RUN_VERIFY_H

#include "cli/recipe/recipe.h"

#define VERIFY_TOLERANCE 1e-5

typedef struct verifier verifier;

/* `options` are those of the plan under test. destroy_verifier() is due even after a failure. */
bool create_verifier(verifier **created, const recipe *steps, crk_options options);
void destroy_verifier(verifier *self);

/* Call before the batch runs, which may overwrite its input. */
void keep_input(verifier *self, const crk_batch *batch);

/* Checks one image of the batch and raises *worst to its error. A disagreement is put in `fault`,
 * to follow the image's name; any other failure is printed. */
bool verify_image(verifier *self, const crk_batch *batch, int64_t index, double *worst,
                  phrase *fault);

#endif
