/* A solid's pieces. Each row is cut into runs of solid voxels, and runs that touch in neighbouring
 * rows are joined by union-find. */
#include <math.h>
#include <stdlib.h>

#include "common/error.h"
#include "common/sized.h"
#include "cryokern_maps.h"
#include "host/ops/op.h"

typedef struct run {
    int32_t begin, end;
    /* An earlier run of the same piece; in a piece's first run, minus the piece's voxels. */
    int64_t parent;
} run;

typedef struct run_table {
    run *runs;
    int64_t count, capacity;
    int64_t *first_of_row; /* and then `count` */
} run_table;

enum { BLOCK = 32 };

static bool is_uniform(const float *block, float threshold, bool solid) {
    int solids = 0;
#pragma omp simd reduction(+ : solids)
    for (int i = 0; i < BLOCK; i++) {
        solids += block[i] >= threshold;
    }
    return solids == (solid ? BLOCK : 0);
}

/* Where the solid voxels, or the empty ones, that begin at x end. */
static int32_t skip(const float *row, int32_t x, int32_t nx, float threshold, bool solid) {
    while (x < nx && (row[x] >= threshold) == solid) {
        const bool at_block = x % BLOCK == 0 && x + BLOCK <= nx;
        x += at_block && is_uniform(row + x, threshold, solid) ? BLOCK : 1;
    }
    return x;
}

static crk_status add_row(run_table *table, const float *row, int32_t nx, float threshold) {
    const int64_t most = table->count + (nx + 1) / 2;
    if (most > table->capacity) {
        run *runs = realloc(table->runs, 2 * (size_t)most * sizeof *runs);
        if (runs == NULL) {
            return CRK_OUT_OF_MEMORY("a solid's pieces");
        }
        table->runs = runs;
        table->capacity = 2 * most;
    }
    for (int32_t begin = skip(row, 0, nx, threshold, false); begin < nx;) {
        const int32_t end = skip(row, begin, nx, threshold, true);
        table->runs[table->count++] = (run){begin, end, begin - end};
        begin = skip(row, end, nx, threshold, false);
    }
    return CRK_OK;
}

/* The first run of a run's piece. The way there is halved for the next search. */
static int64_t root_of(run *runs, int64_t index) {
    while (runs[index].parent >= 0) {
        const int64_t parent = runs[index].parent;
        if (runs[parent].parent >= 0) {
            runs[index].parent = runs[parent].parent;
        }
        index = runs[index].parent;
    }
    return index;
}

static void join(run *runs, int64_t a, int64_t b) {
    const int64_t root_a = root_of(runs, a), root_b = root_of(runs, b);
    const int64_t first = crk_min(root_a, root_b), second = crk_max(root_a, root_b);
    if (first != second) {
        runs[first].parent += runs[second].parent;
        runs[second].parent = first;
    }
}

static void join_rows(const run_table *table, int64_t row, int64_t other) {
    run *runs = table->runs;
    int64_t a = table->first_of_row[row], b = table->first_of_row[other];
    while (a < table->first_of_row[row + 1] && b < table->first_of_row[other + 1]) {
        if (runs[a].begin < runs[b].end && runs[b].begin < runs[a].end) {
            join(runs, a, b);
        }
        if (runs[a].end < runs[b].end) {
            a++;
        } else {
            b++;
        }
    }
}

static crk_status find_pieces(run_table *table, const float *map, crk_shape shape,
                              float threshold) {
    const int64_t rows = shape.ny * shape.nz;
    table->first_of_row = calloc((size_t)rows + 1, sizeof *table->first_of_row);
    if (table->first_of_row == NULL) {
        return CRK_OUT_OF_MEMORY("a solid's rows");
    }
    for (int64_t row = 0; row < rows; row++) {
        CRK_TRY(add_row(table, map + row * shape.nx, (int32_t)shape.nx, threshold));
        table->first_of_row[row + 1] = table->count;
        if (row % shape.ny > 0) {
            join_rows(table, row, row - 1);
        }
        if (row >= shape.ny) {
            join_rows(table, row, row - shape.ny);
        }
    }
    return CRK_OK;
}

static int64_t largest_piece(const run_table *table) {
    int64_t largest = 0;
    for (int64_t i = 0; i < table->count; i++) {
        largest = crk_max(largest, -table->runs[i].parent);
    }
    return largest;
}

static crk_solid count_pieces(const run_table *table, int64_t least_voxels) {
    crk_solid solid = {0};
    for (int64_t i = 0; i < table->count; i++) {
        const int64_t voxels = -table->runs[i].parent;
        if (voxels > 0) {
            solid.voxels += voxels;
            solid.pieces++;
            solid.kept_voxels += voxels >= least_voxels ? voxels : 0;
            solid.kept_pieces += voxels >= least_voxels;
        }
    }
    return solid;
}

static void draw_pieces(const run_table *table, crk_shape shape, int64_t least_voxels,
                        float *kept) {
    run *runs = table->runs;
    for (int64_t row = 0; row < shape.ny * shape.nz; row++) {
        float *voxels = memset(kept + row * shape.nx, 0, (size_t)shape.nx * sizeof *kept);
        for (int64_t i = table->first_of_row[row]; i < table->first_of_row[row + 1]; i++) {
            const bool large = -runs[root_of(runs, i)].parent >= least_voxels;
            for (int32_t x = runs[i].begin; large && x < runs[i].end; x++) {
                voxels[x] = 1;
            }
        }
    }
}

/* The least float32 that is not below the threshold, which parts the voxels in the same way. */
static float rounded_up(double threshold) {
    const float nearest = (float)threshold;
    return nearest < threshold ? nextafterf(nearest, INFINITY) : nearest;
}

/* A share such as 0.07 is not exact in binary, and must still keep 7 voxels of 100. */
static int64_t voxels_of_share(double share, int64_t whole) {
    return (int64_t)ceil(share * (double)whole * (1 - 1e-15));
}

crk_status crk_find_solid(const float *map, crk_shape shape, double threshold, double least_share,
                          float *kept, crk_solid *solid) {
    if (map == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the pointer to the map is NULL");
    }
    if (!isfinite(threshold)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the threshold is %g; give a finite one", threshold);
    }
    if (!(least_share >= 0 && least_share <= 1)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the least share of a piece is %g; give a share from 0 to 1", least_share);
    }
    CRK_TRY(crk_check_shape(shape));
    run_table table = {0};
    crk_status status = find_pieces(&table, map, shape, rounded_up(threshold));
    if (status == CRK_OK) {
        const int64_t least_voxels = voxels_of_share(least_share, largest_piece(&table));
        const crk_solid found = count_pieces(&table, least_voxels);
        status = crk_sized_write(solid, &found, sizeof found,
                                 CRK_SIZE_THROUGH(crk_solid, kept_pieces), "crk_solid");
        if (status == CRK_OK && kept != NULL) {
            draw_pieces(&table, shape, least_voxels, kept);
        }
    }
    free(table.runs);
    free(table.first_of_row);
    return status;
}
