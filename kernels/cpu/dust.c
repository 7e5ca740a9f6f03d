/* Pixels too far above, then too far below, the background's mean become draws from its
 * distribution. */
#include <float.h>

#include "kernels/cpu/loops/walk.h"
#include "kernels/cpu/statistics.h"
#include "kernels/shared/fit.h"
#include "kernels/shared/random.h"

typedef struct dust_settings {
    double mean, deviation; /* of the pixels as they are stored */
    double white, black;    /* in deviations; 0 for none */
    float low, high;        /* no pixel between these is dust */
    float level;            /* to take off every pixel */
} dust_settings;

static double redraw(const crk_cpu_image *image, const dust_settings *how, uint32_t stream,
                     int64_t pixel, crk_cpu_part *part) {
    const float normal = crk_normal(image->job.seed, stream, crk_key_of(&image->job, 0), pixel);
    part->dust++;
    return how->mean + how->deviation * normal;
}

static void judge_pixel(const crk_cpu_image *image, const dust_settings *how, int64_t pixel,
                        double v, crk_cpu_part *part) {
    part->nonfinite |= !isfinite(v);
    if (how->white > 0 && v - how->mean > how->white * how->deviation) {
        v = redraw(image, how, CRK_STREAM_WHITE_DUST, pixel, part);
    }
    if (how->black > 0 && v - how->mean < -how->black * how->deviation) {
        v = redraw(image, how, CRK_STREAM_BLACK_DUST, pixel, part);
    }
    image->target[pixel] = (float)(v - how->level);
    part->nonfinite |= !isfinite(image->target[pixel]);
}

/* Dust is rare, so a vector is written whole, if at all, and its few outliers are written again. */
static void replace_dust(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const dust_settings how = *(const dust_settings *)settings;
    const float *source = image->source;
    float *target = image->target;
    const bool writes_all = source != target || how.level != 0;
    for (walk w = start_walk(image, CRK_PASS_APPLY, part); next_run(&w);) {
        for (int64_t i = 0; i < w.run.count; i += WIDTH) {
            floats pixels;
            if (writes_all) {
                pixels = read_run(source + w.run.first, &w.run, i);
                write_run(target + w.run.first, &w.run, i, pixels - how.level);
            } else {
                pixels = take_from_run(source + w.run.first, &w.run, i);
            }
            unsigned suspects = lanes_beyond(pixels, splat(how.low), splat(how.high)) &
                                ((1U << crk_min(w.run.count - i, WIDTH)) - 1);
            for (; suspects != 0; suspects &= suspects - 1) {
                const int lane = __builtin_ctz(suspects);
                judge_pixel(image, settings, w.run.first + i + lane, pixels[lane], part);
            }
        }
    }
}

static void run(const crk_cpu_image *image) {
    crk_record *record = image->record;
    crk_cpu_measure_background(image);
    const double level = crk_level_before(&image->job, 0);
    const bool replaces = (record->flags & (CRK_FLAG_BLANK | CRK_FLAG_NO_BACKGROUND)) == 0;
    dust_settings how = {.mean = record->mean - level,
                         .deviation = record->deviation,
                         .white = replaces ? image->stage->white_dust : 0,
                         .black = replaces ? image->stage->black_dust : 0,
                         .low = -FLT_MAX,
                         .high = FLT_MAX,
                         .level = crk_dust_level(record, record->flags, level)};
    record->level = level + how.level;
    /* Rounded inwards: a pixel beyond these is then judged in double precision. */
    if (how.white > 0) {
        how.high = nextafterf((float)(how.mean + how.white * how.deviation), -INFINITY);
    }
    if (how.black > 0) {
        how.low = nextafterf((float)(how.mean - how.black * how.deviation), INFINITY);
    }
    crk_cpu_pass_over_rows(image, replace_dust, &how);
}

const crk_cpu_op VECTORISED(crk_cpu_dust) = {run, crk_cpu_prepare_zones, crk_cpu_release_zones};
