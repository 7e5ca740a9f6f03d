/* The zone and gain of one Fourier coefficient, for the CPU and CUDA back ends alike. */
#ifndef CRK_KERNELS_SHARED_GAIN_H
#define CRK_KERNELS_SHARED_GAIN_H

#include "kernels/shared/geometry.h"

CRK_INLINE double crk_longest_side(crk_shape shape) {
    return (double)crk_max(shape.nx, crk_max(shape.ny, shape.nz));
}

/* One axis's part of the squared shell, which is along_x + (along_y + along_z). */
CRK_INLINE double crk_squared_shell_along(int64_t index, int64_t length, double side) {
    const double shell = (double)crk_min(index, length - index) * side / (double)length;
    return crk_times(shell, shell);
}

CRK_INLINE double crk_squared_shell(crk_shape shape, int64_t x, int64_t y, int64_t z) {
    const double side = crk_longest_side(shape);
    return crk_squared_shell_along(x, shape.nx, side) +
           (crk_squared_shell_along(y, shape.ny, side) +
            crk_squared_shell_along(z, shape.nz, side));
}

CRK_INLINE int32_t crk_rounded_shell(double squared) {
    /* NOLINTNEXTLINE(bugprone-incorrect-roundings): a root is never negative */
    return (int32_t)(sqrt(squared) + 0.5);
}

/* The place of a squared shell in a row of a table. */
CRK_INLINE int32_t crk_place_in_table(const crk_shell_table *table, double squared) {
    return table->by_squared_shell ? (int32_t)squared : crk_rounded_shell(squared);
}

/* The frequency of a row or slice. Nyquist is positive. */
CRK_INLINE int crk_frequency_at(int64_t index, int64_t length) {
    return (int)(2 * index <= length ? index : index - length);
}

/* Whether a column of the half spectrum is its own mirror image. */
CRK_INLINE bool crk_is_mirror_column(int64_t kx, int64_t nx) {
    return kx == 0 || 2 * kx == nx;
}

CRK_INLINE crk_zone crk_filter_zone(const crk_filter *filter, double squared) {
    if (squared <= filter->stop_below || squared >= filter->stop_above) {
        return CRK_OUTSIDE;
    }
    return squared >= filter->pass_from && squared <= filter->pass_to ? CRK_INSIDE : CRK_EDGE;
}

/* The gain at a squared shell in `zone`, before any scaling of the transform. */
CRK_INLINE float crk_filter_gain(const crk_filter *filter, crk_zone zone, double squared,
                                 double side) {
    if (zone == CRK_OUTSIDE) {
        return 0;
    }
    float gain = 1;
    if (filter->has_bfactor) {
        gain = (float)exp(-filter->bfactor * squared / (4 * side * side));
    }
    for (int i = 0; i < CRK_MAX_BANDS && zone == CRK_EDGE; i++) {
        const crk_band band = filter->bands[i];
        const double shell = sqrt(squared);
        if (i < filter->band_count && shell > band.low && shell < band.high) {
            const double from_stop = band.highpass ? shell - band.low : band.high - shell;
            gain *= crk_edge_weight((float)(from_stop / (band.high - band.low)));
        }
    }
    return gain;
}

/* Whether a Fourier stage has a factor in its gain that may differ between images. */
CRK_INLINE bool crk_has_own_gains(const crk_stage *stage) {
    return stage->table.values != NULL || stage->ctf.use != CRK_NO_CTF;
}

/* Shell 0 of an image's own spectrum. */
CRK_INLINE float crk_power_of_mean(const crk_stage *stage, double mean) {
    return (float)(stage->amplitudes ? fabs(mean) : mean * mean);
}

/* Neither a square nor a cube. */
CRK_INLINE bool crk_is_oblong(crk_shape shape) {
    return shape.nx != shape.ny || (shape.nz != 1 && shape.nz != shape.nx);
}

/* An even side has its Nyquist frequency only as a positive one. */
CRK_INLINE int64_t crk_lowest_frequency(int64_t side) {
    return -((side - 1) / 2);
}

/* Whether a resize copies its output's coefficient of these signed frequencies: any that the input
 * has, but in enlarging a square or cube only those within its Nyquist sphere. */
CRK_INLINE bool crk_resize_copies(crk_shape from, crk_shape to, int64_t x, int64_t y, int64_t z) {
    const int64_t highest = from.nx / 2;
    return x <= highest && y <= from.ny / 2 && y >= crk_lowest_frequency(from.ny) &&
           z <= from.nz / 2 && z >= crk_lowest_frequency(from.nz) &&
           (to.nx <= from.nx || crk_is_oblong(from) || x * x + y * y + z * z <= highest * highest);
}

#endif
