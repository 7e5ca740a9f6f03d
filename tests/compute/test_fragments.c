/* The index arithmetic of the CUDA kernels, swept on the host. */
#include <stdlib.h>

#include "kernels/shared/cursor.h"
#include "kernels/shared/fragments.h"
#include "tests/compute/suite.h"

static int64_t index_of(crk_cursor at, crk_shape shape) {
    return ((at.z * shape.ny) + at.y) * shape.nx + at.x;
}

static bool all_once(const unsigned char *visits, int64_t count) {
    int64_t index = 0;
    while (index < count && visits[index] == 1) {
        index++;
    }
    return index == count;
}

/* Every thread of a grid-stride loop, as the sweep kernel runs it. */
static bool sweep_covers(crk_shape shape, int64_t threads) {
    const int64_t pixels = crk_pixels(shape);
    unsigned char *visits = calloc((size_t)pixels, 1);
    const crk_cursor step = crk_cursor_at(threads, shape);
    bool good = visits != NULL;
    for (int64_t thread = 0; good && thread < threads; thread++) {
        crk_cursor at = crk_cursor_at(thread, shape);
        for (int64_t index = thread; good && index < pixels; index += threads) {
            good = at.x < shape.nx && at.y < shape.ny && index_of(at, shape) == index;
            visits[index]++;
            at = crk_cursor_after(at, step, shape);
        }
    }
    good = good && all_once(visits, pixels);
    free(visits);
    return good;
}

/* Whether a fragment's pixels lie in the image and add up to its checksum. */
static bool visit_fragment(crk_tiling tiling, int64_t span, int lane, unsigned char *visits) {
    const int64_t first = crk_fragment_first(span, lane, tiling.width);
    const int length = crk_fragment_length(first, tiling.pixels, tiling.width);
    int64_t offsets = 0;
    for (int bit = 0; bit < length; bit++) {
        const int64_t index = first + crk_fragment_offset(bit, tiling.width);
        if (index >= tiling.pixels) {
            return false;
        }
        visits[index]++;
        offsets += index - (span * CRK_SPAN_PIXELS);
    }
    return offsets == crk_fragment_checksum(crk_low_bits(length), lane, tiling.width);
}

static bool fragments_cover(crk_shape shape) {
    const crk_tiling tiling = crk_tiling_of(shape);
    unsigned char *visits = calloc((size_t)tiling.pixels, 1);
    bool good = visits != NULL;
    for (int tile = 0; tile < tiling.tiles; tile++) {
        for (int64_t span = tile; span < tiling.spans; span += tiling.tiles) {
            for (int lane = 0; good && lane < CRK_LANES; lane++) {
                good = visit_fragment(tiling, span, lane, visits);
            }
        }
    }
    good = good && all_once(visits, tiling.pixels);
    free(visits);
    return good;
}

Test(fragments, cover_every_count) {
    for (int64_t n = 1; n <= 2 * CRK_SPAN_PIXELS + 130; n++) {
        cr_assert(fragments_cover((crk_shape){n, 1, 1}), "a row of %lld", (long long)n);
        cr_assert(fragments_cover((crk_shape){1, n, 1}), "a column of %lld", (long long)n);
    }
    for (int64_t n = -1; n <= 1; n++) {
        cr_assert(fragments_cover((crk_shape){CRK_SPAN_PIXELS + n, CRK_MOST_TILES, 1}));
        cr_assert(fragments_cover((crk_shape){CRK_SPAN_PIXELS, CRK_MOST_TILES + n, 1}));
    }
}

Test(fragments, sweeps_cover_every_count) {
    for (int64_t n = 1; n <= 2 * 96 + 40; n++) {
        const crk_shape shapes[] = {{n, 1, 1}, {1, n, 1}, {3, n, 2}, {n, 2, 3}, {2, 5, n}};
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            cr_assert(sweep_covers(shapes[i], 1) && sweep_covers(shapes[i], 96) &&
                          sweep_covers(shapes[i], 97),
                      "shape %zu with a side of %lld", i, (long long)n);
        }
    }
    for (int64_t side = 31; side <= 65; side++) {
        cr_assert(sweep_covers((crk_shape){side, side, side}, (int64_t)128 * 128),
                  "a cube of side %lld", (long long)side);
    }
}

Test(fragments, reach_past_32_bits) {
    const crk_shape shape = {1700, 1600, 1600};
    const int64_t last = crk_pixels(shape) - 1;
    const crk_tiling tiling = crk_tiling_of(shape);
    const int64_t first = crk_fragment_first(tiling.spans - 1, CRK_LANES - 1, tiling.width);
    const int length = crk_fragment_length(first, tiling.pixels, tiling.width);
    cr_expect_eq(first + crk_fragment_offset(length - 1, tiling.width), last);
    cr_expect_eq(index_of(crk_cursor_at(last, shape), shape), last);
}
