/* Where rows enter and leave a sphere or a tube, for a row in each lane.
 *
 * Each end is estimated in closed form, to better than half a pixel. That leaves only the nearest
 * pixel in doubt, and it is tested by the definition of the zones. */
#ifndef CRK_KERNELS_CPU_LOOPS_CROSSINGS_H
#define CRK_KERNELS_CPU_LOOPS_CROSSINGS_H

#include "kernels/cpu/vector/vector.h"

typedef enum body_kind { SPHERE, STRIP /* a tube in 2D */, TUBE } body_kind;

/* A region in an image, with what all of its rows share. Columns count from the image's origin. */
typedef struct scene {
    crk_region region;
    double first, last; /* the columns at a row's ends */
    /* From one pixel to the next, the tube's (u, v) moves by `pace` in the direction (du, dv). */
    double pace, du, dv;
    /* More than the rounding error of a distance: 256 roundings of the largest number in it. */
    double sphere_slack, tube_slack;
} scene;

INLINE scene scene_of(const crk_region *region, crk_shape shape) {
    const int64_t first = -(shape.nx / 2);
    const double du = region->sin_psi, dv = region->cos_psi * region->cos_tilt;
    const double pace = sqrt(du * du + dv * dv);
    const double size = fabs(region->center[0]) + fabs(region->center[1]) +
                        fabs(region->center[2]) + (double)(shape.nx + shape.ny + shape.nz) +
                        region->edge;
    return (scene){*region,
                   (double)first,
                   (double)(first + shape.nx - 1),
                   pace,
                   pace > 0 ? du / pace : 0,
                   pace > 0 ? dv / pace : 0,
                   0x1p-45 * (size + region->radius),
                   0x1p-45 * (size + region->tube_radius)};
}

/* Whether the estimates are within a quarter of a pixel. Half a chord is a square root, so its
 * error can be the root of the error under it. They fail for a vast body, or a tube along the rows.
 */
INLINE bool can_estimate(const scene *self, body_kind kind) {
    const double slack = kind == SPHERE ? self->sphere_slack : self->tube_slack;
    const double reach =
        (kind == SPHERE ? self->region.radius : self->region.tube_radius) + self->region.edge;
    const double error = slack + (kind == STRIP ? 0 : sqrt((2 * reach + slack) * slack));
    return error < 0.25 * (kind == SPHERE ? 1 : self->pace);
}

INLINE doubles across_axis(const crk_region *region, doubles x, doubles y) {
    return x * region->sin_psi + y * region->cos_psi;
}

/* One half of crk_distances_of(), to the bit. */
INLINE doubles squared_distances(const crk_region *region, body_kind kind, doubles column,
                                 doubles y, double z) {
    const doubles x = column - region->center[0];
    if (kind == SPHERE) {
        return x * x + (y * y + z * z);
    }
    const doubles u = across_axis(region, x, y);
    if (kind == STRIP) {
        return u * u;
    }
    const doubles v =
        (x * region->cos_psi - y * region->sin_psi) * region->cos_tilt + z * region->sin_tilt;
    return u * u + v * v;
}

INLINE doubles splat_doubles(double value) {
    return value - (doubles){0};
}

INLINE doubles choose_doubles(longs holds, doubles chosen, doubles other) {
    return (doubles)choose((ints)holds, (floats)chosen, (floats)other);
}

/* The columns `begin` to `end - 1` of each row. There are none unless begin < end. */
typedef struct crossings {
    doubles begin, end;
} crossings;

INLINE crossings whole_rows(const scene *self) {
    return (crossings){splat_doubles(self->first), splat_doubles(self->last + 1)};
}

INLINE crossings in_both(crossings a, crossings b) {
    return (crossings){greater_doubles(a.begin, b.begin), lesser_doubles(a.end, b.end)};
}

/* The squared distance that ends the zones up to `zone`. */
INLINE double limit_of(const crk_region *region, body_kind kind, crk_zone zone) {
    if (zone == CRK_INSIDE) {
        return kind == SPHERE ? region->sphere_inside : region->tube_inside;
    }
    return kind == SPHERE ? region->sphere_outside : region->tube_outside;
}

/* 1 where a pixel is in the zones up to `zone`, and 0 elsewhere. */
INLINE doubles belongs(const scene *self, body_kind kind, crk_zone zone, doubles column, doubles y,
                       double z) {
    const doubles squared = squared_distances(&self->region, kind, column, y, z);
    const double limit = limit_of(&self->region, kind, zone);
    const longs holds = zone == CRK_INSIDE ? (longs)(squared <= limit) : (longs)(squared < limit);
    return (doubles)(holds & (longs)splat_doubles(1));
}

/* Adding 1.5 * 2^52 leaves no room for a fraction. */
INLINE doubles nearest_column(const scene *self, doubles column) {
    const doubles in_row = lesser_doubles(greater_doubles(column, splat_doubles(self->first)),
                                          splat_doubles(self->last));
    return (in_row + 0x1.8p52) - 0x1.8p52;
}

INLINE crossings cross_by_estimate(const scene *self, body_kind kind, crk_zone zone, doubles y,
                                   double z) {
    const crk_region *region = &self->region;
    const double limit = limit_of(region, kind, zone);
    doubles middle = splat_doubles(region->center[0]);
    doubles room = limit - (y * y + z * z);
    const double stretch = kind == SPHERE ? 1 : 1 / self->pace;
    if (kind != SPHERE) {
        const doubles u = y * region->cos_psi;
        const doubles v = z * region->sin_tilt - y * (region->sin_psi * region->cos_tilt);
        const doubles miss = v * self->du - u * self->dv;
        middle -= (u * self->du + v * self->dv) * stretch;
        room = limit - miss * miss;
    }
    const doubles half =
        stretch * (kind == STRIP ? splat_doubles(sqrt(limit))
                                 : wide_square_root(greater_doubles(room, (doubles){0})));
    const doubles first = nearest_column(self, middle - half);
    const doubles last = nearest_column(self, middle + half);
    return (crossings){first + 1 - belongs(self, kind, zone, first, y, z),
                       last + belongs(self, kind, zone, last, y, z)};
}

/* Without estimates, a row is still known to be all in or all out if its first pixel is further
 * from the surface than the row can travel. The other rows get a bit in `unknown`. */
INLINE crossings cross_whole(const scene *self, body_kind kind, crk_zone zone, doubles y, double z,
                             unsigned *unknown) {
    const crossings whole = whole_rows(self);
    const double length = self->last - self->first;
    const doubles travel = splat_doubles(kind == SPHERE ? length + self->sphere_slack
                                                        : length * self->pace + self->tube_slack);
    const doubles beyond =
        wide_square_root(squared_distances(&self->region, kind, whole.begin, y, z)) -
        sqrt(limit_of(&self->region, kind, zone));
    *unknown |= ~(lanes_above(beyond, travel) | lanes_above(-travel, beyond));
    return (crossings){whole.begin, choose_doubles((longs)(beyond > 0), whole.begin, whole.end)};
}

/* The pixels of one body in the zones up to `zone`. `estimates` is what can_estimate() gave. */
INLINE crossings cross(const scene *self, body_kind kind, bool estimates, crk_zone zone, doubles y,
                       double z, unsigned *unknown) {
    return estimates ? cross_by_estimate(self, kind, zone, y, z)
                     : cross_whole(self, kind, zone, y, z, unknown);
}

#endif
