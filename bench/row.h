/* One operation on one workload: what to run, and what came of it. */
#ifndef BENCH_ROW_H
#define BENCH_ROW_H

#include "bench/targets.h"
#include "bench/workload.h"

enum { FAILURE_TEXT = 1024 };

typedef struct bench_row {
    const bench_operation *op;
    bench_workload *work;
    int64_t count; /* images in one call */
    int threads;
    bool quick; /* with a lighter check and fewer timings */
    crk_step steps[MOST_STEPS];
    size_t step_count;
    float *table;           /* that of its gain or fill, or NULL */
    crk_shape output;       /* of an image; a spectrum or a curve is a line of shells */
    crk_plan *plan;         /* for ENGINE_LIBRARY */
    void *filter;           /* for ENGINE_CUFFT and ENGINE_FFTW */
    crk_geometry *geometry; /* for each image of the workload, or NULL */
    const float *partners;  /* the same, in the site's memory */

    int repeats;
    double seconds, fastest, slowest; /* of one call: the median and the extremes */
    /* For SPAN_CHECKED on a device, or 0: the shortest times from the call until it returned, and
     * until the stream was idle. */
    double queue_seconds, stream_seconds;
    double copy_seconds;
    double speedup; /* over one thread, or 0 */
    bench_target target;
    double error;
    int64_t images_run;
    crk_coverage coverage[MOST_STEPS]; /* summed over all those images */
    char failure[FAILURE_TEXT];        /* empty if all is well */
} bench_row;

static inline bool has_failed(const bench_row *row) {
    return row->failure[0] != '\0';
}

/* The shape that the row's plan is made for. */
static inline crk_shape planned_shape(const bench_row *row) {
    const crk_shape shape = row->work->source->shape;
    return extracts(row->op) ? micrograph_for(shape) : shape;
}

static inline double copies_of(const bench_row *row) {
    return row->seconds / row->copy_seconds;
}

static inline double images_per_second(const bench_row *row) {
    return (double)row->count / row->seconds;
}

static inline double nanoseconds_per_pixel(const bench_row *row) {
    return 1e9 / (images_per_second(row) * (double)pixels_of(row->work->source->shape));
}

static inline double gigabytes_per_second(const bench_row *row) {
    const int64_t inputs = correlates(row->op) ? 2 : 1;
    const int64_t pixels = inputs * pixels_of(row->work->source->shape) + pixels_of(row->output);
    return 1e-9 * (double)bytes_of(pixels) * images_per_second(row);
}

static inline bool has_target(const bench_row *row) {
    return row->target.copies > 0 || row->target.seconds > 0;
}

static inline bool meets_target(const bench_row *row) {
    return copies_of(row) <= row->target.copies || row->seconds <= row->target.seconds;
}

/* Keeps the library's message as the row's failure unless the status is CRK_OK. */
bool succeeded(bench_row *row, crk_status status);

/* Plans the row. It needs close_row() even if this fails. */
bool open_row(bench_row *row, const bench_settings *chosen);
void close_row(bench_row *row);

/* A batch in host memory of the `count` images from `first` on, whose pixels lie at `input`.
 * The caller adds any partners. */
crk_batch batch_of(const bench_row *row, const float *input, float *output, int64_t first,
                   int64_t count);

/* Runs the row once on the first images of the workload, into a poisoned output. */
bool run_once(bench_row *row);

/* Warms up and takes the median of `repeats` calls, or with 0 of as many as suit the site. */
bool time_row(bench_row *row, int repeats);

#endif
