/* What can be timed, and the time that each should take. */
#ifndef BENCH_OPERATIONS_H
#define BENCH_OPERATIONS_H

#include "bench/site.h"

typedef enum bench_engine { ENGINE_LIBRARY, ENGINE_COPY, ENGINE_CUFFT } bench_engine;

/* Where the timed span ends. */
typedef enum bench_span {
    SPAN_WORK,   /* device events around the queued work; in host memory, the whole call */
    SPAN_STREAM, /* the host's clock from the call until the stream is idle */
    SPAN_FINISH  /* the host's clock from the call until crk_finish() returns */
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

/* Bits of operation.usual: where it runs when --ops names none. */
enum { ON_IMAGES = 1, ON_MAPS = 2, ON_LARGE_MAPS = 4, ON_PINNED = 8, ON_256_ONLY = 16 };

typedef struct bench_operation {
    const char *name;
    const char *summary;
    unsigned steps;
    unsigned usual;
    bench_engine engine;
    bench_span span; /* all but SPAN_WORK take one image per call */
    bool in_place;
    bool scaling;  /* repeat with 1, 2, 4... threads */
    double copies; /* the target for 256 px images on the device, or 0 */
} bench_operation;

extern const bench_operation operations[];
extern const size_t operation_count;

bool is_possible(const bench_operation *op, const bench_site *site, crk_shape shape);
bool is_usual(const bench_operation *op, const bench_site *site, crk_shape shape);

/* `crop` may be 0 for half of the box. `peak` is the largest value in the data. */
size_t steps_of(const bench_operation *op, crk_shape shape, int64_t crop, double peak,
                crk_step steps[MOST_STEPS]);

/* The most that a row should take on an H100. At most one of the two is not 0. */
typedef struct bench_target {
    double copies, seconds;
} bench_target;

/* `cufft_copies` is what plain cuFFT took on the same data, or 0 if it did not run. */
bench_target target_of(const bench_operation *op, const bench_site *site, crk_shape shape,
                       double cufft_copies);

#endif
