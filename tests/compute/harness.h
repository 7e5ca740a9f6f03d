/* Runs cases on any back end and memory, and compares what comes out. Nothing here needs Criterion,
 * so that plain programs can use it too: a failed check is printed and counted, and the run goes
 * on. */
#ifndef CRK_TESTS_COMPUTE_HARNESS_H
#define CRK_TESTS_COMPUTE_HARNESS_H

#include <stdbool.h>

#include "cryokern.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline int64_t pixels_of(crk_shape shape) {
    return shape.nx * shape.ny * shape.nz;
}

/* ---- Cases (fixture.c) ---- */

typedef enum data_kind {
    DATA_NOISE,    /* Gaussian noise on a slope, with another mean and scale in each image */
    DATA_DUSTY,    /* the same with white and black outliers */
    DATA_COUNTS,   /* raw counts of 1000 +- 32 */
    DATA_BRIGHT,   /* raw counts of 30000 +- 40 */
    DATA_DETECTOR, /* raw counts of 32768 +- 8 */
    DATA_BLANK,    /* noise, but image 0 is constant and image 2 is zero */
    DATA_PLANE,    /* an exact plane */
    DATA_BLOBS,    /* a few hills of height 1 to 2, and scattered single pixels */
} data_kind;

enum { MAX_CASE_STEPS = 8 };

typedef struct test_case {
    const char *name;
    crk_shape shape;
    int64_t count;
    crk_step steps[MAX_CASE_STEPS]; /* up to the first without a kind; `size` may be left out */
    data_kind data;
    bool wild_geometry; /* per-image centres beyond the box, radii of 0 and of the most allowed */
    bool keyed;         /* each image brings a key for its random numbers */
    bool core;          /* one of the few that between them reach every kernel */
    bool float16_input, float16_output; /* as in crk_options; the former rounds the case's pixels */
} test_case;

/* As a step's weights: a random mask of the step's shape, with runs of zeros and of ones. */
extern const float random_weights[1];

/* As a step's table: random values, and for a gain of either sign. Its `shells` may be left out for
 * all that the step's shape has. */
extern const float random_table[1];

/* A case with all its seeded data. One that extracts has boxes of the case's shape, and the start
 * of its pixels is their micrograph, which is a little wider than a box. */
typedef struct fixture {
    test_case spec;
    char name[96];
    int step_count;
    crk_shape input, output; /* of the plan */
    int64_t first_image, fill_pixels;
    int32_t shells;       /* of its spectrum, or 0 */
    int64_t curve_values; /* of its FSC, in all of an image's curves, or 0 */
    bool only_measures, extracts;
    float *pixels, *weights, *fill_values, *fill_images, *partners;
    float *tables[MAX_CASE_STEPS];
    uint16_t *float16_pixels; /* the same pixels, for a float16_input */
    uint64_t *keys;
    crk_geometry *geometry;
} fixture;

fixture fixture_of(const test_case *spec);
void fixture_free(fixture *f);

/* Converts one row by a plan without steps, in the back end's own memory (run.c). */
crk_status convert_row(crk_options options, bool to_float16, const void *from, void *to,
                       int64_t pixels);

/* Replaces pixels by their nearest float16 values, and returns the bits of those for free(). */
uint16_t *round_to_float16(float *pixels, int64_t count);

/* Never NULL: a test that is out of memory aborts. */
void *allocate(int64_t count, size_t size);

/* ---- Buffers between guard bands (buffer.c) ---- */

typedef struct buffer {
    crk_memory memory;
    char *block;
    void *data;
    size_t bytes, guard;
} buffer;

/* `shift` floats past a multiple of 256 bytes. It holds `contents`, or else NaNs as the guards do.
 * A `bare` one has neither guards nor NaNs, which would hide errors from a memory checker. */
buffer buffer_of(crk_memory memory, const void *contents, size_t bytes, int shift, bool bare);
void buffer_write(const buffer *b, const void *contents); /* NULL for NaNs */
void buffer_read(const buffer *b, void *contents);

/* Frees the buffer, and returns whether its guards were whole. */
bool buffer_close(buffer *b);

/* A stream that does not wait for the default one. NULL in a build without CUDA. */
void *stream_open(void);
void stream_close(void *stream);

/* ---- Runs (run.c) ---- */

typedef struct run_mode {
    const char *name;
    crk_memory memory;
    bool in_place; /* where the plan keeps the shape */
    bool bare;
    bool no_output; /* where the plan only measures */
    bool device_results;
    int input_shift, output_shift;
    int64_t split; /* images in each call; 0 for all at once */
} run_mode;

/* A case's arrays in one kind of memory, and the batch that points at them. */
typedef struct staged {
    const fixture *f;
    run_mode mode;
    buffer input, output, fill_values, fill_images, keys, background_values, spectra, partners,
        curves, device_results;
    crk_batch batch;
} staged;

typedef struct outcome {
    const fixture *f;
    char label[256];
    crk_status status;
    char message[512];
    float *pixels, *background_values, *spectra, *curves;
    crk_result *results;
} outcome;

crk_options options_for(crk_backend backend);

/* Plans the case for its own number of images. */
crk_status plan_case(crk_plan **plan, const fixture *f, crk_options options);

/* The same, where a failure is a failed check and gives NULL. */
crk_plan *must_plan(const fixture *f, crk_options options);

staged stage_case(const fixture *f, run_mode mode);

/* Reads the results of a run that ended with `status`. */
outcome outcome_of(const staged *s, crk_backend backend, crk_status status);

/* Checks the guards and that the input was only read, and frees the arrays. */
void unstage(staged *s, const char *label);

outcome run_plan(crk_plan *plan, const fixture *f, run_mode mode);
outcome run_case(const fixture *f, crk_options options, run_mode mode);
outcome run_reference(const fixture *f);
void outcome_free(outcome *o);

/* Out of place, in the back end's own memory. */
run_mode native_mode(crk_backend backend);

/* ---- Checks (compare.c) ---- */

/* Prints and counts a failure unless `holds`, which it returns. Any thread may call it. */
bool check(bool holds, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
int checks_made(void);
int checks_failed(void);

bool check_status(const outcome *o, crk_status wanted);

/* Both ran well, with equal counts and flags, and with values within the promised accuracy. */
bool check_close(const outcome *o, const outcome *reference);

/* Both ran well and gave the same bits, in all images or in one. */
bool check_same(const outcome *o, const outcome *other);
bool check_same_image(const outcome *o, const outcome *other, int64_t image);

#endif
