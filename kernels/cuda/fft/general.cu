/* The kernel of fft.cuh for any two factors. The larger one sets the registers, and so how many
 * threads a multiprocessor holds. */
#include "kernels/cuda/fft/kernel.cuh"

template <class Factors, int most_threads>
__global__ void __launch_bounds__(most_threads, 1)
    crk_general_fft_kernel(const crk_fft_arguments a) {
    crk_run_tasks<Factors>(a);
}

crk_fft_form crk_general_fft_form(crk_factors factors) {
    return max(factors.r1, factors.r2) <= 16
               ? CRK_FFT_FORM(crk_general_fft_kernel, "fft<up to 16, extras>", 768, 0, 0,
                              crk_any_factors<16, true>)
               : CRK_FFT_FORM(crk_general_fft_kernel, "fft<up to 32, extras>", 512, 0, 0,
                              crk_any_factors<32, true>);
}
