/* Copies what the input covers, and clears the rest. */
#ifndef CRK_KERNELS_CPU_LOOPS_WINDOW_H
#define CRK_KERNELS_CPU_LOOPS_WINDOW_H

#include "kernels/cpu/loops/walk.h"

/* The index in the input of a run's first pixel. */
INLINE int64_t index_before_window(crk_shape from, crk_shape to, const pixel_run *run) {
    const int64_t ix = run->ix - to.nx / 2 + from.nx / 2;
    const int64_t iy = run->row % to.ny - to.ny / 2 + from.ny / 2;
    const int64_t iz = run->row / to.ny - to.nz / 2 + from.nz / 2;
    return (iz * from.ny + iy) * from.nx + ix;
}

static void window(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    ints nonfinite = {0};
    for (walk w = start_walk(image, CRK_PASS_APPLY, part); next_run(&w);) {
        float *to = image->target + w.run.first;
        if (w.run.zone == CRK_INSIDE) {
            const int64_t from =
                index_before_window(image->stage->input, image->stage->output, &w.run);
            copy_run(to, image->source + from, &w.run, &nonfinite);
        } else {
            fill_run(to, splat(0), &w.run);
        }
    }
    part->nonfinite = any_nonfinite(nonfinite);
}

#endif
