/* Mask creation, by the three passes of an exact distance transform. Between them the target holds
 * the bits of squared distances, which are only loaded and stored as floats. */
#include "kernels/shared/distance.h"
#include "kernels/cpu/loops/run.h"

/* The columns that the passes along y and z take together. */
enum { STRIP_WIDTH = 16 };

/* Writes the squared distances in the gap between the seeds at `before` and `after`. */
INLINE void fill_gap(float *to, pixel_run *row, int32_t before, int32_t after, uint32_t reach) {
    const int64_t nx = row->count;
    const int64_t end = crk_min(after, nx);
    for (int64_t ix = crk_max(before + 1, 0); ix < end; ix += WIDTH) {
        const ints x = lane_numbers() + (int32_t)ix;
        const words near =
            (words)choose(x - before < after - x, (floats)(x - before), (floats)(after - x));
        const ints within = (near < (uint32_t)nx) & (near * near < reach);
        store(to + ix, choose(within, (floats)(near * near), (floats)((words){0} + reach)),
              end - ix);
        advance(&row->taken, ix, crk_min(end - ix, WIDTH));
    }
}

/* A seed is a pixel of the set that distances are measured to. `to` may be `from`. */
INLINE bool seed_row(float *to, const float *from, pixel_run *row, float threshold,
                     const crk_shaping *shaping) {
    const int64_t nx = row->count;
    /* Farther from every pixel than the row is long. */
    const int32_t nowhere = 2 * (int32_t)nx;
    int32_t latest = -nowhere;
    ints nonfinite = {0};
    for (int64_t ix = 0; ix < nx; ix += WIDTH) {
        const floats pixels = checked(load(from + ix, nx - ix), &nonfinite);
        const unsigned empty = lanes_beyond(pixels, splat(threshold), splat(INFINITY));
        const unsigned seeds =
            (shaping->to_solid ? ~empty : empty) & ((1U << crk_min(nx - ix, WIDTH)) - 1);
        if (seeds == 0) {
            continue;
        }
        store(to + ix, splat(0), nx - ix);
        /* Only the first seed of a stretch can have a gap before it, which overwrites the zeros
         * there. So of those just the seeds are counted. */
        for (unsigned starts = seeds & ~(seeds << 1); starts != 0; starts &= starts - 1) {
            const int lane = __builtin_ctz(starts);
            fill_gap(to, row, latest, (int32_t)ix + lane, shaping->reach);
            const int stretch = __builtin_ctz(~(seeds >> lane));
            advance(&row->taken, ix + lane, stretch);
            latest = (int32_t)ix + lane + stretch - 1;
        }
    }
    fill_gap(to, row, latest, nowhere, shaping->reach);
    return any_nonfinite(nonfinite);
}

static void along_x(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const int64_t nx = image->stage->input.nx;
    float threshold = (float)image->stage->threshold;
    if (threshold < image->stage->threshold) {
        threshold = nextafterf(threshold, INFINITY);
    }
    pixel_run row = start_runs(start_counting(image, CRK_PASS_ALONG_X, part), part->begin * nx, nx);
    row.count = nx;
    for (; row.first < part->end * nx; end_run(&row)) {
        part->nonfinite |= seed_row(image->target + row.first, image->source + row.first, &row,
                                    threshold, settings);
    }
    end_runs(&row);
}

/* Neighbouring columns, which share cache lines. */
typedef struct strip {
    int64_t first, width; /* the pixels of its first row */
    int64_t length, stride;
    uint32_t *heights; /* [length][STRIP_WIDTH] */
} strip;

/* Returns how many of its heights are final. */
static int transform_column(uint32_t *heights, int length, crk_parabola *stack, uint32_t reach) {
    crk_envelope envelope = crk_envelope_on(stack, 1);
    for (int i = 0; i < length; i++) {
        const uint32_t *height = &heights[i * STRIP_WIDTH];
        const bool buried = *height == 0 && i > 0 && i + 1 < length &&
                            (height[-STRIP_WIDTH] | height[STRIP_WIDTH]) == 0;
        if (*height < reach && !buried) {
            crk_envelope_add(&envelope, i, *height);
        }
    }
    crk_envelope_close(&envelope);
    int i = 0;
    for (; i < length; i++) {
        if (heights[i * STRIP_WIDTH] != 0) {
            heights[i * STRIP_WIDTH] = crk_envelope_at(&envelope, i, reach);
        }
    }
    return i;
}

/* A strip can be stored only if all its rows were gathered and all its columns are finished. */
typedef enum strip_state { STRIP_INCOMPLETE, STRIP_UNCHANGED, STRIP_CHANGED } strip_state;

/* Gathers a strip and transforms it. That changes nothing in a column of one height, such as the
 * many that are all solvent. */
static strip_state transform_strip(const strip *self, const float *distances, uint32_t reach) {
    int64_t gathered = 0;
    ints varies[STRIP_WIDTH / WIDTH] = {0};
    const float *top = distances + self->first;
    for (int64_t i = 0; i < self->length; i++) {
        for (int64_t x = 0; x < self->width; x += WIDTH) {
            const floats heights = load(top + i * self->stride + x, self->width - x);
            __builtin_prefetch(top + i * self->stride + x + STRIP_WIDTH, 0, 2);
            varies[x / WIDTH] |= (ints)heights ^ (ints)load(top + x, self->width - x);
            store_all((float *)&self->heights[i * STRIP_WIDTH + x], heights);
            gathered += crk_min(self->width - x, WIDTH);
        }
    }
    crk_parabola *stack = (crk_parabola *)&self->heights[self->length * STRIP_WIDTH];
    strip_state state = STRIP_UNCHANGED;
    int64_t finished = 0;
    for (int64_t x = 0; x < self->width; x++) {
        if (varies[x / WIDTH][x % WIDTH] != 0) {
            finished += transform_column(self->heights + x, (int)self->length, stack, reach);
            state = STRIP_CHANGED;
        } else {
            finished += self->length;
        }
    }
    const int64_t all = self->length * self->width;
    return gathered == all && finished == all ? state : STRIP_INCOMPLETE;
}

