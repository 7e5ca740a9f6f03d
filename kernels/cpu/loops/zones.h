/* Traces one row into runs. */
#ifndef CRK_KERNELS_CPU_LOOPS_ZONES_H
#define CRK_KERNELS_CPU_LOOPS_ZONES_H

/* A row that is being traced, and how much of it is listed. */
typedef struct tracer {
    const crk_cpu_row *row;
    crk_cpu_extent listed;
} tracer;

INLINE void list_run(tracer *self, crk_zone zone, int64_t count) {
    if (count > 0) {
        self->row->runs[self->listed.runs++] = (crk_cpu_run){zone, (unsigned)count};
        self->listed.weights += zone == CRK_EDGE ? count : 0;
    }
}

/* A window's inside is what its input covers. An inversion has nothing else. */
static void trace_box(tracer *self, const crk_stage *stage, int64_t iy, int64_t iz) {
    const crk_shape from = stage->input;
    const crk_shape to = stage->output;
    const int64_t y = iy - to.ny / 2 + from.ny / 2;
    const int64_t z = iz - to.nz / 2 + from.nz / 2;
    const bool covered = y >= 0 && y < from.ny && z >= 0 && z < from.nz;
    const int64_t before = covered ? crk_max(to.nx / 2 - from.nx / 2, 0) : 0;
    const int64_t copied = covered ? crk_min(to.nx, from.nx) : 0;
    list_run(self, CRK_OUTSIDE, before);
    list_run(self, CRK_INSIDE, copied);
    list_run(self, CRK_OUTSIDE, to.nx - before - copied);
}

static void trace_weights(tracer *self, const float *weights, int64_t nx) {
    for (int64_t begin = 0, end = 0; begin < nx; begin = end) {
        const crk_zone zone = crk_zone_of_weight(weights[begin]);
        float *kept = self->row->weights + self->listed.weights;
        for (; end < nx && crk_zone_of_weight(weights[end]) == zone; end++) {
            kept[end - begin] = weights[end];
        }
        list_run(self, zone, end - begin);
    }
}

/* A row through a region. */
typedef struct ray {
    const crk_region *region;
    int64_t nx;
    double y, z;
} ray;

INLINE crk_distances distances_along(const ray *line, int64_t ix) {
    return crk_distances_of(line->region, crk_coordinate(ix, line->nx, line->region->center[0]),
                            line->y, line->z);
}

INLINE crk_zone zone_along(const ray *line, int64_t ix) {
    return crk_zone_of(line->region, distances_along(line, ix));
}

static void list_stretch(tracer *self, const ray *line, crk_zone zone, int64_t begin, int64_t end) {
    float *weights = self->row->weights + self->listed.weights;
    for (int64_t ix = begin; zone == CRK_EDGE && ix < end; ix++) {
        weights[ix - begin] = crk_weight_in_edge(line->region, distances_along(line, ix));
    }
    list_run(self, zone, end - begin);
}

static void trace_region(tracer *self, const ray *line) {
    for (int64_t begin = 0, end = 0; begin < line->nx; begin = end) {
        const crk_zone zone = zone_along(line, begin);
        while (end < line->nx && zone_along(line, end) == zone) {
            end++;
        }
        list_stretch(self, line, zone, begin, end);
    }
}

static crk_cpu_extent trace_row(const crk_cpu_zones *zones, int64_t index, const crk_cpu_row *row) {
    const crk_stage *stage = zones->stage;
    const crk_shape shape = stage->output;
    const int64_t iy = index % shape.ny;
    const int64_t iz = index / shape.ny;
    tracer self = {row, {0, 0}};
    if (stage->kind == CRK_STAGE_WINDOW || stage->kind == CRK_STAGE_INVERT) {
        trace_box(&self, stage, iy, iz);
    } else if (stage->weights != NULL) {
        trace_weights(&self, stage->weights + index * shape.nx, shape.nx);
    } else {
        const double *center = zones->region.center;
        const ray line = {&zones->region, shape.nx, crk_coordinate(iy, shape.ny, center[1]),
                          crk_coordinate(iz, shape.nz, center[2])};
        trace_region(&self, &line);
    }
    return self.listed;
}

#endif
