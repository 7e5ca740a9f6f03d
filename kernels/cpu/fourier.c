/* Filters and resizing, between one forward and one inverse transform. */
#include "kernels/cpu/fourier.h"

#include <stdio.h>

#include "kernels/cpu/loops.h"
#include "kernels/shared/gain.h"

/* The tables of an image as large as this are worth waking threads for. */
enum { SHARED_TABLE_PIXELS = 1 << 22 };

/* With y as the outer axis of a 2D image. This moves no pixel and changes no shell. */
static crk_shape upright(crk_shape shape) {
    return shape.nz == 1 ? (crk_shape){shape.nx, 1, shape.ny} : shape;
}

/* Here no frequency is negative. */
static double squared_shell(const crk_stage *stage, int64_t x, int64_t middle, int64_t outer) {
    const crk_shape shape = upright(stage->input);
    const double side = crk_longest_side(shape);
    return crk_squared_shell_along(x, shape.nx, side) +
           (crk_squared_shell_along(middle, shape.ny, side) +
            crk_squared_shell_along(outer, shape.nz, side));
}

static crk_zone zone_in_filter(const crk_stage *stage, int64_t x, int64_t middle, int64_t outer) {
    return crk_filter_zone(&stage->filter, squared_shell(stage, x, middle, outer));
}

static crk_zone zone_in_resize(const crk_stage *stage, int64_t x, int64_t middle, int64_t outer) {
    return crk_resize_copies(stage->input.nx, stage->output.nx, x, middle, outer) ? CRK_INSIDE
                                                                                  : CRK_OUTSIDE;
}

static float gain_at(const crk_stage *stage, int64_t x, int64_t middle, int64_t outer) {
    if (zone_in_resize(stage, x, middle, outer) == CRK_OUTSIDE) {
        return 0;
    }
    const double squared = squared_shell(stage, x, middle, outer);
    return crk_filter_gain(&stage->filter, crk_filter_zone(&stage->filter, squared), squared,
                           crk_longest_side(stage->input));
}

/* The highest frequency along x (or, from column `x`, along the middle axis) before the cut-off. */
static int64_t reach(const crk_stage *stage, const crk_cpu_axis *axis, bool along_x, int64_t x) {
    int64_t f = axis->highest;
    while (f > 0 &&
           squared_shell(stage, along_x ? f : x, along_x ? 0 : f, 0) >= stage->filter.stop_above) {
        f--;
    }
    return f;
}

static bool plan_axis(crk_cpu_axis *axis, int64_t in, int64_t out, int width) {
    axis->highest = crk_min(in, out) / 2;
    axis->lowest = -((crk_min(in, out) - 1) / 2);
    return crk_cpu_plan_fft(&axis->in, in, width) && crk_cpu_plan_fft(&axis->out, out, width);
}

static bool tabulate_gains(crk_cpu_fourier *self, const crk_stage *stage, crk_cpu_machine machine) {
    const int width = machine.loops->width;
    const int64_t middles = self->middle.highest + 1;
    const int64_t outers = self->outer.highest + 1;
    const double rows = (double)(stage->input.ny * stage->input.nz);
    self->mean_gain = gain_at(stage, 0, 0, 0);
    self->middle_reach = malloc((size_t)self->blocks * sizeof *self->middle_reach);
    self->gains = crk_cpu_alloc(self->blocks * middles * outers * width * (int64_t)sizeof(float));
    if (self->middle_reach == NULL || self->gains == NULL) {
        return false;
    }
#pragma omp parallel for schedule(dynamic) num_threads(machine.threads)
    for (int64_t block = 0; block < self->blocks; block++) {
        self->middle_reach[block] = reach(stage, &self->middle, false, block * width);
        float *gain = self->gains + block * middles * outers * width;
        for (int64_t i = 0; i < (self->middle_reach[block] + 1) * outers; i++) {
            for (int64_t x = block * width; x < (block + 1) * width; x++) {
                *gain++ = x < self->columns
                              ? (float)(gain_at(stage, x, i / outers, i % outers) / rows)
                              : 0;
            }
        }
    }
    return true;
}

static bool take_census(crk_cpu_census *census, const crk_stage *stage, int pass,
                        crk_cpu_machine machine) {
    const int width = machine.loops->width;
    const bool filter = pass == CRK_PASS_FILTER;
    const crk_shape shape = crk_half_spectrum(upright(filter ? stage->input : stage->output));
    const int64_t outers = shape.nz / 2 + 1;
    const int64_t block_size = (shape.ny / 2 + 1) * outers;
    *census = (crk_cpu_census){
        calloc((size_t)(crk_ceil_div(shape.nx, width) * block_size), sizeof *census->lanes),
        shape.nx, shape.ny, shape.nz, filter ? -CRK_MAX_SIDE : -((stage->input.nx - 1) / 2)};
    if (census->lanes == NULL) {
        return false;
    }
#pragma omp parallel for num_threads(machine.threads)
    for (int64_t i = 0; i < block_size; i++) {
        const int64_t middle = i / outers;
        const int64_t outer = i % outers;
        for (int64_t first = 0; first < shape.nx; first += width) {
            crk_cpu_lanes *lanes = &census->lanes[first / width * block_size + i];
            for (int64_t x = first; x < crk_min(first + width, shape.nx); x++) {
                const crk_zone zone = filter ? zone_in_filter(stage, x, middle, outer)
                                             : zone_in_resize(stage, x, middle, outer);
                lanes->inside += zone == CRK_INSIDE;
                lanes->edge += zone == CRK_EDGE;
            }
        }
    }
    return true;
}

