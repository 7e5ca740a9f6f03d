/* A made-up particle of Gaussian blobs, as a map or as projections with noise. */
#ifndef CRK_CLI_COMMANDS_PHANTOM_H
#define CRK_CLI_COMMANDS_PHANTOM_H

#include "cryokern.h"

typedef struct phantom {
    crk_shape shape;
    uint64_t seed;
    double noise;      /* its deviation; the particle's peak is about 1 */
    double atom_width; /* if above 0, the blobs are filled with Gaussians of this many pixels */
} phantom;

/* The pixels depend on nothing but `self` and `image`. */
void draw_phantom(const phantom *self, int64_t image, float *pixels);

#endif
