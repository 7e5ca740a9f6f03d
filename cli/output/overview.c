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

static colour *dot_at(const overview *self, int64_t column, int64_t row) {
    return &self->corner[(self->height - 1 - row) * self->stride + column];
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
        *dot_at(self, i % self->width, i / self->width) = grey_of(scale, values[i]);
    }
    free(columns);
    free(values);
}

static void draw_box(const overview *self, const recipe *steps, area box) {
    const crk_shape shape = steps->source;
    const colour ink =
        box.width * box.height == shape_pixels(steps->input) ? whole_colour : border_colour;
    const int64_t x = box.first % shape.nx, y = box.first / shape.nx;
    const int64_t left = x * self->width / shape.nx, bottom = y * self->height / shape.ny;
    const int64_t right = ((x + box.width) * self->width - 1) / shape.nx;
    const int64_t top = ((y + box.height) * self->height - 1) / shape.ny;
    for (int64_t column = left; column <= right; column++) {
        *dot_at(self, column, bottom) = *dot_at(self, column, top) = ink;
    }
    for (int64_t row = bottom; row <= top; row++) {
        *dot_at(self, left, row) = *dot_at(self, right, row) = ink;
    }
}

void draw_overview(const overview *self, const job *whole, const stack *input,
                   const float *pixels) {
    draw_micrograph(self, input->recipe, pixels);
    for (int64_t position = 0; position < input->images; position++) {
        const crk_geometry box = geometry_at(whole, input, position);
        draw_box(self, input->recipe, area_of_box(input->recipe, &box));
    }
}
