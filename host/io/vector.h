/* Loops over pixels, compiled for the baseline processor and for AVX2 and chosen at run time. They
 * are bound by memory from there on, so wider vectors would gain nothing. */
#ifndef CRK_HOST_IO_VECTOR_H
#define CRK_HOST_IO_VECTOR_H

#include <stdint.h>
#include <string.h>

#define CRK_VECTOR_LOOP static inline __attribute__((always_inline))

/* Defines `void name(parameters)` from the CRK_VECTOR_LOOP function name##_loop. */
#if defined(__x86_64__)
#define CRK_VECTORISED(name, parameters, arguments)                                                \
    __attribute__((target("avx2"))) static void name##_avx2 parameters {                           \
        name##_loop arguments;                                                                     \
    }                                                                                              \
    void name parameters {                                                                         \
        if (__builtin_cpu_supports("avx2")) {                                                      \
            name##_avx2 arguments;                                                                 \
        } else {                                                                                   \
            name##_loop arguments;                                                                 \
        }                                                                                          \
    }
#else
#define CRK_VECTORISED(name, parameters, arguments)                                                \
    void name parameters {                                                                         \
        name##_loop arguments;                                                                     \
    }
#endif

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

#endif
