/* Each thread takes an image through a transform, a table of gains and the inverse transform. */
#include "bench/fftw_filter.h"

#include <fftw3.h>
#include <omp.h>
#include <stdlib.h>

#include "bench/gains.h"

/* How long FFTW may search for each of its two plans. */
#define PLANNING_SECONDS 2.0

/* Each thread's spectrum starts on a cache line of 8 coefficients. */
enum { LINE = 8 };

typedef struct fftw_filter {
    fftwf_plan forward, inverse;
    crk_shape shape;
    int64_t count;
    int threads;
    float *gains;
    fftwf_complex *spectra;
    int64_t stride; /* from one thread's spectrum to the next */
} fftw_filter;

static void plan_transforms(fftw_filter *filter) {
    const crk_shape shape = filter->shape;
    const int sides[] = {(int)shape.nz, (int)shape.ny, (int)shape.nx};
    const int rank = is_map(shape) ? 3 : 2;
    /* FFTW's vector code needs every image of the stack to start on a 16-byte boundary. */
    const unsigned flags = FFTW_MEASURE | (pixels_of(shape) % 4 == 0 ? 0 : FFTW_UNALIGNED);
    float *image = allocate_pixels(pixels_of(shape));
    fftwf_set_timelimit(PLANNING_SECONDS);
    filter->forward = fftwf_plan_dft_r2c(rank, sides + 3 - rank, image, filter->spectra, flags);
    filter->inverse = fftwf_plan_dft_c2r(rank, sides + 3 - rank, filter->spectra, image, flags);
    /* The library's own plans must not gain from this search. */
    fftwf_forget_wisdom();
    free(image);
    if (filter->forward == NULL || filter->inverse == NULL) {
        die(EXIT_FAILURE, "FFTW has no plan for this shape");
    }
}

void *create_fftw_filter(crk_shape shape, int64_t count, const crk_step *lowpass, int threads) {
    fftw_filter *filter = allocate_zeros(1, sizeof *filter);
    filter->shape = shape;
    filter->count = count;
    filter->threads = (int)smaller(threads, count);
    filter->gains = tabulate_gains(lowpass, shape);
    filter->stride = (coefficients_of(shape) + LINE - 1) / LINE * LINE;
    filter->spectra = (fftwf_complex *)allocate_pixels(2 * filter->stride * filter->threads);
    plan_transforms(filter);
    return filter;
}

void run_fftw_filter(void *filter, const float *input, float *output) {
    const fftw_filter *self = filter;
    const int64_t pixels = pixels_of(self->shape), length = coefficients_of(self->shape);
#pragma omp parallel for num_threads(self->threads)
    for (int64_t image = 0; image < self->count; image++) {
        fftwf_complex *spectrum = self->spectra + omp_get_thread_num() * self->stride;
        fftwf_execute_dft_r2c(self->forward, (float *)input + image * pixels, spectrum);
#pragma omp simd
        for (int64_t i = 0; i < length; i++) {
            spectrum[i][0] *= self->gains[i];
            spectrum[i][1] *= self->gains[i];
        }
        fftwf_execute_dft_c2r(self->inverse, spectrum, output + image * pixels);
    }
}

void destroy_fftw_filter(void *filter) {
    fftw_filter *self = filter;
    fftwf_destroy_plan(self->forward);
    fftwf_destroy_plan(self->inverse);
    free(self->gains);
    free(self->spectra);
    free(self);
}
