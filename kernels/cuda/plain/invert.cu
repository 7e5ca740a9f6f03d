/* v becomes -v. */
#include "kernels/cuda/plain/plain.cuh"

__global__ void crk_plain_invert_pixels(const crk_plain_arguments a) {
    const int64_t pixels = crk_pixels(a.stage.input);
    const float *in = a.input();
    float *out = a.output();

    crk_coverage_counter coverage(a, CRK_PASS_WRITE);
    for (int64_t i = crk_first_index(); i < pixels; i += crk_grid_size()) {
        coverage.store(out, i, -in[i], CRK_INSIDE);
    }
    coverage.report();
}

crk_status crk_plain_invert(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    return crk_make_plain(
        context, stage, op,
        {{crk_plain_invert_pixels, "plain_invert_pixels", CRK_OVER_PIXELS, true}});
}
