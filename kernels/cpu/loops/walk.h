/* Hands a loop the runs of its rows, and counts each as it is taken:
 *
 *     for (walk w = start_walk(image, &zones, pass, part); next_run(&w);) {
 *         ... w.run ...
 *     }
 */
#ifndef CRK_KERNELS_CPU_LOOPS_WALK_H
#define CRK_KERNELS_CPU_LOOPS_WALK_H

#include "kernels/cpu/loops/count.h"
#include "kernels/cpu/loops/zones.h"

typedef struct span {
    crk_zone zone;
    int64_t first, count; /* pixels of the image */
    int64_t ix, row;      /* where the first lies */
    const float *weights; /* in the edge */
} span;

typedef struct walk {
    span run;

    span listed; /* the same, but for a planted fault */
    const crk_cpu_run *next;
    const crk_cpu_zones *zones;
    crk_cpu_part *part;
    int64_t nx, end;
    counter counted;
#ifdef CRK_FAULTS
    int64_t pixels_left;
    int repeats_left;
#endif
} walk;

INLINE crk_cpu_zones zones_of(const crk_cpu_image *image, int pass) {
    return crk_cpu_zones_of(image->stage, image->region, image->prepared->tables, pass);
}

INLINE walk start_walk(const crk_cpu_image *image, const crk_cpu_zones *zones, int pass,
                       crk_cpu_part *part) {
    const crk_shape shape = image->stage->output;
    return (walk){
        .listed = {.first = part->begin * shape.nx, .ix = shape.nx, .row = part->begin - 1},
        .zones = zones,
        .part = part,
        .nx = shape.nx,
        .end = part->end,
        .counted = start_counting(image, pass, crk_pixels(shape))};
}

INLINE void enter_row(walk *self) {
    const crk_cpu_run_table *table = self->zones->table;
    if (table != NULL) {
        const crk_cpu_extent before = table->before_row[self->listed.row];
        self->next = table->runs + before.runs;
        self->listed.weights = table->weights + before.weights;
    } else {
        const crk_cpu_row row = crk_cpu_row_in(self->part->lines, self->nx);
        trace_row(self->zones, self->listed.row, &row);
        self->next = row.runs;
        self->listed.weights = row.weights;
    }
    self->listed.ix = 0;
}

INLINE void skip_pixels(span *run, int64_t count) {
    run->first += count;
    run->ix += count;
    if (run->zone == CRK_EDGE) {
        run->weights += count;
    }
}

INLINE bool next_listed(walk *self) {
    span *run = &self->listed;
    skip_pixels(run, run->count);
    if (run->ix == self->nx) {
        if (++run->row == self->end) {
            return false;
        }
        enter_row(self);
    }
    run->zone = (crk_zone)self->next->zone;
    run->count = self->next++->count;
    self->run = *run;
    return true;
}

#ifdef CRK_FAULTS
/* Hands out single pixels, each as often as the planted fault says. */
static bool next_faulty(walk *self) {
    while (self->repeats_left == 0) {
        if (self->pixels_left > 0) {
            skip_pixels(&self->run, 1);
        } else if (next_listed(self)) {
            self->pixels_left = self->run.count;
            self->run.count = 1;
        } else {
            return false;
        }
        self->pixels_left--;
        self->repeats_left = crk_fault_visits(crk_planted_fault, self->counted.pass,
                                              self->run.first, self->counted.elements);
    }
    self->repeats_left--;
    return true;
}
#endif

INLINE bool next_run(walk *self) {
#ifdef CRK_FAULTS
    const bool found = CRK_PLANTED(CRK_FAULT_NONE) ? next_listed(self) : next_faulty(self);
#else
    const bool found = next_listed(self);
#endif
    if (found) {
        count_run(&self->counted, self->run.zone, self->run.first, self->run.count);
    } else {
        stop_counting(&self->counted, self->part);
    }
    return found;
}

/* What several loops do with a run. */

INLINE void scan_pixels(const float *from, int64_t count, ints *poison) {
    for (int64_t i = 0; i < count; i += WIDTH) {
        checked(load(from + i, count - i), poison);
    }
}

INLINE void copy_pixels(float *to, const float *from, int64_t count, ints *poison) {
    for (int64_t i = 0; i < count; i += WIDTH) {
        store(to + i, checked(load(from + i, count - i), poison), count - i);
    }
}

INLINE void fill_pixels(float *to, floats value, int64_t count) {
    for (int64_t i = 0; i < count; i += WIDTH) {
        store(to + i, value, count - i);
    }
}

/* In this form a pixel that equals the fill keeps its value. */
INLINE floats blended(floats pixels, floats fill, floats weights) {
    return pixels + weights * (fill - pixels);
}

#endif
