/* A site is a back end together with the memory that its images lie in. */
#ifndef BENCH_SITE_H
#define BENCH_SITE_H

#include "bench/support.h"
#include "bench/waves.h"

typedef struct bench_site {
    const char *name;
    crk_backend backend;
    bool plain_kernels;
    crk_memory memory;
    int64_t batch_bytes; /* unless --bytes says otherwise */
    int64_t sweep_bytes; /* the same in a sweep */
    int repeats;         /* unless --repeats does */

    /* Optional. `open` returns the stream to work on. */
    void *(*open)(int32_t device);
    void (*close)(void);

    /* These have done their work when they return. */
    float *(*allocate)(int64_t pixels);
    void (*release)(float *pixels);
    void (*generate)(float *images, crk_shape shape, int64_t count);
    void (*generate_waves)(float *image, crk_shape shape, const bench_waves *waves);
    void (*poison)(float *pixels, int64_t count);               /* with NaN */
    void (*move)(float *to, const float *from, int64_t pixels); /* either may be host memory */

    /* The plain copy that every time is set against. On device memory it is only queued. */
    void (*copy)(float *to, const float *from, int64_t pixels, int threads);

    /* For device memory only. `stop_events` waits, and returns seconds. */
    void (*wait)(void);
    void (*start_events)(void);
    double (*stop_events)(void);

    /* The baseline, if there is one: the low-pass as one would write it without this library. */
    void *(*create_filter)(crk_shape shape, int64_t count, const crk_step *lowpass, int threads);
    void (*run_filter)(void *filter, const float *input, float *output);
    void (*destroy_filter)(void *filter);
} bench_site;

extern const bench_site cuda_site, plain_site, pinned_site, cpu_site, reference_site;

/* For the sites in host memory. */
void generate_on_host(float *images, crk_shape shape, int64_t count);
void generate_waves_on_host(float *image, crk_shape shape, const bench_waves *waves);
void poison_on_host(float *pixels, int64_t count);
void move_on_host(float *to, const float *from, int64_t pixels);

#endif
