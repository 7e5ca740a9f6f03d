/* A window: each pixel keeps its coordinates from the centre in a box of another size or place. */
#include "kernels/cuda/plain/plain.cuh"
#include "kernels/shared/window.h"

/* A thread asks for this many pixels before it stores any, or it would mostly wait for memory. */
enum { AT_ONCE = 8 };

__global__ void crk_plain_window_pixels(const crk_plain_arguments a) {
    const crk_shape to = a.stage.output;
    const crk_placement from = crk_placement_of(&a.stage, a.settings());
    const float fill = crk_window_fill(&a.job, blockIdx.y, a.stage.fill, a.stage.fill_value);
    const float *in = a.input();
    float *out = a.output();

    /* `at` is crk_cursor_at(i), moved along with i so that the loop need not divide. */
    const crk_cursor step = crk_cursor_at(crk_grid_size(), to);
    crk_cursor at = crk_cursor_at(crk_first_index(), to);
    crk_coverage_counter coverage(a, CRK_PASS_WRITE);
    for (int64_t first = crk_first_index(); first < crk_pixels(to);
         first += AT_ONCE * crk_grid_size()) {
        float values[AT_ONCE];
        bool within[AT_ONCE];
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) {
            const int x = crk_nearest_index(from.x, at.x);
            const int y = crk_nearest_index(from.y, at.y);
            const int z = crk_nearest_index(from.z, at.z);
            within[j] =
                x == from.x.corner + at.x && y == from.y.corner + at.y && z == from.z.corner + at.z;
            values[j] = in[crk_index_at(from.source, x, y, z)];
            at = crk_cursor_after(at, step, to);
        }
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) {
            const int64_t i = first + j * crk_grid_size();
            if (i < crk_pixels(to)) {
                const bool copies = within[j] || a.stage.window.repeats_edge;
                coverage.store(out, i, copies ? from.scale * values[j] : fill,
                               within[j] ? CRK_INSIDE : CRK_OUTSIDE);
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
