/* Finds the zones and weights of a sphere or tube with little arithmetic in double precision.
 *
 * Most groups of pixels are far from the edge, which one distance in floats shows. Each of the rest
 * gets one distance in doubles, from which floats reach its pixels. Only a pixel that then lies
 * too near a boundary to tell is put to the definition in kernels/shared/geometry.h. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_CLASSIFY_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_CLASSIFY_CUH

#include "kernels/shared/cursor.h"
#include "kernels/shared/geometry.h"

/* A squared distance under `inside` or over `outside` settles a group. */
struct crk_sure_limits {
    float inside, outside;

    static __device__ crk_sure_limits of(double radius, double edge, float margin) {
        const float least = fmaxf((float)radius * 0.999999F - margin, 0);
        const float most = (float)(radius + edge) * 1.000001F + margin;
        return {least * least, most * most};
    }
};

/* A region in floats, for groups of `width` pixels. */
struct crk_rough_region {
    float x, y, z; /* from the first pixel of a group to its middle's coordinates */
    float u[2], v[3];
    crk_sure_limits sphere, tube;
    bool has_tube;
    bool
        suits_floats; /* they give weights to 1e-6, which takes a radius and an edge of some size */

    static __device__ crk_rough_region of(const crk_region &region, crk_shape shape, int width) {
        const float half = 0.5F * (float)(width - 1);
        const float x = (float)crk_coordinate(0, shape.nx, region.center[0]) + half;
        const float y = (float)crk_coordinate(0, shape.ny, region.center[1]);
        const float z = (float)crk_coordinate(0, shape.nz, region.center[2]);
        /* No pixel is further than `half` from the middle, and 2e-6 is over 30 roundings. */
        const float extent =
            fabsf(x) + fabsf(y) + fabsf(z) + (float)(shape.nx + shape.ny + shape.nz);
        const float margin = half + 2e-6F * extent;
        return {x,
                y,
                z,
                {(float)region.sin_psi, (float)region.cos_psi},
                {(float)(region.cos_psi * region.cos_tilt),
                 (float)(-region.sin_psi * region.cos_tilt), (float)region.sin_tilt},
                crk_sure_limits::of(region.radius, region.edge, margin),
                crk_sure_limits::of(region.tube_radius, region.edge, margin),
                crk_has_tube(&region),
                extent < 1e6F && fmin(region.radius, region.tube_radius) >= 4 &&
                    (region.edge == 0 || region.edge >= 1)};
    }

    /* CRK_EDGE for a group that is in doubt, as it is if anything overflows to a NaN. */
    template <bool with_tube>
    __device__ crk_zone zone_of_group(float3 at) const {
        const float px = at.x + x;
        const float py = at.y + y;
        const float pz = at.z + z;
        const float from_center = px * px + (py * py + pz * pz);
        bool inside = from_center < sphere.inside;
        bool outside = from_center > sphere.outside;
        if (with_tube) {
            const float across = px * u[0] + py * u[1];
            const float above = px * v[0] + (py * v[1] + pz * v[2]);
            const float from_axis = across * across + above * above;
            inside &= from_axis < tube.inside;
            outside |= from_axis > tube.outside;
        }
        return inside ? CRK_INSIDE : outside ? CRK_OUTSIDE : CRK_EDGE;
    }
};

/* Raises depths[i] to how far pixel i of a group lies beyond `radius`, if its squared distance is
 * first + 2 slope i + curve i i. Taking the radius off in doubles keeps that to 1e-6 px. */
template <int width>
static inline __device__ void crk_deepen(float (&depths)[width], double radius, double first,
                                         float slope, float curve) {
    const float excess = (float)fma(-radius, radius, first);
    const float rough = (float)radius;
#pragma unroll
    for (int i = 0; i < width; i++) {
        const float beyond = excess + (float)i * (2 * slope + curve * (float)i);
        const float squared = fmaxf(fmaf(rough, rough, beyond), 1e-30F);
        depths[i] = fmaxf(depths[i], __fdividef(beyond, squared * rsqrtf(squared) + rough));
    }
}

/* The weights of a group in doubt. */
template <int width>
static inline __device__ void crk_weigh_group(const crk_region &region,
                                              const crk_rough_region &rough, crk_shape shape,
                                              crk_cursor at, float (&weights)[width]) {
    const double x = crk_coordinate(at.x, shape.nx, region.center[0]);
    const double y = crk_coordinate(at.y, shape.ny, region.center[1]);
    const double z = crk_coordinate(at.z, shape.nz, region.center[2]);
    float depths[width];
#pragma unroll
    for (float &depth : depths) {
        depth = -1;
    }
    /* Floats are trusted only within 1e6 px of the centre, all of which a larger body holds. */
    const float vast = 3e6F * 3e6F;
    if (rough.sphere.inside < vast) {
        crk_deepen(depths, region.radius, x * x + y * y + z * z, (float)x, 1);
    }
    if (rough.tube.inside < vast) {
        const double u = x * region.sin_psi + y * region.cos_psi;
        const double v =
            (x * region.cos_psi - y * region.sin_psi) * region.cos_tilt + z * region.sin_tilt;
        crk_deepen(depths, region.tube_radius, u * u + v * v,
                   (float)u * rough.u[0] + (float)v * rough.v[0],
                   rough.u[0] * rough.u[0] + rough.v[0] * rough.v[0]);
    }
    const float edge = (float)region.edge;
    const float doubt = 1e-5F * (edge + 8);
    unsigned unsettled = 0;
#pragma unroll
    for (int i = 0; i < width; i++) {
        const float depth = depths[i];
        weights[i] = depth <= 0 ? 0 : depth >= edge ? 1 : crk_edge_weight(__fdividef(depth, edge));
        const bool settled =
            rough.suits_floats && fabsf(depth) > doubt && fabsf(depth - edge) > doubt;
        unsettled |= (unsigned)!settled << i;
    }
#pragma unroll 1
    for (; unsettled != 0; unsettled &= unsettled - 1) {
        const int pixel = __ffs((int)unsettled) - 1;
        const float exact =
            crk_weight(&region, crk_distances_at(&region, shape, at.x + pixel, at.y, at.z));
#pragma unroll
        for (int i = 0; i < width; i++) {
            weights[i] = i == pixel ? exact : weights[i];
        }
    }
}

#endif
