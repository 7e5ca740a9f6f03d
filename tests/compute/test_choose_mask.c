/* The rules of cryokern_maps.h that choose and inspect a mask, against a sort and a flood fill. */
#include <math.h>

#include "cryokern_maps.h"
#include "tests/compute/suite.h"

static const crk_shape shapes[] = {{24, 24, 24}, {131, 7, 5}, {97, 110, 1}, {1, 9, 40},
                                   {40, 1, 9},   {200, 1, 1}, {64, 6, 6}};

/* Noise about `level`, plus a round hill of height `peak`. */
static float *noisy_hill(crk_shape shape, double level, double noise, double peak) {
    float *map = allocate(pixels_of(shape), sizeof *map);
    unsigned short state[3] = {1, 2, 3};
    for (int64_t i = 0; i < pixels_of(shape); i++) {
        const int64_t row = i / shape.nx, slice = row / shape.ny;
        const double x = ((double)(i % shape.nx) + 0.5) / (double)shape.nx - 0.5;
        const double y = ((double)(row % shape.ny) + 0.5) / (double)shape.ny - 0.5;
        const double z = ((double)slice + 0.5) / (double)shape.nz - 0.5;
        const double draw = erand48(state);
        map[i] = (float)(level + noise * (draw + erand48(state) - 1) +
                         peak * exp(-100 * (x * x + y * y + z * z)));
    }
    return map;
}

static int by_value(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Sorts the map. Returns which term decided: 0 for 0.2 p, 1 for 4 sigma and 2 for 0.5 p. */
static int check_threshold(float *map, crk_shape shape) {
    crk_auto_mask chosen = {.size = sizeof chosen};
    SUCCEEDS(crk_choose_mask(map, shape, 1, &chosen));
    const double last = (double)pixels_of(shape) - 1;
    qsort(map, (size_t)pixels_of(shape), sizeof *map, by_value);
    const double median = map[(int64_t)(0.5 * last)];
    const double sigma = median - map[(int64_t)(0.16 * last)];
    const double p = map[(int64_t)(0.9999 * last)] - median;
    const float expected = (float)(median + fmin(fmax(4 * sigma, 0.2 * p), 0.5 * p));
    check(chosen.threshold == expected && chosen.no_solvent == (4 * sigma > 0.5 * p), "threshold",
          "%.9g, not %.9g", chosen.threshold, expected);
    return (4 * sigma > 0.2 * p) + (4 * sigma > 0.5 * p);
}

static void check_thresholds(void) {
    static const double levels[] = {0, -3, 30000}, noises[] = {0, 0.02, 0.15, 1};
    int decided[3] = {0};
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(levels); i++) {
        for (size_t n = 0; n < COUNT_OF(noises); n++) {
            const crk_shape shape = shapes[i / COUNT_OF(levels)];
            float *map = noisy_hill(shape, levels[i % COUNT_OF(levels)], noises[n], 1);
            decided[check_threshold(map, shape)]++;
            free(map);
        }
    }
    check(decided[0] && decided[1] && decided[2], "threshold", "a term of the rule never decided");
}

ON_CPU(the_automatic_threshold_is_that_of_a_sort, check_thresholds())

static void check_lengths(void) {
    /* The pixel size, and then the resolution, the extension and the edge. */
    static const double cases[][4] = {
        {0.5, 15, 10, 20}, {1.5, 15, 5 / 1.5F, 10 / 1.5F}, {2, 15, 2.5, 6}, {12, 24, 2, 6}};
    const float map[] = {0, 0, 0, 1, 1};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        crk_auto_mask both[2] = {{.size = sizeof *both}, {.size = sizeof *both}};
        SUCCEEDS(crk_auto_mask_lengths(cases[i][0], &both[0]));
        SUCCEEDS(crk_choose_mask(map, (crk_shape){5, 1, 1}, cases[i][0], &both[1]));
        for (const crk_auto_mask *mask = both; mask < both + 2; mask++) {
            check(mask->resolution == cases[i][1] && mask->extend == cases[i][2] &&
                      mask->edge == cases[i][3],
                  "lengths", "%g, %g and %g", mask->resolution, mask->extend, mask->edge);
        }
    }
}

ON_CPU(the_automatic_lengths_follow_the_pixel_size, check_lengths())

