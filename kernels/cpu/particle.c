/* The mean and deviation of the pixels inside a region, and the least and greatest of all. */
#include "kernels/cpu/loops/sums.h"
#include "kernels/cpu/loops/walk.h"
#include "kernels/shared/fit.h"

typedef struct range {
    floats minimum, maximum;
    ints nonfinite;
} range;

/* Takes in the first `count` lanes. */
INLINE void widen_range(range *self, floats pixels, int64_t count) {
    const ints valid = lane_numbers() < (int32_t)count;
    checked(pixels, &self->nonfinite);
    self->minimum = choose(valid & (pixels < self->minimum), pixels, self->minimum);
    self->maximum = choose(valid & (pixels > self->maximum), pixels, self->maximum);
}

static void measure_rows(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const summing how = {
        .source = image->source, .shift = *(const double *)settings, .squares = true};
    lane_sums sums[SUM_VECTORS] = {0};
    range seen = {splat(INFINITY), splat(-INFINITY), {0}};
    for (walk w = start_walk(image, CRK_PASS_MEASURE, part); next_run(&w);) {
        if (w.run.zone == CRK_INSIDE) {
            /* Both loops must get through the run for it to count. */
            sum_run(sums, &how, &w.run, false);
            w.run.taken = (progress){0, reached(w.run.taken) < w.run.count};
        }
        for (int64_t i = 0; i < w.run.count; i += WIDTH) {
            widen_range(&seen, take_from_run(how.source + w.run.first, &w.run, i), w.run.count - i);
        }
    }
    part->sums.w = (double)part->pass[CRK_PASS_MEASURE].zone[CRK_INSIDE];
    add_lanes(&part->sums, sums);
    part->sums.minimum = INFINITY;
    part->sums.maximum = -INFINITY;
    for (int lane = 0; lane < WIDTH; lane++) {
        part->sums.minimum = fminf(part->sums.minimum, seen.minimum[lane]);
        part->sums.maximum = fmaxf(part->sums.maximum, seen.maximum[lane]);
    }
    part->nonfinite = any_nonfinite(seen.nonfinite);
}

static void run(const crk_cpu_image *image) {
    const double shift = crk_particle_shift(image->source, image->stage->input, image->region);
    const crk_cpu_sums sums = crk_cpu_pass_over_rows(image, measure_rows, &shift);
    crk_record_particle((crk_moments){shift, sums.w, sums.d, sums.dd, 0, 0}, sums.minimum,
                        sums.maximum, crk_level_before(&image->job, 0), image->record);
}

const crk_cpu_op VECTORISED(crk_cpu_particle) = {run, crk_cpu_prepare_zones, crk_cpu_release_zones};
