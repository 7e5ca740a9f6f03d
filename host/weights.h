/* Masks as a weight for each pixel. Each function leaves its table in plan->weights[index]. */
#ifndef CRK_HOST_WEIGHTS_H
#define CRK_HOST_WEIGHTS_H

#include "host/plan.h"

/* A mask m is 1 on the particle, and its background weight w is 1 - m. */
typedef enum crk_weighting { CRK_OF_BACKGROUND, CRK_OF_PARTICLE } crk_weighting;

/* Validates and copies the `weights` of step `index`, for images of `shape`. */
crk_status crk_copy_weights(crk_plan *plan, int index, crk_shape shape, crk_weighting which);

/* Those of a region, with the profile of step `index`. */
crk_status crk_tabulate_weights(crk_plan *plan, int index, crk_shape shape,
                                const crk_region *region, crk_weighting which);

#endif
