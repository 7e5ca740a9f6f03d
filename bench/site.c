/* The sites that need no GPU. */
#include "bench/site.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "bench/fftw_filter.h"

void generate_on_host(float *images, crk_shape shape, int64_t count) {
#pragma omp parallel for
    for (int64_t row = 0; row < count * shape.nz * shape.ny; row++) {
        pattern_row(images, shape, row, 0, 1);
    }
}

void generate_waves_on_host(float *image, crk_shape shape, const bench_waves *waves) {
#pragma omp parallel for
    for (int64_t row = 0; row < shape.nz * shape.ny; row++) {
        waves_row(image + row * shape.nx, waves, shape, row, 0, 1);
    }
}

void poison_on_host(float *pixels, int64_t count) {
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++) {
        pixels[i] = NAN;
    }
}

/* One long memcpy per thread lets the C library write past the cache, which is its fastest way. */
static void copy_on_host(float *to, const float *from, int64_t pixels, int threads) {
    const int parts = (int)smaller(threads, 1 + (int64_t)bytes_of(pixels) / MIB);
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++) {
        const int64_t begin = pixels * part / parts;
        const int64_t end = pixels * (part + 1) / parts;
        memcpy(to + begin, from + begin, bytes_of(end - begin));
    }
}

void move_on_host(float *to, const float *from, int64_t pixels) {
    copy_on_host(to, from, pixels, omp_get_max_threads());
}

static void release_on_host(float *pixels) {
    free(pixels);
}

#define HOST_MEMORY                                                                                \
    .memory = CRK_MEMORY_HOST, .allocate = allocate_pixels, .release = release_on_host,            \
    .generate = generate_on_host, .generate_waves = generate_waves_on_host,                        \
    .poison = poison_on_host, .move = move_on_host, .copy = copy_on_host

const bench_site cpu_site = {.name = "cpu",
                             .backend = CRK_BACKEND_CPU,
                             .batch_bytes = 512 * MIB,
                             .sweep_bytes = 64 * MIB,
                             .repeats = 7,
                             .create_filter = create_fftw_filter,
                             .run_filter = run_fftw_filter,
                             .destroy_filter = destroy_fftw_filter,
                             HOST_MEMORY};

const bench_site reference_site = {.name = "reference",
                                   .backend = CRK_BACKEND_REFERENCE,
                                   .batch_bytes = 16 * MIB,
                                   .sweep_bytes = 4 * MIB,
                                   .repeats = 3,
                                   HOST_MEMORY};

/* Without CUDA these are only names: the library counts no GPU, and says why. */
#ifndef CRK_WITH_CUDA
const bench_site cuda_site = {.name = "cuda", .backend = CRK_BACKEND_CUDA};
const bench_site plain_site = {.name = "plain", .backend = CRK_BACKEND_CUDA};
const bench_site pinned_site = {.name = "pinned", .backend = CRK_BACKEND_CUDA};
#endif
