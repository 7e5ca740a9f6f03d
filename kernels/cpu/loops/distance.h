/* The three passes of the exact distance transform. Between them the target holds the bits of
 * squared distances, which are only loaded and stored as floats. */
#ifndef CRK_KERNELS_CPU_LOOPS_DISTANCE_H
#define CRK_KERNELS_CPU_LOOPS_DISTANCE_H

#include "kernels/cpu/loops/count.h"

/* Writes the squared distances in the gap between the seeds at `before` and `after`. */
INLINE void fill_gap(float *row, int64_t nx, int32_t before, int32_t after, uint32_t reach) {
    const int64_t end = crk_min(after, nx);
    for (int64_t ix = crk_max(before + 1, 0); ix < end; ix += WIDTH) {
        const ints x = lane_numbers() + (int32_t)ix;
        const words near =
            (words)choose(x - before < after - x, (floats)(x - before), (floats)(after - x));
        const ints reached = (near < (uint32_t)nx) & (near * near < reach);
        store(row + ix, choose(reached, (floats)(near * near), (floats)((words){0} + reach)),
              end - ix);
    }
}

/* A seed is a pixel of the set that distances are measured to. `to` may be `from`. */
static bool seed_row(float *to, const float *from, int64_t nx, float threshold,
                     const crk_shaping *shaping) {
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
        /* Only the first seed of a stretch can have a gap before it. */
        for (unsigned starts = seeds & ~(seeds << 1); starts != 0; starts &= starts - 1) {
            const int lane = __builtin_ctz(starts);
            fill_gap(to, nx, latest, (int32_t)ix + lane, shaping->reach);
            latest = (int32_t)ix + lane + __builtin_ctz(~(seeds >> lane)) - 1;
        }
    }
    fill_gap(to, nx, latest, nowhere, shaping->reach);
    return any_nonfinite(nonfinite);
}

static void along_x(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const int64_t nx = image->stage->input.nx;
    float threshold = (float)image->stage->threshold;
    if (threshold < image->stage->threshold) {
        threshold = nextafterf(threshold, INFINITY);
    }
    const counter counted =
        start_counting(image, CRK_PASS_ALONG_X, crk_pixels(image->stage->input), part);
    for (int64_t first = part->begin * nx; first < part->end * nx; first += nx) {
        part->nonfinite |=
            seed_row(image->target + first, image->source + first, nx, threshold, settings);
        count_line(&counted, CRK_INSIDE, first, nx);
    }
}

/* Neighbouring columns, which share cache lines. */
typedef struct strip {
    int64_t first, width; /* the pixels of its first row */
    int64_t length, stride;
    uint32_t *heights; /* [length][CRK_CPU_STRIP] */
} strip;

static void transform_column(uint32_t *heights, int length, crk_parabola *stack, uint32_t reach) {
    crk_envelope envelope = crk_envelope_on(stack, 1);
    for (int i = 0; i < length; i++) {
        const uint32_t *height = &heights[i * CRK_CPU_STRIP];
        const bool buried = *height == 0 && i > 0 && i + 1 < length &&
                            (height[-CRK_CPU_STRIP] | height[CRK_CPU_STRIP]) == 0;
        if (*height < reach && !buried) {
            crk_envelope_add(&envelope, i, *height);
        }
    }
    crk_envelope_close(&envelope);
    for (int i = 0; i < length; i++) {
        if (heights[i * CRK_CPU_STRIP] != 0) {
            heights[i * CRK_CPU_STRIP] = crk_envelope_at(&envelope, i, reach);
        }
    }
}

/* Gathers a strip and transforms it. Returns false if that changed nothing, as it does not in a
 * column of one height, such as the many that are all solvent. */
