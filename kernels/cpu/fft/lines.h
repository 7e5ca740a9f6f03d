/* What all stages with a transform share. fourier.c has the one copy of the transforms. */
#ifndef CRK_KERNELS_CPU_FFT_LINES_H
#define CRK_KERNELS_CPU_FFT_LINES_H

#include "kernels/cpu/fft/complexes.h"
#include "kernels/cpu/fft/tables.h"
#include "kernels/cpu/loops/count.h"
#include "kernels/shared/gain.h"

#define crk_cpu_prepare_transforms VECTORISED(crk_cpu_prepare_transforms)
#define crk_cpu_level_of VECTORISED(crk_cpu_level_of)
#define crk_cpu_forward VECTORISED(crk_cpu_forward)
#define crk_cpu_inverse VECTORISED(crk_cpu_inverse)
#define crk_cpu_forward_line VECTORISED(crk_cpu_forward_line)
#define crk_cpu_inverse_line VECTORISED(crk_cpu_inverse_line)

/* One line along the outer axis, and the elements that it loads and stores. */
typedef struct outer_line {
    int64_t block, middle;
    counter loads, stores;
    row_set loaded, stored;
} outer_line;

bool crk_cpu_prepare_transforms(const crk_stage *stage, int threads, crk_cpu_prepared *prepared);

/* A float transform's error grows with the mean, which in raw counts dwarfs the signal. So about
 * that much, the level, is taken off first. */
float crk_cpu_level_of(const crk_cpu_image *image);

/* The passes before those along the outer axis. They take `level` off the pixels, and multiply them
 * by any weights that the stage has. */
void crk_cpu_forward(const crk_cpu_image *image, double level);

/* Those after them, which add `level`. */
void crk_cpu_inverse(const crk_cpu_image *image, float level);

/* The transform of a line, in the order of crk_cpu_fft.position; NULL if it was left unfinished.
 * `lines` is the thread's scratch. */
const complexes *crk_cpu_forward_line(const crk_cpu_image *image, const outer_line *line,
                                      complexes *lines);

/* Takes the frequencies in `lines`, in their natural order, back into the spectrum. */
void crk_cpu_inverse_line(const crk_cpu_image *image, const outer_line *line, complexes *lines);

INLINE int64_t wrapped(int64_t frequency, int64_t length) {
    return frequency < 0 ? frequency + length : frequency;
}

/* Line `line` of a pass whose lines have `length` rows of the kept columns. */
INLINE row_set line_at(const crk_cpu_fft_tables *plan, int64_t block, int64_t line,
                       int64_t length) {
    return (row_set){line * length * plan->columns + block * WIDTH, plan->columns,
                     crk_min(WIDTH, plan->columns - block * WIDTH)};
}

/* A pass along the outer axis has an item for each line of each block. */
INLINE outer_line outer_line_of(const crk_cpu_image *image, int64_t item, crk_cpu_part *part) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int64_t lines = crk_cpu_longer(&plan->middle);
    const int64_t block = item / lines;
    return (outer_line){block,
                        crk_frequency_at(item % lines, lines),
                        start_counting(image, CRK_PASS_COLUMNS_IN, part),
                        start_counting(image, CRK_PASS_COLUMNS_OUT, part),
                        line_at(plan, block, item % lines, plan->outer.in.length),
                        line_at(plan, block, item % lines, plan->outer.out.length)};
}

/* Those items, in a stage that keeps all of the half spectrum. */
INLINE int64_t outer_lines(const crk_cpu_fft_tables *plan) {
    return plan->blocks * plan->middle.in.length;
}

/* The roughly equal work in each of those items. */
INLINE int64_t outer_line_pixels(const crk_cpu_fft_tables *plan) {
    return 2 * WIDTH * crk_cpu_longer(&plan->outer);
}

/* The coefficients of a line, as elements of the half spectrum of a stage that keeps all of it. */
INLINE row_set coefficients_of(const crk_cpu_fft_tables *plan, const outer_line *line) {
    const int64_t lines = plan->middle.in.length;
    return (row_set){wrapped(line->middle, lines) * plan->columns + line->block * WIDTH,
                     lines * plan->columns, line->loaded.width};
}

/* A table's values at a vector of shells. */
INLINE floats look_up(const float *row, const int32_t *shells) {
    floats values = {0};
    UNROLLED for (int lane = 0; lane < WIDTH; lane++) {
        values[lane] = row[shells[lane]];
    }
    return values;
}

#endif
