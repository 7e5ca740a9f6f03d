/* Sums by shell in the pass along the outer axis. Each part of that pass has sums of its own, which
 * lie after the spectrum and are added up in order. */
#ifndef CRK_KERNELS_CPU_FFT_SHELL_SUMS_H
#define CRK_KERNELS_CPU_FFT_SHELL_SUMS_H

#include "kernels/cpu/fft/lines.h"

static inline int64_t part_items(const crk_cpu_fft_tables *plan) {
    return crk_cpu_part_items(outer_lines(plan), outer_line_pixels(plan));
}

static inline int64_t parts_of(const crk_cpu_fft_tables *plan) {
    return crk_ceil_div(outer_lines(plan), part_items(plan));
}

/* A part has `count` sums, and after them the number of coefficients that went into those. */
static inline bool prepare_sums(const crk_stage *stage, int threads, crk_cpu_prepared *prepared,
                                int64_t count) {
    if (!crk_cpu_prepare_transforms(stage, threads, prepared)) {
        return false;
    }
    prepared->spectrum_bytes += parts_of(prepared->tables) * (count + 1) * (int64_t)sizeof(double);
    return true;
}

static inline double *sums_of_part(const crk_cpu_image *image, int64_t part, int64_t count) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const complexes *spectrum = image->worker->spectrum;
    return (double *)(spectrum + plan->blocks * plan->block_stride) + part * (count + 1);
}

static inline double *start_sums(const crk_cpu_image *image, const crk_cpu_part *part,
                                 int64_t count) {
    double *sums = sums_of_part(image, part->begin / part_items(image->prepared->tables), count);
    memset(sums, 0, (size_t)(count + 1) * sizeof *sums);
    return sums;
}

/* The totals. Their number of coefficients goes into the record, for the host to check. */
static inline const double *add_parts(const crk_cpu_image *image, int64_t count) {
    double *total = sums_of_part(image, 0, count);
    for (int64_t part = 1; part < parts_of(image->prepared->tables); part++) {
        const double *sums = sums_of_part(image, part, count);
        for (int64_t i = 0; i <= count; i++) {
            total[i] += sums[i];
        }
    }
    image->record->weight[CRK_PASS_SHELLS] = total[count];
    return total;
}

#endif
