/* The transforms along x. An item is a group of 2 WIDTH rows: lane j of a line holds row 2 j as its
 * real part and row 2 j + 1 as its imaginary part. */
#ifndef CRK_KERNELS_CPU_FFT_ROWS_H
#define CRK_KERNELS_CPU_FFT_ROWS_H

#include "kernels/cpu/fft/tables.h"
#include "kernels/cpu/fft/transform.h"
#include "kernels/cpu/loops/count.h"

enum { GROUP_ROWS = 2 * WIDTH };

/* Each round moves one bit of the vector's number into the lane's. */
INLINE void transpose(floats *tile) {
    UNROLLED for (int round = 1; round < WIDTH; round *= 2) {
        floats next[WIDTH];
        UNROLLED for (int i = 0; i < HALF; i++) {
            interleave(tile[i], tile[i + HALF], &next[2 * i], &next[2 * i + 1]);
        }
        UNROLLED for (int i = 0; i < WIDTH; i++) {
            tile[i] = next[i];
        }
    }
}

/* The real (0) or imaginary (1) half. */
INLINE floats *half_of(complexes *value, int half) {
    return (floats *)value + half;
}

typedef struct row_group {
    int64_t first, count, nx;
    /* Each row's place in a block of the spectrum. */
    int64_t slots[GROUP_ROWS];
} row_group;

static void find_group(row_group *group, const crk_cpu_fft_tables *plan, crk_shape shape,
                       int64_t item) {
    const int64_t middle = shape.nz == 1 ? 1 : shape.ny;
    group->first = item * GROUP_ROWS;
    group->count = crk_min(GROUP_ROWS, shape.ny * shape.nz - group->first);
    group->nx = shape.nx;
    int64_t outer = group->first / middle;
    int64_t inner = group->first % middle;
    for (int row = 0; row < GROUP_ROWS; row++) {
        /* Rows past the end share a spare place, after all others. */
        group->slots[row] =
            row < group->count ? outer * plan->outer_stride + inner : plan->block_stride - 1;
        if (++inner == middle) {
            inner = 0;
            outer++;
        }
    }
}

/* Asks for a tile's share of the next group, in the order of memory. */
INLINE void fetch_next_group(const float *rows, int64_t nx, int64_t x, int half) {
    const float *share = rows + GROUP_ROWS * (nx + x) + half * WIDTH * WIDTH;
    UNROLLED for (int i = 0; i < WIDTH * WIDTH; i += CRK_CPU_CACHE_LINE / sizeof(float)) {
        __builtin_prefetch(share + i, 0, 2);
    }
}

/* Adds the first columns of a group's rows, which have `length` elements, to a pass. */
INLINE void count_group(counter into, const row_group *group, int64_t length, progress columns) {
    count_rows(into, CRK_INSIDE, (row_set){group->first * length, length, reached(columns)},
               group->count);
}

/* What is done to the pixels as they are loaded. */
typedef struct loading {
    float level;
    /* Or NULL. A noise spectrum's level is the background value, and needs two floats. */
    const float *weights;
    float rest_of_level;
} loading;

/* Takes `width` pixels from `x` on, of each of `count` rows. Returns `width` if it
 * did take all those rows, as do the three other functions that move a tile or block. */
INLINE int64_t read_tiles(complexes *line, const float *rows, int64_t nx, int64_t x, int64_t width,
                          int64_t count, loading how) {
    int64_t taken = 0;
    for (int half = 0; half < 2; half++) {
        floats tile[WIDTH];
        const float *pixels = rows + half * nx + x;
        fetch_next_group(rows, nx, x, half);
        progress loaded = {0, 0};
        UNROLLED for (int j = 0; j < WIDTH; j++, pixels += 2 * nx) {
            tile[j] = splat(0);
            if (count == GROUP_ROWS || 2 * j + half < count) {
                tile[j] = load(pixels, width) - how.level;
                if (how.weights != NULL) {
                    tile[j] =
                        (tile[j] - how.rest_of_level) * load(how.weights + (pixels - rows), width);
                }
                advance(&loaded, j, 1);
            }
        }
        taken += reached(loaded);
        transpose(tile);
        UNROLLED for (int j = 0; j < WIDTH; j++) {
            *half_of(&line[x + j], half) = tile[j];
        }
    }
    return taken == count ? width : 0;
}

