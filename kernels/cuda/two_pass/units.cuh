/* A fragment's differences from a shift, in a unit that suits them, so that they can be squared and
 * added up without doubles, whatever their size. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_UNITS_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_UNITS_CUH

#include "kernels/cuda/two_pass/fragment.cuh"

struct crk_units {
    float scale;  /* a power of two, which takes the values that are left to units */
    int exponent; /* of the unit, as a double holds it */

    /* Infinite if a pixel was not finite, which leaves no sum finite. */
    __device__ double unit() const {
        return __hiloint2double(exponent << 20, 0);
    }
};

/* Leaves in `values` a multiple of v - shift for the pixels in `wanted`, and 0 for the others. In
 * units, their magnitudes add up to less than 2^29, and usually to over half of that. */
static inline __device__ crk_units crk_to_units(float (&values)[CRK_FRAGMENT_PIXELS],
                                                uint32_t wanted, float shift) {
    /* Neither half a difference nor the mean of such halves overflows. Rounding that up keeps it
     * from underflowing. */
    const float offset = -0.5F * shift;
    float mean = 0;
#pragma unroll
    for (int i = 0; i < CRK_FRAGMENT_PIXELS; i++) {
        values[i] = crk_has(wanted, i) ? fmaf(values[i], 0.5F, offset) : 0;
        mean = __fmaf_ru(fabsf(values[i]), 1.0F / CRK_FRAGMENT_PIXELS, mean);
    }
    int factor = 1; /* a difference is a value times two to this */
    if (mean > 0 && mean < 0x1p-100F) {
        /* The scale alone would be too large for a float. */
        factor -= 64;
        mean *= 0x1p64F;
#pragma unroll
        for (float &value : values) {
            value *= 0x1p64F;
        }
    }
    const int power = max((__float_as_int(mean) >> 23 & 0xFF) - 127, -100) - 23;
    return {__int_as_float((127 - power) << 23), mean < INFINITY ? 1023 + power + factor : 2047};
}

#endif
