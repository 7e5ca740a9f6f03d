#include "cli/output/panel.h"

#include <math.h>
#include <stdlib.h>

#include "cli/commands/statistics.h"

enum { AREA = PANEL_SIDE * PANEL_SIDE };

/* These stay apart for colour-blind eyes too. */
static const colour inner_colour = {255, 220, 0};
static const colour outer_colour = {240, 100, 0};
static const colour background_colour = {60, 180, 255};

typedef struct point {
    double at[3]; /* from the origin */
} point;

static int64_t side_of(crk_shape shape, int axis) {
    return axis == 0 ? shape.nx : axis == 1 ? shape.ny : shape.nz;
}

/* Image pixels for each of the panel's. */
static double pitch_of(const panel *self) {
    return (double)larger(side_of(self->shape, self->across), side_of(self->shape, self->up)) /
           PANEL_SIDE;
}

/* The middle of an even side lies half a pixel below the origin. */
static double middle_of(int64_t side) {
    return side % 2 == 0 ? -0.5 : 0;
}

static point point_at(const panel *self, double column, double row, double scale) {
    const double pitch = pitch_of(self);
    point where = {{0, 0, 0}};
    where.at[self->across] = scale * (middle_of(side_of(self->shape, self->across)) +
                                      (column - PANEL_SIDE / 2.0) * pitch);
    where.at[self->up] =
        scale * (middle_of(side_of(self->shape, self->up)) + (PANEL_SIDE / 2.0 - row) * pitch);
    return where;
}

/* NaN outside the box. */
static float pixel_at(const float *pixels, crk_shape shape, point where) {
    int64_t offset = 0;
    for (int axis = 2; axis >= 0; axis--) {
        const int64_t side = side_of(shape, axis);
        const int64_t index = (int64_t)floor(where.at[axis] + 0.5) + side / 2;
        if (index < 0 || index >= side) {
            return NAN;
        }
        offset = offset * side + index;
    }
    return pixels[offset];
}

/* The mean of the pixels under one of the panel's. */
static float average_at(const panel *self, const float *pixels, int column, int row) {
    const int samples = (int)fmin(fmax(round(pitch_of(self)), 1), 16);
    double sum = 0;
    for (int j = 0; j < samples; j++) {
        for (int i = 0; i < samples; i++) {
            const point where =
                point_at(self, column + (i + 0.5) / samples, row + (j + 0.5) / samples, 1);
            sum += pixel_at(pixels, self->shape, where);
        }
    }
    return (float)(sum / (samples * samples));
}

/* Blurs the rows with a Gaussian and transposes, so that a second call does the columns. */
static void blur_and_transpose(const float *from, float *to) {
    enum { WIDTH = PANEL_SIDE / 48, REACH = 3 * WIDTH };
    double weights[REACH + 1];
    for (int step = 0; step <= REACH; step++) {
        weights[step] = exp(-0.5 * step * step / (WIDTH * WIDTH));
    }
    for (int i = 0; i < AREA; i++) {
        const int column = i % PANEL_SIDE;
        double sum = 0;
        double total = 0;
        for (int step = -REACH; step <= REACH; step++) {
            if (column + step >= 0 && column + step < PANEL_SIDE && !isnan(from[i + step])) {
                sum += weights[abs(step)] * from[i + step];
                total += weights[abs(step)];
            }
        }
        to[column * PANEL_SIDE + i / PANEL_SIDE] = isnan(from[i]) ? NAN : (float)(sum / total);
    }
}

grey_scale grey_scale_of(const float *values, int64_t count, double below, double above) {
    const statistics seen = measure_pixels(values, count);
    return (grey_scale){fmax(seen.minimum, seen.mean - below * seen.deviation),
                        fmin(seen.maximum, seen.mean + above * seen.deviation)};
}

colour grey_of(grey_scale scale, float value) {
    const double range = scale.white - scale.black;
    const double level = range > 0 ? (value - scale.black) / range : 0.5;
    const uint8_t grey = (uint8_t)lround(255 * fmin(fmax(level, 0), 1));
    return (colour){grey, grey, grey};
}

void draw_pixels(const panel *self, const float *pixels, bool smoothed) {
    float *values = allocate(2 * AREA, sizeof *values);
    for (int i = 0; i < AREA; i++) {
        values[i] = average_at(self, pixels, i % PANEL_SIDE, i / PANEL_SIDE);
    }
    if (smoothed) {
        blur_and_transpose(values, values + AREA);
        blur_and_transpose(values + AREA, values);
    }
    const grey_scale scale = grey_scale_of(values, AREA, 4, 7);
    for (int i = 0; i < AREA; i++) {
        if (!isnan(values[i])) {
            self->corner[i / PANEL_SIDE * self->stride + i % PANEL_SIDE] =
                grey_of(scale, values[i]);
        }
    }
    free(values);
}