/* Lists the piece around `seed`, whose voxels it takes out of `left`, and returns their number. */
static int64_t flood(bool *left, crk_shape shape, int64_t seed, int64_t *piece) {
    const int64_t sides[] = {shape.nx, shape.ny, shape.nz};
    const int64_t strides[] = {1, shape.nx, shape.nx * shape.ny};
    int64_t count = 0;
    piece[count++] = seed;
    left[seed] = false;
    for (int64_t done = 0; done < count; done++) {
        for (int way = 0; way < 6; way++) {
            const int axis = way / 2, step = way % 2 ? 1 : -1;
            const int64_t along = piece[done] / strides[axis] % sides[axis] + step;
            const int64_t next = piece[done] + step * strides[axis];
            if (along >= 0 && along < sides[axis] && left[next]) {
                left[next] = false;
                piece[count++] = next;
            }
        }
    }
    return count;
}

/* Gives each voxel the size of its piece, and counts the pieces of `least` voxels or more. */
static int64_t flood_all(const float *map, crk_shape shape, double threshold, int64_t least,
                         int64_t *sizes) {
    bool *left = allocate(pixels_of(shape), sizeof *left);
    int64_t *piece = allocate(pixels_of(shape), sizeof *piece);
    for (int64_t i = 0; i < pixels_of(shape); i++) {
        left[i] = map[i] >= threshold;
        sizes[i] = 0;
    }
    int64_t pieces = 0;
    for (int64_t i = 0; i < pixels_of(shape); i++) {
        const int64_t count = left[i] ? flood(left, shape, i, piece) : 0;
        for (int64_t j = 0; j < count; j++) {
            sizes[piece[j]] = count;
        }
        pieces += count >= least;
    }
    free(left);
    free(piece);
    return pieces;
}

/* In place, keeping the pieces of at least a `divisor`th of the largest. */
static void check_solid(float *map, crk_shape shape, double threshold, int64_t divisor) {
    int64_t *sizes = allocate(pixels_of(shape), sizeof *sizes);
    crk_solid expected = {sizeof expected, .pieces = flood_all(map, shape, threshold, 1, sizes)};
    int64_t least = 1;
    for (int64_t i = 0; i < pixels_of(shape); i++) {
        least = sizes[i] > least * divisor ? (sizes[i] + divisor - 1) / divisor : least;
    }
    expected.kept_pieces = flood_all(map, shape, threshold, least, sizes);
    crk_solid found = {.size = sizeof found};
    SUCCEEDS(crk_find_solid(map, shape, threshold, 1 / (double)divisor, map, &found));
    int64_t wrong = 0;
    for (int64_t i = 0; i < pixels_of(shape); i++) {
        expected.voxels += sizes[i] > 0;
        expected.kept_voxels += sizes[i] >= least;
        wrong += map[i] != (sizes[i] >= least ? 1.0F : 0.0F);
    }
    check(wrong == 0 && memcmp(&found, &expected, sizeof found) == 0, "solid",
          "at %g: %lld pieces for %lld, and %lld wrong voxels", threshold, (long long)found.pieces,
          (long long)expected.pieces, (long long)wrong);
    free(sizes);
}

static void check_solids(void) {
    static const double thresholds[] = {-2, -0.8, -0.1, 0.2, 0.4, 1.1, 9};
    static const int64_t divisors[] = {1, 10, 1000000};
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(divisors); i++) {
        for (size_t t = 0; t < COUNT_OF(thresholds); t++) {
            const crk_shape shape = shapes[i / COUNT_OF(divisors)];
            float *map = noisy_hill(shape, 0, 1, 3);
            map[37] = NAN;
            map[101] = INFINITY;
            check_solid(map, shape, thresholds[t], divisors[i % COUNT_OF(divisors)]);
            free(map);
        }
    }
}

ON_CPU(the_pieces_are_those_of_a_flood_fill, check_solids())

static void check_ties(void) {
    float row[108];
    for (int i = 0; i < 108; i++) {
        row[i] = i == 100 ? 0 : 0.7F;
    }
    const crk_shape shape = {108, 1, 1};
    crk_solid solid = {.size = sizeof solid};
    SUCCEEDS(crk_find_solid(row, shape, 0.7F, 0.07, NULL, &solid));
    check(solid.voxels == 107 && solid.kept_pieces == 2, "ties", "7 of 100 voxels were not kept");
    SUCCEEDS(crk_find_solid(row, shape, 0.7, 0, NULL, &solid));
    check(solid.voxels == 0, "ties", "as a double, 0.7 is above the voxels");
}

