/* A window: each pixel keeps its coordinates from the centre in a box of another size, and new
 * pixels are 0. */
#include "kernels/cuda/plain/plain.cuh"
#include "kernels/shared/window.h"

__global__ void crk_plain_window_pixels(const crk_plain_arguments a) {
    const crk_shape from = a.stage.input;
    const crk_shape to = a.stage.output;
    const crk_corner corner = crk_window_corner(&a.stage);
    const float *in = a.input();
    float *out = a.output();

    crk_coverage_counter coverage(a, CRK_PASS_WRITE);
    for (int64_t i = crk_first_index(); i < crk_pixels(to); i += crk_grid_size()) {
        const crk_cursor at = crk_cursor_at(i, to);
        const int x = corner.x + at.x;
        const int y = corner.y + at.y;
        const int z = corner.z + at.z;
        if (x >= 0 && x < from.nx && y >= 0 && y < from.ny && z >= 0 && z < from.nz) {
            coverage.store(out, i, in[crk_index_at(from, x, y, z)], CRK_INSIDE);
        } else {
            coverage.store(out, i, 0.0F, CRK_OUTSIDE);
        }
    }
    coverage.report();
}

crk_status crk_plain_window(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    return crk_make_plain(
        context, stage, op,
        {{crk_plain_window_pixels, "plain_window_pixels", CRK_OVER_PIXELS, true}});
}
