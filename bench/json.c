/* The results for programs. */
#include "bench/report.h"

static const char *step_name(crk_step_kind kind) {
    switch (kind) {
    case CRK_STEP_MASK:
        return "mask";
    case CRK_STEP_NORMALIZE:
        return "normalize";
    case CRK_STEP_RESIZE:
        return "resize";
    case CRK_STEP_MAKE_MASK:
        return "make-mask";
    case CRK_STEP_FSC:
        return "fsc";
    case CRK_STEP_SHIFT:
        return "shift";
    case CRK_STEP_EXTRACT:
        return "extract";
    case CRK_STEP_POWER_SPECTRUM:
    case CRK_STEP_NOISE_SPECTRUM:
        return "spectrum";
    default:
        return "filter";
    }
}

json_t *json_of_machine(const crk_device_info *gpu, const bench_settings *chosen) {
    json_t *device = json_null();
    if (gpu != NULL) {
        device = json_pack("{s:s, s:i, s:i, s:i, s:i, s:I, s:I}", "name", gpu->name, "major",
                           gpu->major, "minor", gpu->minor, "multiprocessors", gpu->multiprocessors,
                           "driver_version", gpu->driver_version, "memory_bytes",
                           (json_int_t)gpu->memory_bytes, "l2_bytes", (json_int_t)gpu->l2_bytes);
    }
    return json_pack("{s:s, s:s, s:o, s:i, s:i, s:i, s:b, s:[]}", "version", crk_version(),
                     "built_for", crk_built_for(), "gpu", device, "threads", chosen->plan.threads,
                     "grid", chosen->plan.grid_blocks, "block", chosen->plan.block_threads,
                     "cufft_only", chosen->plan.cufft_only, "rows");
}

static json_t *json_of_kernels(const crk_plan *plan) {
    json_t *kernels = json_array();
    for (size_t i = 0; i < crk_plan_kernel_count(plan); i++) {
        crk_kernel_info kernel = {.size = sizeof kernel};
        require(crk_plan_kernel(plan, i, &kernel));
        json_array_append_new(
            kernels, json_pack("{s:s, s:i, s:i, s:i, s:i, s:f}", "name", kernel.name, "registers",
                               kernel.registers, "block_threads", kernel.block_threads,
                               "max_threads", kernel.max_threads, "shared_bytes",
                               kernel.shared_bytes, "occupancy", kernel.occupancy));
    }
    return kernels;
}

/* As in the tool's report. A row whose coverage is incomplete has a failure instead. */
static json_t *json_of_steps(const bench_row *row) {
    json_t *steps = json_array();
    for (size_t i = 0; i < row->step_count; i++) {
        const crk_coverage *total = &row->coverage[i];
        json_array_append_new(steps,
                              json_pack("{s:s, s:{s:I, s:I, s:I, s:b}}", "name",
                                        step_name(row->steps[i].kind), "coverage", "inside",
                                        (json_int_t)total->inside, "edge", (json_int_t)total->edge,
                                        "outside", (json_int_t)total->outside, "complete", true));
    }
    return steps;
}

static void add_figures(json_t *object, const bench_row *row) {
    json_object_update_new(
        object,
        json_pack("{s:I, s:i, s:f, s:f, s:f, s:f, s:f, s:f, s:f}", "images", (json_int_t)row->count,
                  "repeats", row->repeats, "seconds", row->seconds, "fastest_seconds", row->fastest,
                  "slowest_seconds", row->slowest, "copy_seconds", row->copy_seconds, "copies",
                  copies_of(row), "images_per_second", images_per_second(row),
                  "gigabytes_per_second", gigabytes_per_second(row)));
    json_object_set_new(object, "nanoseconds_per_pixel", json_real(nanoseconds_per_pixel(row)));
    if (row->stream_seconds > 0) {
        json_object_set_new(object, "queue_seconds", json_real(row->queue_seconds));
        json_object_set_new(object, "stream_seconds", json_real(row->stream_seconds));
    }
    if (has_target(row)) {
        const bool in_copies = row->target.copies > 0;
        json_object_set_new(object, "target",
                            json_pack("{s:f, s:b}", in_copies ? "copies" : "seconds",
                                      in_copies ? row->target.copies : row->target.seconds, "met",
                                      meets_target(row)));
    }
    if (row->speedup > 0) {
        json_object_set_new(object, "speedup", json_real(row->speedup));
    }
    if (row->op->engine != ENGINE_COPY) {
        json_object_set_new(object, "error", json_real(row->error));
    }
    if (row->plan != NULL) {
        json_object_update_new(
            object, json_pack("{s:I, s:o, s:s, s:o}", "images_covered", (json_int_t)row->images_run,
                              "steps", json_of_steps(row), "plan", crk_plan_describe(row->plan),
                              "kernels", json_of_kernels(row->plan)));
    }
}

json_t *json_of_row(const bench_row *row) {
    const bench_source *source = row->work->source;
    const crk_shape shape = source->shape;
    char box[SHAPE_TEXT];
    json_t *object = json_pack("{s:s, s:s, s:s, s:[I, I, I], s:i}", "operation", row->op->name,
                               "backend", row->work->site->name, "box", shape_text(shape, box),
                               "shape", (json_int_t)shape.nx, (json_int_t)shape.ny,
                               (json_int_t)shape.nz, "threads", row->threads);
    if (source->path != NULL) {
        json_object_set_new(object, "file", json_string(source->path));
    }
    if (has_failed(row)) {
        json_object_set_new(object, "failure", json_string(row->failure));
    } else {
        add_figures(object, row);
    }
    return object;
}
