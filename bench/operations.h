/* What can be timed. */
#ifndef BENCH_OPERATIONS_H
#define BENCH_OPERATIONS_H

#include "bench/site.h"

typedef enum bench_engine { ENGINE_LIBRARY, ENGINE_COPY, ENGINE_CUFFT, ENGINE_FFTW } bench_engine;

/* Where the timed span ends. */
typedef enum bench_span {
    SPAN_WORK,   /* device events around the queued work; in host memory, the whole call */
    SPAN_STREAM, /* for one image, the host's clock from the call until the stream is idle */
    SPAN_FINISH, /* for one image, the host's clock from the call until crk_finish() returns */
    SPAN_CHECKED /* the same for a batch, whose geometry the host must read and check */
} bench_span;

/* Bits of operation.steps, in the order in which they run. */
enum {
    STEP_HIGHPASS = 1,
    STEP_LOWPASS = 2,
    STEP_CROP = 4,
    STEP_NORMALIZE = 8,
    STEP_MASK = 16,
    STEP_MAKE_MASK = 32
};
enum { MOST_STEPS = 6 };

/* Bits of operation.variant: how its steps differ from the usual ones. */
enum {
    WITH_CENTERS = 1, /* for each image, as are the next two */
    WITH_RADII = 2,
    WITH_TUBES = 4,
    WITH_NOISE = 8,
    WITH_DUST = 16,
    TO_A_QUARTER = 32
};

/* Bits of operation.usual: where it runs when --ops names none. */
enum {
    ON_IMAGES = 1,
    ON_MAPS = 2,
    ON_LARGE_MAPS = 4,
    ON_PINNED = 8,
    ON_256_ONLY = 16,
    ON_SWEEPS = 32
};

typedef struct bench_operation {
    const char *name;
    const char *summary;
    unsigned steps;
    unsigned usual;
    bench_engine engine;
    bench_span span;
    unsigned variant;
    bool in_place;
    bool scaling;  /* repeat with 1, 2, 4... threads */
    double copies; /* the target for 256 px images on the device, or 0 */
} bench_operation;

extern const bench_operation operations[];
extern const size_t operation_count;

static inline bool takes_one_image(const bench_operation *op) {
    return op->span == SPAN_STREAM || op->span == SPAN_FINISH;
}

static inline bool has_geometry(const bench_operation *op) {
    return op->variant & (WITH_CENTERS | WITH_RADII | WITH_TUBES);
}

bool is_possible(const bench_operation *op, const bench_site *site, crk_shape shape);
bool is_usual(const bench_operation *op, const bench_site *site, crk_shape shape);

/* What the steps need to know of the images. */
typedef struct bench_levels {
    double peak;                   /* the largest value in the first */
    double white_dust, black_dust; /* in deviations, such that a few pixels in 1000 are dust */
} bench_levels;

/* `crop` may be 0 for half of the box. */
size_t steps_of(const bench_operation *op, crk_shape shape, int64_t crop, bench_levels levels,
                crk_step steps[MOST_STEPS]);

/* An image's own geometry, which is random but the same in every run. */
crk_geometry geometry_of(crk_shape shape, int64_t image);

#endif
