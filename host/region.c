#include "host/region.h"

#include <math.h>

#include "host/interval.h"
#include "host/ops/op.h"
#include "host/wide.h"
#include "kernels/shared/geometry.h"

/* The double that is `steps` places above one that is not negative. It is much faster than
 * nextafter(). */
static double neighbour(double value, int64_t steps) {
    int64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits += steps;
    memcpy(&value, &bits, sizeof value);
    return value;
}

double crk_squared_inside(double radius) {
    double squared = radius * radius;
    if (isinf(squared)) {
        return squared;
    }
    while (sqrt(squared) <= radius) {
        squared = neighbour(squared, 1);
    }
    do {
        squared = neighbour(squared, -1);
    } while (sqrt(squared) > radius);
    return squared;
}

double crk_squared_outside(double radius, double limit) {
    const double not_yet = crk_squared_inside(limit > radius ? neighbour(limit, -1) : radius);
    return isinf(not_yet) ? not_yet : neighbour(not_yet, 1);
}

/* Exact at right angles, so that a tube along an axis has straight sides. */
static void sin_cos_degrees(double degrees, double *sine, double *cosine) {
    int quadrant = 0;
    const double rest = remquo(degrees, 90, &quadrant) * (M_PI / 180);
    const double turns[5] = {sin(rest), cos(rest), -sin(rest), -cos(rest), sin(rest)};
    *sine = turns[quadrant & 3];
    *cosine = turns[(quadrant & 3) + 1];
}

static bool is_mask(const crk_step *step) {
    return step->kind == CRK_STEP_MASK || step->kind == CRK_STEP_BACKGROUND ||
           step->kind == CRK_STEP_NOISE_SPECTRUM || step->kind == CRK_STEP_FSC;
}

/* The part of a crk_geometry that makes a region. */
typedef struct outline {
    double center[3];
    double radius, psi, tilt;
} outline;

static outline resolve(const crk_step *step, const crk_geometry *own, crk_shape shape) {
    const uint32_t takes = own == NULL ? 0 : step->per_image;
    outline geometry = {.radius = step->radius, .psi = step->psi, .tilt = step->tilt};
    memcpy(geometry.center, takes & CRK_PER_IMAGE_CENTER ? own->center : step->center,
           sizeof geometry.center);
    if (takes & CRK_PER_IMAGE_RADIUS) {
        geometry.radius = own->radius;
    }
    if (takes & CRK_PER_IMAGE_ANGLES) {
        geometry.psi = own->psi;
        geometry.tilt = own->tilt;
    }
    if (is_mask(step) && geometry.radius < 0 && isfinite(geometry.radius)) {
        geometry.radius = (double)shape.nx / 2;
    }
    return geometry;
}

static crk_status check_center(const double center[3], crk_shape shape) {
    for (int axis = 0; axis < 3; axis++) {
        if (!(fabs(center[axis]) <= (double)CRK_MAX_SIDE)) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "the centre's %c is %g px; it must be finite and within %lld px",
                            "xyz"[axis], center[axis], (long long)CRK_MAX_SIDE);
        }
    }
    if (shape.nz == 1 && center[2] != 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the centre's z is %g px in a 2D image; set it to 0",
                        center[2]);
    }
    return CRK_OK;
}

static crk_status check_numbers(const crk_step *step, const outline *geometry, crk_shape shape) {
    if (!(isfinite(geometry->radius) && geometry->radius >= 0)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the radius is %g px; give a finite one of 0 or more",
                        geometry->radius);
    }
    CRK_TRY(is_mask(step) ? crk_check_edge(step->edge, "px") : CRK_OK);
    if (!(isfinite(step->tube_radius) && step->tube_radius >= 0)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the tube radius is %g px; give a finite one, or 0 for no tube",
                        step->tube_radius);
    }
    if (!isfinite(geometry->psi) || !isfinite(geometry->tilt)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the angles are psi %g and tilt %g; both must be finite", geometry->psi,
                        geometry->tilt);
    }
    return check_center(geometry->center, shape);
}

static crk_status check_fit_in_box(const crk_step *step, double radius, crk_shape shape) {
    const double tube = step->tube_radius;
    if (is_mask(step)) {
        const int64_t side =
            crk_min(shape.nx, shape.nz == 1 ? shape.ny : crk_min(shape.ny, shape.nz));
        const int64_t largest = (side - 1) / 2;
        if (tube > 0 && !(1 <= tube && tube <= radius && radius <= (double)largest)) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "a helical mask needs 1 <= tube radius <= radius <= %lld px in this "
                            "box, but the tube radius is %g px and the radius %g px",
                            (long long)largest, tube, radius);
        }
    } else if (2 * radius > (double)shape.nx) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the background diameter of %g px is beyond the box of %lld px", 2 * radius,
                        (long long)shape.nx);
    } else if (tube > 0 && 2 * (tube + 1) > (double)shape.nx) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "a tube of diameter %g px leaves no background in a box of %lld px; it can "
                        "be at most %lld px",
                        2 * tube, (long long)shape.nx, (long long)shape.nx - 2);
    }
    return CRK_OK;
}

