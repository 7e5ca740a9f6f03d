/* Each pixel keeps its coordinates in a box of another size; new pixels are 0. */
#include "kernels/cpu/loops.h"

void crk_cpu_window(const crk_cpu_image *image) {
    crk_cpu_pass_over_rows(image, image->loops->window, NULL);
}