static bool transform_strip(const strip *self, const float *distances, uint32_t reach) {
    ints varies[CRK_CPU_STRIP / WIDTH] = {0};
    const float *top = distances + self->first;
    for (int64_t i = 0; i < self->length; i++) {
        for (int64_t x = 0; x < self->width; x += WIDTH) {
            const floats heights = load(top + i * self->stride + x, self->width - x);
            __builtin_prefetch(top + i * self->stride + x + CRK_CPU_STRIP, 0, 2);
            varies[x / WIDTH] |= (ints)heights ^ (ints)load(top + x, self->width - x);
            store_all((float *)&self->heights[i * CRK_CPU_STRIP + x], heights);
        }
    }
    crk_parabola *stack = (crk_parabola *)&self->heights[self->length * CRK_CPU_STRIP];
    bool changed = false;
    for (int64_t x = 0; x < self->width; x++) {
        if (varies[x / WIDTH][x % WIDTH] != 0) {
            transform_column(self->heights + x, (int)self->length, stack, reach);
            changed = true;
        }
    }
    return changed;
}

INLINE floats heights_at(const strip *self, int64_t i, int64_t x) {
    return load_all((const float *)&self->heights[i * CRK_CPU_STRIP + x]);
}

static void along_y(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_shaping *shaping = settings;
    const crk_shape shape = image->stage->input;
    const int64_t strips = crk_ceil_div(shape.nx, CRK_CPU_STRIP);
    const counter counted = start_counting(image, CRK_PASS_ALONG_Y, crk_pixels(shape), part);
    for (int64_t item = part->begin; item < part->end; item++) {
        const int64_t ix = item % strips * CRK_CPU_STRIP;
        const strip s = {item / strips * shape.nx * shape.ny + ix,
                         crk_min(CRK_CPU_STRIP, shape.nx - ix), shape.ny, shape.nx, part->lines};
        const bool changed = transform_strip(&s, image->target, shaping->reach);
        for (int64_t i = 0, first = s.first; i < s.length; i++, first += s.stride) {
            for (int64_t x = 0; changed && x < s.width; x += WIDTH) {
                store(image->target + first + x, heights_at(&s, i, x), s.width - x);
            }
            count_line(&counted, CRK_INSIDE, first, s.width);
        }
    }
}

/* Writes the mask for one row of a strip. Most such rows are wholly inside or wholly outside. */
INLINE void shape_pixels(float *target, int64_t first, const uint32_t *heights, int64_t width,
                         crk_shaping shaping, const counter *counted) {
    uint32_t varies = 0;
    for (int64_t x = 0; x < CRK_CPU_STRIP; x++) {
        varies |= heights[x] ^ heights[0];
    }
    if (varies == 0) {
        const crk_zone zone = crk_shaped_zone(shaping, heights[0]);
        const floats value = splat(crk_shaped_value(shaping, zone, heights[0]));
        for (int64_t x = 0; x < width; x += WIDTH) {
            store(target + first + x, value, width - x);
        }
        count_line(counted, zone, first, width);
        return;
    }
    for (int64_t x = 0; x < width; x++) {
        const crk_zone zone = crk_shaped_zone(shaping, heights[x]);
        target[first + x] = crk_shaped_value(shaping, zone, heights[x]);
        count_line(counted, zone, first + x, 1);
    }
}

static void along_z(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_shaping shaping = *(const crk_shaping *)settings;
    const crk_shape shape = image->stage->input;
    const int64_t plane = shape.nx * shape.ny;
    const counter counted = start_counting(image, CRK_PASS_ALONG_Z, crk_pixels(shape), part);
    for (int64_t item = part->begin; item < part->end; item++) {
        const int64_t first = item * CRK_CPU_STRIP;
        const strip s = {first, crk_min(CRK_CPU_STRIP, plane - first), shape.nz, plane,
                         part->lines};
        /* A narrow strip leaves its other columns as they are, which must be defined. */
        if (s.width < CRK_CPU_STRIP) {
            memset(s.heights, 0, (size_t)s.length * CRK_CPU_STRIP * sizeof *s.heights);
        }
        transform_strip(&s, image->target, shaping.reach);
        for (int64_t i = 0; i < s.length; i++) {
            shape_pixels(image->target, first + i * plane, &s.heights[i * CRK_CPU_STRIP], s.width,
                         shaping, &counted);
        }
    }
}

#endif
