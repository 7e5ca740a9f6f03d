/* Traces rows into runs. */
#ifndef CRK_KERNELS_CPU_LOOPS_TRACE_H
#define CRK_KERNELS_CPU_LOOPS_TRACE_H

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

/* A row through a region. */
typedef struct ray {
    const crk_region *region;
    bool tube;
    int64_t origin; /* the pixel at x = 0 */
    double y, z;
} ray;

/* crk_distances_of(), to the bit, for the pixels from `ix` on. */
INLINE void distances_along(const ray *line, int64_t ix, doubles *sphere, doubles *tube) {
    const crk_region *region = line->region;
    const doubles x = counting_from((double)(ix - line->origin)) - region->center[0];
    const doubles u = x * region->sin_psi + line->y * region->cos_psi;
    const doubles v = (x * region->cos_psi - line->y * region->sin_psi) * region->cos_tilt +
                      line->z * region->sin_tilt;
    *sphere = x * x + (line->y * line->y + line->z * line->z);
    *tube = u * u + v * v;
}

/* For edge pixels it writes how far through the edge they are, which becomes their weight later. */
INLINE void list_stretch(tracer *self, const ray *line, crk_zone zone, int64_t begin, int64_t end) {
    const crk_region *region = line->region;
    for (int64_t ix = begin; zone == CRK_EDGE && ix < end; ix += HALF) {
        doubles sphere;
        doubles tube;
        distances_along(line, ix, &sphere, &tube);
        doubles depth = wide_square_root(sphere) - region->radius;
        if (line->tube) {
            const doubles in_tube = wide_square_root(tube) - region->tube_radius;
            depth = (doubles)choose((ints)(in_tube > depth), (floats)in_tube, (floats)depth);
        }
        depth /= region->edge;
        store_all(self->into.weights + self->listed.weights + (ix - begin),
                  join_halves(depth, depth));
    }
    list_run(self, zone, end - begin);
}

/* A bit for each of 64 pixels. */
typedef struct zone_bits {
    uint64_t not_inside, outside;
} zone_bits;

INLINE zone_bits zones_from(const ray *line, int64_t ix) {
    const crk_region *region = line->region;
    zone_bits bits = {0, 0};
    UNROLLED for (int bit = 0; bit < 64; bit += HALF) {
        doubles sphere;
        doubles tube;
        distances_along(line, ix + bit, &sphere, &tube);
        const doubles zero = {0};
        uint64_t not_inside = lanes_above(sphere, zero + region->sphere_inside);
        uint64_t not_outside = lanes_above(zero + region->sphere_outside, sphere);
        if (line->tube) {
            not_inside |= lanes_above(tube, zero + region->tube_inside);
            not_outside &= lanes_above(zero + region->tube_outside, tube);
        }
        bits.not_inside |= not_inside << bit;
        bits.outside |= not_outside << bit;
    }
    bits.outside = ~bits.outside;
    return bits;
}

/* Every pixel is tested, since a row that grazes a tilted tube may enter it more than once. */
INLINE void trace_ray(tracer *self, const ray *line, int64_t nx) {
    crk_zone zone = CRK_OUTSIDE;
    int64_t begin = 0;
    for (int64_t ix = 0; ix < nx; ix += 64) {
        const zone_bits bits = zones_from(line, ix);
        uint64_t changes = (bits.not_inside ^ (bits.not_inside << 1 | (zone != CRK_INSIDE))) |
                           (bits.outside ^ (bits.outside << 1 | (zone == CRK_OUTSIDE)));
        changes &= UINT64_MAX >> crk_max(ix + 64 - nx, 0);
        for (; changes != 0; changes &= changes - 1) {
            const int bit = __builtin_ctzll(changes);
            list_stretch(self, line, zone, begin, ix + bit);
            zone = (crk_zone)((bits.not_inside >> bit & 1) + (bits.outside >> bit & 1));
            begin = ix + bit;
        }
    }
    list_stretch(self, line, zone, begin, nx);
}

INLINE void trace_region(tracer *self, crk_region region, crk_shape shape, int64_t begin,
                         int64_t end, bool tube) {
    for (int64_t row = begin; row < end; row++) {
        const ray line = {&region, tube, shape.nx / 2,
                          crk_coordinate(row % shape.ny, shape.ny, region.center[1]),
                          crk_coordinate(row / shape.ny, shape.nz, region.center[2])};
        trace_ray(self, &line, shape.nx);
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
    } else if (crk_has_tube(region)) {
        trace_region(&self, *region, shape, begin, end, true);
    } else {
        trace_region(&self, *region, shape, begin, end, false);
    }
    return self.listed;
}

#endif
