/* The range of a finished mask, in its box and on the faces. */
#include <float.h>
#include <math.h>

#include "common/error.h"
#include "common/sized.h"
#include "cryokern_maps.h"
#include "host/ops/op.h"

typedef struct row_values {
    float lowest, highest;
    int32_t soft, finite;
} row_values;

static row_values measure_row(const float *row, int64_t nx) {
    float lowest = row[0], highest = row[0];
    int32_t soft = 0, finite = 0;
#pragma omp simd reduction(min : lowest) reduction(max : highest) reduction(+ : soft, finite)
    for (int64_t x = 0; x < nx; x++) {
        const float value = row[x];
        lowest = value < lowest ? value : lowest;
        highest = value > highest ? value : highest;
        soft += (value > 0.01F) & (value < 0.99F);
        finite += fabsf(value) <= FLT_MAX;
    }
    return (row_values){lowest, highest, soft, finite};
}

static bool is_face(int64_t index, int64_t length) {
    return length > 1 && (index == 0 || index == length - 1);
}

static void widen(double *lowest, double *highest, double a, double b) {
    *lowest = fmin(*lowest, fmin(a, b));
    *highest = fmax(*highest, fmax(a, b));
}

crk_status crk_inspect_mask(const float *mask, crk_shape shape, crk_mask_values *values) {
    if (mask == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the pointer to the mask is NULL");
    }
    CRK_TRY(crk_check_shape(shape));
    crk_mask_values all = {.lowest = mask[0],
                           .highest = mask[0],
                           .lowest_on_faces = mask[0],
                           .highest_on_faces = mask[0]};
    for (int64_t index = 0; index < shape.ny * shape.nz; index++) {
        const float *row = mask + index * shape.nx;
        const row_values found = measure_row(row, shape.nx);
        if (found.finite < shape.nx) {
            return CRK_FAIL(CRK_ERROR_NONFINITE,
                            "the mask holds a NaN or infinity; give one with values from 0 to 1");
        }
        all.soft_voxels += found.soft;
        widen(&all.lowest, &all.highest, found.lowest, found.highest);
        if (is_face(index % shape.ny, shape.ny) || is_face(index / shape.ny, shape.nz)) {
            widen(&all.lowest_on_faces, &all.highest_on_faces, found.lowest, found.highest);
        } else if (shape.nx > 1) {
            widen(&all.lowest_on_faces, &all.highest_on_faces, row[0], row[shape.nx - 1]);
        }
    }
    return crk_sized_write(values, &all, sizeof all, CRK_SIZE_THROUGH(crk_mask_values, soft_voxels),
                           "crk_mask_values");
}