/* A NaN or infinity needs no check here: it reaches the mean, and so every pixel of the output. */
static void read_rows(complexes *line, const float *source, const row_group *group, loading how,
                      counter counted) {
    const int64_t nx = group->nx;
    const float *rows = source + group->first * nx;
    const loading unweighted = {how.level, NULL, 0};
    how.weights = how.weights != NULL ? how.weights + group->first * nx : NULL;
    progress loaded = {0, 0};
    for (int64_t x = 0; x < nx; x += WIDTH) {
        if (x + WIDTH <= nx && group->count == GROUP_ROWS && how.weights == NULL) {
            advance(&loaded, x, read_tiles(line, rows, nx, x, WIDTH, GROUP_ROWS, unweighted));
        } else {
            advance(&loaded, x,
                    read_tiles(line, rows, nx, x, crk_min(nx - x, WIDTH), group->count, how));
        }
    }
    count_group(counted, group, nx, loaded);
}

/* With Z = A + i B for real rows, A(k) = (Z(k) + conj Z(-k)) / 2 and
 * B(k) = (Z(k) - conj Z(-k)) / 2 i. */
static int64_t store_block(complexes *block, const complexes *line, const crk_cpu_fft_tables *plan,
                           const row_group *group, int64_t first_column) {
    const crk_cpu_fft *fft = &plan->x.in;
    const float factor = 0.5F / (float)fft->length;
    floats tiles[4][WIDTH];
    for (int j = 0; j < WIDTH; j++) {
        const int64_t k = crk_min(first_column + j, plan->columns - 1);
        const complexes z = get(&line[fft->position[k]]);
        const complexes mirror = get(&line[fft->position[fft->length - k]]);
        tiles[0][j] = (z.re + mirror.re) * factor;
        tiles[1][j] = (z.im - mirror.im) * factor;
        tiles[2][j] = (z.im + mirror.im) * factor;
        tiles[3][j] = (mirror.re - z.re) * factor;
    }
    progress stored = {0, 0};
    for (int t = 0; t < 4; t++) {
        floats tile[WIDTH];
        UNROLLED for (int j = 0; j < WIDTH; j++) {
            tile[j] = tiles[t][j];
        }
        transpose(tile);
        UNROLLED for (int j = 0; j < WIDTH; j++) {
            *half_of(&block[group->slots[2 * j + t / 2]], t % 2) = tile[j];
            advance(&stored, t * WIDTH + j, 1);
        }
    }
    return reached(stored) == 4 * WIDTH ? crk_min(WIDTH, plan->columns - first_column) : 0;
}

static void forward_rows(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const crk_shape shape = image->stage->input;
    complexes *spectrum = image->worker->spectrum;
    const counter counted = start_counting(image, CRK_PASS_PIXELS_IN, part);
    const counter stored = start_counting(image, CRK_PASS_ROWS_OUT, part);
    for (int64_t item = part->begin; item < part->end; item++) {
        row_group group;
        find_group(&group, plan, shape, item);
        read_rows(part->lines, image->source, &group, *(const loading *)settings, counted);
        if (!transform(&plan->x.in, part->lines)) {
            continue;
        }
        progress columns = {0, 0};
        for (int64_t block = 0; block < plan->blocks; block++) {
            advance(&columns, block * WIDTH,
                    store_block(spectrum + block * plan->block_stride, part->lines, plan, &group,
                                block * WIDTH));
        }
        count_group(stored, &group, plan->columns, columns);
    }
}

