/* Traces a stage's zones once, if all images have the same. */
#include "kernels/cpu/loops.h"
#include "kernels/shared/geometry.h"

/* A table can grow as large as its image, so a larger image is traced as it is met. */
static const int64_t most_table_pixels = (int64_t)1 << 28;

static crk_region region_of_pass(const crk_stage *stage, const crk_region *own, int pass) {
    const bool fused = stage->kind == CRK_STAGE_NORMALIZE_MASK && pass != CRK_PASS_MEASURE;
    crk_region region = fused ? stage->fused_mask : *own;
    if (pass != CRK_PASS_APPLY) {
        crk_keep_measured_part(&region);
    }
    return region;
}

/* Passes with the same zones share the table of the first. */
static int table_of_pass(const crk_stage *stage, int pass) {
    if (stage->kind == CRK_STAGE_NORMALIZE_MASK) {
        const bool shares = pass == CRK_PASS_MEASURE_MASK && !crk_has_tube(&stage->fused_mask);
        return shares ? CRK_PASS_APPLY : pass;
    }
    const bool differ = stage->kind == CRK_STAGE_MASK && crk_has_tube(&stage->region);
    return stage->measures && !differ ? CRK_PASS_MEASURE : pass;
}

crk_cpu_zones crk_cpu_zones_of(const crk_stage *stage, const crk_region *region,
                               const crk_cpu_run_table *tables, int pass) {
    const crk_cpu_run_table *table = &tables[table_of_pass(stage, pass)];
    return (crk_cpu_zones){stage, region_of_pass(stage, region, pass),
                           table->before_row == NULL ? NULL : table};
}

/* Makes room for `needed` entries, and for as many again if it has to move them. */
static bool reserve(crk_cpu_run_table *table, crk_cpu_extent *room, crk_cpu_extent needed) {
    if (needed.runs > room->runs) {
        crk_cpu_run *runs = realloc(table->runs, 2 * (size_t)needed.runs * sizeof *runs);
        if (runs == NULL) {
            return false;
        }
        table->runs = runs;
        room->runs = 2 * needed.runs;
    }
    if (needed.weights > room->weights) {
        float *weights = realloc(table->weights, 2 * (size_t)needed.weights * sizeof *weights);
        if (weights == NULL) {
            return false;
        }
        table->weights = weights;
        room->weights = 2 * needed.weights;
    }
    return true;
}

static bool trace_table(const crk_cpu_loops *loops, const crk_cpu_zones *zones, crk_cpu_row row,
                        crk_cpu_run_table *table) {
    const crk_shape shape = zones->stage->output;
    const int64_t rows = shape.ny * shape.nz;
    const int64_t longest = shape.nx + CRK_CPU_ROW_SLACK;
    crk_cpu_extent used = {0, 0};
    crk_cpu_extent room = {0, 0};
    table->before_row = malloc((size_t)rows * sizeof *table->before_row);
    for (int64_t index = 0; index < rows && table->before_row != NULL; index++) {
        if (!reserve(table, &room, (crk_cpu_extent){used.runs + longest, used.weights + longest})) {
            return false;
        }
        table->before_row[index] = used;
        row.runs = table->runs + used.runs;
        row.weights = table->weights + used.weights;
        const crk_cpu_extent added = loops->trace_row(zones, index, &row);
        used.runs += added.runs;
        used.weights += added.weights;
    }
    return table->before_row != NULL;
}

bool crk_cpu_prepare_zones(const crk_cpu_loops *loops, crk_stage *stage,
                           crk_cpu_prepared *prepared) {
    prepared->line_bytes = crk_cpu_row_bytes(stage->output.nx);
    if (stage->per_image >= 0 || crk_pixels(stage->output) > most_table_pixels) {
        return true;
    }
    const bool makes[CRK_CPU_ZONED_PASSES] = {
        [CRK_PASS_MEASURE] = stage->measures,
        [CRK_PASS_APPLY] = stage->writes,
        [CRK_PASS_MEASURE_MASK] = stage->kind == CRK_STAGE_NORMALIZE_MASK,
    };
    void *lines = crk_cpu_alloc(prepared->line_bytes);
    bool done = lines != NULL;
    for (int pass = 0; done && pass < CRK_CPU_ZONED_PASSES; pass++) {
        if (makes[pass] && table_of_pass(stage, pass) == pass) {
            const crk_cpu_zones zones = {stage, region_of_pass(stage, &stage->region, pass), NULL};
            done = trace_table(loops, &zones, crk_cpu_row_in(lines, stage->output.nx),
                               &prepared->tables[pass]);
        }
    }
    free(lines);
    return done;
}

void crk_cpu_free_table(crk_cpu_run_table *table) {
    free(table->before_row);
    free(table->runs);
    free(table->weights);
}
