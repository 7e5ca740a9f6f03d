/* The H100's fixed kernels that also extract, apply a table or CTF, store powers and draw noise. */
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
