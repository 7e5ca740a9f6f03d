/* The measuring passes of masks, dust removal and normalisation. */
#ifndef CRK_KERNELS_CPU_STATISTICS_H
#define CRK_KERNELS_CPU_STATISTICS_H

#include "kernels/cpu/vector/vector.h"

#define crk_cpu_measure_fill VECTORISED(crk_cpu_measure_fill)
#define crk_cpu_measure_background VECTORISED(crk_cpu_measure_background)

/* Returns a mask's background value, of the pixels as they are stored. For a noise fill it also
 * puts their deviation in the record. */
double crk_cpu_measure_fill(const crk_cpu_image *image, int pass);

/* Fills the record with the statistics and the ramp. */
void crk_cpu_measure_background(const crk_cpu_image *image);

#endif
