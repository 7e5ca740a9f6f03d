/* An image as runs of pixels in one zone, so that no loop works out the geometry of a pixel. */
#ifndef CRK_KERNELS_CPU_ZONES_H
#define CRK_KERNELS_CPU_ZONES_H

#include "common/stage.h"

/* CRK_PASS_MEASURE, CRK_PASS_APPLY and CRK_PASS_MEASURE_MASK. */
enum { CRK_CPU_ZONED_PASSES = 3 };

/* A run never passes the end of its row. */
typedef struct crk_cpu_run {
    unsigned zone : 2;
    unsigned count : 30;
} crk_cpu_run;

/* A number of runs, and of the weights of their edge pixels. */
typedef struct crk_cpu_extent {
    int64_t runs, weights;
} crk_cpu_extent;

/* The runs of all rows, one after another. */
typedef struct crk_cpu_run_table {
    crk_cpu_extent *before_row; /* NULL for no table */
    crk_cpu_run *runs;
    float *weights;
} crk_cpu_run_table;

/* The zones of one pass. */
typedef struct crk_cpu_zones {
    const crk_stage *stage;
    crk_region region;
    const crk_cpu_run_table *table; /* NULL if each row is traced when it is met */
} crk_cpu_zones;

/* A thread's scratch in a pass over zones. Each array holds a row and CRK_CPU_ROW_SLACK more. */
typedef struct crk_cpu_row {
    crk_cpu_run *runs;
    float *weights;
    float *noise;
} crk_cpu_row;

enum { CRK_CPU_ROW_SLACK = 128 };

static inline int64_t crk_cpu_row_bytes(int64_t nx) {
    return 3 * (nx + CRK_CPU_ROW_SLACK) * (int64_t)sizeof(float);
}

static inline crk_cpu_row crk_cpu_row_in(void *lines, int64_t nx) {
    float *words = lines;
    const int64_t length = nx + CRK_CPU_ROW_SLACK;
    return (crk_cpu_row){lines, words + length, words + 2 * length};
}

/* `region` is the stage's own or an image's, and `tables` are the stage's. */
crk_cpu_zones crk_cpu_zones_of(const crk_stage *stage, const crk_region *region,
                               const crk_cpu_run_table *tables, int pass);

void crk_cpu_free_table(crk_cpu_run_table *table);

#endif
