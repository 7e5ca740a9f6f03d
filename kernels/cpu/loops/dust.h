/* Copies the pixels, and redraws the few that are too far above, then too far below, the mean. */
#ifndef CRK_KERNELS_CPU_LOOPS_DUST_H
#define CRK_KERNELS_CPU_LOOPS_DUST_H

#include "kernels/cpu/loops/walk.h"

static double redraw(const crk_cpu_image *image, uint32_t stream, int64_t pixel,
                     crk_cpu_part *part) {
    const float normal =
        crk_normal(image->options->seed, stream, image->job->first_image + image->index, pixel);
    part->dust++;
    return image->record->mean + image->record->deviation * normal;
}

static void judge_pixel(const crk_cpu_image *image, bool replaces, int64_t pixel,
                        crk_cpu_part *part) {
    const double white = replaces ? image->stage->white_dust : 0;
    const double black = replaces ? image->stage->black_dust : 0;
    const crk_record *record = image->record;
    double v = image->source[pixel];
    part->nonfinite |= !isfinite(v);
    if (white > 0 && v - record->mean > white * record->deviation) {
        v = redraw(image, CRK_STREAM_WHITE_DUST, pixel, part);
    }
    if (black > 0 && v - record->mean < -black * record->deviation) {
        v = redraw(image, CRK_STREAM_BLACK_DUST, pixel, part);
    }
    image->target[pixel] = (float)v;
    part->nonfinite |= !isfinite((float)v);
}

static void replace_dust(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_cpu_dusting how = *(const crk_cpu_dusting *)settings;
    const float *source = image->source;
    float *target = image->target;
    for (walk w = start_walk(image, CRK_PASS_APPLY, part); next_run(&w);) {
        for (int64_t i = 0; i < w.run.count; i += WIDTH) {
            const floats pixels = read_run(source + w.run.first, &w.run, i);
            if (source != target) {
                write_run(target + w.run.first, &w.run, i, pixels);
            }
            unsigned suspects = lanes_beyond(pixels, splat(how.low), splat(how.high)) &
                                ((1U << crk_min(w.run.count - i, WIDTH)) - 1);
            for (; suspects != 0; suspects &= suspects - 1) {
                judge_pixel(image, how.replaces, w.run.first + i + __builtin_ctz(suspects), part);
            }
        }
    }
}

#endif
