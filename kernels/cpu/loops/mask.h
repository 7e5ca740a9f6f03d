/* The blend (1 - w) v + w fill. */
#ifndef CRK_KERNELS_CPU_LOOPS_MASK_H
#define CRK_KERNELS_CPU_LOOPS_MASK_H

#include "kernels/cpu/loops/noise.h"
#include "kernels/cpu/loops/walk.h"

/* The fill is `fills`, one for each pixel of the run, or if that is NULL `fill`. */
INLINE void blend_run(float *to, const float *from, const pixel_run *run, const float *fills,
                      floats fill, ints *nonfinite) {
    if (run->zone == CRK_EDGE) {
        for (int64_t i = 0; i < run->count; i += WIDTH) {
            const int64_t left = run->count - i;
            const floats made =
                blended(read_run(from, run, i), fills == NULL ? fill : load(fills + i, left),
                        load(run->weights + i, left));
            write_run(to, run, i, checked(made, nonfinite));
        }
    } else if (fills == NULL) {
        fill_run(to, checked(fill, nonfinite), run);
    } else {
        copy_run(to, fills, run, nonfinite);
    }
}

INLINE void blend_rows(const crk_cpu_image *image, const crk_cpu_blending *blending,
                       crk_cpu_part *part, bool one_fill) {
    const crk_cpu_blending how = *blending;
    const float *source = image->source;
    float *target = image->target;
    const bool scans_inside = image->options->scan_all;
    noise drawn = start_noise(image, blending, part);
    ints nonfinite = {0};
    for (walk w = start_walk(image, CRK_PASS_APPLY, part); next_run(&w);) {
        const float *from = source + w.run.first;
        float *to = target + w.run.first;
        if (w.run.zone != CRK_INSIDE && how.has_fill) {
            if (w.run.zone == CRK_OUTSIDE && how.scans_outside) {
                scan_run(from, &w.run, &nonfinite);
            }
            const float *fills = NULL;
            if (!one_fill) {
                fills = how.fill != NULL ? how.fill + w.run.first
                                         : noise_at(&drawn, w.run.first, w.run.count);
            }
            blend_run(to, from, &w.run, fills, splat(how.value), &nonfinite);
        } else if (source != target) {
            copy_run(to, from, &w.run, &nonfinite);
        } else if (scans_inside || w.run.zone != CRK_INSIDE) {
            scan_run(from, &w.run, &nonfinite);
        }
    }
    part->nonfinite = any_nonfinite(nonfinite);
}

static void blend(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    if (image->stage->fill == CRK_FILL_IMAGES || image->stage->fill == CRK_FILL_NOISE) {
        blend_rows(image, settings, part, false);
    } else {
        blend_rows(image, settings, part, true);
    }
}

#endif