/* Sums over a set of pixels of 1, x, y and their products. */
typedef struct moments {
    double n, x, y, xx, xy, yy;
} moments;

/* The moments of the pixels around a block's intervals. Each row's are those of the whole row less
 * those of its interval. A run of n pixels about x = m has the sums n m and n m^2 + n (n^2 - 1) /
 * 12, so twice the first and twelve times the second are whole numbers. Up to a side of 30000 they
 * add up exactly, in any order. */
CRK_WIDE static void add_background(moments *sums, const crk_intervals *particle, crk_shape shape) {
    const int32_t twice_left = -2 * (int32_t)(shape.nx / 2);
    const int32_t bottom = (int32_t)(particle->first - shape.ny / 2);
    const double width = (double)shape.nx, twice_middle = twice_left + width - 1;
    const double row_x = width * twice_middle;
    const double row_xx = width * (3 * twice_middle * twice_middle + width * width - 1);
    double n = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;
#pragma omp simd reduction(+ : n, x, y, xx, xy, yy)
    for (int row = 0; row < particle->count; row++) {
        const double length = particle->end[row] - particle->begin[row];
        const double twice = twice_left - 1 + particle->begin[row] + particle->end[row];
        const double height = bottom + row;
        const double own_n = width - length, own_x = row_x - length * twice;
        n += own_n;
        x += own_x;
        y += own_n * height;
        xx += row_xx - length * (3 * twice * twice + length * length - 1);
        xy += own_x * height;
        yy += own_n * height * height;
    }
    *sums = (moments){sums->n + n,        sums->x + x / 2,   sums->y + y,
                      sums->xx + xx / 12, sums->xy + xy / 2, sums->yy + yy};
}

static void set_ramp_moments(crk_region *region, crk_shape shape) {
    moments sums = {0};
    for (int64_t first = 0; first < shape.ny; first += CRK_BLOCK_ROWS) {
        crk_intervals particle;
        crk_find_intervals(region, shape, CRK_INSIDE, 0, first, &particle);
        add_background(&sums, &particle, shape);
    }
    region->inverse_xx = region->inverse_xy = region->inverse_yy = 0;
    if (sums.n == 0) {
        region->centroid_x = region->centroid_y = 0;
        return;
    }
    region->centroid_x = sums.x / sums.n;
    region->centroid_y = sums.y / sums.n;
    const double xx = sums.xx - sums.x * region->centroid_x;
    const double xy = sums.xy - sums.x * region->centroid_y;
    const double yy = sums.yy - sums.y * region->centroid_y;
    const double determinant = xx * yy - xy * xy;
    const double trace = xx + yy;
    if (determinant > 1e-10 * xx * yy) {
        region->inverse_xx = yy / determinant;
        region->inverse_xy = -xy / determinant;
        region->inverse_yy = xx / determinant;
    } else if (trace > 0) {
        /* The background lies on one line. The pseudo-inverse of a matrix of rank one is that
         * matrix over its squared trace; it gives no slope across the line. */
        region->inverse_xx = xx / (trace * trace);
        region->inverse_xy = xy / (trace * trace);
        region->inverse_yy = yy / (trace * trace);
    }
}

static void set_radius(crk_region *region, double radius) {
    region->radius = radius;
    region->sphere_inside = crk_squared_inside(radius);
    region->sphere_outside = crk_squared_outside(radius, radius + region->edge);
}

static double sphere_radius(const crk_step *step, const outline *geometry) {
    return step->tube_radius > 0 && !is_mask(step) ? INFINITY : geometry->radius;
}

/* Sets the centre and the axis, and with `ramp` the moments that follow. */
static void place(crk_region *region, const outline *geometry, crk_shape shape, bool ramp) {
    memcpy(region->center, geometry->center, sizeof region->center);
    if (crk_has_tube(region)) {
        sin_cos_degrees(geometry->psi, &region->sin_psi, &region->cos_psi);
    }
    if (crk_has_tube(region) && shape.nz > 1) {
        sin_cos_degrees(geometry->tilt, &region->sin_tilt, &region->cos_tilt);
    }
    if (ramp) {
        set_ramp_moments(region, shape);
    }
}

