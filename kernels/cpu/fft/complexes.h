/* Vectors of complex numbers, and the legs of a butterfly. */
#ifndef CRK_KERNELS_CPU_FFT_COMPLEXES_H
#define CRK_KERNELS_CPU_FFT_COMPLEXES_H

#include "kernels/cpu/fft/plan.h"
#include "kernels/cpu/vector/vector.h"

typedef struct complexes {
    floats re, im;
} complexes;

INLINE complexes plus(complexes a, complexes b) {
    return (complexes){a.re + b.re, a.im + b.im};
}

INLINE complexes minus(complexes a, complexes b) {
    return (complexes){a.re - b.re, a.im - b.im};
}

/* a - i b and a + i b. */
INLINE complexes minus_i(complexes a, complexes b) {
    return (complexes){a.re + b.im, a.im - b.re};
}

INLINE complexes plus_i(complexes a, complexes b) {
    return (complexes){a.re - b.im, a.im + b.re};
}

INLINE complexes times(complexes a, floats factor) {
    return (complexes){a.re * factor, a.im * factor};
}

INLINE complexes rotated(complexes a, crk_cpu_root root) {
    return (complexes){a.re * root.re - a.im * root.im, a.re * root.im + a.im * root.re};
}

/* Copying by halves keeps the compiler from moving the struct in small pieces. */
INLINE complexes get(const complexes *from) {
    return (complexes){from->re, from->im};
}

INLINE void put(complexes *to, complexes value) {
    to->re = value.re;
    to->im = value.im;
}

/* The elements of one butterfly. Its output q is turned by root q * `turn`. */
typedef struct legs {
    complexes *first;
    int64_t stride;
    const crk_cpu_root *roots;
    int64_t turn;
} legs;

INLINE complexes leg(legs at, int q) {
    return get(&at.first[q * at.stride]);
}

INLINE void set_leg(legs at, int q, complexes value) {
    const bool turns = q != 0 && at.turn != 0;
    put(&at.first[q * at.stride], turns ? rotated(value, at.roots[q * at.turn]) : value);
}

#endif
