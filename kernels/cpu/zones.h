/* An image as runs of pixels in one zone, so that no loop works out the geometry of a pixel. */
#ifndef CRK_KERNELS_CPU_ZONES_H
#define CRK_KERNELS_CPU_ZONES_H

#include "kernels/cpu/vector/vector.h"

/* How far past the end of a row's weights or noise a loop may write. */
enum { CRK_CPU_ROW_SLACK = 128 };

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

#define crk_cpu_prepare_zones VECTORISED(crk_cpu_prepare_zones)
#define crk_cpu_release_zones VECTORISED(crk_cpu_release_zones)
#define crk_cpu_runs_of VECTORISED(crk_cpu_runs_of)

/* The `prepare` and `release` of every operation that has a region. */
bool crk_cpu_prepare_zones(const crk_stage *stage, int threads, crk_cpu_prepared *prepared);
void crk_cpu_release_zones(void *tables);

/* The runs of the rows `begin` to `end - 1`, which are at most a part: from the stage's table, or
 * else traced into `lines`, after room for one row of the loop's own. Where an image's two passes
 * have the same zones, the first traces into the image's scratch and the second finds them there.
 */
crk_cpu_runs crk_cpu_runs_of(const crk_cpu_image *image, int pass, int64_t begin, int64_t end,
                             void *lines);

#endif
