/* The rule that chooses a mask's threshold, extension and edge. docs/masks.md explains it. */
#include <math.h>
#include <stdlib.h>

#include "common/error.h"
#include "common/sized.h"
#include "cryokern_maps.h"
#include "host/ops/op.h"

enum { TROUGH, LOW, MEDIAN, PEAK, QUANTILES };

/* Of Gaussian noise, 16% lies more than one deviation below the median. */
static const double quantile_shares[QUANTILES] = {0.0001, 0.16, 0.5, 0.9999};

/* A quantile is found by radix selection: a histogram of the upper halves of all values' keys, and
 * then one of the lower halves of those keys that have the right upper half. */
enum { HALF_BITS = 16, BINS = 1 << HALF_BITS };

typedef struct histograms {
    int64_t upper[BINS];
    int64_t lower[QUANTILES][BINS];
} histograms;

static const uint32_t sign_bit = 0x80000000;

/* A whole number that is ordered as the floats are. */
static uint32_t key_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits ^ (sign_bit | -(bits >> 31));
}

static float value_of(uint32_t key) {
    const uint32_t bits = key & sign_bit ? key ^ sign_bit : ~key;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The bin that holds the value of this rank, which becomes its rank within the bin. */
static uint32_t find_bin(const int64_t *counts, int64_t *rank) {
    uint32_t bin = 0;
    for (; *rank >= counts[bin]; bin++) {
        *rank -= counts[bin];
    }
    return bin;
}

/* NaNs and infinities have the lowest and the highest keys. */
static bool all_finite(const int64_t *upper, int64_t count) {
    int64_t first = 0, last = count - 1;
    return isfinite(value_of(find_bin(upper, &first) << HALF_BITS)) &&
           isfinite(value_of(find_bin(upper, &last) << HALF_BITS));
}

static void find_quantiles(const float *map, int64_t count, histograms *counts, double *quantiles) {
    int64_t ranks[QUANTILES];
    uint32_t uppers[QUANTILES];
    for (int q = 0; q < QUANTILES; q++) {
        ranks[q] = (int64_t)(quantile_shares[q] * (double)(count - 1));
        uppers[q] = find_bin(counts->upper, &ranks[q]);
    }
    for (int64_t i = 0; i < count; i++) {
        const uint32_t key = key_of(map[i]);
#pragma GCC unroll 4
        for (int q = 0; q < QUANTILES; q++) {
            if (key >> HALF_BITS == uppers[q]) {
                counts->lower[q][key % BINS]++;
            }
        }
    }
    for (int q = 0; q < QUANTILES; q++) {
        quantiles[q] = value_of(uppers[q] << HALF_BITS | find_bin(counts->lower[q], &ranks[q]));
    }
}

static crk_status measure_quantiles(const float *map, int64_t count, double *quantiles) {
    histograms *counts = calloc(1, sizeof *counts);
    if (counts == NULL) {
        return CRK_OUT_OF_MEMORY("a map's histogram");
    }
    for (int64_t i = 0; i < count; i++) {
        counts->upper[key_of(map[i]) >> HALF_BITS]++;
    }
    const bool finite = all_finite(counts->upper, count);
    find_quantiles(map, count, counts, quantiles);
    free(counts);
    return finite ? CRK_OK
                  : CRK_FAIL(CRK_ERROR_NONFINITE,
                             "the map holds a NaN or infinity; replace those values first");
}

/* Without `volatile`, GCC 12 drops the rounding of two neighbouring values as it vectorises. */
static double to_float32(double value) {
    const volatile float rounded = (float)value;
    return rounded;
}

static crk_status choose_lengths(double pixel_size, crk_auto_mask *mask) {
    const double size = to_float32(pixel_size);
    *mask = (crk_auto_mask){.extend = to_float32(fmax(2, 5 / size)),
                            .edge = to_float32(fmax(6, 10 / size)),
                            .resolution = to_float32(fmax(CRK_AUTO_MASK_RESOLUTION, 2 * size))};
    if (!(size > 0) || !isfinite(mask->edge) || !isfinite(mask->resolution)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the pixel size is %g; give a positive, finite one in Angstrom",
                        pixel_size);
    }
    return CRK_OK;
}

static crk_status hand_over(const crk_auto_mask *mask, crk_auto_mask *chosen) {
    return crk_sized_write(chosen, mask, sizeof *mask, CRK_SIZE_THROUGH(crk_auto_mask, resolution),
                           "crk_auto_mask");
}

crk_status crk_auto_mask_lengths(double pixel_size, crk_auto_mask *chosen) {
    crk_auto_mask mask;
    CRK_TRY(choose_lengths(pixel_size, &mask));
    return hand_over(&mask, chosen);
}

crk_status crk_choose_mask(const float *map, crk_shape shape, double pixel_size,
                           crk_auto_mask *chosen) {
    if (map == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the pointer to the map is NULL");
    }
    crk_auto_mask mask;
    double quantiles[QUANTILES];
    CRK_TRY(crk_check_shape(shape));
    CRK_TRY(choose_lengths(pixel_size, &mask));
    CRK_TRY(measure_quantiles(map, crk_pixels(shape), quantiles));
    const double solvent = quantiles[MEDIAN];
    const double noise = solvent - quantiles[LOW];
    const double peak = quantiles[PEAK] - solvent;
    if (peak == 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the map is flat: no density stands above its median of %g; give a "
                        "threshold, or invert a map whose density is negative",
                        solvent);
    }
    mask.threshold = (float)(solvent + fmin(fmax(4 * noise, 0.2 * peak), 0.5 * peak));
    mask.no_solvent = 4 * noise > 0.5 * peak;
    mask.negative = solvent - quantiles[TROUGH] > 2 * peak;
    return hand_over(&mask, chosen);
}
