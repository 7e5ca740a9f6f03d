/* Mask creation. The target holds the squared distances until the last pass writes over them. */
#include "kernels/shared/distance.h"
#include "kernels/cpu/loops.h"

bool crk_cpu_prepare_distances(crk_cpu_machine machine, crk_stage *stage,
                               crk_cpu_prepared *prepared) {
    (void)machine;
    const int64_t longest = crk_max(stage->input.ny, stage->input.nz);
    prepared->line_bytes =
        longest * (int64_t)(CRK_CPU_STRIP * sizeof(uint32_t) + sizeof(crk_parabola));
    return true;
}

void crk_cpu_make_mask(const crk_cpu_image *image) {
    const crk_shape shape = image->stage->input;
    const crk_shaping shaping = crk_shaping_of(image->stage);
    crk_cpu_pass_over_rows(image, image->loops->along_x, &shaping);
    crk_cpu_pass(image, image->loops->along_y, &shaping,
                 shape.nz * crk_ceil_div(shape.nx, CRK_CPU_STRIP), shape.ny * CRK_CPU_STRIP);
    crk_cpu_pass(image, image->loops->along_z, &shaping,
                 crk_ceil_div(shape.nx * shape.ny, CRK_CPU_STRIP), shape.nz * CRK_CPU_STRIP);
}
