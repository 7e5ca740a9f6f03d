#include "kernels/cpu/fft/tables.h"

#include <stdio.h>

#include "kernels/shared/gain.h"

/* The tables of an image as large as this are worth waking threads for. */
enum { SHARED_TABLE_PIXELS = 1 << 22 };

/* With y as the outer axis of a 2D image. This moves no pixel and changes no shell. */
static crk_shape upright(crk_shape shape) {
    return shape.nz == 1 ? (crk_shape){shape.nx, 1, shape.ny} : shape;
}

/* Here no frequency is negative. A square or cube needs none of the general form's divisions. */
static double squared_shell(const crk_stage *stage, int64_t x, int64_t middle, int64_t outer) {
    if (!crk_is_oblong(stage->input)) {
        return (double)(x * x + middle * middle + outer * outer);
    }
    return crk_squared_shell(upright(stage->input), x, middle, outer);
}

static crk_zone zone_in_filter(const crk_stage *stage, int64_t x, int64_t middle, int64_t outer) {
    return crk_filter_zone(&stage->filter, squared_shell(stage, x, middle, outer));
}

static crk_zone zone_in_resize(const crk_stage *stage, int64_t x, int64_t middle, int64_t outer) {
    const bool flat = stage->input.nz == 1;
    return crk_resize_copies(stage->input, stage->output, x, flat ? outer : middle,
                             flat ? middle : outer)
               ? CRK_INSIDE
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

/* The highest frequency along the middle axis that has a gain in column `x`. */
static int64_t reach(const crk_stage *stage, const crk_cpu_axis *middle, int64_t x) {
    int64_t f = middle->highest;
    while (stage->kind == CRK_OP_FOURIER && f > 0 &&
           squared_shell(stage, x, f, 0) >= stage->filter.stop_above) {
        f--;
    }
    return f;
}

static bool plan_axis(crk_cpu_axis *axis, int64_t in, int64_t out, int width) {
    axis->highest = crk_min(in, out) / 2;
    axis->lowest = crk_lowest_frequency(crk_min(in, out));
    return crk_cpu_plan_fft(&axis->in, in, width) && crk_cpu_plan_fft(&axis->out, out, width);
}

static bool tabulate_gains(crk_cpu_fft_tables *self, const crk_stage *stage, int width,
                           int threads) {
    const int64_t middles = self->middle.highest + 1;
    const int64_t outers = self->outer.highest + 1;
    const double rows = (double)(stage->input.ny * stage->input.nz);
    self->gains = crk_cpu_alloc(self->blocks * middles * outers * width * (int64_t)sizeof(float));
    if (self->gains == NULL) {
        return false;
    }
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int64_t block = 0; block < self->blocks; block++) {
        float *gain = self->gains + block * middles * outers * width;
        for (int64_t i = 0; i < (self->middle_reach[block] + 1) * outers; i++) {
            for (int64_t x = block * width; x < (block + 1) * width; x++) {
                *gain++ = x < self->columns
                              ? (float)(gain_at(stage, x, i / outers, i % outers) / rows)
                              : 0;
            }
        }
    }
    if (stage->withholds_level) {
        self->gains[0] = 0; /* the mean */
    }
    return true;
}

static bool tabulate_reaches(crk_cpu_fft_tables *self, const crk_stage *stage, int width) {
    self->middle_reach = malloc((size_t)self->blocks * sizeof *self->middle_reach);
    for (int64_t block = 0; self->middle_reach != NULL && block < self->blocks; block++) {
        self->middle_reach[block] = reach(stage, &self->middle, block * width);
    }
    return self->middle_reach != NULL;
}

/* The lanes beyond the last column repeat it. */
static bool tabulate_shells(crk_cpu_fft_tables *self, const crk_stage *stage, int width,
                            int threads) {
    const int64_t outers = self->outer.highest + 1;
    const int64_t per_block = crk_cpu_table_line(self, 1, 0);
    self->shells = crk_cpu_alloc(self->blocks * per_block * width * (int64_t)sizeof(int32_t));
    if (self->shells == NULL) {
        return false;
    }
#pragma omp parallel for num_threads(threads)
    for (int64_t block = 0; block < self->blocks; block++) {
        int32_t *shell = self->shells + block * per_block * width;
        for (int64_t i = 0; i < per_block; i++) {
            for (int64_t x = block * width; x < (block + 1) * width; x++) {
                *shell++ = crk_place_in_table(
                    &stage->table,
                    squared_shell(stage, crk_min(x, self->columns - 1), i / outers, i % outers));
            }
        }
    }
    return true;
}

