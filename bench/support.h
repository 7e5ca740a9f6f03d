/* What every part of the benchmark needs. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <stdbool.h>

#include "cryokern.h"

enum { EXIT_USAGE = 2, SHAPE_TEXT = 64 };

#define MIB ((int64_t)1 << 20)

__attribute__((format(printf, 2, 3))) _Noreturn void die(int status, const char *format, ...);

/* Exits with the library's message unless the status is CRK_OK. */
void require(crk_status status);

/* Both exit when there is no memory. */
float *allocate_pixels(int64_t pixels);
void *allocate_zeros(int64_t count, size_t size);

/* Seconds on a monotonic clock. */
double now(void);

/* Writes a shape as --boxes takes it. */
const char *shape_text(crk_shape shape, char text[SHAPE_TEXT]);

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t pixels_of(crk_shape shape) {
    return shape.nx * shape.ny * shape.nz;
}

static inline size_t bytes_of(int64_t pixels) {
    return (size_t)pixels * sizeof(float);
}

static inline int64_t longest_side(crk_shape shape) {
    return larger(larger(shape.nx, shape.ny), shape.nz);
}

static inline bool is_map(crk_shape shape) {
    return shape.nz > 1;
}

/* The side of a square or cube, or 0 for any other shape. */
static inline int64_t box_of(crk_shape shape) {
    return shape.nx == shape.ny && (shape.nz == 1 || shape.nz == shape.nx) ? shape.nx : 0;
}

#endif
