/* Traces rows into runs. */
#ifndef CRK_KERNELS_CPU_LOOPS_TRACE_H
#define CRK_KERNELS_CPU_LOOPS_TRACE_H

#include "kernels/cpu/loops/crossings.h"
#include "kernels/cpu/zones.h"
#include "kernels/shared/geometry.h"

typedef struct tracer {
    crk_cpu_runs into;
    crk_cpu_extent listed;
} tracer;

INLINE void list_run(tracer *self, crk_zone zone, int64_t count) {
    if (count > 0) {
        self->into.runs[self->listed.runs++] = (crk_cpu_run){zone, (unsigned)count};
        self->listed.weights += zone == CRK_EDGE ? count : 0;
    }
}

INLINE void trace_weights(tracer *self, const float *weights, int64_t nx) {
    for (int64_t begin = 0, end = 0; begin < nx; begin = end) {
        const crk_zone zone = crk_zone_of_weight(weights[begin]);
        float *kept = self->into.weights + self->listed.weights;
        for (; end < nx && crk_zone_of_weight(weights[end]) == zone; end++) {
            kept[end - begin] = weights[end];
        }
        list_run(self, zone, end - begin);
    }
}

/* The bodies that a region is made of. */
typedef struct bodies {
    bool sphere, tube;
    body_kind tube_kind;
} bodies;

/* A row through a region. */
typedef struct ray {
    const crk_region *region;
    bodies has;
    int64_t origin;  /* the pixel at x = 0 */
    double per_edge; /* one over the edge's width */
    double y, z;
} ray;

/* The distances of the pixels from `ix` on. */
INLINE doubles distances_along(const ray *line, body_kind kind, int64_t ix) {
    const doubles column = counting_from((double)(ix - line->origin));
    const doubles y = splat_doubles(line->y);
    if (kind == STRIP) {
        const doubles u = across_axis(line->region, column - line->region->center[0], y);
        return greater_doubles(u, -u);
    }
    return wide_square_root(squared_distances(line->region, kind, column, y, line->z));
}

/* For edge pixels it writes how far through the edge they are, which becomes their weight later. */
INLINE void list_stretch(tracer *self, const ray *line, crk_zone zone, int64_t begin, int64_t end) {
    const crk_region *region = line->region;
    for (int64_t ix = begin; zone == CRK_EDGE && ix < end; ix += HALF) {
        doubles depth = splat_doubles(-INFINITY);
        if (line->has.sphere) {
            depth = distances_along(line, SPHERE, ix) - region->radius;
        }
        if (line->has.tube) {
            const doubles from_axis = distances_along(line, line->has.tube_kind, ix);
            depth = greater_doubles(from_axis - region->tube_radius, depth);
        }
        depth *= line->per_edge;
        store_all(self->into.weights + self->listed.weights + (ix - begin),
                  join_halves(depth, depth));
    }
    list_run(self, zone, end - begin);
}

/* Tests every pixel, for the rare row whose crossings are unknown. */
static __attribute__((noinline)) tracer trace_pixels(tracer self, ray line, int64_t nx) {
    crk_zone zone = CRK_OUTSIDE;
    int64_t begin = 0;
    for (int64_t ix = 0; ix < nx; ix++) {
        const double x = crk_coordinate(ix, nx, line.region->center[0]);
        const crk_zone own =
            crk_zone_of(line.region, crk_distances_of(line.region, x, line.y, line.z));
        if (own != zone) {
            list_stretch(&self, &line, zone, begin, ix);
            zone = own;
            begin = ix;
        }
    }
    list_stretch(&self, &line, zone, begin, nx);
    return self;
}

/* The crossings of HALF rows, as pixel numbers. In each row the inside lies within `all`, the
 * pixels that are not outside. */
typedef struct row_ends {
    doubles all_begin, inside_begin, inside_end, all_end;
    unsigned unknown;
} row_ends;

INLINE crossings cross_region(const scene *in, bodies has, const bool estimates[2], crk_zone zone,
                              doubles y, double z, unsigned *unknown) {
    crossings found = whole_rows(in);
    if (has.sphere) {
        found = cross(in, SPHERE, estimates[0], zone, y, z, unknown);
    }
    if (has.tube) {
        found = in_both(found, cross(in, has.tube_kind, estimates[1], zone, y, z, unknown));
    }
    return found;
}

