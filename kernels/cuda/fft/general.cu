/* The kernel of fft.cuh for any two factors, in four sizes: the larger factor sets the registers,
 * and so how many threads a multiprocessor holds. */
#include "kernels/cuda/fft/kernel.cuh"

template <int largest, int most_threads>
__global__ void __launch_bounds__(most_threads, 1)
    crk_general_fft_kernel(const crk_fft_arguments a) {
    crk_run_tasks<crk_any_factors<largest>>(a);
}

#define FORM(largest, most_threads)                                                                \
    {                                                                                              \
        crk_general_fft_kernel<largest, most_threads>, "fft<up to " #largest ">",                  \
            crk_any_factors<largest>::longest_line, most_threads, 0, 0                             \
    }

crk_fft_form crk_general_fft_form(crk_factors factors) {
    const int larger = max(factors.r1, factors.r2);
    if (larger <= 12) {
        return FORM(12, 1024);
    }
    if (larger <= 16) {
        return FORM(16, 768);
    }
    if (larger <= TUNE("T_MID", 24)) {
        return FORM(24, 640);
    }
    return FORM(32, 512);
}
