/* The bits of float32 and float16, for loops on the CPU that the compiler is to vectorise. */
#ifndef CRK_COMMON_FLOAT_BITS_H
#define CRK_COMMON_FLOAT_BITS_H

#include <stdint.h>
#include <string.h>

#define CRK_VECTOR_LOOP static inline __attribute__((always_inline))

enum { CRK_MAGNITUDE_BITS = 0x7fffffff, CRK_INFINITY_BITS = 0x7f800000 };

CRK_VECTOR_LOOP int32_t crk_bits_of(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

CRK_VECTOR_LOOP float crk_float_of(int32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A choice with no branch, which would keep a loop from being vectorised. */
CRK_VECTOR_LOOP int32_t crk_pick(int condition, int32_t yes, int32_t no) {
    return (yes & -condition) | (no & ~-condition);
}

/* float16 has 13 fewer bits of fraction than float32, and an exponent biased by 15, not 127. */
enum {
    CRK_FLOAT16_SHIFT = 13,
    CRK_FLOAT16_REBIAS = (127 - 15) << 23,
    CRK_FLOAT16_SIGN = 0x8000,
    CRK_FLOAT16_INFINITY = 0x7c00,
    CRK_FLOAT16_NAN = 0x7e00,
    CRK_FLOAT16_LEAST_NORMAL = 0x0400,
    CRK_FLOAT16_HIGHEST = 0x7bff
};

CRK_VECTOR_LOOP int32_t crk_widen_normal(int32_t half) {
    return (half << CRK_FLOAT16_SHIFT) + CRK_FLOAT16_REBIAS;
}

CRK_VECTOR_LOOP float crk_from_float16(int32_t half) {
    const int32_t size = half & ~CRK_FLOAT16_SIGN;
    int32_t bits = crk_widen_normal(size);
    bits = crk_pick(size < CRK_FLOAT16_LEAST_NORMAL, crk_bits_of((float)size * 0x1p-24F), bits);
    bits = crk_pick(size >= CRK_FLOAT16_INFINITY, bits | CRK_INFINITY_BITS, bits);
    return crk_float_of(crk_pick(half >= CRK_FLOAT16_SIGN, bits | INT32_MIN, bits));
}

/* From the bits of a magnitude within range. */
CRK_VECTOR_LOOP int32_t crk_to_float16(int32_t size) {
    const int32_t odd = (size >> CRK_FLOAT16_SHIFT) & 1;
    const int32_t normal =
        (size - CRK_FLOAT16_REBIAS + (1 << (CRK_FLOAT16_SHIFT - 1)) - 1 + odd) >> CRK_FLOAT16_SHIFT;
    /* The last place of 0.5 is that of a subnormal float16, so the addition does the rounding. */
    const int32_t subnormal = crk_bits_of(crk_float_of(size) + 0.5F) - crk_bits_of(0.5F);
    return crk_pick(size < crk_widen_normal(CRK_FLOAT16_LEAST_NORMAL), subnormal, normal);
}

#endif
