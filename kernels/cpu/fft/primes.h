/* Butterflies of the primes 17, 19, 29 and 31, with up to half the arithmetic of butterfly_odd().
 *
 * That one multiplies the legs' sums by a matrix of cosines, and their differences by one of sines.
 * In the order of crk_cpu_prime those matrices consist of a few distinct blocks, so that sums of
 * legs can share a product, as in the algorithms of Karatsuba and Winograd. */
#ifndef CRK_KERNELS_CPU_FFT_PRIMES_H
#define CRK_KERNELS_CPU_FFT_PRIMES_H

#include "kernels/cpu/fft/complexes.h"

/* What a block is multiplied by, and then the product. */
typedef complexes block_vector[CRK_CPU_MAX_BLOCK];

/* Some elements of a product at once, which keeps the adders busy and shares the loads. */
INLINE void multiply_rows(const float *block, int side, int begin, int end, const complexes *in,
                          complexes *out) {
    block_vector sums;
    UNROLLED for (int j = 0; j < side; j++) {
        const complexes value = get(&in[j]);
        UNROLLED for (int q = begin; q < end; q++) {
            const complexes product = times(value, splat(block[j * side + q]));
            put(&sums[q], j == 0 ? product : plus(get(&sums[q]), product));
        }
    }
    UNROLLED for (int q = begin; q < end; q++) {
        put(&out[q], get(&sums[q]));
    }
}

INLINE void multiply_blocks(const crk_cpu_prime *prime, int count, int side, block_vector *in,
                            block_vector *out) {
    /* More than five sums would not fit in 16 vector registers. */
    const int together = side > 5 ? 4 : side;
    _Pragma("GCC unroll 1") for (int i = 0; i < count; i++) {
        multiply_rows(prime->blocks[i], side, 0, together, in[i], out[i]);
        multiply_rows(prime->blocks[i], side, together, side, in[i], out[i]);
    }
}

INLINE void fold_pair(legs at, int radix, int j, complexes *sum, complexes *difference) {
    put(sum, plus(leg(at, j), leg(at, radix - j)));
    put(difference, minus(leg(at, j), leg(at, radix - j)));
}

INLINE void set_pair(legs at, int radix, int q, complexes even, complexes odd) {
    set_leg(at, q, plus_i(even, odd));
    set_leg(at, radix - q, minus_i(even, odd));
}

/* The cosines are [A B; B A], which takes two products, and the sines [A B; B -A], which takes
 * three. */
INLINE void butterfly_in_halves(legs at, const crk_cpu_prime *prime, int side) {
    const int radix = 4 * side + 1;
    const complexes first = leg(at, 0);
    complexes total = first;
    block_vector in[5];
    block_vector out[5];
    for (int j = 0; j < side; j++) {
        complexes sums[2];
        fold_pair(at, radix, prime->legs[0][j], &sums[0], &in[3][j]);
        fold_pair(at, radix, prime->legs[1][j], &sums[1], &in[4][j]);
        put(&in[0][j], plus(sums[0], sums[1]));
        put(&in[1][j], minus(sums[0], sums[1]));
        put(&in[2][j], plus(get(&in[3][j]), get(&in[4][j])));
        total = plus(total, get(&in[0][j]));
    }
    set_leg(at, 0, total);
    multiply_blocks(prime, 5, side, in, out);
    for (int q = 0; q < side; q++) {
        const complexes mean = plus(first, get(&out[0][q]));
        set_pair(at, radix, prime->legs[0][q], plus(mean, get(&out[1][q])),
                 plus(get(&out[2][q]), get(&out[3][q])));
        set_pair(at, radix, prime->legs[1][q], minus(mean, get(&out[1][q])),
                 plus(get(&out[2][q]), get(&out[4][q])));
    }
}

INLINE void spread_thirds(const complexes x[3], block_vector in[4], int j) {
    const complexes u = minus(x[0], x[2]);
    const complexes v = minus(x[1], x[2]);
    put(&in[0][j], plus(plus(x[0], x[1]), x[2]));
    put(&in[1][j], plus(u, v));
    put(&in[2][j], u);
    put(&in[3][j], v);
}

INLINE void gather_thirds(block_vector out[4], int q, complexes mean, complexes y[3]) {
    const complexes u = plus(get(&out[1][q]), get(&out[2][q]));
    const complexes v = plus(get(&out[1][q]), get(&out[3][q]));
    put(&y[0], plus(mean, u));
    put(&y[1], plus(mean, v));
    put(&y[2], minus(mean, plus(u, v)));
}

/* Both matrices are [A B C; B C A; C A B], which takes four products. */
INLINE void butterfly_in_thirds(legs at, const crk_cpu_prime *prime, int side) {
    const int radix = 6 * side + 1;
    const complexes first = leg(at, 0);
    complexes total = first;
    block_vector in[8];
    block_vector out[8];
    for (int j = 0; j < side; j++) {
        complexes sums[3];
        complexes differences[3];
        UNROLLED for (int part = 0; part < 3; part++) {
            fold_pair(at, radix, prime->legs[part][j], &sums[part], &differences[part]);
        }
        spread_thirds(sums, in, j);
        spread_thirds(differences, in + 4, j);
        total = plus(total, get(&in[0][j]));
    }
    set_leg(at, 0, total);
    multiply_blocks(prime, 8, side, in, out);
    for (int q = 0; q < side; q++) {
        complexes even[3];
        complexes odd[3];
        gather_thirds(out, q, plus(first, get(&out[0][q])), even);
        gather_thirds(out + 4, q, get(&out[4][q]), odd);
        UNROLLED for (int part = 0; part < 3; part++) {
            set_pair(at, radix, prime->legs[part][q], even[part], odd[part]);
        }
    }
}

__attribute__((noinline)) static void butterfly_prime(legs at, int radix,
                                                      const crk_cpu_prime *prime) {
    if (radix == 17) {
        butterfly_in_halves(at, prime, 4);
    } else if (radix == 19) {
        butterfly_in_thirds(at, prime, 3);
    } else if (radix == 29) {
        butterfly_in_halves(at, prime, 7);
    } else {
        butterfly_in_thirds(at, prime, 5);
    }
}

#endif
