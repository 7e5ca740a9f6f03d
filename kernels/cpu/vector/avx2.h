/* What baseline.h defines, for AVX2. */
#ifndef CRK_KERNELS_CPU_VECTOR_AVX2_H
#define CRK_KERNELS_CPU_VECTOR_AVX2_H

#include <immintrin.h>

#define WIDTH 8
#include "kernels/cpu/vector/types.h"

INLINE __m256i first_lanes(int64_t count) {
    return (__m256i)(lane_numbers() < (int32_t)count);
}

INLINE floats load(const float *from, int64_t count) {
    return count < WIDTH ? (floats)_mm256_maskload_ps(from, first_lanes(count)) : load_all(from);
}

INLINE void store(float *to, floats value, int64_t count) {
    if (count < WIDTH) {
        _mm256_maskstore_ps(to, first_lanes(count), value);
    } else {
        store_all(to, value);
    }
}

INLINE doubles load_doubles(const float *from, int64_t count) {
    return _mm256_cvtps_pd(count < HALF
                               ? _mm_maskload_ps(from, _mm256_castsi256_si128(first_lanes(count)))
                               : _mm_loadu_ps(from));
}

INLINE doubles first_doubles(doubles value, int64_t count) {
    return count < HALF ? (doubles)((longs)value & ((longs){0, 1, 2, 3} < count)) : value;
}

INLINE doubles lower_half(floats value) {
    return _mm256_cvtps_pd(_mm256_castps256_ps128(value));
}

INLINE doubles upper_half(floats value) {
    return _mm256_cvtps_pd(_mm256_extractf128_ps(value, 1));
}

INLINE floats join_halves(doubles lower, doubles upper) {
    return _mm256_set_m128(_mm256_cvtpd_ps(upper), _mm256_cvtpd_ps(lower));
}

INLINE floats square_root(floats value) {
    return _mm256_sqrt_ps(value);
}

INLINE doubles wide_square_root(doubles value) {
    return _mm256_sqrt_pd(value);
}

INLINE doubles lesser_doubles(doubles a, doubles b) {
    return _mm256_min_pd(a, b);
}

INLINE doubles greater_doubles(doubles a, doubles b) {
    return _mm256_max_pd(a, b);
}

INLINE unsigned lanes_above(doubles a, doubles b) {
    return (unsigned)_mm256_movemask_pd((doubles)(a > b));
}

INLINE long_words wide_product(long_words value, uint32_t factor) {
    return (long_words)_mm256_mul_epu32((__m256i)value, _mm256_set1_epi64x(factor));
}

INLINE unsigned lanes_beyond(floats value, floats low, floats high) {
    return (unsigned)_mm256_movemask_ps((floats) ~((value >= low) & (value <= high)));
}

INLINE void interleave(floats a, floats b, floats *first, floats *second) {
    const __m256 low = _mm256_unpacklo_ps(a, b);
    const __m256 high = _mm256_unpackhi_ps(a, b);
    *first = _mm256_permute2f128_ps(low, high, 0x20);
    *second = _mm256_permute2f128_ps(low, high, 0x31);
}

#endif