/* The set of points whose border is drawn: where weights reach `level`, or else a step's region
 * widened by `level`. */
typedef struct region {
    const float *weights;
    crk_shape shape;
    double radius, tube_radius, level;
    double axis[3];
} region;

static region region_of(const crk_step *step, crk_shape shape, crk_geometry angles, double level) {
    const double psi = angles.psi * M_PI / 180;
    const double tilt = shape.nz > 1 ? angles.tilt * M_PI / 180 : M_PI / 2;
    const bool tube_only = step->kind != CRK_STEP_MASK && step->tube_radius > 0;
    return (region){.radius = tube_only ? INFINITY : step->radius,
                    .tube_radius = step->tube_radius > 0 ? step->tube_radius : INFINITY,
                    .level = level,
                    .axis = {cos(psi) * sin(tilt), -sin(psi) * sin(tilt), -cos(tilt)}};
}

static bool holds(const region *set, point where) {
    if (set->weights) {
        return pixel_at(set->weights, set->shape, where) >= set->level;
    }
    double squared = 0;
    double along = 0;
    for (int axis = 0; axis < 3; axis++) {
        squared += where.at[axis] * where.at[axis];
        along += where.at[axis] * set->axis[axis];
    }
    const double radius = set->radius + set->level;
    const double tube_radius = set->tube_radius + set->level;
    return squared <= radius * radius && squared - along * along <= tube_radius * tube_radius;
}

/* How much of a square a little larger than one of the panel's pixels lies in the set. */
static double share_held(const panel *self, const region *set, int column, int row, int samples) {
    const double spacing = 1.5 / (samples - 1);
    int held = 0;
    for (int j = 0; j < samples; j++) {
        for (int i = 0; i < samples; i++) {
            held += holds(set, point_at(self, column - 0.25 + spacing * i, row - 0.25 + spacing * j,
                                        self->scale));
        }
    }
    return (double)held / (samples * samples);
}

static uint8_t mix(uint8_t under, uint8_t over, double opacity) {
    return (uint8_t)lround(under + (over - under) * opacity);
}

colour blend(colour under, colour over, double opacity) {
    return (colour){mix(under.red, over.red, opacity), mix(under.green, over.green, opacity),
                    mix(under.blue, over.blue, opacity)};
}

static void draw_border(const panel *self, region set, colour ink) {
    for (int row = 0; row < PANEL_SIDE; row++) {
        for (int column = 0; column < PANEL_SIDE; column++) {
            const double corners = share_held(self, &set, column, row, 2);
            if (corners == 0 || corners == 1) {
                continue;
            }
            const double share = share_held(self, &set, column, row, 5);
            const double opacity = 4 * share * (1 - share);
            colour *dot = &self->corner[row * self->stride + column];
            *dot = blend(*dot, ink, opacity);
        }
    }
}

void ring_pixel(const panel *self, int64_t index) {
    enum { RING_RADIUS = 9 };
    const crk_shape shape = self->shape;
    const int64_t x = index % shape.nx - shape.nx / 2, y = index / shape.nx - shape.ny / 2;
    for (int i = 0; i < AREA; i++) {
        const int column = i % PANEL_SIDE, row = i / PANEL_SIDE;
        const point where = point_at(self, column + 0.5, row + 0.5, 1);
        const double distance =
            hypot(where.at[0] - (double)x, where.at[1] - (double)y) / pitch_of(self);
        colour *dot = &self->corner[row * self->stride + column];
        *dot = blend(*dot, inner_colour, fmax(0, fmin(1, 1.5 - fabs(distance - RING_RADIUS))));
    }
}

void draw_outlines(const panel *self, const recipe *steps, crk_geometry angles,
                   const float *weights) {
    const crk_shape shape = steps->output;
    const crk_step *measure = find_step(steps, CRK_STEP_STATISTICS);
    const crk_step *normalize = measure ? measure : find_step(steps, CRK_STEP_NORMALIZE);
    const crk_step *mask = find_step(steps, CRK_STEP_MASK);
    const bool same_line = normalize && mask && !weights &&
                           (normalize->tube_radius > 0 || normalize->radius == floor(mask->radius));
    if (normalize && !same_line) {
        draw_border(self, region_of(normalize, shape, angles, 0), background_colour);
    }
    if (weights) {
        const double margin = 1e-3;
        draw_border(self, (region){.weights = weights, .shape = shape, .level = margin},
                    outer_colour);
        draw_border(self, (region){.weights = weights, .shape = shape, .level = 1 - margin},
                    inner_colour);
    } else if (mask) {
        draw_border(self, region_of(mask, shape, angles, mask->edge), outer_colour);
        draw_border(self, region_of(mask, shape, angles, 0), inner_colour);
    }
}
