/* A row's ends are solved for in closed form, and trusted if no pixel lies within their rounding
 * error. Otherwise the pixels in doubt are tested by the definition in common/stage.h. Those tests
 * take square roots and read the radii themselves, where the kernels compare with thresholds
 * derived from them. */
#include "host/interval.h"

#include <math.h>

#include "host/wide.h"

/* Inlining drops the branches on a solid's kind, and gives each loop the caller's vectors. */
#define INLINE static inline __attribute__((always_inline))

typedef enum solid_kind { SPHERE, STRIP /* a tube in 2D */, TUBE } solid_kind;

/* The sphere or the tube of a region, as the rows of a block see it. */
typedef struct solid {
    const crk_region *region;
    double nx, z;
    double left, bottom; /* the coordinates of the block's first pixel, before the centre's shift */
    /* A pixel belongs if its distance is at most `radius` or less than `reach`. */
    double radius, reach;

    /* The row at y passes closest to the centre or axis at x = middle + middle_step y, where its
     * squared distance is (miss + miss_step y)^2 + miss_squared. From there the distance grows by
     * at most `slope` for each pixel. */
    double middle, middle_step, miss, miss_step, miss_squared, slope;

    double slack;         /* more than the rounding error of a distance */
    double squared_slack; /* than that of its square, near the reach */
    double margin;        /* and than that of a row's end, in pixels */
} solid;

INLINE solid solid_of(const crk_region *region, solid_kind kind, crk_shape shape, crk_zone zone,
                      const crk_intervals *rows) {
    const int64_t left = -(shape.nx / 2), bottom = rows->first - shape.ny / 2;
    const int64_t plane = rows->iz - shape.nz / 2;
    solid s = {.region = region,
               .nx = (double)shape.nx,
               .z = (double)plane - region->center[2],
               .left = (double)left,
               .bottom = (double)bottom,
               .radius = kind == SPHERE ? region->radius : region->tube_radius};
    s.reach = zone == CRK_EDGE ? s.radius + region->edge : s.radius;
    if (kind == SPHERE) {
        s.slope = s.miss_step = 1;
        s.miss_squared = s.z * s.z;
    } else {
        /* Along the row, (u, v) moves on a straight line in the direction (du, dv). */
        const double du = region->sin_psi, dv = region->cos_psi * region->cos_tilt;
        const double u_step = region->cos_psi, v_step = -region->sin_psi * region->cos_tilt;
        const double v = s.z * region->sin_tilt;
        const double squared = du * du + dv * dv;
        s.slope = sqrt(squared);
        s.middle = -dv * v / squared;
        s.middle_step = -(du * u_step + dv * v_step) / squared;
        s.miss = du * v / s.slope;
        s.miss_step = (du * v_step - dv * u_step) / s.slope;
    }
    /* A distance takes a few roundings of 2^-53, each of a number below `scale`; this allows 256.
     * Half a chord is a square root, so its error can be the root of the error under it. */
    const double scale = s.reach + fabs(region->center[0]) + fabs(region->center[1]) +
                         fabs(region->center[2]) + (double)(shape.nx + shape.ny + shape.nz);
    s.slack = 0x1p-45 * scale;
    s.squared_slack = (2 * s.reach + s.slack) * s.slack;
    s.margin = (s.slack + (kind == STRIP ? 0 : sqrt(s.squared_slack))) / s.slope;
    return s;
}

INLINE double y_of(const solid *s, int row) {
    return (s->bottom + row) - s->region->center[1];
}

INLINE double distance_at(const solid *s, solid_kind kind, double ix, double y) {
    const crk_region *region = s->region;
    const double x = (s->left + ix) - region->center[0];
    if (kind == SPHERE) {
        return sqrt(x * x + (y * y + s->z * s->z));
    }
    const double u = x * region->sin_psi + y * region->cos_psi;
    if (kind == STRIP) {
        return sqrt(u * u);
    }
    const double v =
        (x * region->cos_psi - y * region->sin_psi) * region->cos_tilt + s->z * region->sin_tilt;
    return sqrt(u * u + v * v);
}

INLINE int32_t contains(const solid *s, solid_kind kind, double ix, double y) {
    const double distance = distance_at(s, kind, ix, y);
    return (distance <= s->radius) | (distance < s->reach);
}

INLINE double clamped(double value, double least, double most) {
    const double raised = value > least ? value : least;
    return raised < most ? raised : most;
}

/* The nearest whole number, by an addition that leaves no room for a fraction. */
INLINE double rounded(double value) {
    return (value + 0x1.8p52) - 0x1.8p52;
}

/* Where a row enters and leaves, as pixel numbers with fractions, to at most a quarter of
 * a pixel beyond the row. */
typedef struct chord {
    double enters, leaves;
} chord;

INLINE chord chord_at(const solid *s, solid_kind kind, double y) {
    const double middle = (s->middle + s->region->center[0] - s->left) + s->middle_step * y;
    const double miss = s->miss + s->miss_step * y;
    const double room = (s->reach * s->reach - s->miss_squared) - miss * miss;
    const double half = (kind == STRIP ? s->reach : sqrt(room > 0 ? room : 0)) * (1 / s->slope);
    /* A row that surely misses is moved out of the way. */
    const double away = kind != STRIP && room < -s->squared_slack ? INFINITY : 0;
    return (chord){clamped(middle - half + away, -0.25, s->nx - 0.75),
                   clamped(middle + half + away, -0.25, s->nx - 0.75)};
}

