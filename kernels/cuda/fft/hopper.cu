/* More forms of the kernel of fft.cuh, which save instructions or registers. Those are the limit
 * only on a GPU with the H100's memory, and each form takes long to compile, so only that GPU gets
 * them. */
#include "kernels/cuda/fft/kernel.cuh"

template <class Factors, int most_threads>
__global__ void __launch_bounds__(most_threads, 1)
    crk_hopper_fft_kernel(const crk_fft_arguments a) {
#if CRK_ON_HOPPER
    crk_run_tasks<Factors>(a);
#else
    (void)a;
#endif
}

#define FORM(side, r1, r2, lines, block, most_threads)                                             \
    case side:                                                                                     \
        return CRK_FFT_FORM(crk_hopper_fft_kernel, "fft<" #side ">", most_threads, lines, block,   \
                            crk_fixed_factors<r1, r2>);

crk_fft_form crk_fixed_fft_form(crk_factors factors) {
    switch (factors.r1 * factors.r2) {
        CRK_FOR_EACH_FIXED_SIDE(FORM)
    default:
        return {};
    }
}

crk_fft_form crk_lean_fft_form(crk_factors factors) {
    const int larger = max(factors.r1, factors.r2);
    if (larger <= 12) {
        return CRK_FFT_FORM(crk_hopper_fft_kernel, "fft<up to 12>", 1024, 0, 0,
                            crk_any_factors<12>);
    }
    if (larger > 16 && larger <= 24) {
        return CRK_FFT_FORM(crk_hopper_fft_kernel, "fft<up to 24>", 640, 0, 0, crk_any_factors<24>);
    }
    return {};
}
