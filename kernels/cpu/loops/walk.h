/* Hands a loop the runs of its rows, and counts each as it is taken:
 *
 *     for (walk w = start_walk(image, pass, part); next_run(&w);) {
 *         ... w.run ...
 *     }
 *
 * No step of it calls a function, which would push the loop's vectors out of their registers. */
#ifndef CRK_KERNELS_CPU_LOOPS_WALK_H
#define CRK_KERNELS_CPU_LOOPS_WALK_H

#include "kernels/cpu/loops/count.h"

/* What memory delivers in about half a microsecond. */
enum { AHEAD_PIXELS = 2048 };

typedef struct pixel_run {
    crk_zone zone;
    int64_t first, count; /* pixels of the image */
    int64_t ix, row;      /* where the first lies */
    const float *weights; /* in the edge */
    int64_t ahead;        /* see fetch_ahead() */
} pixel_run;

typedef struct walk {
    pixel_run run;

    pixel_run listed; /* the same, but for a planted fault */
    const crk_cpu_run *next;
    int64_t nx, end;
    counter counted;
#ifdef CRK_FAULTS
    int64_t pixels_left;
    int repeats_left;
#endif
} walk;

INLINE walk start_walk(const crk_cpu_image *image, int pass, crk_cpu_part *part) {
    const crk_shape shape = image->stage->output;
    const crk_cpu_runs rows = crk_cpu_runs_of(image, pass, part->begin, part->end, part->lines);
    return (walk){.listed = {.first = part->begin * shape.nx,
                             .row = part->begin,
                             .weights = rows.weights,
                             .ahead = crk_cpu_round_up(AHEAD_PIXELS, shape.nx)},
                  .next = rows.runs,
                  .nx = shape.nx,
                  .end = part->end * shape.nx,
                  .counted = start_counting(image, pass, crk_pixels(shape), part)};
}

INLINE void skip_pixels(pixel_run *run, int64_t count, int64_t nx) {
    run->first += count;
    run->ix += count;
    run->row += run->ix == nx;
    run->ix = run->ix == nx ? 0 : run->ix;
    run->weights += run->zone == CRK_EDGE ? count : 0;
}

INLINE bool next_listed(walk *self) {
    pixel_run *run = &self->listed;
    skip_pixels(run, run->count, self->nx);
    if (run->first == self->end) {
        return false;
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
            skip_pixels(&self->run, 1, self->nx);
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
    }
    return found;
}

/* Asks for the same pixel some rows on, which is likely in the same zone. The CPU's own prefetcher
 * loses track of a loop that skips zones, and stops at each page. */
INLINE void fetch_ahead(const float *pixel, const pixel_run *run) {
    __builtin_prefetch(pixel + run->ahead);
}

/* The vector at pixel `i` of a run that starts at `from`. */
INLINE floats read_run(const float *from, const pixel_run *run, int64_t i) {
    fetch_ahead(from + i, run);
    return load(from + i, run->count - i);
}

INLINE void write_run(float *to, const pixel_run *run, int64_t i, floats value) {
    fetch_ahead(to + i, run);
    store(to + i, value, run->count - i);
}

INLINE void scan_run(const float *from, const pixel_run *run, ints *nonfinite) {
    for (int64_t i = 0; i < run->count; i += WIDTH) {
        checked(read_run(from, run, i), nonfinite);
    }
}

INLINE void copy_run(float *to, const float *from, const pixel_run *run, ints *nonfinite) {
    for (int64_t i = 0; i < run->count; i += WIDTH) {
        write_run(to, run, i, checked(read_run(from, run, i), nonfinite));
    }
}

INLINE void fill_run(float *to, floats value, const pixel_run *run) {
    for (int64_t i = 0; i < run->count; i += WIDTH) {
        write_run(to, run, i, value);
    }
}

/* In this form a pixel that equals the fill keeps its value. */
INLINE floats blended(floats pixels, floats fill, floats weights) {
    return pixels + weights * (fill - pixels);
}

#endif
