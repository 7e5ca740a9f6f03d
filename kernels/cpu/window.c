/* Copies what the input covers of the window, and clears the rest. */
#include "kernels/shared/window.h"
#include "kernels/cpu/loops/run.h"

/* The next `count` pixels are those at `from`, or zeros if that is NULL. */
INLINE void append(float *target, pixel_run *run, int64_t count, const float *from,
                   ints *nonfinite) {
    run->count = count;
    run->zone = from != NULL ? CRK_INSIDE : CRK_OUTSIDE;
    if (from != NULL) {
        copy_run(target + run->first, from, run, nonfinite);
    } else {
        fill_run(target + run->first, splat(0), run);
    }
    end_run(run);
}

static void window_rows(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const crk_shape from = image->stage->input;
    const crk_shape to = image->stage->output;
    const crk_corner corner = crk_window_corner(image->stage);
    const int64_t begin = crk_max(-corner.x, 0);
    const int64_t end = crk_min(from.nx - corner.x, to.nx);
    pixel_run run =
        start_runs(start_counting(image, CRK_PASS_WRITE, part), part->begin * to.nx, to.nx);
    ints nonfinite = {0};
    for (int64_t row = part->begin; row < part->end; row++) {
        const int64_t y = corner.y + row % to.ny;
        const int64_t z = corner.z + row / to.ny;
        if (begin < end && y >= 0 && y < from.ny && z >= 0 && z < from.nz) {
            const float *pixels = image->source + ((z * from.ny + y) * from.nx + corner.x + begin);
            append(image->target, &run, begin, NULL, &nonfinite);
            append(image->target, &run, end - begin, pixels, &nonfinite);
            append(image->target, &run, to.nx - end, NULL, &nonfinite);
        } else {
            append(image->target, &run, to.nx, NULL, &nonfinite);
        }
    }
    end_runs(&run);
    part->nonfinite = any_nonfinite(nonfinite);
}

static void run(const crk_cpu_image *image) {
    crk_cpu_pass_over_rows(image, window_rows, NULL);
}

const crk_cpu_op VECTORISED(crk_cpu_window) = {.run = run};
