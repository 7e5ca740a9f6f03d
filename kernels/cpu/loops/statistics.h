/* The sums over a background, in double precision and from a shift, so that raw counts and steep
 * ramps lose nothing. */
#ifndef CRK_KERNELS_CPU_LOOPS_STATISTICS_H
#define CRK_KERNELS_CPU_LOOPS_STATISTICS_H

#include "kernels/cpu/loops/walk.h"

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

INLINE void sum_run(lane_sums *sums, const summing *how, const pixel_run *run, bool weighted) {
    const float *pixels = how->source + run->first;
    const double y = (double)(how->bottom + run->row);
    doubles x = counting_from((double)(how->left + run->ix));
    for (int64_t start = 0; start < run->count; start += SUM_LANES) {
        fetch_ahead(pixels + start, run);
        UNROLLED for (int v = 0; v < SUM_VECTORS; v++) {
            const int64_t i = start + v * HALF;
            const int64_t left = run->count - i;
            if (left <= 0) {
                break;
            }
            const doubles d = first_doubles(load_doubles(pixels + i, left) - how->shift, left);
            doubles wd = d;
            if (weighted) {
                const doubles w = load_doubles(run->weights + i, left);
                sums[v].w += w;
                wd *= w;
            }
            sums[v].d += wd;
            if (how->squares) {
                sums[v].dd += wd * d;
            }
            if (how->ramp) {
                sums[v].xd += wd * x;
                sums[v].yd += wd * y;
                x += (double)HALF;
            }
        }
    }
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

INLINE void sum_rows(const crk_cpu_image *image, const crk_cpu_measuring *measuring,
                     crk_cpu_part *part, bool squares, bool ramp) {
    const crk_shape shape = image->stage->input;
    const summing how = {image->source,   measuring->shift, -(shape.nx / 2),
                         -(shape.ny / 2), squares,          ramp};
    lane_sums sums[SUM_VECTORS] = {0};
    ints nonfinite = {0};
    for (walk w = start_walk(image, measuring->pass, part); next_run(&w);) {
        if (w.run.zone == CRK_OUTSIDE) {
            sum_run(sums, &how, &w.run, false);
        } else if (w.run.zone == CRK_EDGE) {
            sum_run(sums, &how, &w.run, true);
        } else if (measuring->scans_inside) {
            scan_run(how.source + w.run.first, &w.run, &nonfinite);
        }
    }
    part->sums.w = (double)part->pass[measuring->pass].zone[CRK_OUTSIDE];
    add_lanes(&part->sums, sums);
    /* No sum of finite floats overflows a double. */
    part->nonfinite = any_nonfinite(nonfinite) || !isfinite(part->sums.d);
}

static void measure(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_cpu_measuring *measuring = settings;
    if (measuring->ramp) {
        sum_rows(image, measuring, part, true, true);
    } else if (measuring->squares) {
        sum_rows(image, measuring, part, true, false);
    } else {
        sum_rows(image, measuring, part, false, false);
    }
}

#endif
