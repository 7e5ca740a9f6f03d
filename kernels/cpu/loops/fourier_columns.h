/* The transforms along y and z, with the gain. An item is one line of one block. */
#ifndef CRK_KERNELS_CPU_LOOPS_FOURIER_COLUMNS_H
#define CRK_KERNELS_CPU_LOOPS_FOURIER_COLUMNS_H

#include "kernels/cpu/loops/count.h"
#include "kernels/cpu/loops/fft.h"

INLINE int64_t wrapped(int64_t frequency, int64_t length) {
    return frequency < 0 ? frequency + length : frequency;
}

/* Nyquist is positive. */
INLINE int64_t frequency_at(int64_t index, int64_t length) {
    return 2 * index <= length ? index : index - length;
}

/* Takes the frequencies up to `reach` from a forward transform, times `gains` unless that is NULL,
 * and writes their inverse transform to every `stride`th element of `to`. */
INLINE void invert_band(complexes *to, int64_t stride, const complexes *transformed,
                        const crk_cpu_axis *axis, int64_t reach, const floats *gains,
                        complexes *line) {
    const int64_t lowest = crk_max(axis->lowest, -reach);
    const int64_t highest = crk_min(axis->highest, reach);
    const int64_t length = axis->out.length;
    const int32_t *position = axis->in.position;
    for (int64_t f = 0; f <= highest; f++) {
        const complexes value = get(&transformed[position[f]]);
        put(&line[f], gains == NULL ? value : times(value, gains[f]));
    }
    clear(line, highest + 1, length + lowest);
    position += axis->in.length;
    for (int64_t f = lowest; f < 0; f++) {
        const complexes value = get(&transformed[position[f]]);
        put(&line[length + f], gains == NULL ? value : times(value, gains[-f]));
    }
    transform(&axis->out, line);
    position = axis->out.position;
    for (int64_t j = 0; j < length; j++) {
        put(&to[j * stride], get(&line[position[length - j]]));
    }
}

/* The line along the middle axis of an item, where a block has `lines` of them. */
INLINE complexes *middle_line(const crk_cpu_image *image, int64_t item, int64_t lines) {
    const crk_cpu_fourier *plan = image->prepared->fourier;
    complexes *spectrum = image->worker->spectrum;
    return spectrum + item / lines * plan->block_stride + item % lines * plan->outer_stride;
}

/* Leaves the frequencies in the transform's own order. */
static void forward_middle(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const crk_cpu_fourier *plan = image->prepared->fourier;
    for (int64_t item = part->begin; item < part->end; item++) {
        transform(&plan->middle.in, middle_line(image, item, plan->outer.in.length));
    }
}

static void inverse_middle(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const crk_cpu_fourier *plan = image->prepared->fourier;
    const int64_t lines = plan->outer.out.length;
    for (int64_t item = part->begin; item < part->end; item++) {
        complexes *stored = middle_line(image, item, lines);
        invert_band(stored, 1, stored, &plan->middle, plan->middle_reach[item / lines], NULL,
                    part->lines);
    }
}

static void filter_column(const crk_cpu_image *image, int64_t block, int64_t middle,
                          complexes *lines) {
    const crk_cpu_fourier *plan = image->prepared->fourier;
    const crk_cpu_axis *axis = &plan->outer;
    const int64_t stride = plan->outer_stride;
    complexes *stored = (complexes *)image->worker->spectrum + block * plan->block_stride +
                        plan->middle.in.position[wrapped(middle, plan->middle.in.length)];
    complexes *gathered = stride == 1 ? stored : lines + plan->line_length;
    for (int64_t j = 0; stride != 1 && j < axis->in.length; j++) {
        put(&gathered[j], get(&stored[j * stride]));
    }
    transform(&axis->in, gathered);
    const int64_t row = block * (plan->middle.highest + 1) + llabs(middle);
    const floats *gains = (const floats *)plan->gains + row * (axis->highest + 1);
    invert_band(stored, stride, gathered, axis, axis->highest, gains, lines);
}

/* Counts the coefficients of one line, if the census's half spectrum has that line. */
INLINE void count_column(counter counted, const crk_cpu_census *census, int64_t block,
                         int64_t middle) {
    const int64_t width = crk_min(WIDTH, census->columns - block * WIDTH);
    if (census->lanes == NULL || width <= 0 || 2 * middle > census->middle ||
        2 * middle <= -census->middle) {
        return;
    }
    const int64_t length = census->outer;
    const int64_t row = block * (census->middle / 2 + 1) + llabs(middle);
    const crk_cpu_lanes *lanes = census->lanes + row * (length / 2 + 1);
    const int64_t first = wrapped(middle, census->middle) * census->columns + block * WIDTH;
    const int64_t stride = census->middle * census->columns;
    const int64_t lowest = middle < census->lowest ? length : census->lowest;
    /* A local tally stays in registers. */
    crk_counts tally = {{0, 0, 0}, 0};
    crk_counts *total = counted.tally;
    counted.tally = &tally;
    for (int64_t j = 0; j < length; j++) {
        const int64_t f = frequency_at(j, length);
        const crk_cpu_lanes zones = f < lowest ? (crk_cpu_lanes){0, 0} : lanes[llabs(f)];
        count_mixed(&counted, first + j * stride, width, zones.inside, zones.edge);
    }
    crk_add_counts(total, &tally);
}

INLINE counter start_census(const crk_cpu_image *image, int pass, const crk_cpu_census *census,
                            crk_cpu_part *part) {
    return start_counting(image, pass, census->columns * census->middle * census->outer, part);
}

/* The items cover the larger of the two half spectra, so that a line with no gain is counted by the
 * thread that skips it. */
static void filter_columns(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const crk_cpu_fourier *plan = image->prepared->fourier;
    const int64_t lines = crk_cpu_longer(&plan->middle);
    const counter filtered = start_census(image, CRK_PASS_FILTER, &plan->filter, part);
    const counter resized = start_census(image, CRK_PASS_RESIZE, &plan->resize, part);
    for (int64_t item = part->begin; item < part->end; item++) {
        const int64_t block = item / lines;
        const int64_t middle = frequency_at(item % lines, lines);
        if (block < plan->blocks && middle >= plan->middle.lowest &&
            llabs(middle) <= plan->middle_reach[block]) {
            filter_column(image, block, middle, part->lines);
        }
        count_column(filtered, &plan->filter, block, middle);
        count_column(resized, &plan->resize, block, middle);
    }
}

#endif
