/* Each pixel keeps its coordinates from the window's centre, in a box of another size. */
#include "cpu_ref/reference.h"

/* Where a pixel comes from along one axis, as an index in the stage's input or the micrograph. */
typedef struct source_index {
    int64_t nearest;
    bool within;
} source_index;

static source_index clamped(int64_t index, int64_t side) {
    const int64_t nearest = crk_max(0, crk_min(index, side - 1));
    return (source_index){nearest, nearest == index};
}

/* `at` is the pixel's coordinate in the output. */
static source_index source_along(const crk_ref_image *image, int axis, double at, int64_t side,
                                 int64_t micrograph) {
    const crk_stage *stage = image->stage;
    const crk_settings *own = crk_settings_of(&image->job, 0);
    if (stage->takes & CRK_TAKES_ORIGIN) {
        source_index found = clamped((int64_t)at + own->origin[axis], micrograph);
        found.nearest += stage->extracts ? 0 : side / 2 - own->origin[axis];
        return found;
    }
    const int64_t center =
        stage->takes & CRK_TAKES_SHIFT ? -own->shift[axis] : stage->window.center[axis];
    return clamped((int64_t)at + center + side / 2, side);
}

static double pixel_at(const crk_ref_image *image, int64_t x, int64_t y, int64_t z) {
    const crk_stage *stage = image->stage;
    const crk_shape shape = stage->extracts ? stage->window.micrograph : stage->input;
    const int64_t i = (z * shape.ny + y) * shape.nx + x;
    const double scale = stage->takes & CRK_TAKES_SCALE ? crk_settings_of(&image->job, 0)->scale
                                                        : stage->window.scale;
    return scale * (stage->extracts ? crk_input_of(&image->job, 0)[i] : image->pixels[i]);
}

bool crk_ref_window(crk_ref_image *image) {
    const crk_stage *stage = image->stage;
    const crk_shape from = stage->input;
    const crk_shape micrograph = stage->window.micrograph;
    const double fill = stage->fill == CRK_FILL_VALUES
                            ? *crk_floats_of(&image->job, CRK_OPERAND_FILL_VALUES, 0)
                            : stage->fill_value;
    double *output = crk_ref_alloc(crk_pixels(stage->output));
    if (output == NULL) {
        return false;
    }
    for (int64_t i = 0; i < crk_pixels(stage->output); i++) {
        const crk_ref_point p = crk_ref_position(stage->output, i);
        const source_index x = source_along(image, 0, p.x, from.nx, micrograph.nx);
        const source_index y = source_along(image, 1, p.y, from.ny, micrograph.ny);
        const source_index z = source_along(image, 2, p.z, from.nz, micrograph.nz);
        const bool within = x.within && y.within && z.within;
        crk_ref_count(image, CRK_PASS_WRITE, within ? CRK_INSIDE : CRK_OUTSIDE, i);
        output[i] = crk_ref_checked(image, within || stage->window.repeats_edge
                                               ? pixel_at(image, x.nearest, y.nearest, z.nearest)
                                               : fill);
    }
    crk_ref_replace_pixels(image, output);
    return true;
}
