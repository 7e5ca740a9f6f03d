/* v becomes (v - plane) / residual, and then its blend with the fill of a fused mask. */
#include "kernels/cpu/loops/walk.h"
#include "kernels/cpu/statistics.h"
#include "kernels/shared/fit.h"
#include "kernels/shared/geometry.h"

typedef struct scale_settings {
    crk_normalizer normalizer;
    float fill;
    bool scans_outside;
} scale_settings;

/* A normaliser, with its offset in two pieces for the sake of raw counts. */
typedef struct plane {
    crk_normalizer exact;
    float offset, offset_rest, slope_x, slope_y, scale;
    int64_t left, bottom; /* the coordinates of pixel 0 */
} plane;

INLINE plane plane_of(crk_normalizer exact, crk_shape shape) {
    const float offset = (float)exact.offset;
    return (plane){exact,
                   offset,
                   (float)(exact.offset - offset),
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

INLINE void scale_run(float *to, const float *from, pixel_run *run, const plane *by, bool wide,
                      const float *fill, ints *nonfinite) {
    const int64_t x = by->left + run->ix;
    const int64_t y = by->bottom + run->row;
    const float height = by->slope_y * (float)y + by->offset_rest;
    floats xs = __builtin_convertvector(lane_numbers() + (int32_t)x, floats);
    for (int64_t i = 0; i < run->count; i += WIDTH) {
        floats made = read_run(from, run, i);
        if (wide) {
            made = join_halves(normalized_doubles(lower_half(made), &by->exact, x + i, y),
                               normalized_doubles(upper_half(made), &by->exact, x + i + HALF, y));
        } else {
            made = (made - by->offset - (by->slope_x * xs + height)) * by->scale;
            xs += (float)WIDTH;
        }
        if (fill != NULL) {
            made = blended(made, splat(*fill), load(run->weights + i, run->count - i));
        }
        write_run(to, run, i, checked(made, nonfinite));
    }
}

INLINE void scale_rows(const crk_cpu_image *image, scale_settings how, crk_cpu_part *part,
                       bool wide) {
    const plane by = plane_of(how.normalizer, image->stage->input);
    const bool masks = image->stage->fused;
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
                scan_before_filling(from, &w.run, &nonfinite);
            }
            fill_run(to, checked(splat(how.fill), &nonfinite), &w.run);
        }
    }
    part->nonfinite = any_nonfinite(nonfinite);
}

static void scale(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const scale_settings *how = settings;
    if (needs_doubles(how->normalizer, image->stage->input)) {
        scale_rows(image, *how, part, true);
    } else {
        scale_rows(image, *how, part, false);
    }
}

static void measure_fused_mask(const crk_cpu_image *image, scale_settings *how) {
    const crk_stage *stage = image->stage;
    const double before = crk_cpu_measure_fill(image, CRK_PASS_MEASURE_MASK);
    how->fill = (float)stage->fill_value;
    how->scans_outside = crk_has_tube(&stage->fused_mask);
    if (stage->fill == CRK_FILL_BACKGROUND) {
        image->record->fill_mean = crk_normalized(how->normalizer, before, stage->fused_centroid_x,
                                                  stage->fused_centroid_y);
        how->fill = (float)image->record->fill_mean;
    }
}

static void run(const crk_cpu_image *image) {
    const crk_stage *stage = image->stage;
    crk_cpu_measure_background(image);
    if (!stage->writes) {
        return;
    }
    scale_settings how = {.normalizer =
                              crk_normalizer_of(image->record, image->record->flags, stage->ramp,
                                                stage->negate, crk_level_before(&image->job, 0))};
    if (stage->fused) {
        measure_fused_mask(image, &how);
    }
    crk_cpu_pass_over_rows(image, scale, &how);
}

const crk_cpu_op VECTORISED(crk_cpu_normalize) = {run, crk_cpu_prepare_zones,
                                                  crk_cpu_release_zones};
