/* An operation's steps, and the tables and settings for each image that they take. */
#ifndef BENCH_STEPS_H
#define BENCH_STEPS_H

#include "bench/operations.h"

/* What the steps need to know of the images. */
typedef struct bench_levels {
    double peak;                   /* the largest value in the first */
    double white_dust, black_dust; /* in deviations, such that a few pixels in 1000 are dust */
} bench_levels;

/* The table of the operation's gain or fill, which the caller frees, or NULL if it has none. */
float *table_of(const bench_operation *op, crk_shape shape);

/* `crop` may be 0 for the operation's usual side. The steps point into `table`. */
size_t steps_of(const bench_operation *op, crk_shape shape, int64_t crop, bench_levels levels,
                const float *table, crk_step steps[MOST_STEPS]);

/* The micrograph that boxes of this shape are cut from. */
crk_shape micrograph_for(crk_shape box);

/* An image's own geometry, which is random but the same in every run. */
crk_geometry geometry_of(crk_shape shape, int64_t image);

#endif
