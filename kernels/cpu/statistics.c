/* The sums over a background. */
#include "kernels/cpu/statistics.h"

#include "kernels/cpu/loops/sums.h"
#include "kernels/cpu/loops/walk.h"
#include "kernels/shared/fit.h"

typedef struct what_to_sum {
    int pass;
    double shift;
    bool squares; /* sum w d d too */
    bool ramp;    /* and w x d and w y d */
    bool scans_inside;
} what_to_sum;

INLINE void sum_rows(const crk_cpu_image *image, const what_to_sum *measuring, crk_cpu_part *part,
                     bool squares, bool ramp) {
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
        } else {
            skip_run(&w.run);
        }
    }
    part->sums.w = (double)part->pass[measuring->pass].zone[CRK_OUTSIDE];
    add_lanes(&part->sums, sums);
    /* No sum of finite floats overflows a double. */
    part->nonfinite = any_nonfinite(nonfinite) || !isfinite(part->sums.d);
}

static void sum_part(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const what_to_sum *measuring = settings;
    if (measuring->ramp) {
        sum_rows(image, measuring, part, true, true);
    } else if (measuring->squares) {
        sum_rows(image, measuring, part, true, false);
    } else {
        sum_rows(image, measuring, part, false, false);
    }
}

/* The first pixel that is not inside, or 0 if there is none. */
static double first_background(const crk_cpu_image *image, int pass) {
    const crk_shape shape = image->stage->input;
    for (int64_t index = 0; index < shape.ny * shape.nz; index++) {
        const crk_cpu_run *runs =
            crk_cpu_runs_of(image, pass, index, index + 1, image->worker->lines).runs;
        const int64_t skipped = runs->zone == CRK_INSIDE ? runs->count : 0;
        if (skipped < shape.nx) {
            return image->source[index * shape.nx + skipped];
        }
    }
    return 0;
}

static crk_moments measure(const crk_cpu_image *image, what_to_sum measuring) {
    measuring.shift = first_background(image, measuring.pass);
    const crk_cpu_sums sums = crk_cpu_pass_over_rows(image, sum_part, &measuring);
    image->record->weight[measuring.pass] = sums.w;
    return (crk_moments){measuring.shift, sums.w, sums.d, sums.dd, sums.xd, sums.yd};
}

double crk_cpu_measure_fill(const crk_cpu_image *image, int pass) {
    const crk_stage *stage = image->stage;
    const what_to_sum measuring = {
        .pass = pass,
        .squares = crk_fill_spreads(stage->fill),
        .scans_inside = image->options->scan_all && !stage->writes, /* else the blend does */
    };
    const crk_moments sums = measure(image, measuring);
    if (sums.n == 0) {
        image->record->flags |= CRK_FLAG_NO_BACKGROUND;
        return 0;
    }
    const double mean = sums.d / sums.n;
    if (measuring.squares) {
        const double variance = sums.dd / sums.n - mean * mean;
        image->record->fill_deviation = variance < 0 ? 0 : sqrt(variance);
    }
    return sums.shift + mean;
}

void crk_cpu_measure_background(const crk_cpu_image *image) {
    const what_to_sum measuring = {
        .pass = CRK_PASS_MEASURE, .squares = true, .ramp = image->stage->ramp};
    crk_moments sums = measure(image, measuring);
    sums.shift += crk_level_before(&image->job, 0);
    image->record->flags |= crk_fit_background(image->region, sums, image->record);
}
