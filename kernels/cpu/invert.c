/* v becomes -v. */
#include "kernels/cpu/loops.h"

void crk_cpu_invert(const crk_cpu_image *image) {
    crk_cpu_pass_over_rows(image, image->loops->invert, NULL);
}
