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

#define LEAN_FORM(largest, most_threads)                                                           \
    CRK_FFT_FORM(crk_hopper_fft_kernel, "fft<up to " #largest ">", most_threads, 0, 0,             \
                 crk_any_factors<largest, false>)

crk_fft_form crk_lean_fft_form(crk_factors factors) {
    const int larger = max(factors.r1, factors.r2);
    return larger <= 12   ? LEAN_FORM(12, 1024)
           : larger <= 16 ? crk_fft_form{}
           : larger <= 24 ? LEAN_FORM(24, 640)
                          : LEAN_FORM(32, 512);
}
