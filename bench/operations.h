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
    SPAN_CHECKED /* the same for a batch, whose geometry or spectra are work for the host */
} bench_span;

/* Bits of operation.steps, in the order in which they run. */
enum {
    STEP_EXTRACT = 1 << 0,
    STEP_SHIFT = 1 << 1,
    STEP_PHASE_FLIP = 1 << 2,
    STEP_PREMULTIPLY = 1 << 3,
    STEP_GAIN = 1 << 4,
    STEP_HIGHPASS = 1 << 5,
    STEP_LOWPASS = 1 << 6,
    STEP_CROP = 1 << 7,
    STEP_NORMALIZE = 1 << 8,
    STEP_MASK = 1 << 9,
    STEP_MAKE_MASK = 1 << 10,
    STEP_NOISE_SPECTRUM = 1 << 11,
    STEP_POWER_SPECTRUM = 1 << 12,
    STEP_FSC = 1 << 13,
    CTF_STEPS = STEP_PHASE_FLIP | STEP_PREMULTIPLY,
    SPECTRUM_STEPS = STEP_NOISE_SPECTRUM | STEP_POWER_SPECTRUM
};
enum { MOST_STEPS = 14 };

/* Bits of operation.variant: how its steps differ from the usual ones. */
enum {
    WITH_CENTERS = 1, /* for each image, as are the next two */
    WITH_RADII = 2,
    WITH_TUBES = 4,
    WITH_NOISE = 8,
    WITH_DUST = 16,
    TO_A_QUARTER = 32,
    WITH_GROUPS = 64,
    WITH_COLORED_NOISE = 128,
    WITH_GIVEN_NOISE = 256
};

/* Bits of operation.usual: where it runs when --ops names none. */
enum {
    ON_IMAGES = 1,
    ON_MAPS = 2,
    ON_LARGE_MAPS = 4,
    ON_PINNED = 8,
    ON_256_ONLY = 16,
    ON_SWEEPS = 32,
    ON_360_TOO = 64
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
    double copies; /* the target for 256 px images on the device (to extract, 360 px), or 0 */
} bench_operation;

extern const bench_operation operations[];
extern const size_t operation_count;

static inline bool takes_one_image(const bench_operation *op) {
    return op->span == SPAN_STREAM || op->span == SPAN_FINISH;
}

static inline bool has_geometry(const bench_operation *op) {
    return op->variant & (WITH_CENTERS | WITH_RADII | WITH_TUBES | WITH_GROUPS) ||
           op->steps & (STEP_EXTRACT | STEP_SHIFT | CTF_STEPS);
}

static inline bool extracts(const bench_operation *op) {
    return op->steps & STEP_EXTRACT;
}

/* Such a row's output is a spectrum for each image. */
static inline bool measures_spectra(const bench_operation *op) {
    return op->steps & SPECTRUM_STEPS;
}

/* Such a row takes a partner for each image, and its output is their curves. */
static inline bool correlates(const bench_operation *op) {
    return op->steps & STEP_FSC;
}

bool is_possible(const bench_operation *op, const bench_site *site, crk_shape shape);
bool is_usual(const bench_operation *op, const bench_site *site, crk_shape shape);

#endif
