/* More forms of the kernel of fft.cuh, which save instructions or registers. Those are the limit
 * only on a GPU with the H100's memory, and each form takes long to compile, so only that GPU gets
 * them. */
#ifndef CRK_KERNELS_CUDA_FFT_HOPPER_CUH
#define CRK_KERNELS_CUDA_FFT_HOPPER_CUH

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

#endif
