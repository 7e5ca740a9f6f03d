/* Where a window lies in its input, for the CPU and CUDA back ends alike. */
#ifndef CRK_KERNELS_SHARED_WINDOW_H
#define CRK_KERNELS_SHARED_WINDOW_H

#include "common/job.h"

/* Along one axis, in indices of what the window reads. */
typedef struct crk_window_axis {
    int corner;     /* of the window's pixel 0 */
    int begin, end; /* of the pixels that it may copy */
} crk_window_axis;

typedef struct crk_placement {
    crk_window_axis x, y, z;
    crk_shape source;
    float scale;
} crk_placement;

/* A box of `side` about the pixel `origin` of a micrograph. */
CRK_INLINE crk_window_axis crk_box_axis(int origin, int64_t side, int64_t micrograph) {
    const crk_window_axis axis = {origin - (int)side / 2, 0, (int)micrograph};
    return axis;
}

CRK_INLINE crk_window_axis crk_window_axis_of(const crk_stage *stage, const crk_settings *own,
                                              int along, int64_t from, int64_t to,
                                              int64_t micrograph) {
    if (stage->extracts) {
        return crk_box_axis(own->origin[along], from, micrograph);
    }
    const int center =
        stage->takes & CRK_TAKES_SHIFT ? -own->shift[along] : stage->window.center[along];
    crk_window_axis axis = {(int)(from / 2 - to / 2) + center, 0, (int)from};
    if (stage->takes & CRK_TAKES_ORIGIN) {
        const int box_corner = crk_box_axis(own->origin[along], from, micrograph).corner;
        axis.begin = (int)crk_max(0, -box_corner);
        axis.end = (int)crk_min(from, micrograph - box_corner);
    }
    return axis;
}

/* `own` may be NULL for a stage that takes nothing. */
CRK_INLINE crk_placement crk_placement_of(const crk_stage *stage, const crk_settings *own) {
    const crk_shape from = stage->input;
    const crk_shape to = stage->output;
    const crk_shape whole = stage->window.micrograph;
    const crk_placement placement = {
        crk_window_axis_of(stage, own, 0, from.nx, to.nx, whole.nx),
        crk_window_axis_of(stage, own, 1, from.ny, to.ny, whole.ny),
        crk_window_axis_of(stage, own, 2, from.nz, to.nz, whole.nz), stage->extracts ? whole : from,
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): this stage takes settings */
        (float)(stage->takes & CRK_TAKES_SCALE ? own->scale : stage->window.scale)};
    return placement;
}

CRK_INLINE bool crk_is_within(crk_window_axis axis, int i) {
    return (unsigned)(axis.corner + i - axis.begin) < (unsigned)(axis.end - axis.begin);
}

/* The index that the window's pixel `i` may copy, or the nearest one. */
CRK_INLINE int crk_nearest_index(crk_window_axis axis, int i) {
    const int index = axis.corner + i;
    return index < axis.begin ? axis.begin : (index < axis.end ? index : axis.end - 1);
}

/* What a stage that does not repeat the edge puts beyond it. */
CRK_INLINE float crk_window_fill(const crk_job *job, int64_t image, crk_fill fill, double value) {
    return fill == CRK_FILL_VALUES ? *crk_floats_of(job, CRK_OPERAND_FILL_VALUES, image)
                                   : (float)value;
}

#endif
