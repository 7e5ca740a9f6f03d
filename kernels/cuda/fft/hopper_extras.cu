/* The H100's kernels that also extract, apply a table or CTF, store powers and draw noise. */
#include "kernels/cuda/fft/hopper.cuh"

#define FORM(side, r1, r2, lines, block, most_threads)                                             \
    case side:                                                                                     \
        return CRK_FFT_FORM(crk_hopper_fft_kernel, "fft<" #side ", extras>", most_threads, lines,  \
                            block, crk_fixed_factors<r1, r2, true>);

crk_fft_form crk_fixed_fft_form_with_extras(crk_factors factors) {
    switch (factors.r1 * factors.r2) {
        CRK_FOR_EACH_PARTICLE_SIDE(FORM)
    default:
        return {};
    }
}

crk_fft_form crk_lean_fft_form_with_extras(crk_factors factors) {
    const int larger = max(factors.r1, factors.r2);
    return larger > 16 && larger <= 24
               ? CRK_FFT_FORM(crk_hopper_fft_kernel, "fft<up to 24, extras>", 640, 0, 0,
                              crk_any_factors<24, true>)
               : crk_fft_form{};
}
