/* A run: neighbouring pixels of one row and one zone, which a loop takes a vector at a time. Each
 * vector is counted by the function that stores it, or in a pass that stores nothing, loads it. */
#ifndef CRK_KERNELS_CPU_LOOPS_RUN_H
#define CRK_KERNELS_CPU_LOOPS_RUN_H

#include "kernels/cpu/loops/count.h"

/* What memory delivers in about half a microsecond. */
enum { AHEAD_PIXELS = 2048 };

typedef struct pixel_run {
    crk_zone zone;
    int64_t first, count; /* pixels of the image */
    int64_t ix, row;      /* where the first lies */
    const float *weights; /* in the edge */
    int64_t ahead;        /* see fetch_ahead() */

    counter counted;
    progress taken; /* in this run */
    int64_t start;  /* of the first run */
    progress all;   /* from there on */
} pixel_run;

/* The first of some runs that follow one another from pixel `first` on, in rows of `nx`. It has no
 * pixels yet. */
INLINE pixel_run start_runs(counter counted, int64_t first, int64_t nx) {
    return (pixel_run){.first = first,
                       .ahead = crk_round_up(AHEAD_PIXELS, nx),
                       .counted = counted,
                       .start = first};
}

/* Adds what was taken to the run's zone, and moves on to the pixels after it. */
INLINE void end_run(pixel_run *run) {
    /* The last vector is cut off at the end of the run. */
    const int64_t pixels = crk_min(reached(run->taken), run->count);
    run->counted.counts->zone[run->zone] += (uint64_t)pixels;
    advance(&run->all, run->first - run->start, pixels);
    run->taken = (progress){0, 0};
    run->first += run->count;
}

INLINE void end_runs(const pixel_run *run) {
    count_indices(run->counted, (row_set){run->start, 0, reached(run->all)}, 1);
}

/* For a test that finds no work in the run. */
INLINE void skip_run(pixel_run *run) {
    advance(&run->taken, 0, run->count);
}

/* Asks for the same pixel some rows on, which is likely in the same zone. The CPU's own prefetcher
 * loses track of a loop that skips zones, and stops at each page. */
INLINE void fetch_ahead(const float *pixel, const pixel_run *run) {
    __builtin_prefetch(pixel + run->ahead);
}

/* The vector at pixel `i` of a run that starts at `from`, for a loop that goes on to store it. */
INLINE floats read_run(const float *from, const pixel_run *run, int64_t i) {
    fetch_ahead(from + i, run);
    return load(from + i, run->count - i);
}

/* The same for a loop that does not. */
INLINE floats take_from_run(const float *from, pixel_run *run, int64_t i) {
    advance(&run->taken, i, WIDTH);
    return read_run(from, run, i);
}

INLINE void write_run(float *to, pixel_run *run, int64_t i, floats value) {
    fetch_ahead(to + i, run);
    store(to + i, value, run->count - i);
    advance(&run->taken, i, WIDTH);
}

/* Looks for NaNs in pixels that stay as they are. */
INLINE void scan_run(const float *from, pixel_run *run, ints *nonfinite) {
    for (int64_t i = 0; i < run->count; i += WIDTH) {
        checked(take_from_run(from, run, i), nonfinite);
    }
}

INLINE void copy_run(float *to, const float *from, pixel_run *run, ints *nonfinite) {
    for (int64_t i = 0; i < run->count; i += WIDTH) {
        write_run(to, run, i, checked(read_run(from, run, i), nonfinite));
    }
}

INLINE void fill_run(float *to, floats value, pixel_run *run) {
    for (int64_t i = 0; i < run->count; i += WIDTH) {
        write_run(to, run, i, value);
    }
}

/* Looks for NaNs in pixels that are about to be overwritten, and will be counted then. */
INLINE void scan_before_filling(const float *from, const pixel_run *run, ints *nonfinite) {
    for (int64_t i = 0; i < run->count; i += WIDTH) {
        checked(read_run(from, run, i), nonfinite);
    }
}

/* In this form a pixel that equals the fill keeps its value. */
INLINE floats blended(floats pixels, floats fill, floats weights) {
    return pixels + weights * (fill - pixels);
}

#endif