ON_CPU(a_tie_is_solid_and_is_kept, check_ties())

/* One voxel at a time stands out from a mask of 0.005. */
static void check_faces(crk_shape shape, int64_t inner_voxels) {
    float *mask = noisy_hill(shape, 0.005, 0, 0);
    int64_t inner = 0;
    for (int64_t i = 0; i < pixels_of(shape); i++) {
        crk_mask_values high = {.size = sizeof high}, low = high;
        mask[i] = 0.5F;
        SUCCEEDS(crk_inspect_mask(mask, shape, &high));
        mask[i] = 0;
        SUCCEEDS(crk_inspect_mask(mask, shape, &low));
        mask[i] = 0.005F;
        const bool on_face = high.highest_on_faces == 0.5;
        inner += !on_face;
        check(high.highest == 0.5 && high.lowest == 0.005F && high.soft_voxels == 1 &&
                  low.lowest == 0 && low.soft_voxels == 0 && (low.lowest_on_faces == 0) == on_face,
              "faces", "voxel %lld", (long long)i);
    }
    check(inner == inner_voxels, "faces", "%lld voxels are on none", (long long)inner);
    free(mask);
}

static void check_all_faces(void) {
    check_faces((crk_shape){9, 5, 4}, 42);
    check_faces((crk_shape){9, 5, 1}, 21);
    check_faces((crk_shape){1, 5, 4}, 6);
}

ON_CPU(a_masks_faces_are_inspected, check_all_faces())

static void check_refusals(void) {
    const crk_shape shape = {4, 2, 1}, none = {4, 0, 1};
    float map[] = {1, 1, 1, 1, 1, 0, 0, 1};
    crk_auto_mask chosen = {.size = sizeof chosen};
    crk_solid solid = {.size = sizeof solid};
    crk_mask_values values = {.size = sizeof values};
    REFUSES(crk_choose_mask(map, shape, 1, &chosen), CRK_ERROR_ARGUMENT, "flat");
    REFUSES(crk_choose_mask(map, shape, 0, &chosen), CRK_ERROR_ARGUMENT, "pixel size");
    REFUSES(crk_choose_mask(NULL, shape, 1, &chosen), CRK_ERROR_ARGUMENT, "NULL");
    REFUSES(crk_choose_mask(map, none, 1, &chosen), CRK_ERROR_ARGUMENT, "4 x 0");
    REFUSES(crk_auto_mask_lengths(NAN, &chosen), CRK_ERROR_ARGUMENT, "pixel size");
    REFUSES(crk_auto_mask_lengths(1, &(crk_auto_mask){0}), CRK_ERROR_ARGUMENT, "size");
    REFUSES(crk_find_solid(NULL, shape, 1, 0, NULL, &solid), CRK_ERROR_ARGUMENT, "NULL");
    REFUSES(crk_find_solid(map, none, 1, 0, NULL, &solid), CRK_ERROR_ARGUMENT, "4 x 0");
    REFUSES(crk_find_solid(map, shape, NAN, 0, NULL, &solid), CRK_ERROR_ARGUMENT, "threshold");
    REFUSES(crk_find_solid(map, shape, 1, 10, NULL, &solid), CRK_ERROR_ARGUMENT, "share");
    REFUSES(crk_find_solid(map, shape, 1, 0, NULL, NULL), CRK_ERROR_ARGUMENT, "NULL");
    REFUSES(crk_inspect_mask(NULL, shape, &values), CRK_ERROR_ARGUMENT, "NULL");
    REFUSES(crk_inspect_mask(map, none, &values), CRK_ERROR_ARGUMENT, "4 x 0");
    static const float bad[] = {NAN, -NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        map[5] = bad[i];
        REFUSES(crk_choose_mask(map, shape, 1, &chosen), CRK_ERROR_NONFINITE, "NaN");
        REFUSES(crk_inspect_mask(map, shape, &values), CRK_ERROR_NONFINITE, "NaN");
    }
}

ON_CPU(bad_maps_and_masks_are_refused, check_refusals())
