/* Where a window lies in its input, for the CPU and CUDA back ends alike. */
#ifndef CRK_KERNELS_SHARED_WINDOW_H
#define CRK_KERNELS_SHARED_WINDOW_H

#include "common/stage.h"

/* The indices in the input, which may be beyond it, of the window's pixel 0. */
typedef struct crk_corner {
    int x, y, z;
} crk_corner;

CRK_INLINE crk_corner crk_window_corner(const crk_stage *stage) {
    const double *center = stage->region.center;
    const crk_corner corner = {(int)(stage->input.nx / 2 - stage->output.nx / 2) + (int)center[0],
                               (int)(stage->input.ny / 2 - stage->output.ny / 2) + (int)center[1],
                               (int)(stage->input.nz / 2 - stage->output.nz / 2) + (int)center[2]};
    return corner;
}

#endif
