/* Crops, or pads with zeros, about the centre. */
#include "kernels/cuda/plain/sweep.cuh"

struct crk_window {
    crk_shape from;
    crk_cursor shift; /* from a position in the output to the same one in the input */

    /* The index in the input, or -1 beyond its box. */
    __device__ int64_t source(crk_cursor at) const {
        const int x = at.x + shift.x;
        const int y = at.y + shift.y;
        const int z = at.z + shift.z;
        const bool within = x >= 0 && x < from.nx && y >= 0 && y < from.ny && z >= 0 && z < from.nz;
        return within ? (z * from.ny + y) * from.nx + x : -1;
    }

    __device__ float fetch(const crk_work &work, const crk_element &pixel) const {
        const int64_t index = source(pixel.at);
        return index < 0 ? 0 : work.input.of(pixel.image)[index];
    }

    __device__ crk_zone finish(const crk_work &work, const crk_element &pixel, float value,
                               crk_finite_watch &watch) const {
        watch.see(value);
        work.output.of(pixel.image)[pixel.index] = value;
        return source(pixel.at) < 0 ? CRK_OUTSIDE : CRK_INSIDE;
    }
};

crk_status crk_cuda_window(crk_context *context, crk_stage *stage, crk_operation *operation) {
    const crk_shape from = stage->input;
    const crk_shape to = stage->output;
    crk_sweep<crk_window> *sweep = nullptr;
    CRK_TRY(crk_begin_operation(context, operation, "one sweep", &sweep));
    sweep->op = {from,
                 {(int)(from.nx / 2 - to.nx / 2), (int)(from.ny / 2 - to.ny / 2),
                  (int)(from.nz / 2 - to.nz / 2)}};
    return sweep->prepare(context, "window", to, CRK_PASS_APPLY);
}