static bool tabulate_zones(crk_cpu_spectrum_zones *zones, const crk_stage *stage, int pass,
                           int width, int threads) {
    const bool filter = pass == CRK_PASS_FILTER;
    const crk_shape shape = crk_half_spectrum(upright(filter ? stage->input : stage->output));
    const int64_t middles = shape.ny / 2 + 1;
    const int64_t outers = shape.nz / 2 + 1;
    const int64_t lines = crk_ceil_div(shape.nx, width) * middles;
    *zones = (crk_cpu_spectrum_zones){calloc((size_t)(lines * (outers + 1)), sizeof *zones->sums),
                                      shape.nx,
                                      shape.ny,
                                      shape.nz,
                                      crk_lowest_frequency(upright(stage->input).ny),
                                      crk_lowest_frequency(upright(stage->input).nz)};
    if (zones->sums == NULL) {
        return false;
    }
#pragma omp parallel for num_threads(threads)
    for (int64_t line = 0; line < lines; line++) {
        const int64_t first = line / middles * width;
        const int64_t middle = line % middles;
        crk_cpu_zone_sums sums = {0, 0};
        for (int64_t outer = 0; outer < outers; outer++) {
            for (int64_t x = first; x < crk_min(first + width, shape.nx); x++) {
                const crk_zone zone = filter ? zone_in_filter(stage, x, middle, outer)
                                             : zone_in_resize(stage, x, middle, outer);
                sums.inside += zone == CRK_INSIDE;
                sums.edge += zone == CRK_EDGE;
            }
            zones->sums[line * (outers + 1) + outer + 1] = sums;
        }
    }
    return true;
}

static void lay_out(crk_cpu_fft_tables *self, int width, bool own_gains,
                    crk_cpu_prepared *prepared) {
    const int64_t vector_bytes = 2 * width * (int64_t)sizeof(float);
    const int64_t middle = crk_cpu_longer(&self->middle);
    const int64_t outer = crk_cpu_longer(&self->outer);
    /* An odd stride spreads a line along the outer axis over the whole cache. */
    self->outer_stride = middle | 1;
    self->block_stride = outer * self->outer_stride + 1;
    self->line_length =
        crk_round_up(crk_max(crk_cpu_longer(&self->x), crk_max(middle, outer)), width);
    prepared->line_bytes =
        (crk_cpu_lines_before_gains(self) + own_gains) * self->line_length * vector_bytes;
    prepared->spectrum_bytes = self->blocks * self->block_stride * vector_bytes;
}

static bool needs_fftw(const crk_cpu_axis *axis) {
    return axis->in.fftw != NULL || axis->out.fftw != NULL;
}

static void describe(const crk_cpu_fft_tables *self, crk_cpu_prepared *prepared) {
    const bool fftw = needs_fftw(&self->x) || needs_fftw(&self->middle) || needs_fftw(&self->outer);
    const size_t used = strlen(prepared->description);
    (void)snprintf(prepared->description + used, sizeof prepared->description - used,
                   ", %s, %d of %d columns",
                   fftw ? "FFTW for a side with a large prime factor" : "own transforms",
                   (int)self->columns, (int)self->x.in.length / 2 + 1);
}

bool crk_cpu_prepare_fourier(const crk_stage *stage, int width, int threads,
                             crk_cpu_prepared *prepared) {
    threads = crk_pixels(stage->input) >= SHARED_TABLE_PIXELS ? threads : 1;
    const crk_shape in = upright(stage->input);
    const crk_shape out = upright(stage->output);
    crk_cpu_fft_tables *self = prepared->tables = calloc(1, sizeof *self);
    if (self == NULL || !plan_axis(&self->x, in.nx, out.nx, width) ||
        !plan_axis(&self->middle, in.ny, out.ny, width) ||
        !plan_axis(&self->outer, in.nz, out.nz, width)) {
        return false;
    }
    self->columns = stage->columns;
    self->blocks = crk_ceil_div(self->columns, width);
    lay_out(self, width, stage->kind == CRK_OP_FOURIER && crk_has_own_gains(stage), prepared);
    describe(self, prepared);
    return tabulate_reaches(self, stage, width) &&
           (stage->kind != CRK_OP_FOURIER || tabulate_gains(self, stage, width, threads)) &&
           (stage->table.shells == 0 || tabulate_shells(self, stage, width, threads)) &&
           (!stage->filters ||
            tabulate_zones(&self->filter, stage, CRK_PASS_FILTER, width, threads)) &&
           (!stage->resizes ||
            tabulate_zones(&self->resize, stage, CRK_PASS_RESIZE, width, threads));
}

void crk_cpu_release_fourier(void *tables) {
    crk_cpu_fft_tables *self = tables;
    crk_cpu_axis *const axes[] = {&self->x, &self->middle, &self->outer};
    for (int i = 0; i < 3; i++) {
        crk_cpu_free_fft(&axes[i]->in);
        crk_cpu_free_fft(&axes[i]->out);
    }
    free(self->middle_reach);
    free(self->gains);
    free(self->shells);
    free(self->filter.sums);
    free(self->resize.sums);
    free(self);
}
