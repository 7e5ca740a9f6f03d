/* Masks for a command that holds its maps in memory. */
#ifndef CRK_CLI_MAPS_AUTOMASK_H
#define CRK_CLI_MAPS_AUTOMASK_H

#include "cli/options/settings.h"

/* Makes the mask that `make-mask --threshold auto` would, prints its settings and warns of its
 * flaws. Of `chosen` it reads only the running flags and `quiet`. `mask` is `map` or does not
 * overlap it, and `name` stands for the map in messages. */
bool make_auto_mask(const settings *chosen, const char *name, const float *map, crk_shape shape,
                    double pixel_size, float *mask);

/* Warns of a given mask that is the same everywhere, has no soft edge or reaches the box's faces.
 * It refuses only one that is not finite. */
bool warn_of_given_mask(const char *name, const float *mask, crk_shape shape);

#endif
