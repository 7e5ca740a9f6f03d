/* Traces a stage's zones once if all images have the same, and otherwise once for each image. */
#include "kernels/cpu/loops/trace.h"

/* A stage has one for each of its CRK_BACKGROUND_PASSES. */
typedef struct run_table {
    crk_cpu_runs all;
    crk_cpu_extent *before_row; /* NULL for no table */
} run_table;

/* A table can grow as large as its image, so a larger image is traced as it is met. */
static const int64_t most_table_pixels = (int64_t)1 << 28;

/* An image of up to this size keeps its own runs from one pass to the next. In a larger one there
 * are few for each pixel. */
static const int64_t most_kept_pixels = (int64_t)1 << 22;

static crk_region region_of_pass(const crk_stage *stage, const crk_region *own, int pass) {
    const bool fused = stage->fused && pass != CRK_PASS_MEASURE;
    crk_region region = fused ? stage->fused_mask : *own;
    if (pass != CRK_PASS_APPLY) {
        crk_keep_measured_part(&region);
    }
    return region;
}

/* Passes with the same zones share the table of the first. */
static int table_of_pass(const crk_stage *stage, int pass) {
    if (stage->fused) {
        const bool shares = pass == CRK_PASS_MEASURE_MASK && !crk_has_tube(&stage->fused_mask);
        return shares ? CRK_PASS_APPLY : pass;
    }
    const bool differ = stage->kind == CRK_OP_MASK && crk_has_tube(&stage->region);
    return stage->measures && !differ ? CRK_PASS_MEASURE : pass;
}

static bool keeps_runs(const crk_stage *stage) {
    return stage->per_image >= 0 && crk_pixels(stage->output) <= most_kept_pixels &&
           table_of_pass(stage, CRK_PASS_APPLY) == CRK_PASS_MEASURE;
}

/* The most that the runs and weights of a row can take. */
static int64_t row_bytes(crk_shape shape) {
    return shape.nx * (int64_t)sizeof(crk_cpu_run) + (shape.nx + WIDTH) * (int64_t)sizeof(float);
}

crk_cpu_runs crk_cpu_runs_of(const crk_cpu_image *image, int pass, int64_t begin, int64_t end,
                             void *lines) {
    const crk_stage *stage = image->stage;
    const run_table *tables = image->prepared->tables;
    if (tables != NULL) {
        const run_table *table = &tables[table_of_pass(stage, pass)];
        const crk_cpu_extent before = table->before_row[begin];
        return (crk_cpu_runs){table->all.runs + before.runs, table->all.weights + before.weights};
    }
    const bool keeps = keeps_runs(stage);
    crk_cpu_run *runs =
        keeps ? (crk_cpu_run *)((char *)image->worker->spectrum + begin * row_bytes(stage->output))
              : (crk_cpu_run *)lines + stage->output.nx + CRK_CPU_ROW_SLACK;
    const crk_cpu_runs traced = {runs, (float *)(runs + (end - begin) * stage->output.nx)};
    if (keeps && pass == CRK_PASS_APPLY) {
        return traced;
    }
    const crk_region region = region_of_pass(stage, image->region, pass);
    trace_rows(stage, &region, begin, end, traced);
    return traced;
}

/* Makes room for `needed` entries, and for as many again if it has to move them. */
static bool reserve(crk_cpu_runs *table, crk_cpu_extent *room, crk_cpu_extent needed) {
    if (table->runs == NULL || needed.runs > room->runs) {
        crk_cpu_run *runs = realloc(table->runs, 2 * (size_t)needed.runs * sizeof *runs);
        if (runs == NULL) {
            return false;
        }
        table->runs = runs;
        room->runs = 2 * needed.runs;
    }
    if (table->weights == NULL || needed.weights > room->weights) {
        float *weights = realloc(table->weights, 2 * (size_t)needed.weights * sizeof *weights);
        if (weights == NULL) {
            return false;
        }
        table->weights = weights;
        room->weights = 2 * needed.weights;
    }
    return true;
}

static bool trace_table(const crk_stage *stage, int pass, run_table *table) {
    const crk_region region = region_of_pass(stage, &stage->region, pass);
    const int64_t rows = stage->output.ny * stage->output.nz;
    const int64_t longest = stage->output.nx + CRK_CPU_ROW_SLACK;
    crk_cpu_extent used = {0, 0};
    crk_cpu_extent room = {0, 0};
    table->before_row = malloc((size_t)rows * sizeof *table->before_row);
    for (int64_t row = 0; row < rows && table->before_row != NULL; row++) {
        if (!reserve(&table->all, &room,
                     (crk_cpu_extent){used.runs + longest, used.weights + longest})) {
            return false;
        }
        table->before_row[row] = used;
        const crk_cpu_runs into = {table->all.runs + used.runs, table->all.weights + used.weights};
        const crk_cpu_extent added = trace_rows(stage, &region, row, row + 1, into);
        used.runs += added.runs;
        used.weights += added.weights;
    }
    return table->before_row != NULL;
}

bool crk_cpu_prepare_zones(const crk_stage *stage, int threads, crk_cpu_prepared *prepared) {
    (void)threads;
    const crk_shape shape = stage->output;
    prepared->line_bytes = (shape.nx + 2 * CRK_CPU_ROW_SLACK) * (int64_t)sizeof(float);
    if (keeps_runs(stage)) {
        prepared->spectrum_bytes = shape.ny * shape.nz * row_bytes(shape);
        return true;
    }
    if (stage->per_image >= 0 || crk_pixels(shape) > most_table_pixels) {
        const int64_t pixels = crk_cpu_part_items(shape.ny * shape.nz, shape.nx) * shape.nx;
        prepared->line_bytes += pixels * (int64_t)(sizeof(crk_cpu_run) + sizeof(float));
        return true;
    }
    run_table *tables = prepared->tables = calloc(CRK_BACKGROUND_PASSES, sizeof *tables);
    if (tables == NULL) {
        return false;
    }
    const bool makes[CRK_BACKGROUND_PASSES] = {
        [CRK_PASS_MEASURE] = stage->measures,
        [CRK_PASS_APPLY] = stage->writes,
        [CRK_PASS_MEASURE_MASK] = stage->fused,
    };
    for (int pass = 0; pass < CRK_BACKGROUND_PASSES; pass++) {
        if (makes[pass] && table_of_pass(stage, pass) == pass &&
            !trace_table(stage, pass, &tables[pass])) {
            return false;
        }
    }
    return true;
}

void crk_cpu_release_zones(void *tables) {
    for (run_table *table = tables; table < (run_table *)tables + CRK_BACKGROUND_PASSES; table++) {
        free(table->before_row);
        free(table->all.runs);
        free(table->all.weights);
    }
    free(tables);
}