static int64_t load_block(complexes *line, complexes *block, const crk_cpu_fft_tables *plan,
                          const row_group *group, int64_t first_column) {
    floats tiles[4][WIDTH];
    progress loaded = {0, 0};
    for (int t = 0; t < 4; t++) {
        floats tile[WIDTH];
        UNROLLED for (int j = 0; j < WIDTH; j++) {
            const int row = 2 * j + t / 2;
            tile[j] = row < group->count ? *half_of(&block[group->slots[row]], t % 2) : splat(0);
            advance(&loaded, t * WIDTH + j, 1);
        }
        transpose(tile);
        UNROLLED for (int j = 0; j < WIDTH; j++) {
            tiles[t][j] = tile[j];
        }
    }
    progress columns = {0, 0};
    for (int64_t j = 0; j < crk_min(WIDTH, plan->columns - first_column); j++) {
        const int64_t k = first_column + j;
        const complexes a = {tiles[0][j], tiles[1][j]};
        const complexes b = {tiles[2][j], tiles[3][j]};
        if (k == 0 || 2 * k == group->nx) {
            /* Taking the real parts here is what makes these two planes Hermitian. */
            put(&line[k], (complexes){a.re, b.re});
        } else {
            put(&line[k], plus_i(a, b));
            put(&line[group->nx - k], (complexes){a.re + b.im, b.re - a.im});
        }
        advance(&columns, j, 1);
    }
    return reached(loaded) == 4 * WIDTH ? reached(columns) : 0;
}

INLINE int64_t write_tiles(float *rows, complexes *line, const int32_t *position, int64_t nx,
                           int64_t x, int64_t width, int64_t count, float level, ints *nonfinite) {
    int64_t taken = 0;
    for (int half = 0; half < 2; half++) {
        floats tile[WIDTH];
        fetch_next_group(rows, nx, x, half);
        UNROLLED for (int j = 0; j < WIDTH; j++) {
            tile[j] = j < width ? *half_of(&line[position[nx - x - j]], half) + level : splat(0);
        }
        transpose(tile);
        float *pixels = rows + half * nx + x;
        progress stored = {0, 0};
        UNROLLED for (int j = 0; j < WIDTH; j++, pixels += 2 * nx) {
            if (count == GROUP_ROWS || 2 * j + half < count) {
                store(pixels, checked(tile[j], nonfinite), width);
                advance(&stored, j, 1);
            }
        }
        taken += reached(stored);
    }
    return taken == count ? width : 0;
}

/* Returns whether a pixel is not finite. */
static bool write_rows(float *target, complexes *line, const int32_t *position,
                       const row_group *group, float level, counter counted) {
    const int64_t nx = group->nx;
    float *rows = target + group->first * nx;
    ints nonfinite = {0};
    progress stored = {0, 0};
    for (int64_t x = 0; x < nx; x += WIDTH) {
        if (x + WIDTH <= nx && group->count == GROUP_ROWS) {
            advance(&stored, x,
                    write_tiles(rows, line, position, nx, x, WIDTH, GROUP_ROWS, level, &nonfinite));
        } else {
            advance(&stored, x,
                    write_tiles(rows, line, position, nx, x, crk_min(nx - x, WIDTH), group->count,
                                level, &nonfinite));
        }
    }
    count_group(counted, group, nx, stored);
    return any_nonfinite(nonfinite);
}

static void inverse_rows(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const crk_shape shape = image->stage->output;
    complexes *spectrum = image->worker->spectrum;
    complexes *line = part->lines;
    const counter counted = start_counting(image, CRK_PASS_PIXELS_OUT, part);
    const counter loaded = start_counting(image, CRK_PASS_INVERSE_ROWS_IN, part);
    for (int64_t item = part->begin; item < part->end; item++) {
        row_group group;
        find_group(&group, plan, shape, item);
        progress columns = {0, 0};
        for (int64_t block = 0; block < plan->blocks; block++) {
            advance(&columns, block * WIDTH,
                    load_block(line, spectrum + block * plan->block_stride, plan, &group,
                               block * WIDTH));
        }
        count_group(loaded, &group, plan->columns, columns);
        const int64_t stopped = crk_max(shape.nx - 2 * plan->columns + 1, 0);
        if (clear(line, plan->columns, shape.nx - plan->columns + 1) == stopped &&
            transform(&plan->x.out, line)) {
            part->nonfinite |= write_rows(image->target, line, plan->x.out.position, &group,
                                          *(const float *)settings, counted);
        }
    }
}

#endif
