/* The loops, compiled for AVX-512. */
#include "kernels/cpu/loops/needs.h"

#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512vl,avx512dq,avx512bw,bmi2"))),   \
                             apply_to = function)
#else
#pragma GCC target("avx512f,avx512vl,avx512dq,avx512bw,bmi2")
#endif

#include "kernels/cpu/vector/avx512.h"

#include "kernels/cpu/loops/all.h"

#ifdef __clang__
#pragma clang attribute pop
#endif

const crk_cpu_loops crk_cpu_avx512_loops = ALL_LOOPS("avx512");
#endif
