/* The kernel of fft.cuh with its factors as constants, for the most common boxes. It saves
 * instructions, which are the limit only on a GPU with the H100's memory, so only that gets it. */
#include "kernels/cuda/fft/kernel.cuh"

template <int r1, int r2, int most_threads>
__global__ void __launch_bounds__(most_threads, 1) crk_fixed_fft_kernel(const crk_fft_arguments a) {
#if CRK_ON_HOPPER
    crk_run_tasks<crk_fixed_factors<r1, r2>>(a);
#else
    (void)a;
#endif
}

#define FORM(side, r1, r2, lines, block, most_threads)                                             \
    case side:                                                                                     \
        return {crk_fixed_fft_kernel<r1, r2, most_threads>,                                        \
                "fft<" #side ">",                                                                  \
                crk_fixed_factors<r1, r2>::longest_line,                                           \
                most_threads,                                                                      \
                lines,                                                                             \
                block};

crk_fft_form crk_fixed_fft_form(crk_factors factors) {
    switch (factors.r1 * factors.r2) {
        CRK_FOR_EACH_FIXED_SIDE(FORM)
    default:
        return {};
    }
}