INLINE row_ends ends_of(const scene *in, bodies has, const bool estimates[2], doubles y, double z) {
    unsigned unknown = 0;
    const crossings inside = cross_region(in, has, estimates, CRK_INSIDE, y, z, &unknown);
    const crossings all =
        in->region.edge > 0 ? cross_region(in, has, estimates, CRK_EDGE, y, z, &unknown) : inside;
    /* What is empty moves to the end, so that it does not cut a run in two. */
    const longs any = (longs)(all.begin < all.end), any_inside = (longs)(inside.begin < inside.end);
    const doubles end = choose_doubles(any, all.end, whole_rows(in).end);
    return (row_ends){choose_doubles(any, all.begin, end) - in->first,
                      choose_doubles(any_inside, inside.begin, end) - in->first,
                      choose_doubles(any_inside, inside.end, end) - in->first, end - in->first,
                      unknown};
}

INLINE void list_row(tracer *self, const ray *line, const row_ends *ends, int lane, int64_t nx) {
    const int64_t all_begin = (int64_t)ends->all_begin[lane];
    const int64_t inside_begin = (int64_t)ends->inside_begin[lane];
    const int64_t inside_end = (int64_t)ends->inside_end[lane];
    const int64_t all_end = (int64_t)ends->all_end[lane];
    list_run(self, CRK_OUTSIDE, all_begin);
    list_stretch(self, line, CRK_EDGE, all_begin, inside_begin);
    list_run(self, CRK_INSIDE, inside_end - inside_begin);
    list_stretch(self, line, CRK_EDGE, inside_end, all_end);
    list_run(self, CRK_OUTSIDE, nx - all_end);
}

INLINE void trace_region(tracer *self, const crk_region *region, crk_shape shape, int64_t begin,
                         int64_t end, bodies has) {
    const scene in = scene_of(region, shape);
    const bool estimates[] = {can_estimate(&in, SPHERE), can_estimate(&in, has.tube_kind)};
    const double per_edge = region->edge > 0 ? 1 / region->edge : 0;
    int64_t iy = begin % shape.ny, iz = begin / shape.ny;
    for (int64_t left = end - begin; left > 0;) {
        const int64_t lanes = crk_min(HALF, crk_min(left, shape.ny - iy));
        const doubles y = counting_from(crk_coordinate(iy, shape.ny, 0)) - region->center[1];
        const double z = crk_coordinate(iz, shape.nz, region->center[2]);
        const row_ends ends = ends_of(&in, has, estimates, y, z);
        for (int lane = 0; lane < lanes; lane++) {
            const ray line = {&in.region, has, shape.nx / 2, per_edge, y[lane], z};
            if (ends.unknown >> lane & 1) {
                *self = trace_pixels(*self, (ray){region, has, line.origin, per_edge, line.y, z},
                                     shape.nx);
            } else {
                list_row(self, &line, &ends, lane, shape.nx);
            }
        }
        left -= lanes;
        iy += lanes;
        iz += iy == shape.ny;
        iy = iy == shape.ny ? 0 : iy;
    }
    float *weights = self->into.weights;
    const int64_t count = self->listed.weights;
#pragma omp simd simdlen(WIDTH)
    for (int64_t i = 0; i < count; i++) {
        weights[i] = crk_edge_weight(weights[i]);
    }
}

/* Lists the rows `begin` to `end - 1` of a stage, and returns how much it wrote. */
static crk_cpu_extent trace_rows(const crk_stage *stage, const crk_region *region, int64_t begin,
                                 int64_t end, crk_cpu_runs into) {
    const crk_shape shape = stage->output;
    tracer self = {into, {0, 0}};
    if (stage->weights != NULL) {
        for (int64_t row = begin; row < end; row++) {
            trace_weights(&self, stage->weights + row * shape.nx, shape.nx);
        }
    } else if (!crk_has_tube(region)) {
        trace_region(&self, region, shape, begin, end, (bodies){true, false, TUBE});
    } else if (shape.nz == 1) {
        trace_region(&self, region, shape, begin, end,
                     (bodies){isfinite(region->radius), true, STRIP});
    } else {
        trace_region(&self, region, shape, begin, end,
                     (bodies){isfinite(region->radius), true, TUBE});
    }
    return self.listed;
}

#endif
