/* The CPU's baseline: the low-pass by plain FFTW. */
#ifndef BENCH_FFTW_FILTER_H
#define BENCH_FFTW_FILTER_H

#include "bench/site.h"

void *create_fftw_filter(crk_shape shape, int64_t count, const crk_step *lowpass, int threads);
void run_fftw_filter(void *filter, const float *input, float *output);
void destroy_fftw_filter(void *filter);

#endif
