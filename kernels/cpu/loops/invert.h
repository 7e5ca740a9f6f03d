/* v becomes -v. */
#ifndef CRK_KERNELS_CPU_LOOPS_INVERT_H
#define CRK_KERNELS_CPU_LOOPS_INVERT_H

#include "kernels/cpu/loops/walk.h"

static void invert(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const float *source = image->source;
    float *target = image->target;
    ints nonfinite = {0};
    for (walk w = start_walk(image, CRK_PASS_APPLY, part); next_run(&w);) {
        for (int64_t i = 0; i < w.run.count; i += WIDTH) {
            const floats pixels = read_run(source + w.run.first, &w.run, i);
            write_run(target + w.run.first, &w.run, i, -checked(pixels, &nonfinite));
        }
    }
    part->nonfinite = any_nonfinite(nonfinite);
}

#endif
