/* v becomes (v - plane) scale, blended in the zones of a fused mask. */
#ifndef CRK_KERNELS_CPU_LOOPS_NORMALIZE_H
#define CRK_KERNELS_CPU_LOOPS_NORMALIZE_H

#include "kernels/cpu/loops/walk.h"

/* A normaliser, with its offset in two pieces for the sake of raw counts. */
typedef struct plane {
    crk_normalizer exact;
    float level, above_level, slope_x, slope_y, scale;
    int64_t left, bottom; /* the coordinates of pixel 0 */
} plane;

INLINE plane plane_of(crk_normalizer exact, crk_shape shape) {
    const float level = (float)exact.offset;
    return (plane){exact,
                   level,
                   (float)(exact.offset - level),
                   (float)exact.slope_x,
                   (float)exact.slope_y,
                   (float)exact.scale,
                   -(shape.nx / 2),
                   -(shape.ny / 2)};
}

/* Floats are twice as fast, and good to 1e-6 unless the ramp dwarfs what is left or the numbers are
 * near the ends of their range. */
INLINE bool needs_doubles(crk_normalizer exact, crk_shape shape) {
    const double scale = fabs(exact.scale);
    const double rise =
        fabs(exact.slope_x) * (double)shape.nx + fabs(exact.slope_y) * (double)shape.ny;
    return !(rise * scale <= 8 && scale >= 1e-25 && scale <= 1e25 && fabs(exact.offset) <= 1e25);
}

INLINE doubles normalized_doubles(doubles pixels, const crk_normalizer *exact, int64_t x,
                                  int64_t y) {
    const double height = exact->slope_y * (double)y + exact->offset;
    return (pixels - (exact->slope_x * counting_from((double)x) + height)) * exact->scale;
}

INLINE void scale_run(float *to, const float *from, const pixel_run *run, const plane *by,
                      bool wide, const float *fill, ints *nonfinite) {
    const int64_t x = by->left + run->ix;
    const int64_t y = by->bottom + run->row;
    const float height = by->slope_y * (float)y + by->above_level;
    floats xs = __builtin_convertvector(lane_numbers() + (int32_t)x, floats);
    for (int64_t i = 0; i < run->count; i += WIDTH) {
        floats made = read_run(from, run, i);
        if (wide) {
            made = join_halves(normalized_doubles(lower_half(made), &by->exact, x + i, y),
                               normalized_doubles(upper_half(made), &by->exact, x + i + HALF, y));
        } else {
            made = (made - by->level - (by->slope_x * xs + height)) * by->scale;
            xs += (float)WIDTH;
        }
        if (fill != NULL) {
            made = blended(made, splat(*fill), load(run->weights + i, run->count - i));
        }
        write_run(to, run, i, checked(made, nonfinite));
    }
}

INLINE void scale_rows(const crk_cpu_image *image, crk_cpu_scaling how, crk_cpu_part *part,
                       bool wide) {
    const plane by = plane_of(how.normalizer, image->stage->input);
    const bool masks = image->stage->kind == CRK_STAGE_NORMALIZE_MASK;
    const float *source = image->source;
    float *target = image->target;
    ints nonfinite = {0};
    for (walk w = start_walk(image, CRK_PASS_APPLY, part); next_run(&w);) {
        const float *from = source + w.run.first;
        float *to = target + w.run.first;
        if (!masks || w.run.zone == CRK_INSIDE) {
            scale_run(to, from, &w.run, &by, wide, NULL, &nonfinite);
        } else if (w.run.zone == CRK_EDGE) {
            scale_run(to, from, &w.run, &by, wide, &how.fill, &nonfinite);
        } else {
            if (how.scans_outside) {
                scan_run(from, &w.run, &nonfinite);
            }
            fill_run(to, checked(splat(how.fill), &nonfinite), &w.run);
        }
    }
    part->nonfinite = any_nonfinite(nonfinite);
}

static void scale(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_cpu_scaling *how = settings;
    if (needs_doubles(how->normalizer, image->stage->input)) {
        scale_rows(image, *how, part, true);
    } else {
        scale_rows(image, *how, part, false);
    }
}

#endif
