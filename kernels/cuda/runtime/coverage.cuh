/* What every kernel needs to count its coverage, first in each thread's registers and then by
 * integer atomics, and to watch for NaNs. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_COVERAGE_CUH
#define CRK_KERNELS_CUDA_RUNTIME_COVERAGE_CUH

#include "kernels/cuda/runtime/operation.cuh"

static constexpr unsigned crk_whole_warp = 0xFFFFFFFFU;

/* What follows from `value` is cheap to work out, and there are no registers to keep it in. This
 * stops the compiler from doing it once, ahead of a loop. */
static inline __device__ unsigned crk_unhoisted(unsigned value) {
    asm volatile("" : "+r"(value));
    return value;
}

/* Each lane ends with the same sum, added in the order of a fixed tree. */
template <class T>
static inline __device__ T crk_warp_sum(T value) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(crk_whole_warp, value, distance);
    }
    return value;
}

#if __CUDA_ARCH__ >= 800
static inline __device__ uint32_t crk_warp_sum(uint32_t value) {
    return __reduce_add_sync(crk_whole_warp, value);
}
#endif

/* For an audit. The visit map has a byte for each element, and atomics take whole words. */
static inline __device__ void crk_note_visit(uint8_t *visits, uint64_t index) {
    atomicAdd((unsigned *)visits + index / 4, 1U << 8 * (index % 4));
}

/* Watches for a NaN or infinity at one instruction a value: either times zero is NaN. */
struct crk_finite_watch {
    float residue = 0;

    __device__ void see(float value) {
        residue = fmaf(value, 0, residue);
    }
    __device__ bool found() const {
        return residue != 0;
    }
    __device__ void report(crk_record *record) const {
        if (found()) {
            atomicOr(&record->flags, CRK_FLAG_NONFINITE);
        }
    }
};

#endif
