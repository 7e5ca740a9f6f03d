/* What the loops use from elsewhere. It is included before an instruction set is switched on. */
#ifndef CRK_KERNELS_CPU_LOOPS_NEEDS_H
#define CRK_KERNELS_CPU_LOOPS_NEEDS_H

#include "common/fault.h"
#include "kernels/cpu/fourier.h"
#include "kernels/cpu/loops.h"
#include "kernels/shared/distance.h"
#include "kernels/shared/geometry.h"
#include "kernels/shared/random.h"

#endif
