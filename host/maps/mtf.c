/* The gain that undoes a detector's modulation transfer function. */
#include <math.h>

#include "common/error.h"
#include "cryokern_maps.h"

static const double least_value = 1e-10;

static crk_status check_rows(const double *rows, int64_t count) {
    for (int64_t row = 0; row < count; row++) {
        const double frequency = rows[2 * row], value = rows[2 * row + 1];
        if (!isfinite(frequency) || (row > 0 && frequency <= rows[2 * row - 2])) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "row %lld of the MTF has the frequency %g; list each frequency once, "
                            "from the lowest to the highest",
                            (long long)row + 1, frequency);
        }
        if (!(isfinite(value) && value >= least_value)) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "row %lld of the MTF has the value %g, which cannot be divided by; "
                            "leave out the rows below %g",
                            (long long)row + 1, value, least_value);
        }
    }
    return CRK_OK;
}

/* `above` is the first row beyond the frequency, or `count`. */
static double value_at(const double *rows, int64_t count, int64_t above, double frequency) {
    if (above == 0 || above == count) {
        return rows[above == 0 ? 1 : 2 * count - 1];
    }
    const double *low = rows + 2 * (above - 1), *high = low + 2;
    return low[1] + (high[1] - low[1]) * (frequency - low[0]) / (high[0] - low[0]);
}

crk_status crk_mtf_gain(const double *rows, int64_t count, int64_t side, double pixel_ratio,
                        float *gain, int32_t values) {
    if (rows == NULL || gain == NULL || count < 1 || side < 1 || values < 1 ||
        !(isfinite(pixel_ratio) && pixel_ratio > 0)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "an MTF's gain needs rows, a table to fill, and a positive side and ratio");
    }
    CRK_TRY(check_rows(rows, count));
    int64_t above = 0;
    for (int32_t squared = 0; squared < values; squared++) {
        const double k = sqrt(squared), frequency = k * pixel_ratio / (double)side;
        while (above < count && rows[2 * above] <= frequency) {
            above++;
        }
        gain[squared] =
            2 * k < (double)side ? (float)(1 / value_at(rows, count, above, frequency)) : 1;
    }
    return CRK_OK;
}
