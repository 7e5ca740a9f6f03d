/* A window: each pixel keeps its coordinates from the centre in a box of another size or place. */
#include "kernels/cuda/plain/plain.cuh"
#include "kernels/shared/window.h"

/* A thread takes one column of so many rows, and asks for all of them before it stores any, or it
 * would mostly wait for memory. */
enum { ROWS = 8 };

__global__ void crk_plain_window_pixels(const crk_plain_arguments a) {
    const crk_shape to = a.stage.output;
    const crk_shape strips = {to.nx, crk_ceil_div(to.ny, ROWS), to.nz};
    const crk_placement from = crk_placement_of(&a.stage, a.settings());
    const float fill = crk_window_fill(&a.job, blockIdx.y, a.stage.fill, a.stage.fill_value);
    float *out = a.output();

    crk_coverage_counter coverage(a, CRK_PASS_WRITE);
    for (int64_t strip = crk_first_index(); strip < crk_pixels(strips); strip += crk_grid_size()) {
        const crk_cursor at = crk_cursor_at(strip, strips);
        const int x = crk_nearest_index(from.x, at.x);
        const int z = crk_nearest_index(from.z, at.z);
        const float *column = a.input() + crk_index_at(from.source, x, 0, z);
        float values[ROWS];
#pragma unroll
        for (int j = 0; j < ROWS; j++) {
            values[j] = column[crk_nearest_index(from.y, at.y * ROWS + j) * from.source.nx];
        }
        const bool in_column = crk_is_within(from.x, at.x) && crk_is_within(from.z, at.z);
        int64_t i = crk_index_at(to, at.x, at.y * ROWS, at.z);
#pragma unroll
        for (int j = 0; j < ROWS; j++, i += to.nx) {
            const int y = at.y * ROWS + j;
            const bool within = in_column && crk_is_within(from.y, y);
            const bool copies = within || a.stage.window.repeats_edge;
            if (y < (int)to.ny) {
                coverage.store(out, i, copies ? from.scale * values[j] : fill,
                               within ? CRK_INSIDE : CRK_OUTSIDE);
            }
        }
    }
    coverage.report();
}

crk_status crk_plain_window(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    return crk_make_plain(
        context, stage, op,
        {{crk_plain_window_pixels, "plain_window_pixels", CRK_OVER_PIXELS, true}});
}
