/* Every loop, for the vectors that have just been defined. */
#ifndef CRK_KERNELS_CPU_LOOPS_ALL_H
#define CRK_KERNELS_CPU_LOOPS_ALL_H

#include "kernels/cpu/loops/distance.h"
#include "kernels/cpu/loops/dust.h"
#include "kernels/cpu/loops/fourier_columns.h"
#include "kernels/cpu/loops/fourier_rows.h"
#include "kernels/cpu/loops/invert.h"
#include "kernels/cpu/loops/mask.h"
#include "kernels/cpu/loops/normalize.h"
#include "kernels/cpu/loops/statistics.h"
#include "kernels/cpu/loops/window.h"
#include "kernels/cpu/loops/zones.h"

#define ALL_LOOPS(isa)                                                                             \
    {                                                                                              \
        .name = (isa), .width = WIDTH, .trace_rows = trace_rows, .measure = measure,               \
        .blend = blend, .scale = scale, .replace_dust = replace_dust, .window = window,            \
        .invert = invert, .forward_rows = forward_rows, .forward_middle = forward_middle,          \
        .filter_columns = filter_columns, .inverse_middle = inverse_middle,                        \
        .inverse_rows = inverse_rows, .along_x = along_x, .along_y = along_y, .along_z = along_z   \
    }

#endif
