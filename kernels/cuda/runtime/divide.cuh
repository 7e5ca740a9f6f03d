/* Division by a number that the host knows, as a multiplication. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_DIVIDE_CUH
#define CRK_KERNELS_CUDA_RUNTIME_DIVIDE_CUH

#include <cuda_runtime.h>
#include <stdint.h>

/* From 2 on, and exact while its product with the dividend has 32 bits. It takes one instruction.
 */
struct crk_small_divisor {
    int value;
    unsigned reciprocal;

    static __host__ __device__ constexpr crk_small_divisor of(int value) {
        return {value, UINT32_MAX / value + 1};
    }
    __device__ unsigned divide(unsigned number) const {
        return __umulhi(number, reciprocal);
    }
};

/* From 1 on, and exact while that product has 63 bits. */
struct crk_divisor {
    unsigned value;
    uint64_t reciprocal;

    static crk_divisor of(int64_t value) {
        return {(unsigned)value, UINT64_MAX / value};
    }
    template <class Number>
    __device__ Number divide(Number number) const {
        return (Number)__umul64hi(number + 1, reciprocal);
    }
};

#endif
