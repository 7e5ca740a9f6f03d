/* The loops, compiled for any CPU. */
#include "kernels/cpu/loops/needs.h"

#include "kernels/cpu/vector/baseline.h"

#include "kernels/cpu/loops/all.h"

const crk_cpu_loops crk_cpu_baseline_loops = ALL_LOOPS("baseline");
