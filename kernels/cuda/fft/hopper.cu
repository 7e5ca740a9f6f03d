/* The H100's fixed kernels for filters and crops, and its general ones. */
#include "kernels/cuda/fft/hopper.cuh"

#define FORM(side, r1, r2, lines, block, most_threads)                                             \
    case side:                                                                                     \
        return CRK_FFT_FORM(crk_hopper_fft_kernel, "fft<" #side ">", most_threads, lines, block,   \
                            crk_fixed_factors<r1, r2, false>);

crk_fft_form crk_fixed_fft_form(crk_factors factors) {
    switch (factors.r1 * factors.r2) {
        CRK_FOR_EACH_FIXED_SIDE(FORM)
    default:
        return {};
    }
}

crk_fft_form crk_lean_fft_form(crk_factors factors, bool with_extras) {
    const int larger = max(factors.r1, factors.r2);
    if (larger <= 12 && !with_extras) {
        return CRK_FFT_FORM(crk_hopper_fft_kernel, "fft<up to 12>", 1024, 0, 0,
                            crk_any_factors<12, false>);
    }
    if (larger > 16 && larger <= 24) {
        return CRK_FFT_FORM(crk_hopper_fft_kernel, "fft<up to 24>", 640, 0, 0,
                            crk_any_factors<24, true>);
    }
    return {};
}
