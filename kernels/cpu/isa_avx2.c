/* The loops, compiled for AVX2. */
#include "kernels/cpu/loops/needs.h"

#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#include "kernels/cpu/vector/avx2.h"

#include "kernels/cpu/loops/all.h"

#ifdef __clang__
#pragma clang attribute pop
#endif

const crk_cpu_loops crk_cpu_avx2_loops = ALL_LOOPS("avx2");
#endif
