/* The transforms along y and z, with the gain. An item is one line of one block. */
#ifndef CRK_KERNELS_CPU_FFT_COLUMNS_H
#define CRK_KERNELS_CPU_FFT_COLUMNS_H

#include "kernels/cpu/fft/gains.h"
#include "kernels/cpu/fft/transform.h"

/* ---- Counting the coefficients of a half spectrum by zone ------------------------------------ */

/* One line along the outer axis. It counts nothing if the half spectrum has no such line. */
typedef struct zone_counter {
    counter into;
    const crk_cpu_zone_sums *sums;
    row_set rows;
    int64_t length, lowest;
    bool all_outside;
} zone_counter;

INLINE zone_counter start_zones(counter into, const crk_cpu_spectrum_zones *zones, int64_t block,
                                int64_t middle) {
    const int64_t width = crk_min(WIDTH, zones->columns - block * WIDTH);
    if (zones->sums == NULL || width <= 0 || 2 * middle > zones->middle ||
        2 * middle <= -zones->middle) {
        return (zone_counter){0};
    }
    const int64_t line = block * (zones->middle / 2 + 1) + llabs(middle);
    const int64_t first = wrapped(middle, zones->middle) * zones->columns + block * WIDTH;
    return (zone_counter){.into = into,
                          .sums = zones->sums + line * (zones->outer / 2 + 2),
                          .rows = {first, zones->middle * zones->columns, width},
                          .length = zones->outer,
                          .lowest = zones->lowest_outer,
                          .all_outside = middle < zones->lowest_middle};
}

/* Moves the coefficients with `from` <= |f| < `to` out of the outside, and into their own zones. */
INLINE void sort_into_zones(const zone_counter *self, int64_t from, int64_t to) {
    if (from < to && !self->all_outside) {
        const uint64_t inside = self->sums[to].inside - self->sums[from].inside;
        const uint64_t edge = self->sums[to].edge - self->sums[from].edge;
        self->into.counts->zone[CRK_INSIDE] += inside;
        self->into.counts->zone[CRK_EDGE] += edge;
        self->into.counts->zone[CRK_OUTSIDE] -= inside + edge;
    }
}

/* `count` elements of the line from frequency `f` on, past Nyquist into the negative ones. */
INLINE void count_frequencies(const zone_counter *self, int64_t f, int64_t count) {
    if (self == NULL || self->sums == NULL) {
        return;
    }
    const int64_t begin = wrapped(f, self->length);
    const int64_t end = begin + count;
    const int64_t negative = self->length / 2 + 1;
    row_set rows = self->rows;
    rows.first += begin * rows.stride;
    count_rows(self->into, CRK_OUTSIDE, rows, count);
    sort_into_zones(self, begin, crk_min(end, negative));
    const int64_t first_negative = crk_max(crk_max(begin, negative), self->length + self->lowest);
    sort_into_zones(self, self->length - end + 1, self->length - first_negative + 1);
}

/* ---- Lines ----------------------------------------------------------------------------------- */

/* Fills `line` with the frequencies up to `reach` of a forward transform, times any `gains`,
 * and with zeros. Returns whether all of it is filled. */
INLINE bool take_band(complexes *line, const complexes *transformed, const crk_cpu_axis *axis,
                      int64_t reach, line_gains gains, const zone_counter *filtered,
                      const zone_counter *resized) {
    const int64_t lowest = crk_max(axis->lowest, -reach);
    const int64_t highest = crk_min(axis->highest, reach);
    const int64_t length = axis->out.length;
    const int32_t *position = axis->in.position;
    progress positive = {0, 0};
    for (int64_t f = 0; f <= highest; f++) {
        const complexes value = get(&transformed[position[f]]);
        put(&line[f], gains.positive == NULL ? value : times(value, gains.positive[f]));
        advance(&positive, f, 1);
    }
    const int64_t cleared = clear(line, highest + 1, length + lowest);
    position += axis->in.length;
    progress negative = {0, 0};
    for (int64_t f = lowest; f < 0; f++) {
        const complexes value = get(&transformed[position[f]]);
        put(&line[length + f], gains.negative == NULL ? value : times(value, gains.negative[-f]));
        advance(&negative, f - lowest, 1);
    }
    count_frequencies(filtered, 0, reached(positive));
    count_frequencies(filtered, lowest, reached(negative));
    count_frequencies(resized, 0, reached(positive) + cleared);
    count_frequencies(resized, lowest, reached(negative));
    return reached(positive) + cleared + reached(negative) == length;
}

/* Writes the inverse transform of `line` to every `stride`th element of `to`, and returns how many
 * it wrote. */
INLINE int64_t invert_line(complexes *to, int64_t stride, complexes *line, const crk_cpu_fft *fft) {
    if (!transform(fft, line)) {
        return 0;
    }
    const int64_t length = fft->length;
    const int32_t *position = fft->position;
    progress stored = {0, 0};
    for (int64_t j = 0; j < length; j++) {
        put(&to[j * stride], get(&line[position[length - j]]));
        advance(&stored, j, 1);
    }
    return reached(stored);
}

/* The line along the middle axis of an item, where a block has `lines` of them. */
INLINE complexes *middle_line(const crk_cpu_image *image, int64_t item, int64_t lines) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    complexes *spectrum = image->worker->spectrum;
    return spectrum + item / lines * plan->block_stride + item % lines * plan->outer_stride;
}

