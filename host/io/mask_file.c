/* Reads a file as the weights of a mask. */
#include "host/io/reader.h"

#include <math.h>
#include <stdlib.h>

/* Resampling and filtering leave a mask this far outside 0..1. */
#define OVERSHOOT 0.01

/* The file's sides, and the steps between its pixels, along the axes of the images. */
typedef struct {
    int64_t sides[3], steps[3];
} view;

static view view_as(const crk_file_info *mask, const int32_t *axes) {
    const int64_t sides[3] = {mask->shape.nx, mask->shape.ny, mask->shape.nz * mask->count};
    const int64_t steps[3] = {1, sides[0], sides[0] * sides[1]};
    view seen = {{0}, {0}};
    for (int to = 0; to < 3; to++) {
        for (int from = 0; from < 3; from++) {
            if (mask->axes[from] == axes[to]) {
                seen.sides[to] = sides[from];
                seen.steps[to] = steps[from];
            }
        }
    }
    return seen;
}

static crk_status read_permuted(crk_reader *reader, view seen, float *weights) {
    float *stored = malloc((size_t)(seen.sides[0] * seen.sides[1] * seen.sides[2]) * sizeof(float));
    if (stored == NULL) {
        return CRK_OUT_OF_MEMORY("a mask");
    }
    const crk_status status = crk_reader_read(reader, 0, reader->info.count, stored);
    for (int64_t z = 0; status == CRK_OK && z < seen.sides[2]; z++) {
        for (int64_t y = 0; y < seen.sides[1]; y++) {
            for (int64_t x = 0; x < seen.sides[0]; x++) {
                *weights++ = stored[x * seen.steps[0] + y * seen.steps[1] + z * seen.steps[2]];
            }
        }
    }
    free(stored);
    return status;
}

static crk_status clamp_weights(const crk_reader *reader, float *weights, int64_t count) {
    if (crk_find_nonfinite(weights, count) >= 0) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "the mask %s holds a NaN or infinity; make it again with values in 0..1",
                        reader->path);
    }
    float least = weights[0], greatest = weights[0];
#pragma omp simd reduction(min : least) reduction(max : greatest)
    for (int64_t i = 0; i < count; i++) {
        const float weight = weights[i];
        least = weight < least ? weight : least;
        greatest = weight > greatest ? weight : greatest;
        weights[i] = weight < 0 ? 0 : weight > 1 ? 1 : weight;
    }
    if (least >= -OVERSHOOT && greatest <= 1 + OVERSHOOT) {
        return CRK_OK;
    }
    const bool offset = reader->info.type == CRK_PIXEL_INT8 && least == INT8_MIN;
    return CRK_FAIL(CRK_ERROR_FORMAT, "the mask %s has values from %g to %g, outside 0..1; %s",
                    reader->path, least, greatest,
                    offset ? "IMOD stores bytes less 128, so save it as float (newstack -mode 2)"
                           : "scale it to that range, or make one with cryokern make-mask");
}

crk_status crk_reader_read_mask(crk_reader *reader, const crk_reader *like, crk_shape shape,
                                float *weights) {
    CRK_REQUIRE(reader != NULL && weights != NULL);
    const crk_file_info *info = &reader->info;
    const int32_t *axes = like == NULL ? info->axes : like->info.axes;
    const bool permuted = memcmp(axes, info->axes, sizeof info->axes) != 0;
    const view seen = view_as(info, axes);
    if (seen.sides[0] != shape.nx || seen.sides[1] != shape.ny || seen.sides[2] != shape.nz) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "the mask %s is %" PRId64 " x %" PRId64 " x %" PRId64
                        " px%s, but an image is %" PRId64 " x %" PRId64 " x %" PRId64
                        " px; resize or window the mask to match",
                        reader->path, seen.sides[0], seen.sides[1], seen.sides[2],
                        permuted ? " in the images' axis order" : "", shape.nx, shape.ny, shape.nz);
    }
    CRK_TRY(permuted ? read_permuted(reader, seen, weights)
                     : crk_reader_read(reader, 0, info->count, weights));
    return clamp_weights(reader, weights, crk_pixels_of(shape));
}
