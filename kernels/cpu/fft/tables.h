/* The tables of a Fourier stage, which goes one axis at a time:
 *
 *     forward_rows     two real rows to a complex line; stores the columns up to the cut-off
 *     forward_middle   in 3D, along y
 *     filter_columns   along the outer axis: forward, gain, crop or pad, and inverse
 *     inverse_middle   in 3D, along y
 *     inverse_rows
 *
 * A 2D image counts as nx x 1 x ny, so its outer axis is y. The spectrum is stored in blocks of as
 * many columns as a vector has lanes, as [block][outer][middle]. Spectrum and FSC stages have the
 * first half of this, and a noise stage the second. */
#ifndef CRK_KERNELS_CPU_FFT_TABLES_H
#define CRK_KERNELS_CPU_FFT_TABLES_H

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/fft/plan.h"

typedef struct crk_cpu_axis {
    crk_cpu_fft in, out;
    int64_t lowest, highest; /* the frequencies that the input and the output both have */
} crk_cpu_axis;

/* How many coefficients are in each zone but the outside. */
typedef struct crk_cpu_zone_sums {
    uint32_t inside, edge;
} crk_cpu_zone_sums;

/* The zones of a half spectrum. Each block has a line for each |middle|, and entry n of that line
 * counts its vectors with |outer| < n. */
typedef struct crk_cpu_spectrum_zones {
    crk_cpu_zone_sums *sums; /* NULL if the stage does not make this pass */
    int64_t columns, middle, outer;
    /* A lower frequency is outside, whatever its mirror image is. */
    int64_t lowest_middle, lowest_outer;
} crk_cpu_spectrum_zones;

typedef struct crk_cpu_fft_tables {
    crk_cpu_axis x, middle, outer;
    int64_t columns, blocks; /* that can have a gain */
    int64_t *middle_reach;   /* for each block, the highest such frequency along the middle axis */
    float *gains;    /* [block][|middle|][|outer|], with the division by the number of rows */
    int32_t *shells; /* places in the stage's table, laid out like the gains; NULL without one */
    crk_cpu_spectrum_zones filter, resize;

    /* In complex vectors. */
    int64_t outer_stride, block_stride, line_length;
} crk_cpu_fft_tables;

/* For vectors of `width` floats. */
bool crk_cpu_prepare_fourier(const crk_stage *stage, int width, int threads,
                             crk_cpu_prepared *prepared);
void crk_cpu_release_fourier(void *tables);

/* The first vector of a line along the outer axis, among the gains or shells. */
static inline int64_t crk_cpu_table_line(const crk_cpu_fft_tables *self, int64_t block,
                                         int64_t middle) {
    return (block * (self->middle.highest + 1) + llabs(middle)) * (self->outer.highest + 1);
}

/* A thread's scratch is a line, in a map a second one, and then one of an image's own gains. */
static inline int64_t crk_cpu_lines_before_gains(const crk_cpu_fft_tables *self) {
    return self->outer_stride == 1 ? 1 : 2;
}

static inline int64_t crk_cpu_longer(const crk_cpu_axis *axis) {
    return crk_max(axis->in.length, axis->out.length);
}

#endif
