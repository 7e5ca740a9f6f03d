/* v becomes (v - plane) scale, blended in the zones of a fused mask. */
#ifndef CRK_KERNELS_CPU_LOOPS_NORMALIZE_H
#define CRK_KERNELS_CPU_LOOPS_NORMALIZE_H

#include "kernels/cpu/loops/walk.h"

/* In double precision, since the plane can be a million times what is left. `x` and `y` are the
 * coordinates of the run's first pixel. */
INLINE void scale_run(float *to, const float *from, const span *run, double x, double y,
                      const crk_cpu_scaling *how, bool blends, ints *poison) {
    const crk_leveling level = how->leveling;
    const double height = level.slope_y * y + level.offset;
    doubles lower_x = counting_from(x);
    for (int64_t i = 0; i < run->count; i += WIDTH) {
        const int64_t left = run->count - i;
        const floats pixels = load(from + i, left);
        const doubles lower = lower_half(pixels) - (level.slope_x * lower_x + height);
        const doubles upper =
            upper_half(pixels) - (level.slope_x * (lower_x + (double)HALF) + height);
        floats made = join_halves(lower * level.scale, upper * level.scale);
        if (blends) {
            made = blended(made, splat(how->fill), load(run->weights + i, left));
        }
        store(to + i, checked(made, poison), left);
        lower_x += (double)WIDTH;
    }
}

static void scale(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_cpu_scaling how = *(const crk_cpu_scaling *)settings;
    const crk_cpu_zones zones = zones_of(image, CRK_PASS_APPLY);
    const bool masks = image->stage->kind == CRK_STAGE_NORMALIZE_MASK;
    const int64_t left = -(image->stage->input.nx / 2);
    const int64_t bottom = -(image->stage->input.ny / 2);
    const float *source = image->source;
    float *target = image->target;
    ints poison = {0};
    for (walk w = start_walk(image, &zones, CRK_PASS_APPLY, part); next_run(&w);) {
        const float *from = source + w.run.first;
        float *to = target + w.run.first;
        const double x = (double)(left + w.run.ix);
        const double y = (double)(bottom + w.run.row);
        if (!masks || w.run.zone == CRK_INSIDE) {
            scale_run(to, from, &w.run, x, y, &how, false, &poison);
        } else if (w.run.zone == CRK_EDGE) {
            scale_run(to, from, &w.run, x, y, &how, true, &poison);
        } else {
            if (how.scans_outside) {
                scan_pixels(from, w.run.count, &poison);
            }
            fill_pixels(to, checked(splat(how.fill), &poison), w.run.count);
        }
    }
    part->nonfinite = is_poisoned(poison);
}

#endif
