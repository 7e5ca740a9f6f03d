/* A filter's gains from its formula, for the baselines and for the check with plane waves. */
#ifndef BENCH_GAINS_H
#define BENCH_GAINS_H

#include "bench/support.h"

/* The gain of a low-pass or high-pass at the frequency (kx, ky, kz), in cycles across the image. */
double gain_at(const crk_step *filter, crk_shape shape, const int64_t frequency[3]);

/* The number of coefficients in the half spectrum of an image. */
static inline int64_t coefficients_of(crk_shape shape) {
    return (shape.nx / 2 + 1) * shape.ny * shape.nz;
}

/* The gain of each of those, over the pixel count that a pair of transforms multiplies by. The
 * caller frees them. */
float *tabulate_gains(const crk_step *filter, crk_shape shape);

#endif
