/* The vector loops of one instruction set, and the settings that they take. */
#ifndef CRK_KERNELS_CPU_LOOPS_H
#define CRK_KERNELS_CPU_LOOPS_H

#include "kernels/cpu/cpu.h"
#include "kernels/shared/fit.h"

typedef struct crk_cpu_measuring {
    int pass;
    double shift;
    bool squares; /* sum w d d too */
    bool ramp;    /* and w x d and w y d */
    bool scans_inside;
} crk_cpu_measuring;

typedef struct crk_cpu_blending {
    bool has_fill;     /* if not, every pixel is kept */
    float value;       /* the fill, or the mean of the noise */
    float deviation;   /* of the noise */
    const float *fill; /* if not NULL, one for each pixel */
    bool scans_outside;
} crk_cpu_blending;

/* A pixel is normalised, and then blended to `fill` in the zones of a fused mask. */
typedef struct crk_cpu_scaling {
    crk_normalizer normalizer;
    float fill;
    bool scans_outside;
} crk_cpu_scaling;

/* No pixel from `low` to `high` is dust. */
typedef struct crk_cpu_dusting {
    bool replaces;
    float low, high;
} crk_cpu_dusting;

struct crk_cpu_loops {
    const char *name;
    int width; /* floats in a vector */

    /* Lists the rows `begin` to `end - 1` of a stage's output, and returns how much it wrote. */
    crk_cpu_extent (*trace_rows)(const crk_stage *stage, const crk_region *region, int64_t begin,
                                 int64_t end, crk_cpu_runs into);

    /* Over rows */
    crk_cpu_loop *measure;      /* crk_cpu_measuring */
    crk_cpu_loop *blend;        /* crk_cpu_blending */
    crk_cpu_loop *scale;        /* crk_cpu_scaling */
    crk_cpu_loop *replace_dust; /* crk_cpu_dusting */
    crk_cpu_loop *window, *invert;

    /* See fourier.h. The first and the last take a float to subtract from, or add to, all pixels.
     */
    crk_cpu_loop *forward_rows, *forward_middle, *filter_columns, *inverse_middle, *inverse_rows;

    /* Over rows, then over strips of CRK_CPU_STRIP columns; all take crk_shaping. */
    crk_cpu_loop *along_x, *along_y, *along_z;
};

enum { CRK_CPU_STRIP = 16 };

extern const crk_cpu_loops crk_cpu_baseline_loops;
#ifdef __x86_64__
extern const crk_cpu_loops crk_cpu_avx2_loops, crk_cpu_avx512_loops;
#endif

#endif
