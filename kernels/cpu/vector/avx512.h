/* What baseline.h defines, for AVX-512. */
#ifndef CRK_KERNELS_CPU_VECTOR_AVX512_H
#define CRK_KERNELS_CPU_VECTOR_AVX512_H

#include <immintrin.h>

#define WIDTH 16
#include "kernels/cpu/vector/types.h"

INLINE __mmask16 first_lanes(int64_t count) {
    return (__mmask16)_bzhi_u32(0xFFFF, (unsigned)count);
}

INLINE floats load(const float *from, int64_t count) {
    return count < WIDTH ? (floats)_mm512_maskz_loadu_ps(first_lanes(count), from) : load_all(from);
}

INLINE void store(float *to, floats value, int64_t count) {
    if (count < WIDTH) {
        _mm512_mask_storeu_ps(to, first_lanes(count), value);
    } else {
        store_all(to, value);
    }
}

INLINE doubles load_doubles(const float *from, int64_t count) {
    return _mm512_cvtps_pd(count < HALF ? _mm256_maskz_loadu_ps((__mmask8)first_lanes(count), from)
                                        : _mm256_loadu_ps(from));
}

INLINE doubles first_doubles(doubles value, int64_t count) {
    return count < HALF ? (doubles)_mm512_maskz_mov_pd((__mmask8)first_lanes(count), value) : value;
}

INLINE doubles lower_half(floats value) {
    return _mm512_cvtps_pd(_mm512_castps512_ps256(value));
}

INLINE doubles upper_half(floats value) {
    return _mm512_cvtps_pd(_mm512_extractf32x8_ps(value, 1));
}

INLINE floats join_halves(doubles lower, doubles upper) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(lower)),
                              _mm512_cvtpd_ps(upper), 1);
}

INLINE floats square_root(floats value) {
    return _mm512_sqrt_ps(value);
}

INLINE doubles wide_square_root(doubles value) {
    return _mm512_sqrt_pd(value);
}

INLINE doubles lesser_doubles(doubles a, doubles b) {
    return _mm512_min_pd(a, b);
}

INLINE doubles greater_doubles(doubles a, doubles b) {
    return _mm512_max_pd(a, b);
}

INLINE unsigned lanes_above(doubles a, doubles b) {
    return _mm512_cmp_pd_mask(a, b, _CMP_GT_OQ);
}

INLINE long_words wide_product(long_words value, uint32_t factor) {
    return (long_words)_mm512_mul_epu32((__m512i)value, _mm512_set1_epi64(factor));
}

INLINE unsigned lanes_beyond(floats value, floats low, floats high) {
    return _mm512_cmp_ps_mask(value, low, _CMP_NGE_UQ) |
           _mm512_cmp_ps_mask(value, high, _CMP_NLE_UQ);
}

INLINE void interleave(floats a, floats b, floats *first, floats *second) {
    const ints lanes = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    *first = _mm512_permutex2var_ps(a, (__m512i)lanes, b);
    *second = _mm512_permutex2var_ps(a, (__m512i)(lanes + HALF), b);
}

#endif
