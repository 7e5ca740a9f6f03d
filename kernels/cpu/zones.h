/* An image as runs of pixels in one zone, so that no loop works out the geometry of a pixel. */
#ifndef CRK_KERNELS_CPU_ZONES_H
#define CRK_KERNELS_CPU_ZONES_H

#include "common/stage.h"

enum {
    /* CRK_PASS_MEASURE, CRK_PASS_APPLY and CRK_PASS_MEASURE_MASK. */
    CRK_CPU_ZONED_PASSES = 3,
    /* How far past the end of a row's weights or noise a loop may write. */
    CRK_CPU_ROW_SLACK = 128
};

/* A run never passes the end of its row. */
typedef struct crk_cpu_run {
    unsigned zone : 2;
    unsigned count : 30;
} crk_cpu_run;

/* The runs of some rows, one after another, and the weights of their edge pixels. */
typedef struct crk_cpu_runs {
    crk_cpu_run *runs;
    float *weights;
} crk_cpu_runs;

/* A number of runs and of weights. */
typedef struct crk_cpu_extent {
    int64_t runs, weights;
} crk_cpu_extent;

typedef struct crk_cpu_run_table {
    crk_cpu_runs all;
    crk_cpu_extent *before_row; /* NULL for no table */
} crk_cpu_run_table;

void crk_cpu_free_table(crk_cpu_run_table *table);

#endif