INLINE floats heights_at(const strip *self, int64_t i, int64_t x) {
    return load_all((const float *)&self->heights[i * STRIP_WIDTH + x]);
}

static void along_y(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_shaping *shaping = settings;
    const crk_shape shape = image->stage->input;
    const int64_t strips = crk_ceil_div(shape.nx, STRIP_WIDTH);
    const counter counted = start_counting(image, CRK_PASS_ALONG_Y, part);
    for (int64_t item = part->begin; item < part->end; item++) {
        const int64_t ix = item % strips * STRIP_WIDTH;
        const strip s = {item / strips * shape.nx * shape.ny + ix,
                         crk_min(STRIP_WIDTH, shape.nx - ix), shape.ny, shape.nx, part->lines};
        const strip_state state = transform_strip(&s, image->target, shaping->reach);
        if (state == STRIP_UNCHANGED) {
            count_rows(counted, CRK_INSIDE, (row_set){s.first, s.stride, s.width}, s.length);
        }
        for (int64_t x = 0; state == STRIP_CHANGED && x < s.width; x += WIDTH) {
            const row_set rows = {s.first + x, s.stride, crk_min(s.width - x, WIDTH)};
            progress stored = {0, 0};
            for (int64_t i = 0; i < s.length; i++) {
                store(image->target + rows.first + i * rows.stride, heights_at(&s, i, x),
                      rows.width);
                advance(&stored, i, 1);
            }
            count_rows(counted, CRK_INSIDE, rows, reached(stored));
        }
    }
}

/* Writes the mask for one row of a strip. Most such rows are wholly inside or wholly outside. */
INLINE void shape_pixels(float *target, int64_t first, const uint32_t *heights, int64_t width,
                         crk_shaping shaping, counter counted) {
    uint32_t varies = 0;
    for (int64_t x = 0; x < STRIP_WIDTH; x++) {
        varies |= heights[x] ^ heights[0];
    }
    if (varies == 0) {
        const crk_zone zone = crk_shaped_zone(shaping, heights[0]);
        const floats value = splat(crk_shaped_value(shaping, zone, heights[0]));
        for (int64_t x = 0; x < width; x += WIDTH) {
            store(target + first + x, value, width - x);
            count_rows(counted, zone, (row_set){first + x, 0, crk_min(width - x, WIDTH)}, 1);
        }
        return;
    }
    for (int64_t x = 0; x < width; x++) {
        const crk_zone zone = crk_shaped_zone(shaping, heights[x]);
        target[first + x] = crk_shaped_value(shaping, zone, heights[x]);
        count_rows(counted, zone, (row_set){first + x, 0, 1}, 1);
    }
}

enum { ROWS_AHEAD = 6 };

static void along_z(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_shaping shaping = *(const crk_shaping *)settings;
    const crk_shape shape = image->stage->input;
    const int64_t plane = shape.nx * shape.ny;
    const counter counted = start_counting(image, CRK_PASS_ALONG_Z, part);
    for (int64_t item = part->begin; item < part->end; item++) {
        const int64_t first = item * STRIP_WIDTH;
        const strip s = {first, crk_min(STRIP_WIDTH, plane - first), shape.nz, plane, part->lines};
        /* A narrow strip leaves its other columns as they are, which must be defined. */
        if (s.width < STRIP_WIDTH) {
            memset(s.heights, 0, (size_t)s.length * STRIP_WIDTH * sizeof *s.heights);
        }
        if (transform_strip(&s, image->target, shaping.reach) == STRIP_INCOMPLETE) {
            continue;
        }
        for (int64_t i = 0; i < s.length; i++) {
            /* Slices a power of two apart share cache sets, so the strip has been pushed out. */
            const int64_t later = crk_min(i + ROWS_AHEAD, s.length - 1);
            __builtin_prefetch(image->target + first + later * plane, 1);
            shape_pixels(image->target, first + i * plane, &s.heights[i * STRIP_WIDTH], s.width,
                         shaping, counted);
        }
    }
}

static bool prepare(const crk_stage *stage, int threads, crk_cpu_prepared *prepared) {
    (void)threads;
    const int64_t longest = crk_max(stage->input.ny, stage->input.nz);
    prepared->line_bytes =
        longest * (int64_t)(STRIP_WIDTH * sizeof(uint32_t) + sizeof(crk_parabola));
    return true;
}

static void run(const crk_cpu_image *image) {
    const crk_shape shape = image->stage->input;
    const crk_shaping shaping = crk_shaping_of(image->stage);
    crk_cpu_pass_over_rows(image, along_x, &shaping);
    crk_cpu_pass(image, along_y, &shaping, shape.nz * crk_ceil_div(shape.nx, STRIP_WIDTH),
                 shape.ny * STRIP_WIDTH);
    crk_cpu_pass(image, along_z, &shaping, crk_ceil_div(shape.nx * shape.ny, STRIP_WIDTH),
                 shape.nz * STRIP_WIDTH);
}

const crk_cpu_op VECTORISED(crk_cpu_distance) = {.run = run, .prepare = prepare};
