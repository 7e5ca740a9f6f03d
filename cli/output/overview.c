#include "cli/output/overview.h"

#include <math.h>
#include <stdlib.h>

#include "cli/run/extraction.h"

static const colour whole_colour = {255, 220, 0};
static const colour border_colour = {60, 180, 255}; /* of a box that crosses the border */

overview size_overview(crk_shape shape, int side) {
    const int64_t longest = longest_side(shape);
    return (overview){.width = (int)larger(1, shape.nx * side / longest),
                      .height = (int)larger(1, shape.ny * side / longest)};
}

/* The pixels under `dot` of `dots`, and `reach` more on each side. */
static void span_of_dot(int dot, int dots, int64_t side, int64_t reach, int64_t span[2]) {
    const int64_t first = dot * side / dots;
    span[0] = larger(0, first - reach);
    span[1] = smaller(side, larger(first + 1, (dot + 1) * side / dots) + reach);
}

/* Averages along the rows and transposes, so that a second call does the columns. To be freed. */
static float *shrink_and_transpose(const float *from, int64_t side, int64_t rows, int dots,
                                   int64_t reach) {
    float *to = allocate((size_t)(rows * dots), sizeof *to);
    for (int64_t row = 0; row < rows; row++) {
        for (int dot = 0; dot < dots; dot++) {
            int64_t span[2];
            span_of_dot(dot, dots, side, reach, span);
            double sum = 0;
            for (int64_t i = span[0]; i < span[1]; i++) {
                sum += from[row * side + i];
            }
            to[dot * rows + row] = (float)(sum / (double)(span[1] - span[0]));
        }
    }
    return to;
}

static void tint(const overview *self, int64_t column, int64_t row, colour ink, double opacity) {
    if (column >= 0 && column < self->width && row >= 0 && row < self->height) {
        colour *dot = &self->corner[(self->height - 1 - row) * self->stride + column];
        *dot = blend(*dot, ink, opacity);
    }
}

/* A particle shows only once its noise is averaged over some hundredths of its box. */
static void draw_micrograph(const overview *self, const recipe *steps, const float *pixels) {
    const crk_shape shape = steps->source;
    const int64_t reach = smaller(steps->input.nx / 32, longest_side(shape) / 256);
    float *columns = shrink_and_transpose(pixels, shape.nx, shape.ny, self->width, reach);
    float *values = shrink_and_transpose(columns, shape.ny, self->width, self->height, reach);
    const int64_t count = (int64_t)self->width * self->height;
    const grey_scale scale = grey_scale_of(values, count, 3, 3);
    for (int64_t i = 0; i < count; i++) {
        tint(self, i % self->width, i / self->width, grey_of(scale, values[i]), 1);
    }
    free(columns);
    free(values);
}

/* Boxes often overlap, so their sides are faint, and a cross at the centre says which is which. */
static void draw_box(const overview *self, const recipe *steps, const crk_geometry *box) {
    enum { ARM = 3 };
    const double side_opacity = 0.45;
    const colour ink = crosses_border(steps, box) ? border_colour : whole_colour;
    const double zoom =
        (double)larger(self->width, self->height) / (double)longest_side(steps->source);
    const int64_t x = llround(trunc(box->coordinate[0]) * zoom),
                  y = llround(trunc(box->coordinate[1]) * zoom);
    const int64_t half = smaller(llround((double)steps->input.nx * zoom / 2), 1 << 16);
    for (int64_t along = -half; along < half; along++) {
        tint(self, x + along, y - half, ink, side_opacity);
        tint(self, x + half, y + along, ink, side_opacity);
        tint(self, x - along, y + half, ink, side_opacity);
        tint(self, x - half, y - along, ink, side_opacity);
    }
    for (int along = -ARM; along <= ARM; along++) {
        tint(self, x + along, y, ink, 1);
        tint(self, x, y + along, ink, 1);
    }
}

void draw_overview(const overview *self, const job *whole, const stack *input,
                   const float *pixels) {
    draw_micrograph(self, input->recipe, pixels);
    for (int64_t position = 0; position < input->images; position++) {
        const crk_geometry box = geometry_at(whole, input, position);
        draw_box(self, input->recipe, &box);
    }
}
