/* The tables of fft.cuh. */
#include "kernels/cuda/fft/fft.cuh"

#include "kernels/shared/gain.h"

/* Has fill() write a zeroed table, and leaves that on the device. */
template <class T, class Fill>
static crk_status make_table(crk_context *context, const T **table, int64_t count, Fill fill) {
    T *entries = nullptr;
    CRK_TRY(crk_own(context, CRK_ON_HOST, &entries, count, "a transform's table"));
    fill(entries);
    CRK_TRY(crk_upload(context, table, entries, count, "a transform's table"));
    crk_release(context, entries);
    return CRK_OK;
}

crk_status crk_make_turns(crk_context *context, crk_factors factors, const float2 **table) {
    const int pitch = crk_pitch_of(factors.r2);
    return make_table(context, table, factors.r1 * pitch, [&](float2 *turns) {
        for (int i = 0; i < factors.r1 * pitch; i++) {
            const int product = i / pitch * (i % pitch);
            const double angle = -2 * M_PI * product / (factors.r1 * factors.r2);
            turns[i] = {(float)cos(angle), (float)sin(angle)};
        }
    });
}

/* In a square or a cube every squared shell is a whole number. */
static int squared_along(int index, int side) {
    return (int)crk_squared_shell_along(index, side, side);
}

/* For the r1 threads of a column whose first coefficient has this squared shell. */
static void classify_column(const crk_filter *filter, crk_factors factors, int first,
                            crk_column_zones *threads) {
    const int side = factors.r1 * factors.r2;
    for (int m = 0; m < factors.r2 && first < filter->stop_above; m++) {
        const int bit = crk_bit_of_point(m, factors.r2);
        for (int k = 0; k < factors.r1; k++) {
            const crk_zone zone =
                crk_filter_zone(filter, first + squared_along(k + factors.r1 * m, side));
            threads[k].inside |= (uint32_t)(zone == CRK_INSIDE) << bit;
            threads[k].live |= (uint32_t)(zone != CRK_OUTSIDE) << bit;
        }
    }
}

crk_status crk_make_gains(crk_context *context, const crk_stage *stage, crk_fft_gains *tables) {
    const crk_filter *filter = &stage->filter;
    const int side = (int)stage->input.nx;
    const int stored = side / 2 + 1;
    const bool map = stage->input.nz > 1;
    const crk_factors factors = crk_factors_of(side);
    tables->inside_varies = filter->has_bfactor ? ~0U : 0;

    const int columns = map ? stored * stored : stored;
    CRK_TRY(make_table(context, &tables->zones, columns * factors.r1, [&](crk_column_zones *zones) {
        for (int i = 0; i < columns; i++) {
            const int first = squared_along(i % stored, side) + squared_along(i / stored, side);
            classify_column(filter, factors, first, zones + i * factors.r1);
        }
    }));
    const int count = map ? 3 * squared_along(side / 2, side) + 1 : side * stored;
    return make_table(context, &tables->gains, count, [&](float *gains) {
        for (int i = 0; i < count; i++) {
            const int squared =
                map ? i : squared_along(i % stored, side) + squared_along(i / stored, side);
            const crk_zone zone = crk_filter_zone(filter, squared);
            gains[i] = tables->scale * crk_filter_gain(filter, zone, squared, side);
        }
    });
}
