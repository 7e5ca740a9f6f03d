/* Filters and resizing of any size: filter.cu and resize.cu between cuFFT's transforms. */
#include "kernels/cuda/plain/fourier.cuh"

static crk_status tabulate_gains(crk_context *context, crk_fourier_arguments *a) {
    const int64_t count = crk_pixels(crk_half_spectrum(a->stage.input));
    crk_kernel<crk_fourier_arguments> kernel;
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &a->gains, count, "a filter's table"));
    CRK_TRY(kernel.prepare(context, crk_plain_tabulate_gains, "plain_tabulate_gains"));
    return kernel.launch_threads(count, *a, context->stream);
}

static crk_status add_kernels(crk_context *context, crk_fourier_arguments *a,
                              crk_fourier_kernels *kernels) {
    const crk_stage &stage = a->stage;
    const int64_t in = crk_pixels(crk_half_spectrum(stage.input));
    const int64_t out = crk_pixels(crk_half_spectrum(stage.output));
    const bool own_gains = crk_has_own_gains(&stage);
    if (stage.resizes) {
        CRK_TRY(
            crk_own(context, CRK_SCRATCH, &a->resized, a->route.batch * out, "resized spectra"));
    }
    /* Each warp ends with atomics on its image's record, so a filter has no more than the GPU
     * holds.
     */
    return kernels->add(
        context, {{crk_plain_filter, "plain_filter", stage.filters && !own_gains, in, INT32_MAX},
                  {crk_plain_own_filter, "plain_own_filter", own_gains, in, INT32_MAX},
                  {crk_plain_resize, "plain_resize", stage.resizes, out, CRK_ELEMENTS_PER_THREAD}});
}

crk_status crk_plain_fourier(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    crk_fourier_arguments a = {};
    CRK_TRY(crk_set_fourier_arguments(context, stage, &a));
    CRK_TRY(stage->filters ? tabulate_gains(context, &a) : CRK_OK);
    return crk_make_cufft(context, a, add_kernels, op);
}
