/* From sums over an image's background or particle to the figures in its record. */
#ifndef CRK_KERNELS_SHARED_FIT_H
#define CRK_KERNELS_SHARED_FIT_H

#include <math.h>

#include "common/record.h"

/* Sums of 1, d, d d, x d and y d, where d = v - shift and x and y count from the image's origin.
 * A shift near the pixels' own size keeps the variance of raw counts accurate. To get the
 * true figures of pixels that lack a level, add that level to the shift. */
typedef struct crk_moments {
    double shift, n, d, dd, xd, yd;
} crk_moments;

/* Fills the mean, deviation, residual and ramp of `record`, and returns the flags to add to it. A
 * region planned without a ramp gives a level plane. */
CRK_INLINE uint32_t crk_fit_background(const crk_region *region, crk_moments sums,
                                       crk_record *record) {
    if (sums.n == 0) {
        return CRK_FLAG_NO_BACKGROUND;
    }
    const double mean = sums.shift + sums.d / sums.n;
    const double squares = sums.dd - sums.d * (sums.d / sums.n);
    const double xd = sums.xd - region->centroid_x * sums.d;
    const double yd = sums.yd - region->centroid_y * sums.d;
    const double p = region->inverse_xx * xd + region->inverse_xy * yd;
    const double q = region->inverse_xy * xd + region->inverse_yy * yd;
    const double left = squares - (p * xd + q * yd);
    const double variance = squares < 0 ? 0 : squares / sums.n;
    const double left_variance = left < 0 ? 0 : left / sums.n;
    record->mean = mean;
    record->deviation = sqrt(variance);
    record->residual = sqrt(left_variance);
    record->ramp_x = p;
    record->ramp_y = q;
    record->ramp_offset = mean - (p * region->centroid_x + q * region->centroid_y);
    if (!isfinite(sums.dd)) {
        return CRK_FLAG_NONFINITE;
    }
    const double least = CRK_BLANK_FRACTION * CRK_BLANK_FRACTION * (mean * mean + variance);
    return left_variance <= least ? CRK_FLAG_BLANK : 0;
}

CRK_INLINE int64_t crk_nearest_index(double coordinate, int64_t length) {
    return crk_max(0, crk_min(length / 2 + (int64_t)round(coordinate), length - 1));
}

/* A particle's pixels are summed less the one nearest to its centre. One of the background may be
 * so far from them that their variance would be lost. */
CRK_INLINE double crk_particle_shift(const float *image, crk_shape shape,
                                     const crk_region *region) {
    const int64_t x = crk_nearest_index(region->center[0], shape.nx);
    const int64_t y = crk_nearest_index(region->center[1], shape.ny);
    const int64_t z = crk_nearest_index(region->center[2], shape.nz);
    const float pixel = image[(z * shape.ny + y) * shape.nx + x];
    return isfinite(pixel) ? pixel : 0;
}

/* Fills the mean and deviation of `record` from sums over a particle, and its range from that of
 * pixels that lack `level`. Adding the level also makes a zero's sign independent of their order.
 */
CRK_INLINE void crk_record_particle(crk_moments sums, double minimum, double maximum, double level,
                                    crk_record *record) {
    record->weight[CRK_PASS_MEASURE] = sums.n;
    record->minimum = (float)(minimum + level);
    record->maximum = (float)(maximum + level);
    if (sums.n > 0) {
        const double squares = sums.dd - sums.d * (sums.d / sums.n);
        record->mean = sums.shift + level + sums.d / sums.n;
        record->deviation = squares < 0 ? 0 : sqrt(squares / sums.n);
    }
}

/* Normalising turns v into (v - (offset + x slope_x + y slope_y)) scale. */
typedef struct crk_normalizer {
    double offset, slope_x, slope_y, scale;
} crk_normalizer;

/* For pixels that lack `level`. */
CRK_INLINE crk_normalizer crk_normalizer_of(const crk_record *record, uint32_t flags, bool ramp,
                                            bool negate, double level) {
    const bool divides = (flags & (CRK_FLAG_BLANK | CRK_FLAG_NO_BACKGROUND)) == 0;
    const double sign = negate ? -1 : 1;
    crk_normalizer normalizer = {0, 0, 0, divides ? sign / record->residual : sign};
    if (divides || (ramp && (flags & CRK_FLAG_NO_BACKGROUND) == 0)) {
        normalizer.offset = record->ramp_offset;
        normalizer.slope_x = record->ramp_x;
        normalizer.slope_y = record->ramp_y;
    }
    normalizer.offset -= level;
    return normalizer;
}

/* What a weighted mean with its centroid at (x, y) becomes. */
CRK_INLINE double crk_normalized(crk_normalizer normalizer, double mean, double x, double y) {
    return (mean - (normalizer.offset + x * normalizer.slope_x + y * normalizer.slope_y)) *
           normalizer.scale;
}

/* What a dust removal subtracts from pixels that lack `level` already, so that its draws are stored
 * near 0. It is 0 where they are anyway, and then only the dust has to be written in place. */
CRK_INLINE float crk_dust_level(const crk_record *record, uint32_t flags, double level) {
    const double mean = record->mean - level;
    return flags == 0 && fabs(mean) > record->deviation ? (float)mean : 0;
}

#endif