static void lay_out(crk_cpu_fourier *self, int width, crk_cpu_prepared *prepared) {
    const int64_t vector_bytes = 2 * width * (int64_t)sizeof(float);
    const int64_t middle = crk_cpu_longer(&self->middle);
    const int64_t outer = crk_cpu_longer(&self->outer);
    /* An odd stride spreads a line along the outer axis over the whole cache. */
    self->outer_stride = middle | 1;
    self->block_stride = outer * self->outer_stride + 1;
    self->line_length =
        crk_cpu_round_up(crk_max(crk_cpu_longer(&self->x), crk_max(middle, outer)), width);
    prepared->line_bytes = (middle == 1 ? 1 : 2) * self->line_length * vector_bytes;
    prepared->spectrum_bytes = self->blocks * self->block_stride * vector_bytes;
}

bool crk_cpu_prepare_fourier(crk_cpu_machine machine, crk_stage *stage,
                             crk_cpu_prepared *prepared) {
    const int width = machine.loops->width;
    machine.threads = crk_pixels(stage->input) >= SHARED_TABLE_PIXELS ? machine.threads : 1;
    const crk_shape in = upright(stage->input);
    const crk_shape out = upright(stage->output);
    crk_cpu_fourier *self = prepared->fourier = calloc(1, sizeof *self);
    stage->tallies_forward = stage->tallies_inverse = true;
    if (self == NULL || !plan_axis(&self->x, in.nx, out.nx, width) ||
        !plan_axis(&self->middle, in.ny, out.ny, width) ||
        !plan_axis(&self->outer, in.nz, out.nz, width)) {
        return false;
    }
    self->columns = reach(stage, &self->x, true, 0) + 1;
    self->blocks = crk_ceil_div(self->columns, width);
    lay_out(self, width, prepared);
    return tabulate_gains(self, stage, machine) &&
           (!stage->filters || take_census(&self->filter, stage, CRK_PASS_FILTER, machine)) &&
           (!stage->resizes || take_census(&self->resize, stage, CRK_PASS_RESIZE, machine));
}

static bool needs_fftw(const crk_cpu_axis *axis) {
    return axis->in.fftw != NULL || axis->out.fftw != NULL;
}

void crk_cpu_describe_fourier(const crk_cpu_fourier *self, char *text, size_t room) {
    const bool fftw = needs_fftw(&self->x) || needs_fftw(&self->middle) || needs_fftw(&self->outer);
    (void)snprintf(text, room, ", %s, %lld of %lld columns",
                   fftw ? "FFTW for a side with a large prime factor" : "own transforms",
                   (long long)self->columns, (long long)self->x.in.length / 2 + 1);
}

void crk_cpu_free_fourier(crk_cpu_fourier *self) {
    if (self == NULL) {
        return;
    }
    crk_cpu_axis *const axes[] = {&self->x, &self->middle, &self->outer};
    for (int i = 0; i < 3; i++) {
        crk_cpu_free_fft(&axes[i]->in);
        crk_cpu_free_fft(&axes[i]->out);
    }
    free(self->middle_reach);
    free(self->gains);
    free(self->filter.lanes);
    free(self->resize.lanes);
    free(self);
}

/* A float transform's error grows with the mean, which in raw counts dwarfs the signal. So about
 * that much is taken off first, and what the filter makes of it is put back last. */
static float level_of(const crk_cpu_image *image) {
    const int64_t count = crk_min(crk_pixels(image->stage->input), 64);
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += image->source[i];
    }
    return (float)(sum / (double)count);
}

static void pass_over_row_groups(const crk_cpu_image *image, crk_cpu_loop *loop, crk_shape shape,
                                 float level) {
    const int64_t rows = 2 * image->loops->width;
    crk_cpu_pass(image, loop, &level, crk_ceil_div(shape.ny * shape.nz, rows), rows * shape.nx);
}

void crk_cpu_transform(const crk_cpu_image *image) {
    const crk_cpu_fourier *self = image->prepared->fourier;
    const crk_cpu_loops *loops = image->loops;
    const int64_t lanes = 2 * loops->width;
    const int64_t middle = crk_cpu_longer(&self->middle);
    const int64_t all_blocks = crk_ceil_div(crk_cpu_longer(&self->x) / 2 + 1, loops->width);
    const float level = level_of(image);
    pass_over_row_groups(image, loops->forward_rows, image->stage->input, level);
    if (middle > 1) {
        crk_cpu_pass(image, loops->forward_middle, NULL, self->blocks * self->outer.in.length,
                     lanes * middle);
    }
    crk_cpu_pass(image, loops->filter_columns, NULL, all_blocks * middle,
                 lanes * crk_cpu_longer(&self->outer));
    if (middle > 1) {
        crk_cpu_pass(image, loops->inverse_middle, NULL, self->blocks * self->outer.out.length,
                     lanes * middle);
    }
    pass_over_row_groups(image, loops->inverse_rows, image->stage->output, level * self->mean_gain);
}
