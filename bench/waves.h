/* An image that is a sum of plane waves, for the host and the GPU alike. A filter or a crop only
 * changes their amplitudes, so any row of its result is known without a transform. */
#ifndef BENCH_WAVES_H
#define BENCH_WAVES_H

#include <math.h>

#include "bench/pattern.h"

enum { WAVES = 12 };

typedef struct bench_wave {
    int64_t frequency[3]; /* cycles across the image, along x, y and z */
    double amplitude;
    double phase; /* in turns, at the first pixel */
} bench_wave;

typedef struct bench_waves {
    bench_wave each[WAVES];
} bench_waves;

PATTERN_FUNCTION double wave_turns(int64_t frequency, int64_t index, int64_t side) {
    return (double)(frequency * index % side) / (double)side;
}

/* Writes every `stride`th pixel of a row, from `first` on. `line` is that row's first pixel. */
PATTERN_FUNCTION void waves_row(float *line, const bench_waves *waves, crk_shape shape, int64_t row,
                                int64_t first, int64_t stride) {
    /* Each wave is the real part of a complex number, which turns from one pixel to the next. */
    double real[WAVES], imaginary[WAVES], turn_real[WAVES], turn_imaginary[WAVES];
    for (int i = 0; i < WAVES; i++) {
        const bench_wave *wave = &waves->each[i];
        const double start = 2 * M_PI *
                             (wave->phase + wave_turns(wave->frequency[0], first, shape.nx) +
                              wave_turns(wave->frequency[1], row % shape.ny, shape.ny) +
                              wave_turns(wave->frequency[2], row / shape.ny, shape.nz));
        const double turn = 2 * M_PI * wave_turns(wave->frequency[0], stride, shape.nx);
        real[i] = wave->amplitude * cos(start);
        imaginary[i] = wave->amplitude * sin(start);
        turn_real[i] = cos(turn);
        turn_imaginary[i] = sin(turn);
    }
    for (int64_t x = first; x < shape.nx; x += stride) {
        double sum = 0;
        for (int i = 0; i < WAVES; i++) {
            const double before = real[i];
            sum += before;
            real[i] = before * turn_real[i] - imaginary[i] * turn_imaginary[i];
            imaginary[i] = before * turn_imaginary[i] + imaginary[i] * turn_real[i];
        }
        line[x] = (float)sum;
    }
}

#endif
