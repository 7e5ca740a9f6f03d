/* Coordinates, distances and the edge function. */
#include "cpu_ref/reference.h"

static double coordinate(int64_t index, int64_t side) {
    const int64_t origin = side / 2;
    return (double)(index - origin);
}

crk_ref_point crk_ref_position(crk_shape shape, int64_t i) {
    const int64_t row = i / shape.nx;
    return (crk_ref_point){coordinate(i % shape.nx, shape.nx), coordinate(row % shape.ny, shape.ny),
                           coordinate(row / shape.ny, shape.nz)};
}

crk_ref_weight crk_ref_edge(double distance, double start, double width) {
    if (distance <= start) {
        return (crk_ref_weight){CRK_INSIDE, 0};
    }
    if (distance >= start + width) {
        return (crk_ref_weight){CRK_OUTSIDE, 1};
    }
    /* (1 - cos t) / 2 as sin^2(t / 2), which does not cancel to 0 just past the start. */
    const double sine = sin(M_PI * (distance - start) / width / 2);
    return (crk_ref_weight){CRK_EDGE, sine * sine};
}

static crk_ref_point from_center(const crk_ref_image *image, int64_t i) {
    const crk_ref_point p = crk_ref_position(image->stage->input, i);
    const double *center = image->region->center;
    return (crk_ref_point){p.x - center[0], p.y - center[1], p.z - center[2]};
}

static crk_ref_weight tube_weight(const crk_region *region, crk_ref_point p) {
    const double u = p.x * region->sin_psi + p.y * region->cos_psi;
    const double v =
        (p.x * region->cos_psi - p.y * region->sin_psi) * region->cos_tilt + p.z * region->sin_tilt;
    return crk_ref_edge(sqrt(u * u + v * v), region->tube_radius, region->edge);
}

crk_ref_weight crk_ref_tube_weight(const crk_ref_image *image, int64_t i) {
    return tube_weight(image->region, from_center(image, i));
}

crk_ref_weight crk_ref_region_weight(const crk_ref_image *image, int64_t i) {
    const crk_region *region = image->region;
    const crk_ref_point p = from_center(image, i);
    const double r = sqrt(p.x * p.x + (p.y * p.y + p.z * p.z));
    const crk_ref_weight sphere = crk_ref_edge(r, region->radius, region->edge);
    if (isinf(region->tube_radius)) {
        return sphere;
    }
    const crk_ref_weight tube = tube_weight(region, p);
    return (crk_ref_weight){sphere.zone > tube.zone ? sphere.zone : tube.zone,
                            fmax(sphere.w, tube.w)};
}
