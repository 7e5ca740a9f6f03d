/* Sums over runs of pixels, in double precision and from a shift, so that raw counts and steep
 * ramps lose nothing. Their order does not depend on the width of the vectors. */
#ifndef CRK_KERNELS_CPU_LOOPS_SUMS_H
#define CRK_KERNELS_CPU_LOOPS_SUMS_H

#include "kernels/cpu/loops/run.h"

/* Pixel i of a run goes to lane i % SUM_LANES, however many vectors those lanes take. */
enum { SUM_LANES = 8, SUM_VECTORS = SUM_LANES / HALF };

typedef struct lane_sums {
    doubles w, d, dd, xd, yd;
} lane_sums;

/* What the sums of a run need. */
typedef struct summing {
    const float *source;
    double shift;
    int64_t left, bottom; /* the coordinates of pixel 0 */
    bool squares, ramp;
} summing;

/* Takes `count` pixels, up to SUM_LANES, from pixel `start` of the run, which lies at `x`. */
INLINE void sum_lanes(lane_sums *sums, const summing *how, pixel_run *run, bool weighted,
                      int64_t start, int64_t count, doubles *x) {
    const float *pixels = how->source + run->first + start;
    const double y = (double)(how->bottom + run->row);
    fetch_ahead(pixels, run);
    UNROLLED for (int v = 0; v < SUM_VECTORS; v++) {
        const int64_t left = count - v * HALF;
        if (left <= 0) {
            break;
        }
        const doubles d = first_doubles(load_doubles(pixels + v * HALF, left) - how->shift, left);
        doubles wd = d;
        if (weighted) {
            const doubles w = load_doubles(run->weights + start + v * HALF, left);
            sums[v].w += w;
            wd *= w;
        }
        sums[v].d += wd;
        if (how->squares) {
            sums[v].dd += wd * d;
        }
        if (how->ramp) {
            sums[v].xd += wd * *x;
            sums[v].yd += wd * y;
            *x += (double)HALF;
        }
        advance(&run->taken, start + v * HALF, HALF);
    }
}

INLINE void sum_run(lane_sums *sums, const summing *how, pixel_run *run, bool weighted) {
    doubles x = counting_from((double)(how->left + run->ix));
    int64_t start = 0;
    for (; start + SUM_LANES <= run->count; start += SUM_LANES) {
        sum_lanes(sums, how, run, weighted, start, SUM_LANES, &x);
    }
    sum_lanes(sums, how, run, weighted, start, run->count - start, &x);
}

INLINE void add_lanes(crk_cpu_sums *total, const lane_sums *sums) {
    UNROLLED for (int v = 0; v < SUM_VECTORS; v++) {
        UNROLLED for (int lane = 0; lane < HALF; lane++) {
            total->w += sums[v].w[lane];
            total->d += sums[v].d[lane];
            total->dd += sums[v].dd[lane];
            total->xd += sums[v].xd[lane];
            total->yd += sums[v].yd[lane];
        }
    }
}

#endif
