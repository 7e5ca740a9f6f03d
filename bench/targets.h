/* The time that each row should take. */
#ifndef BENCH_TARGETS_H
#define BENCH_TARGETS_H

#include "bench/operations.h"

/* The most that a row should take on an H100. At most one of the two is not 0. */
typedef struct bench_target {
    double copies, seconds;
} bench_target;

/* `count` is the images in one call. `cufft_copies` is what plain cuFFT took on the same data, or
 * 0 if it did not run. */
bench_target target_of(const bench_operation *op, const bench_site *site, crk_shape shape,
                       int64_t count, double cufft_copies);

#endif