/* Takes the whole numbers within each chord, and returns whether none is in doubt. */
INLINE bool estimate_ends(const solid *s, solid_kind kind, int count, int32_t *begin,
                          int32_t *end) {
    int32_t doubts = 0;
#pragma omp simd reduction(| : doubts)
    for (int row = 0; row < count; row++) {
        const chord c = chord_at(s, kind, y_of(s, row));
        /* A conversion rounds down only what is positive. */
        begin[row] = (int32_t)(c.enters + (1 - s->margin));
        end[row] = (int32_t)(c.leaves + (1 - s->margin));
        doubts |= (begin[row] ^ (int32_t)(c.enters + (1 + s->margin))) |
                  (end[row] ^ (int32_t)(c.leaves + (1 + s->margin)));
    }
    return doubts == 0;
}

/* With a margin below half a pixel, only the pixel nearest to each end can be in doubt. */
INLINE void test_ends(const solid *s, solid_kind kind, int count, int32_t *begin, int32_t *end) {
#pragma omp simd
    for (int row = 0; row < count; row++) {
        const double y = y_of(s, row);
        const chord c = chord_at(s, kind, y);
        const double first = rounded(c.enters), last = rounded(c.leaves);
        const int32_t past = (int32_t)last + contains(s, kind, last, y);
        const int32_t from = (int32_t)first + 1 - contains(s, kind, first, y);
        begin[row] = from < past ? from : past;
        end[row] = past;
    }
}

/* For a tube that runs along the rows, or a vast sphere. Nearly every row is then wholly in or out,
 * and the others are tested pixel by pixel. */
INLINE void test_rows(const solid *s, solid_kind kind, crk_intervals *rows) {
    const double drift = s->slope * s->nx + s->slack;
    double beyond[CRK_BLOCK_ROWS];
#pragma omp simd
    for (int row = 0; row < rows->count; row++) {
        beyond[row] = distance_at(s, kind, 0, y_of(s, row)) - s->reach;
    }
    for (int row = 0; row < rows->count; row++) {
        if (beyond[row] > drift) {
            rows->end[row] = rows->begin[row];
        } else if (!(beyond[row] < -drift)) {
            int32_t count = 0, end = rows->begin[row];
#pragma omp simd reduction(+ : count) reduction(max : end)
            for (int32_t ix = rows->begin[row]; ix < rows->end[row]; ix++) {
                const int32_t belongs = contains(s, kind, ix, y_of(s, row));
                count += belongs;
                end = belongs * (ix + 1) > end ? belongs * (ix + 1) : end;
            }
            rows->begin[row] = end - count;
            rows->end[row] = end;
        }
    }
}

INLINE void take_whole_rows(crk_intervals *rows, crk_shape shape) {
    const int count = rows->count;
    for (int row = 0; row < count; row++) {
        rows->begin[row] = 0;
        rows->end[row] = (int32_t)shape.nx;
    }
}

INLINE void intersect(crk_intervals *rows, const int32_t *begin, const int32_t *end) {
    const int count = rows->count;
#pragma omp simd
    for (int row = 0; row < count; row++) {
        const int32_t first = begin[row] > rows->begin[row] ? begin[row] : rows->begin[row];
        const int32_t past = end[row] < rows->end[row] ? end[row] : rows->end[row];
        rows->begin[row] = first < past ? first : past;
        rows->end[row] = past;
    }
}

/* Sets each row's interval to the solid's, or with `narrows` to what the two have in common. */
INLINE void cut(const crk_region *region, solid_kind kind, crk_shape shape, crk_zone zone,
                bool narrows, crk_intervals *rows) {
    const solid s = solid_of(region, kind, shape, zone, rows);
    if (!(s.margin < 0.2)) {
        if (!narrows) {
            take_whole_rows(rows, shape);
        }
        test_rows(&s, kind, rows);
        return;
    }
    crk_intervals apart;
    crk_intervals *own = narrows ? &apart : rows;
    if (!estimate_ends(&s, kind, rows->count, own->begin, own->end)) {
        test_ends(&s, kind, rows->count, own->begin, own->end);
    }
    if (narrows) {
        intersect(rows, own->begin, own->end);
    }
}

CRK_WIDE static void find(crk_region region, crk_shape shape, crk_zone zone, crk_intervals *rows) {
    const bool has_tube = isfinite(region.tube_radius);
    const bool has_sphere = isfinite(region.radius) || !has_tube;
    if (has_sphere) {
        cut(&region, SPHERE, shape, zone, false, rows);
    }
    if (has_tube && shape.nz == 1) {
        cut(&region, STRIP, shape, zone, has_sphere, rows);
    } else if (has_tube) {
        cut(&region, TUBE, shape, zone, has_sphere, rows);
    }
}

void crk_find_intervals(const crk_region *region, crk_shape shape, crk_zone zone, int64_t iz,
                        int64_t first, crk_intervals *rows) {
    rows->iz = iz;
    rows->first = first;
    rows->count = (int)crk_min(CRK_BLOCK_ROWS, shape.ny - first);
    find(*region, shape, zone, rows);
}
