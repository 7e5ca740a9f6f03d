/* A spectrum of any size: cuFFT's forward transform, then |F|^2 or |F|, then the sums of shells.cu.
 */
#include "kernels/cuda/plain/fourier.cuh"

__global__ void crk_plain_powers(const crk_fourier_arguments a) {
    const crk_shape half = crk_half_spectrum(a.stage.input);
    const int pitch = crk_power_pitch(a.stage.input.nx);
    float *powers = a.powers + blockIdx.y * half.nz * half.ny * pitch;

    crk_coverage_counter coverage(a, CRK_PASS_POWERS);
    for (int64_t i = crk_first_index(); i < crk_pixels(half); i += crk_grid_size()) {
        const float2 value = a.spectrum()[a.place_of(i)];
        const float2 f = {value.x * a.scale, value.y * a.scale};
        const int64_t place = i + a.half_row.divide(i) * (pitch - half.nx);
        const float power = a.stage.amplitudes ? hypotf(f.x, f.y) : f.x * f.x + f.y * f.y;
        coverage.store(powers, place, i, power, CRK_INSIDE);
    }
    coverage.report();
}

static crk_status add_kernels(crk_context *context, crk_fourier_arguments *a,
                              crk_fourier_kernels *kernels) {
    const int64_t count = crk_pixels(crk_half_spectrum(a->stage.input));
    CRK_TRY(kernels->add(
        context, {{crk_plain_powers, "plain_powers", true, count, CRK_ELEMENTS_PER_THREAD}}));
    return crk_add_shell_sums(context, a->route.batch, a, kernels);
}

crk_status crk_plain_spectrum(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    crk_fourier_arguments a = {};
    CRK_TRY(crk_set_fourier_arguments(context, stage, &a));
    return crk_make_cufft(context, a, add_kernels, op);
}
