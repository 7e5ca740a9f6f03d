/* Each pixel keeps its coordinates from the centre in a box of another size; new pixels are 0. */
#include "cpu_ref/reference.h"

/* The index of the pixel at `p`, or -1 beyond the box. */
static int64_t index_at(crk_shape shape, crk_ref_point p) {
    const int64_t ix = (int64_t)p.x + shape.nx / 2;
    const int64_t iy = (int64_t)p.y + shape.ny / 2;
    const int64_t iz = (int64_t)p.z + shape.nz / 2;
    if (ix < 0 || ix >= shape.nx || iy < 0 || iy >= shape.ny || iz < 0 || iz >= shape.nz) {
        return -1;
    }
    return (iz * shape.ny + iy) * shape.nx + ix;
}

bool crk_ref_window(crk_ref_image *image) {
    const crk_stage *stage = image->stage;
    const double *center = image->region->center;
    double *output = crk_ref_alloc(crk_pixels(stage->output));
    if (output == NULL) {
        return false;
    }
    for (int64_t i = 0; i < crk_pixels(stage->output); i++) {
        const crk_ref_point p = crk_ref_position(stage->output, i);
        const int64_t source = index_at(
            stage->input, (crk_ref_point){p.x + center[0], p.y + center[1], p.z + center[2]});
        crk_ref_count(image, CRK_PASS_WRITE, source < 0 ? CRK_OUTSIDE : CRK_INSIDE, i);
        output[i] = source < 0 ? 0 : crk_ref_checked(image, image->pixels[source]);
    }
    crk_ref_replace_pixels(image, output);
    return true;
}
