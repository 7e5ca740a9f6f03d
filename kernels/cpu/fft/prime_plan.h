/* The order of legs and the blocks for the butterflies of primes.h. */
#ifndef CRK_KERNELS_CPU_FFT_PRIME_PLAN_H
#define CRK_KERNELS_CPU_FFT_PRIME_PLAN_H

#include <stdbool.h>

enum { CRK_CPU_MAX_BLOCK = 7 };

/* Leg j is paired with leg radix - j. The pairs are cut into two or three parts, each of which is
 * the one before times a number whose square is -1, or whose cube is 1, modulo the radix. The block
 * of a matrix between parts a and b then depends only on a + b. */
typedef struct crk_cpu_prime {
    int legs[3][CRK_CPU_MAX_BLOCK];
    /* For the cosines and then for the sines, the combinations of blocks that are multiplied. */
    float blocks[8][CRK_CPU_MAX_BLOCK * CRK_CPU_MAX_BLOCK];
} crk_cpu_prime;

static inline bool crk_cpu_has_blocks(int radix) {
    return radix == 17 || radix == 19 || radix == 29 || radix == 31;
}

/* For such a radix. The caller frees it. NULL if memory runs out. */
crk_cpu_prime *crk_cpu_plan_prime(int radix);

#endif
