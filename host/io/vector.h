/* Loops over pixels, compiled for the baseline processor and for AVX2 and chosen at run time. They
 * are bound by memory from there on, so wider vectors would gain nothing. */
#ifndef CRK_HOST_IO_VECTOR_H
#define CRK_HOST_IO_VECTOR_H

#include "common/float_bits.h"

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

#endif