/* In place, so it leaves the frequencies in the transform's own order. */
static void forward_middle(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int64_t lines = plan->outer.in.length;
    const int64_t length = plan->middle.in.length;
    const counter counted = start_counting(image, CRK_PASS_FORWARD_Y, part);
    for (int64_t item = part->begin; item < part->end; item++) {
        if (transform(&plan->middle.in, middle_line(image, item, lines))) {
            count_rows(counted, CRK_INSIDE, line_at(plan, item / lines, item % lines, length),
                       length);
        }
    }
}

static void inverse_middle(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const crk_cpu_axis *axis = &plan->middle;
    const int64_t lines = plan->outer.out.length;
    const counter counted = start_counting(image, CRK_PASS_INVERSE_Y, part);
    for (int64_t item = part->begin; item < part->end; item++) {
        const int64_t block = item / lines;
        complexes *stored = middle_line(image, item, lines);
        if (take_band(part->lines, stored, axis, plan->middle_reach[block],
                      (line_gains){NULL, NULL}, NULL, NULL)) {
            count_rows(counted, CRK_INSIDE, line_at(plan, block, item % lines, axis->out.length),
                       invert_line(stored, 1, part->lines, &axis->out));
        }
    }
}

/* ---- Along the outer axis -------------------------------------------------------------------- */

INLINE complexes *place_of(const crk_cpu_image *image, const outer_line *line) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    return (complexes *)image->worker->spectrum + line->block * plan->block_stride +
           plan->middle.in.position[wrapped(line->middle, plan->middle.in.length)];
}

INLINE const complexes *forward_line(const crk_cpu_image *image, const outer_line *line,
                                     complexes *lines) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int64_t stride = plan->outer_stride;
    complexes *stored = place_of(image, line);
    complexes *gathered = stride == 1 ? stored : lines + plan->line_length;
    progress loaded = {0, 0};
    for (int64_t j = 0; stride != 1 && j < plan->outer.in.length; j++) {
        put(&gathered[j], get(&stored[j * stride]));
        advance(&loaded, j, 1);
    }
    count_rows(line->loads, CRK_INSIDE, line->loaded, reached(loaded));
    return transform(&plan->outer.in, gathered) ? gathered : NULL;
}

INLINE void inverse_line(const crk_cpu_image *image, const outer_line *line, complexes *lines) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    count_rows(line->stores, CRK_INSIDE, line->stored,
               invert_line(place_of(image, line), plan->outer_stride, lines, &plan->outer.out));
}

/* One line of a filter, and its counts in the two half spectra. */
typedef struct column {
    outer_line line;
    zone_counter filtered, resized;
} column;

INLINE void filter_column(const crk_cpu_image *image, column *self, complexes *lines) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const crk_cpu_axis *axis = &plan->outer;
    const outer_line *line = &self->line;
    const complexes *gathered = forward_line(image, line, lines);
    if (gathered == NULL) {
        return;
    }
    if (image->stage->withholds_level && line->block == 0 && line->middle == 0) {
        const crk_shape shape = image->stage->input;
        image->record->level = gathered[0].re[0] / (double)(shape.ny * shape.nz);
    }
    const line_gains gains = gains_of_line(image, line->block, line->middle, lines);
    /* What a crop leaves out needs no gain. */
    count_frequencies(&self->filtered, axis->highest + 1,
                      axis->in.length - (axis->highest + 1 - axis->lowest));
    if (take_band(lines, gathered, axis, axis->highest, gains, &self->filtered, &self->resized)) {
        inverse_line(image, line, lines);
    }
}

/* Unless it is cropped away, a line is skipped as stop band. It is counted as that, whatever the
 * table says, so that skipping too much shows. */
INLINE void skip_column(const crk_cpu_fft_tables *plan, column *self) {
    const outer_line *line = &self->line;
    const bool cropped = line->block * WIDTH > plan->x.highest ||
                         line->middle < plan->middle.lowest || line->middle > plan->middle.highest;
    self->filtered.all_outside = !cropped;
    count_frequencies(&self->filtered, 0, self->filtered.length);
    count_frequencies(&self->resized, 0, self->resized.length);
    if (line->block < plan->blocks) {
        count_rows(line->loads, CRK_OUTSIDE, line->loaded, plan->outer.in.length);
        count_rows(line->stores, CRK_OUTSIDE, line->stored, plan->outer.out.length);
    }
}

/* The items cover the larger of the two half spectra, so that a line with no gain is counted by the
 * thread that skips it. */
static void filter_columns(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const counter filtered = start_counting(image, CRK_PASS_FILTER, part);
    const counter resized = start_counting(image, CRK_PASS_RESIZE, part);
    for (int64_t item = part->begin; item < part->end; item++) {
        const outer_line own = outer_line_of(image, item, part);
        const int64_t block = own.block;
        const int64_t middle = own.middle;
        column line = {own, start_zones(filtered, &plan->filter, block, middle),
                       start_zones(resized, &plan->resize, block, middle)};
        if (block < plan->blocks && middle >= plan->middle.lowest &&
            llabs(middle) <= plan->middle_reach[block]) {
            filter_column(image, &line, part->lines);
        } else {
            skip_column(plan, &line);
        }
    }
}

#endif
