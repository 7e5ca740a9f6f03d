#include "host/region.h"

#include <math.h>

#include "host/interval.h"
#include "host/ops/op.h"
#include "kernels/shared/geometry.h"

double crk_squared_inside(double radius) {
    double squared = radius * radius;
    if (isinf(squared)) {
        return squared;
    }
    while (sqrt(squared) <= radius) {
        squared = nextafter(squared, INFINITY);
    }
    while (sqrt(squared) > radius) {
        squared = nextafter(squared, 0);
    }
    return squared;
}

double crk_squared_outside(double radius, double limit) {
    const double not_yet = limit > radius ? nextafter(limit, 0) : radius;
    return nextafter(crk_squared_inside(not_yet), INFINITY);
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
    return step->kind == CRK_STEP_MASK || step->kind == CRK_STEP_BACKGROUND;
}

static crk_geometry resolve(const crk_step *step, const crk_geometry *own, crk_shape shape) {
    const uint32_t takes = own == NULL ? 0 : step->per_image;
    crk_geometry geometry = {{0, 0, 0}, step->radius, step->psi, step->tilt};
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

crk_status crk_check_center(const double center[3], crk_shape shape) {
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

static crk_status check_numbers(const crk_step *step, const crk_geometry *geometry,
                                crk_shape shape) {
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
    return crk_check_center(geometry->center, shape);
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

static void add_run(moments *sums, double first_x, int64_t count, double y) {
    const double n = (double)count;
    const double middle = first_x + (n - 1) / 2;
    sums->n += n;
    sums->x += n * middle;
    sums->y += n * y;
    sums->xx += n * middle * middle + n * (n * n - 1) / 12;
    sums->xy += n * middle * y;
    sums->yy += n * y * y;
}

static void set_ramp_moments(crk_region *region, crk_shape shape) {
    const int64_t left = -(shape.nx / 2);
    const int64_t bottom = -(shape.ny / 2);
    moments sums = {0};
    for (int64_t iy = 0; iy < shape.ny; iy++) {
        const crk_interval particle = crk_interval_of(region, shape, iy, 0, CRK_INSIDE);
        add_run(&sums, (double)left, particle.begin, (double)(bottom + iy));
        add_run(&sums, (double)(left + particle.end), shape.nx - particle.end,
                (double)(bottom + iy));
    }
    if (sums.n == 0) {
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

static void set_thresholds(crk_region *region) {
    region->sphere_inside = crk_squared_inside(region->radius);
    region->sphere_outside = crk_squared_outside(region->radius, region->radius + region->edge);
    region->tube_inside = crk_squared_inside(region->tube_radius);
    region->tube_outside =
        crk_squared_outside(region->tube_radius, region->tube_radius + region->edge);
}

crk_status crk_region_of(const crk_step *step, const crk_geometry *own, crk_shape shape, bool ramp,
                         crk_region *region) {
    const crk_geometry geometry = resolve(step, own, shape);
    CRK_TRY(check_numbers(step, &geometry, shape));
    if (own != NULL || !(step->per_image & CRK_PER_IMAGE_RADIUS)) {
        CRK_TRY(check_fit_in_box(step, geometry.radius, shape));
    }
    const bool tube = step->tube_radius > 0;
    *region = (crk_region){.radius = tube && !is_mask(step) ? INFINITY : geometry.radius,
                           .tube_radius = tube ? step->tube_radius : INFINITY,
                           .edge = is_mask(step) ? step->edge : 0};
    memcpy(region->center, geometry.center, sizeof region->center);
    if (tube) {
        sin_cos_degrees(geometry.psi, &region->sin_psi, &region->cos_psi);
    }
    if (tube && shape.nz > 1) {
        sin_cos_degrees(geometry.tilt, &region->sin_tilt, &region->cos_tilt);
    }
    set_thresholds(region);
    if (ramp) {
        set_ramp_moments(region, shape);
    }
    return CRK_OK;
}

crk_region crk_region_measured(crk_region mask) {
    crk_keep_measured_part(&mask);
    return mask;
}

crk_coverage crk_region_count(const crk_region *region, crk_shape shape) {
    int64_t inside = 0;
    int64_t not_outside = 0;
    for (int64_t iz = 0; iz < shape.nz; iz++) {
        for (int64_t iy = 0; iy < shape.ny; iy++) {
            inside += crk_row_count(region, shape, iy, iz, CRK_INSIDE);
            not_outside += crk_row_count(region, shape, iy, iz, CRK_EDGE);
        }
    }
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

static double edge_weight_of_row(const crk_region *region, crk_shape shape, int64_t iy,
                                 int64_t iz) {
    if (shape.nz > 1 && crk_has_tube(region)) {
        return edge_weight_between(region, shape, 0, shape.nx, iy, iz);
    }
    const crk_interval all = crk_interval_of(region, shape, iy, iz, CRK_EDGE);
    const crk_interval inside = crk_interval_of(region, shape, iy, iz, CRK_INSIDE);
    if (inside.begin == inside.end) {
        return edge_weight_between(region, shape, all.begin, all.end, iy, iz);
    }
    return edge_weight_between(region, shape, all.begin, inside.begin, iy, iz) +
           edge_weight_between(region, shape, inside.end, all.end, iy, iz);
}

double crk_region_edge_weight(const crk_region *region, crk_shape shape) {
    double sum = 0;
    for (int64_t iz = 0; iz < shape.nz; iz++) {
        for (int64_t iy = 0; iy < shape.ny; iy++) {
            sum += edge_weight_of_row(region, shape, iy, iz);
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
            /* The very weights that the kernels sum with, or the plane would not cancel. */
            const double weight = crk_weight(region, crk_distances_at(region, shape, ix, iy, 0));
            sums.n += weight;
            sums.x += weight * (double)(left + ix);
            sums.y += weight * (double)(bottom + iy);
        }
    }
    *x = sums.x / sums.n;
    *y = sums.y / sums.n;
}
