/* The mean, deviation and least-squares plane of the pixels outside a region. */
#include "cpu_ref/reference.h"

/* Sums over the background of products of x, y and v, each taken from its mean. */
typedef struct moments {
    double xx, xy, yy, xv, yv, vv;
} moments;

static bool is_background(const crk_ref_image *image, int64_t i) {
    return crk_ref_region_weight(image, i).zone != CRK_INSIDE;
}

/* Finds the count and the mean, and returns the centroid. */
static crk_ref_point find_means(crk_ref_image *image, crk_ref_background *background) {
    crk_ref_point sum = {0, 0, 0};
    double sum_v = 0;
    for (int64_t i = 0; i < crk_pixels(image->stage->input); i++) {
        const crk_zone zone = crk_ref_region_weight(image, i).zone;
        crk_ref_count(image, CRK_PASS_MEASURE, zone, i);
        if (zone != CRK_INSIDE) {
            const crk_ref_point p = crk_ref_position(image->stage->input, i);
            background->count++;
            sum.x += p.x;
            sum.y += p.y;
            sum_v += crk_ref_checked(image, image->pixels[i]);
        }
    }
    const double n = fmax(background->count, 1);
    background->mean = sum_v / n;
    return (crk_ref_point){sum.x / n, sum.y / n, 0};
}

static moments find_moments(const crk_ref_image *image, crk_ref_point centroid, double mean) {
    moments sum = {0};
    for (int64_t i = 0; i < crk_pixels(image->stage->input); i++) {
        if (is_background(image, i)) {
            const crk_ref_point p = crk_ref_position(image->stage->input, i);
            const double x = p.x - centroid.x;
            const double y = p.y - centroid.y;
            const double v = image->pixels[i] - mean;
            sum.xx += x * x;
            sum.xy += x * y;
            sum.yy += y * y;
            sum.xv += x * v;
            sum.yv += y * v;
            sum.vv += v * v;
        }
    }
    return sum;
}

/* Solves the normal equations. A background on one line fixes only the slope along that line: the
 * matrix M then has rank one, and its pseudo-inverse is M / trace^2. */
static void find_slopes(moments m, crk_ref_background *background) {
    const double determinant = m.xx * m.yy - m.xy * m.xy;
    const double trace = m.xx + m.yy;
    if (determinant > 1e-12 * m.xx * m.yy) {
        background->ramp_x = (m.yy * m.xv - m.xy * m.yv) / determinant;
        background->ramp_y = (m.xx * m.yv - m.xy * m.xv) / determinant;
    } else if (trace > 0) {
        background->ramp_x = (m.xx * m.xv + m.xy * m.yv) / (trace * trace);
        background->ramp_y = (m.xy * m.xv + m.yy * m.yv) / (trace * trace);
    }
}

static double find_residual(const crk_ref_image *image, const crk_ref_background *b) {
    double squares = 0;
    for (int64_t i = 0; i < crk_pixels(image->stage->input); i++) {
        if (is_background(image, i)) {
            const crk_ref_point p = crk_ref_position(image->stage->input, i);
            const double left =
                image->pixels[i] - (b->ramp_x * p.x + b->ramp_y * p.y + b->ramp_offset);
            squares += left * left;
        }
    }
    return sqrt(squares / b->count);
}

crk_ref_background crk_ref_measure_background(crk_ref_image *image, bool ramp) {
    crk_record *record = image->record;
    crk_ref_background b = {0};
    const crk_ref_point centroid = find_means(image, &b);
    record->weight[CRK_PASS_MEASURE] = b.count;
    if (b.count == 0) {
        record->flags |= CRK_FLAG_NO_BACKGROUND;
        return b;
    }
    const moments m = find_moments(image, centroid, b.mean);
    b.deviation = sqrt(m.vv / b.count);
    b.residual = b.deviation;
    b.ramp_offset = b.mean;
    if (ramp) {
        find_slopes(m, &b);
        b.ramp_offset -= b.ramp_x * centroid.x + b.ramp_y * centroid.y;
        b.residual = find_residual(image, &b);
    }
    if (isfinite(b.mean) && b.residual <= CRK_BLANK_FRACTION * hypot(b.mean, b.deviation)) {
        record->flags |= CRK_FLAG_BLANK;
    }
    record->mean = b.mean;
    record->deviation = b.deviation;
    record->residual = b.residual;
    record->ramp_x = b.ramp_x;
    record->ramp_y = b.ramp_y;
    record->ramp_offset = b.ramp_offset;
    return b;
}
