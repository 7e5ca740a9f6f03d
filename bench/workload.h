/* The images that rows are timed on, in a site's memory. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "bench/settings.h"
#include "bench/steps.h"

/* A file, or a shape to generate. */
typedef struct bench_source {
    crk_reader *reader; /* NULL for generated images */
    const char *path;
    crk_shape shape;
    int64_t count;
} bench_source;

/* Exits if the file cannot be used. */
bench_source open_source(const char *path, const crk_read_options *options);

/* Memory of a site that only grows, since pinning is slow. */
typedef struct bench_buffer {
    float *pixels;
    int64_t capacity;
} bench_buffer;

void reserve(const bench_site *site, bench_buffer *buffer, int64_t pixels);

typedef struct bench_workload {
    const bench_site *site;
    void *stream;
    const bench_source *source;
    int64_t count; /* images in `input` */
    bench_levels levels;
    bench_buffer input, output;
    bench_buffer micrograph; /* once a row extracts */
    bench_buffer partners;   /* once a row correlates */
} bench_workload;

/* Fills the input with as many images as fit in `bytes`, and at least one. */
void load_workload(bench_workload *work, const bench_source *source, int64_t bytes);

/* Generates the micrograph that boxes of the source's shape are cut from. */
void load_micrograph(bench_workload *work);

/* Generates a partner for each image, and returns the first. A generated image and its partner
 * share their dome and differ in their noise, as two half maps do. */
const float *load_partners(bench_workload *work);

#endif
