/* The random words of Fourier coefficients, a vector at a time. */
#ifndef CRK_KERNELS_CPU_FFT_DRAWS_H
#define CRK_KERNELS_CPU_FFT_DRAWS_H

#include "kernels/cpu/vector/vector.h"
#include "kernels/shared/random.h"

/* The top 24 bits of two words. */
typedef struct word_pairs {
    ints first, second;
} word_pairs;

/* crk_coefficient_words() for the coefficients from `first` on. A word lies in the low half of its
 * lane, and nothing reads the high half. */
INLINE word_pairs draw_words(const philox4x32_ctr_t *image_words, int64_t first) {
    static const uint64_t even_steps[] = {0, 2, 4, 6, 8, 10, 12, 14};
    long_words a[2];
    long_words b[2];
    UNROLLED for (int odd = 0; odd < 2; odd++) {
        long_words i;
        memcpy(&i, even_steps, sizeof i);
        i += (uint64_t)(first + odd);
        a[odd] = i + image_words->v[1];
        b[odd] = (i >> 32) + image_words->v[2];
        UNROLLED for (uint64_t round = 0; round < 10; round++) {
            const long_words product = wide_product(a[odd], PHILOX_M2x32_0);
            a[odd] = (product >> 32) ^ b[odd] ^ (image_words->v[0] + round * PHILOX_W32_0);
            b[odd] = product;
        }
    }
    return (word_pairs){(ints)((words)((a[0] & UINT32_MAX) | a[1] << 32) >> 8),
                        (ints)((words)((b[0] & UINT32_MAX) | b[1] << 32) >> 8)};
}

#endif
