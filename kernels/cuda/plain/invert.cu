/* v becomes -v. After a normalisation this is part of its scale instead. */
#include "kernels/cuda/plain/sweep.cuh"

struct crk_invert {
    __device__ float fetch(const crk_work &work, const crk_element &pixel) const {
        return work.input.of(pixel.image)[pixel.index];
    }

    __device__ crk_zone finish(const crk_work &work, const crk_element &pixel, float value,
                               crk_finite_watch &watch) const {
        watch.see(value);
        work.output.of(pixel.image)[pixel.index] = -value;
        return CRK_INSIDE;
    }
};

crk_status crk_cuda_invert(crk_context *context, crk_stage *stage, crk_operation *operation) {
    crk_sweep<crk_invert> *sweep = nullptr;
    CRK_TRY(crk_begin_operation(context, operation, "one sweep", &sweep));
    return sweep->prepare(context, "invert", stage->input, CRK_PASS_APPLY);
}
