/* From the index of a pixel to its column, row and slice, and back. */
#ifndef CRK_KERNELS_SHARED_CURSOR_H
#define CRK_KERNELS_SHARED_CURSOR_H

#include "common/inline.h"

typedef struct crk_cursor {
    int x, y, z;
} crk_cursor;

/* A GPU divides several times as fast in 32 bits. */
CRK_INLINE int64_t crk_quotient(int64_t index, int64_t side) {
    return index <= UINT32_MAX ? (uint32_t)index / (uint32_t)side : index / side;
}

/* An index past the end gives a position at least one slice past the end. */
CRK_INLINE crk_cursor crk_cursor_at(int64_t index, crk_shape shape) {
    const int64_t row = crk_quotient(index, shape.nx);
    const int64_t slice = crk_quotient(row, shape.ny);
    const crk_cursor cursor = {(int)(index - row * shape.nx), (int)(row - slice * shape.ny),
                               (int)crk_min(slice, shape.nz)};
    return cursor;
}

/* Follows a stride without dividing. `step` is crk_cursor_at() of the stride. */
CRK_INLINE crk_cursor crk_cursor_after(crk_cursor cursor, crk_cursor step, crk_shape shape) {
    const int next_row = cursor.x + step.x >= (int)shape.nx;
    const int next_slice = cursor.y + step.y + next_row >= (int)shape.ny;
    const crk_cursor after = {cursor.x + step.x - next_row * (int)shape.nx,
                              cursor.y + step.y + next_row - next_slice * (int)shape.ny,
                              cursor.z + step.z + next_slice};
    return after;
}

CRK_INLINE int64_t crk_index_at(crk_shape shape, int64_t x, int64_t y, int64_t z) {
    return (z * shape.ny + y) * shape.nx + x;
}

#endif
