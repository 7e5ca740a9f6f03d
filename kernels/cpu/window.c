/* Copies what the input covers of the window, and fills the rest. */
#include "kernels/shared/window.h"
#include "kernels/cpu/loops/run.h"

/* The next `count` pixels are those at `from`, scaled. */
INLINE void append_pixels(float *target, pixel_run *run, int64_t count, const float *from,
                          float scale, ints *nonfinite) {
    float *to = target + run->first;
    run->count = count;
    if (to == from && scale == 1) {
        scan_run(from, run, nonfinite);
    } else {
        for (int64_t i = 0; i < count; i += WIDTH) {
            write_run(to, run, i, checked(scale * read_run(from, run, i), nonfinite));
        }
    }
    end_run(run);
}

INLINE void append_value(float *target, pixel_run *run, int64_t count, float value,
                         ints *nonfinite) {
    run->count = count;
    run->zone = CRK_OUTSIDE;
    fill_run(target + run->first, checked(splat(count > 0 ? value : 0), nonfinite), run);
    end_run(run);
}

static void window_rows(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_placement at = *(const crk_placement *)settings;
    const crk_stage *stage = image->stage;
    const crk_shape to = stage->output;
    const bool repeats = stage->window.repeats_edge;
    const float fill = crk_window_fill(&image->job, 0, stage->fill, stage->fill_value);
    const int64_t begin = crk_max(at.x.begin - at.x.corner, 0);
    const int64_t end = crk_min(at.x.end - at.x.corner, to.nx);
    pixel_run run =
        start_runs(start_counting(image, CRK_PASS_WRITE, part), part->begin * to.nx, to.nx);
    run.ahead = crk_ceil_div(AHEAD_PIXELS, to.nx) * at.source.nx;
    ints nonfinite = {0};
    for (int64_t row = part->begin; row < part->end; row++) {
        const int y = crk_nearest_index(at.y, (int)(row % to.ny));
        const int z = crk_nearest_index(at.z, (int)(row / to.ny));
        const bool within =
            crk_is_within(at.y, (int)(row % to.ny)) && crk_is_within(at.z, (int)(row / to.ny));
        if (begin >= end || !(within || repeats)) {
            append_value(image->target, &run, to.nx, fill, &nonfinite);
            continue;
        }
        const float *pixels =
            image->source + ((z * at.source.ny + y) * at.source.nx + at.x.corner + begin);
        append_value(image->target, &run, begin, repeats ? pixels[0] : fill, &nonfinite);
        run.zone = within ? CRK_INSIDE : CRK_OUTSIDE;
        append_pixels(image->target, &run, end - begin, pixels, at.scale, &nonfinite);
        append_value(image->target, &run, to.nx - end, repeats ? pixels[end - begin - 1] : fill,
                     &nonfinite);
    }
    end_runs(&run);
    part->nonfinite = any_nonfinite(nonfinite);
}

static void run(const crk_cpu_image *image) {
    const crk_placement placement = crk_placement_of(image->stage, crk_settings_of(&image->job, 0));
    crk_cpu_pass_over_rows(image, window_rows, &placement);
}

const crk_cpu_op VECTORISED(crk_cpu_window) = {.run = run};
