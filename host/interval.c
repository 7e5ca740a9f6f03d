#include "host/interval.h"

#include <math.h>

/* One row, and the zones that are being counted in it. The tests here take square roots and read
 * the radii themselves, where the kernels compare with thresholds derived from them. */
typedef struct row {
    const crk_region *region;
    int64_t nx;
    double y, z;
    crk_zone zone;
} row;

static double coordinate(int64_t index, int64_t length, double center) {
    const int64_t from_origin = index - length / 2;
    return (double)from_origin - center;
}

static row row_at(const crk_region *region, crk_shape shape, int64_t iy, int64_t iz,
                  crk_zone zone) {
    return (row){region, shape.nx, coordinate(iy, shape.ny, region->center[1]),
                 coordinate(iz, shape.nz, region->center[2]), zone};
}

static bool within(const row *line, double distance, double radius) {
    return distance <= radius || (line->zone == CRK_EDGE && distance < radius + line->region->edge);
}

static bool in_sphere(const row *line, double x) {
    return within(line, sqrt(x * x + (line->y * line->y + line->z * line->z)),
                  line->region->radius);
}

static double across_axis(const row *line, double x) {
    return x * line->region->sin_psi + line->y * line->region->cos_psi;
}

static bool in_tube(const row *line, double x) {
    const crk_region *region = line->region;
    const double u = across_axis(line, x);
    const double v = (x * region->cos_psi - line->y * region->sin_psi) * region->cos_tilt +
                     line->z * region->sin_tilt;
    return within(line, sqrt(u * u + v * v), region->tube_radius);
}

/* Where x lies: -1 before the interval, 0 on it, 1 past it. Rounding is monotonic, so this never
 * decreases along the row. */
static int side_of(const row *line, double x, bool tube) {
    if (tube ? in_tube(line, x) : in_sphere(line, x)) {
        return 0;
    }
    const bool past = tube ? (across_axis(line, x) > 0) == (line->region->sin_psi > 0) : x > 0;
    return past ? 1 : -1;
}

/* The first pixel whose side is at least `side`, by walking from an estimate. */
static int64_t first_on_side(const row *line, bool tube, int side, double estimate) {
    const double center = line->region->center[0];
    const double index = estimate - coordinate(0, line->nx, center);
    int64_t ix = (int64_t)fmin(fmax(index, 0), (double)line->nx);
    while (ix > 0 && side_of(line, coordinate(ix - 1, line->nx, center), tube) >= side) {
        ix--;
    }
    while (ix < line->nx && side_of(line, coordinate(ix, line->nx, center), tube) < side) {
        ix++;
    }
    return ix;
}

static crk_interval interval_near(const row *line, bool tube, double middle, double half_length) {
    return (crk_interval){first_on_side(line, tube, 0, middle - half_length),
                          first_on_side(line, tube, 1, middle + half_length)};
}

static double reach(const row *line, double radius) {
    return line->zone == CRK_EDGE ? radius + line->region->edge : radius;
}

static crk_interval sphere_interval(const row *line) {
    const double radius = reach(line, line->region->radius);
    const double squared = radius * radius - line->y * line->y - line->z * line->z;
    return interval_near(line, false, 0, sqrt(fmax(squared, 0)));
}

static crk_interval tube_interval(const row *line) {
    const double slope = line->region->sin_psi;
    if (slope == 0) {
        return (crk_interval){0, in_tube(line, 0) ? line->nx : 0};
    }
    return interval_near(line, true, -across_axis(line, 0) / slope,
                         reach(line, line->region->tube_radius) / fabs(slope));
}

crk_interval crk_interval_of(const crk_region *region, crk_shape shape, int64_t iy, int64_t iz,
                             crk_zone zone) {
    const row line = row_at(region, shape, iy, iz, zone);
    const crk_interval sphere = sphere_interval(&line);
    if (isinf(region->tube_radius)) {
        return sphere;
    }
    const crk_interval tube = tube_interval(&line);
    const int64_t begin = crk_max(sphere.begin, tube.begin);
    return (crk_interval){begin, crk_max(begin, crk_min(sphere.end, tube.end))};
}

int64_t crk_row_count(const crk_region *region, crk_shape shape, int64_t iy, int64_t iz,
                      crk_zone zone) {
    if (shape.nz == 1 || isinf(region->tube_radius)) {
        const crk_interval interval = crk_interval_of(region, shape, iy, iz, zone);
        return interval.end - interval.begin;
    }
    /* A row that grazes a tilted tube may, by rounding, enter it more than once. */
    const row line = row_at(region, shape, iy, iz, zone);
    const crk_interval sphere = sphere_interval(&line);
    int64_t count = 0;
    for (int64_t ix = sphere.begin; ix < sphere.end; ix++) {
        count += in_tube(&line, coordinate(ix, shape.nx, region->center[0]));
    }
    return count;
}
