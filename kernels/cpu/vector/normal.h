/* From random words to Gaussian draws, a vector at a time. */
#ifndef CRK_KERNELS_CPU_VECTOR_NORMAL_H
#define CRK_KERNELS_CPU_VECTOR_NORMAL_H

#include "kernels/cpu/vector/sine.h"

/* ln(k / 2^24) as e ln 2 + 2 atanh((m - 1) / (m + 1)), for the m = k / 2^(e + 24) that lies within
 * a factor of sqrt 2 of 1. The series is cut off at 2e-9. */
INLINE floats log_of_fraction(ints k) {
    const int32_t root_half = 0x3F3504F3;
    const ints bits = (ints) __builtin_convertvector(k, floats) - root_half;
    const floats m = (floats)((bits & 0x7FFFFF) + root_half);
    const floats s = (m - 1) / (m + 1);
    const floats s2 = s * s;
    const floats series = 2 + s2 * (2.0F / 3 + s2 * (2.0F / 5 + s2 * (2.0F / 7 + s2 * (2.0F / 9))));
    return __builtin_convertvector((bits >> 23) - 24, floats) * (float)M_LN2 + s * series;
}

/* Two standard normal draws for each lane, from the top 24 bits of two words. */
INLINE void box_muller(ints first, ints second, floats *even, floats *odd) {
    const floats length = square_root(-2 * log_of_fraction(first + 1));
    cosine_and_sine(second, 24, even, odd);
    *even *= length;
    *odd *= length;
}

#endif
