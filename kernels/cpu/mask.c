/* The background value b = sum(w v) / sum(w), and the blend (1 - w) v + w fill. */
#include "kernels/cpu/loops/noise.h"
#include "kernels/cpu/loops/walk.h"
#include "kernels/cpu/statistics.h"
#include "kernels/shared/geometry.h"

typedef struct blend_settings {
    bool has_fill;     /* if not, every pixel is kept */
    float value;       /* the fill, or the mean of the noise */
    const float *fill; /* if not NULL, one for each pixel */
    bool spreads;      /* that image is of unit noise, to be given the mean and deviation */
    bool scans_outside;
} blend_settings;

/* `into` has room for a whole last vector. */
INLINE const float *spread(float *into, const float *unit, int64_t count, const noise *like) {
    for (int64_t i = 0; i < count; i += WIDTH) {
        store_all(into + i, like->mean + like->deviation * load(unit + i, count - i));
    }
    return into;
}

/* The fill is `fills`, one for each pixel of the run, or if that is NULL `fill`. */
INLINE void blend_run(float *to, const float *from, pixel_run *run, const float *fills, floats fill,
                      ints *nonfinite) {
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

INLINE void blend_rows(const crk_cpu_image *image, const blend_settings *blending,
                       crk_cpu_part *part, bool one_fill) {
    const blend_settings how = *blending;
    const float *source = image->source;
    float *target = image->target;
    const bool scans_inside = image->options->scan_all;
    noise drawn = start_noise(image, how.value, (float)image->record->fill_deviation, part);
    ints nonfinite = {0};
    for (walk w = start_walk(image, CRK_PASS_APPLY, part); next_run(&w);) {
        const float *from = source + w.run.first;
        float *to = target + w.run.first;
        if (w.run.zone != CRK_INSIDE && how.has_fill) {
            if (w.run.zone == CRK_OUTSIDE && how.scans_outside) {
                scan_before_filling(from, &w.run, &nonfinite);
            }
            const float *fills = NULL;
            if (!one_fill) {
                fills = how.fill != NULL ? how.fill + w.run.first
                                         : noise_at(&drawn, w.run.first, w.run.count);
                fills = how.spreads ? spread(part->lines, fills, w.run.count, &drawn) : fills;
            }
            blend_run(to, from, &w.run, fills, splat(how.value), &nonfinite);
        } else if (source != target) {
            copy_run(to, from, &w.run, &nonfinite);
        } else if (scans_inside || w.run.zone != CRK_INSIDE) {
            scan_run(from, &w.run, &nonfinite);
        } else {
            skip_run(&w.run);
        }
    }
    part->nonfinite = any_nonfinite(nonfinite);
}

static void blend(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    if (crk_fill_has_image(image->stage->fill) || image->stage->fill == CRK_FILL_NOISE) {
        blend_rows(image, settings, part, false);
    } else {
        blend_rows(image, settings, part, true);
    }
}

static blend_settings settings_for(const crk_cpu_image *image, double background) {
    const crk_stage *stage = image->stage;
    blend_settings how = {.has_fill = (image->record->flags & CRK_FLAG_NO_BACKGROUND) == 0,
                          .value = (float)background,
                          /* A measuring pass has read the outside, except within a tube. */
                          .scans_outside = stage->measures ? crk_has_tube(image->region)
                                                           : image->options->scan_all};
    if (stage->fill == CRK_FILL_CONSTANT) {
        how.value = (float)stage->fill_value;
    } else if (stage->fill == CRK_FILL_VALUES) {
        how.value = *crk_floats_of(&image->job, CRK_OPERAND_FILL_VALUES, 0);
    } else if (crk_fill_has_image(stage->fill)) {
        how.spreads = crk_fill_spreads(stage->fill);
        how.fill = crk_floats_of(&image->job, CRK_OPERAND_FILL_IMAGES, 0);
    }
    return how;
}

static void run(const crk_cpu_image *image) {
    crk_record *record = image->record;
    double background = 0;
    if (image->stage->measures) {
        background = crk_cpu_measure_fill(image, CRK_PASS_MEASURE);
        if (!(record->flags & CRK_FLAG_NO_BACKGROUND)) {
            record->fill_mean = background + crk_level_before(&image->job, 0);
        }
    }
    if (image->stage->writes) {
        const blend_settings how = settings_for(image, background);
        crk_cpu_pass_over_rows(image, blend, &how);
    } else if (crk_has_operand(&image->job, CRK_OPERAND_BACKGROUND_VALUES)) {
        *crk_floats_of(&image->job, CRK_OPERAND_BACKGROUND_VALUES, 0) = (float)record->fill_mean;
    }
}

const crk_cpu_op VECTORISED(crk_cpu_mask) = {run, crk_cpu_prepare_zones, crk_cpu_release_zones};
