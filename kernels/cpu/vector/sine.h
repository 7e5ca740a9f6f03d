/* Sines and cosines, a vector at a time. */
#ifndef CRK_KERNELS_CPU_VECTOR_SINE_H
#define CRK_KERNELS_CPU_VECTOR_SINE_H

#include "kernels/cpu/vector/vector.h"

/* Of k / 2^bits turns, by Taylor series about the nearest quarter turn, cut off at 3e-8. */
INLINE void cosine_and_sine(ints k, int bits, floats *cosine, floats *sine) {
    const ints quarters = (k + (1 << (bits - 3))) >> (bits - 2);
    const floats t = __builtin_convertvector(k - quarters * (1 << (bits - 2)), floats) *
                     (float)(2 * M_PI / (1 << bits));
    const floats t2 = t * t;
    const floats c = 1 + t2 * (-0.5F + t2 * (1.0F / 24 + t2 * (-1.0F / 720 + t2 * (1.0F / 40320))));
    const floats s =
        t + t * t2 * (-1.0F / 6 + t2 * (1.0F / 120 + t2 * (-1.0F / 5040 + t2 * (1.0F / 362880))));
    const ints odd = (quarters & 1) != 0;
    const words sign = (words)(quarters & 2) << 30;
    *cosine = (floats)((words)choose(odd, -s, c) ^ sign);
    *sine = (floats)((words)choose(odd, c, s) ^ sign);
}

#endif