crk_status crk_region_of(const crk_step *step, crk_shape shape, bool ramp, crk_region *region) {
    const outline geometry = resolve(step, NULL, shape);
    CRK_TRY(check_numbers(step, &geometry, shape));
    if (!(step->per_image & CRK_PER_IMAGE_RADIUS)) {
        CRK_TRY(check_fit_in_box(step, geometry.radius, shape));
    }
    *region = (crk_region){.tube_radius = step->tube_radius > 0 ? step->tube_radius : INFINITY,
                           .edge = is_mask(step) ? step->edge : 0};
    region->tube_inside = crk_squared_inside(region->tube_radius);
    region->tube_outside =
        crk_squared_outside(region->tube_radius, region->tube_radius + region->edge);
    set_radius(region, sphere_radius(step, &geometry));
    place(region, &geometry, shape, ramp);
    return CRK_OK;
}

crk_status crk_own_region_of(const crk_step *step, const crk_stage *stage, const crk_geometry *own,
                             crk_region *region) {
    const outline geometry = resolve(step, own, stage->input);
    CRK_TRY(check_numbers(step, &geometry, stage->input));
    CRK_TRY(check_fit_in_box(step, geometry.radius, stage->input));
    if (region != NULL) {
        *region = stage->region;
        if (sphere_radius(step, &geometry) != region->radius) {
            set_radius(region, sphere_radius(step, &geometry));
        }
        place(region, &geometry, stage->input, stage->ramp);
    }
    return CRK_OK;
}

crk_region crk_region_measured(crk_region mask) {
    crk_keep_measured_part(&mask);
    return mask;
}

CRK_WIDE static int64_t count_up_to(const crk_region *region, crk_shape shape, crk_zone zone) {
    int64_t count = 0;
    for (int64_t iz = 0; iz < shape.nz; iz++) {
        for (int64_t first = 0; first < shape.ny; first += CRK_BLOCK_ROWS) {
            crk_intervals rows;
            crk_find_intervals(region, shape, zone, iz, first, &rows);
            for (int row = 0; row < rows.count; row++) {
                count += (uint32_t)(rows.end[row] - rows.begin[row]);
            }
        }
    }
    return count;
}

crk_coverage crk_region_count(const crk_region *region, crk_shape shape) {
    const int64_t inside = count_up_to(region, shape, CRK_INSIDE);
    const int64_t not_outside = region->edge > 0 ? count_up_to(region, shape, CRK_EDGE) : inside;
    return (crk_coverage){(uint64_t)inside, (uint64_t)(not_outside - inside),
                          (uint64_t)(crk_pixels(shape) - not_outside)};
}

static double edge_weight_between(const crk_region *region, crk_shape shape, int64_t begin,
                                  int64_t end, int64_t iy, int64_t iz) {
    double sum = 0;
    for (int64_t ix = begin; ix < end; ix++) {
        const crk_distances squared = crk_distances_at(region, shape, ix, iy, iz);
        sum += crk_zone_of(region, squared) == CRK_EDGE ? crk_weight_in_edge(region, squared) : 0;
    }
    return sum;
}

static double edge_weight_of_row(const crk_region *region, crk_shape shape,
                                 const crk_intervals *all, const crk_intervals *inside, int row) {
    const int64_t iy = all->first + row, iz = all->iz;
    if (shape.nz > 1 && crk_has_tube(region)) {
        return edge_weight_between(region, shape, 0, shape.nx, iy, iz);
    }
    if (inside->begin[row] == inside->end[row]) {
        return edge_weight_between(region, shape, all->begin[row], all->end[row], iy, iz);
    }
    return edge_weight_between(region, shape, all->begin[row], inside->begin[row], iy, iz) +
           edge_weight_between(region, shape, inside->end[row], all->end[row], iy, iz);
}

double crk_region_edge_weight(const crk_region *region, crk_shape shape) {
    double sum = 0;
    for (int64_t iz = 0; iz < shape.nz; iz++) {
        for (int64_t first = 0; first < shape.ny; first += CRK_BLOCK_ROWS) {
            crk_intervals all, inside;
            crk_find_intervals(region, shape, CRK_EDGE, iz, first, &all);
            crk_find_intervals(region, shape, CRK_INSIDE, iz, first, &inside);
            for (int row = 0; row < all.count; row++) {
                sum += edge_weight_of_row(region, shape, &all, &inside, row);
            }
        }
    }
    return sum;
}

void crk_region_centroid(const crk_region *region, crk_shape shape, double *x, double *y) {
    const int64_t left = -(shape.nx / 2);
    const int64_t bottom = -(shape.ny / 2);
    moments sums = {0};
    for (int64_t iy = 0; iy < shape.ny; iy++) {
        for (int64_t ix = 0; ix < shape.nx; ix++) {
            /* The weights that the kernels sum with, to within 1e-6, or the plane would not cancel.
             */
            const double weight = crk_weight(region, crk_distances_at(region, shape, ix, iy, 0));
            sums.n += weight;
            sums.x += weight * (double)(left + ix);
            sums.y += weight * (double)(bottom + iy);
        }
    }
    *x = sums.x / sums.n;
    *y = sums.y / sums.n;
}
