/* v becomes -v. */
#ifndef CRK_KERNELS_CPU_LOOPS_INVERT_H
#define CRK_KERNELS_CPU_LOOPS_INVERT_H

#include "kernels/cpu/loops/walk.h"

static void invert(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const crk_cpu_zones zones = zones_of(image, CRK_PASS_APPLY);
    const float *source = image->source;
    float *target = image->target;
    ints poison = {0};
    for (walk w = start_walk(image, &zones, CRK_PASS_APPLY, part); next_run(&w);) {
        const int64_t end = w.run.first + w.run.count;
        for (int64_t i = w.run.first; i < end; i += WIDTH) {
            store(target + i, -checked(load(source + i, end - i), &poison), end - i);
        }
    }
    part->nonfinite = is_poisoned(poison);
}

#endif
