/* The kernel of fft.cuh for any two factors, in three sizes: the larger factor sets the registers,
 * and so how many threads a multiprocessor holds. */
#include "kernels/cuda/fft/kernel.cuh"

template <int largest, int most_threads>
__global__ void __launch_bounds__(most_threads, 1)
    crk_general_fft_kernel(const crk_fft_arguments a) {
    crk_run_tasks<crk_any_factors<largest>>(a);
}

crk_fft_form crk_general_fft_form(crk_factors factors) {
    const int larger = max(factors.r1, factors.r2);
    const int lines = larger <= 10 ? 32 : larger <= 20 ? 16 : 8;
    const int block = (int)crk_round_up(lines * larger, 32);
    if (larger <= 16) {
        return {crk_general_fft_kernel<16, 768>, "fft<up to 16>", lines, block};
    }
    if (larger <= TUNE("T_MID", 24)) {
        return {crk_general_fft_kernel<24, 640>, "fft<up to 24>", lines, block};
    }
    return {crk_general_fft_kernel<32, 512>, "fft<up to 32>", lines, block};
}
