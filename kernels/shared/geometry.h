/* The zone and weight of one pixel, for the CPU and CUDA back ends alike. */
#ifndef CRK_KERNELS_SHARED_GEOMETRY_H
#define CRK_KERNELS_SHARED_GEOMETRY_H

#include <math.h>

#include "common/stage.h"

/* A product that is rounded before it is added to anything. Host code is compiled that way. */
CRK_INLINE double crk_times(double a, double b) {
#ifdef __CUDA_ARCH__
    return __dmul_rn(a, b);
#else
    return a * b;
#endif
}

/* E(t; 0, 1) for 0 < t < 1, and strictly between 0 and 1, so that a weight also tells its zone.
 * It is computed as sin^2(pi t / 2), which stays accurate near 0; the Taylor series to t^11 is
 * within 6e-8 of the sine. */
CRK_INLINE float crk_edge_weight(float t) {
    const float t2 = t * t;
    float sine = -3.5988432e-6F;
    sine = sine * t2 + 1.6044118e-4F;
    sine = sine * t2 - 4.6817541e-3F;
    sine = sine * t2 + 7.9692626e-2F;
    sine = sine * t2 - 6.4596410e-1F;
    sine = (sine * t2 + 1.5707963F) * t;
    const float weight = sine * sine;
    const float least = 1e-30F;
    const float most = 0.99999994F;
    return weight < least ? least : (weight > most ? most : weight);
}

/* Squared distances from the centre and from the helical axis. */
typedef struct crk_distances {
    double sphere, tube;
} crk_distances;

CRK_INLINE double crk_coordinate(int64_t index, int64_t length, double center) {
    const int from_origin = (int)index - (int)length / 2;
    return (double)from_origin - center;
}

CRK_INLINE bool crk_has_tube(const crk_region *region) {
    return region->tube_radius < INFINITY;
}

CRK_INLINE crk_distances crk_distances_of(const crk_region *region, double x, double y, double z) {
    crk_distances squared = {crk_times(x, x) + (crk_times(y, y) + crk_times(z, z)), 0};
    if (crk_has_tube(region)) {
        const double u = crk_times(x, region->sin_psi) + crk_times(y, region->cos_psi);
        const double along = crk_times(x, region->cos_psi) - crk_times(y, region->sin_psi);
        const double v = crk_times(along, region->cos_tilt) + crk_times(z, region->sin_tilt);
        squared.tube = crk_times(u, u) + crk_times(v, v);
    }
    return squared;
}

CRK_INLINE crk_distances crk_distances_at(const crk_region *region, crk_shape shape, int64_t ix,
                                          int64_t iy, int64_t iz) {
    return crk_distances_of(region, crk_coordinate(ix, shape.nx, region->center[0]),
                            crk_coordinate(iy, shape.ny, region->center[1]),
                            crk_coordinate(iz, shape.nz, region->center[2]));
}

CRK_INLINE crk_zone crk_zone_of(const crk_region *region, crk_distances squared) {
    const int not_inside =
        (squared.sphere > region->sphere_inside) | (squared.tube > region->tube_inside);
    const int outside =
        (squared.sphere >= region->sphere_outside) | (squared.tube >= region->tube_outside);
    return (crk_zone)(not_inside + outside);
}

/* The weight of a pixel known to be in the edge. */
CRK_INLINE float crk_weight_in_edge(const crk_region *region, crk_distances squared) {
    double depth = sqrt(squared.sphere) - region->radius;
    if (crk_has_tube(region)) {
        const double in_tube = sqrt(squared.tube) - region->tube_radius;
        depth = in_tube > depth ? in_tube : depth;
    }
    return crk_edge_weight((float)(depth / region->edge));
}

CRK_INLINE float crk_weight(const crk_region *region, crk_distances squared) {
    const crk_zone zone = crk_zone_of(region, squared);
    if (zone == CRK_EDGE) {
        return crk_weight_in_edge(region, squared);
    }
    return zone == CRK_INSIDE ? 0.0F : 1.0F;
}

CRK_INLINE crk_zone crk_zone_of_weight(float weight) {
    return (crk_zone)((weight > 0) + (weight >= 1));
}

/* Filament beyond the sphere is no background, so a helical mask measures with its tube alone. */
CRK_INLINE void crk_keep_measured_part(crk_region *mask) {
    if (crk_has_tube(mask)) {
        mask->radius = INFINITY;
        mask->sphere_inside = INFINITY;
        mask->sphere_outside = INFINITY;
    }
}

#endif
