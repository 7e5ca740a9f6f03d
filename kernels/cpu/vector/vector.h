/* The vectors that this file is compiled for. Each source directly in kernels/cpu is compiled once
 * for every instruction set, which mk/library.mk names in a macro. */
#ifndef CRK_KERNELS_CPU_VECTOR_VECTOR_H
#define CRK_KERNELS_CPU_VECTOR_VECTOR_H

#include <math.h>

#include "kernels/cpu/cpu.h"

/* VECTORISED(name) gives each copy of an external name its own ending. */
#if defined(CRK_VECTORS_avx512)
#define VECTORISED(name) name##_avx512
#include "kernels/cpu/vector/avx512.h"
#elif defined(CRK_VECTORS_avx2)
#define VECTORISED(name) name##_avx2
#include "kernels/cpu/vector/avx2.h"
#else
#define VECTORISED(name) name##_baseline
#include "kernels/cpu/vector/baseline.h"
#endif

#endif
