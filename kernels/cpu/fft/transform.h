/* The transform of kernels/cpu/fft/plan.h: decimation in frequency, in place, with mixed radices.
 */
#ifndef CRK_KERNELS_CPU_FFT_TRANSFORM_H
#define CRK_KERNELS_CPU_FFT_TRANSFORM_H

#include "kernels/cpu/fft/primes.h"

/* Returns how many elements it cleared. */
INLINE int64_t clear(complexes *line, int64_t begin, int64_t end) {
    int64_t cleared = 0;
    for (int64_t i = begin; i < end; i++) {
        put(&line[i], (complexes){{0}, {0}});
        cleared++;
    }
    return cleared;
}

INLINE void butterfly_2(legs at) {
    const complexes a = leg(at, 0);
    const complexes b = leg(at, 1);
    set_leg(at, 0, plus(a, b));
    set_leg(at, 1, minus(a, b));
}

/* Transforms four values into the outputs `first`, `first + step` and so on. */
INLINE void finish_4(legs at, int first, int step, complexes even_sum, complexes even_difference,
                     complexes odd_sum, complexes odd_difference) {
    set_leg(at, first, plus(even_sum, odd_sum));
    set_leg(at, first + step, minus_i(even_difference, odd_difference));
    set_leg(at, first + 2 * step, minus(even_sum, odd_sum));
    set_leg(at, first + 3 * step, plus_i(even_difference, odd_difference));
}

INLINE void butterfly_4(legs at) {
    const complexes a = leg(at, 0);
    const complexes b = leg(at, 1);
    const complexes c = leg(at, 2);
    const complexes d = leg(at, 3);
    finish_4(at, 0, 1, plus(a, c), minus(a, c), plus(b, d), minus(b, d));
}

INLINE void butterfly_8(legs at) {
    complexes s[4];
    complexes d[4];
    UNROLLED for (int q = 0; q < 4; q++) {
        s[q] = plus(leg(at, q), leg(at, q + 4));
        d[q] = minus(leg(at, q), leg(at, q + 4));
    }
    finish_4(at, 0, 2, plus(s[0], s[2]), minus(s[0], s[2]), plus(s[1], s[3]), minus(s[1], s[3]));
    /* The odd outputs first turn d[q] by q eighths. */
    const floats root_half = splat((float)M_SQRT1_2);
    const complexes sum = minus_i(d[1], d[3]);
    const complexes difference = plus_i(d[1], d[3]);
    finish_4(at, 1, 2, minus_i(d[0], d[2]), plus_i(d[0], d[2]), times(minus_i(sum, sum), root_half),
             times(minus_i(difference, difference), root_half));
}

/* Outputs q and radix - q share their products. `step` is the length over the radix. */
INLINE void butterfly_odd(legs at, int radix, int64_t step, complexes *sums,
                          complexes *differences) {
    const complexes first = leg(at, 0);
    complexes total = first;
    UNROLLED for (int j = 1; j <= radix / 2; j++) {
        put(&sums[j - 1], plus(leg(at, j), leg(at, radix - j)));
        put(&differences[j - 1], minus(leg(at, j), leg(at, radix - j)));
        total = plus(total, get(&sums[j - 1]));
    }
    set_leg(at, 0, total);
    UNROLLED for (int q = 1; q <= radix / 2; q++) {
        complexes even = plus(first, times(get(sums), splat(at.roots[q * step].re)));
        complexes odd = times(get(differences), splat(at.roots[q * step].im));
        int power = q;
        UNROLLED for (int j = 1; j < radix / 2; j++) {
            power += power + q < radix ? q : q - radix;
            even = plus(even, times(get(&sums[j]), splat(at.roots[power * step].re)));
            odd = plus(odd, times(get(&differences[j]), splat(at.roots[power * step].im)));
        }
        set_leg(at, q, plus_i(even, odd));
        set_leg(at, radix - q, minus_i(even, odd));
    }
}

/* The largest odd radix that is unrolled. */
enum { SMALL_RADIX = 7 };

__attribute__((noinline)) static void butterfly_large(legs at, int radix, int64_t step) {
    complexes sums[CRK_CPU_MAX_RADIX / 2];
    complexes differences[CRK_CPU_MAX_RADIX / 2];
    if (radix > SMALL_RADIX) {
        butterfly_odd(at, radix, step, sums, differences);
    }
}

INLINE void butterfly(legs at, int radix, int64_t step, bool large, const crk_cpu_prime *prime) {
    complexes sums[SMALL_RADIX / 2];
    complexes differences[SMALL_RADIX / 2];
    if (large && prime != NULL) {
        butterfly_prime(at, radix, prime);
    } else if (large) {
        butterfly_large(at, radix, step);
    } else if (radix == 8) {
        butterfly_8(at);
    } else if (radix == 4) {
        butterfly_4(at);
    } else if (radix == 2) {
        butterfly_2(at);
    } else {
        butterfly_odd(at, radix, step, sums, differences);
    }
}

/* Splits each of the line's pieces of `size` elements into `radix` smaller ones. Returns how
 * many elements its butterflies stored. */
INLINE int64_t split(const crk_cpu_fft *fft, complexes *line, int64_t size, int radix, bool large) {
    const int64_t stride = size / radix;
    const int64_t pieces = fft->length / size;
    const int64_t step = pieces * stride;
    const crk_cpu_root *roots = fft->roots;
    const crk_cpu_prime *prime = large && radix < CRK_CPU_PRIMES ? fft->primes[radix] : NULL;
    int64_t stored = 0;
    for (complexes *piece = line; piece < line + pieces * size; piece += size) {
        butterfly((legs){piece, stride, roots, 0}, radix, step, large, prime);
        int64_t j = 1;
        for (int64_t turn = pieces; j < stride && turn != 0; j++, turn += pieces) {
            butterfly((legs){piece + j, stride, roots, turn}, radix, step, large, prime);
        }
        stored += j * radix;
    }
    return stored;
}

INLINE int64_t split_by(const crk_cpu_fft *fft, complexes *line, int64_t size, int radix) {
    switch (radix) {
    case 2:
        return split(fft, line, size, 2, false);
    case 3:
        return split(fft, line, size, 3, false);
    case 4:
        return split(fft, line, size, 4, false);
    case 5:
        return split(fft, line, size, 5, false);
    case 7:
        return split(fft, line, size, 7, false);
    case 8:
        return split(fft, line, size, 8, false);
    default:
        return split(fft, line, size, radix, true);
    }
}

/* Returns whether every round stored the whole line, down to pieces of one element. A caller stores
 * and counts the line only then. */
__attribute__((warn_unused_result)) static bool transform(const crk_cpu_fft *fft, complexes *line) {
    if (fft->fftw != NULL) {
        float *re = (float *)line;
        fftwf_execute_split_dft(fft->fftw, re, re + WIDTH, re, re + WIDTH);
        return true;
    }
    int64_t size = fft->length;
    for (int i = 0; i < fft->radix_count; i++) {
        if (split_by(fft, line, size, fft->radices[i]) != fft->length) {
            return false;
        }
        size /= fft->radices[i];
    }
    return size == 1;
}

#endif
