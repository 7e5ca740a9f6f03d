/* The life of a plan. */
#include "host/plan.h"

#include <omp.h>
#include <stdlib.h>

#include "common/error.h"
#include "common/sized.h"

enum { DEFAULT_PENDING = 1 << 16, MAX_PENDING = 1 << 30, MAX_THREADS = 4096 };

#define TEXT(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *crk_version(void) {
    return VERSION_TEXT(CRK_VERSION_MAJOR, CRK_VERSION_MINOR, CRK_VERSION_PATCH);
}

static crk_status check_range(const char *name, int64_t value, int64_t most) {
    if (value < 0 || value > most) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the option %s is %lld; it must be from 0 to %lld",
                        name, (long long)value, (long long)most);
    }
    return CRK_OK;
}

static crk_status read_options(const crk_options *theirs, crk_options *options) {
    *options = crk_default_options();
    if (theirs != NULL) {
        CRK_TRY(crk_sized_read(options, sizeof *options, theirs, theirs->size,
                               CRK_SIZE_THROUGH(crk_options, reserved), "crk_options"));
    }
    CRK_TRY(check_range("backend", options->backend, CRK_BACKEND_REFERENCE));
    CRK_TRY(check_range("threads", options->threads, MAX_THREADS));
    CRK_TRY(check_range("expected_memory", options->expected_memory, CRK_MEMORY_DEVICE));
    CRK_TRY(check_range("expected_images", options->expected_images, INT64_MAX));
    CRK_TRY(check_range("max_pending", options->max_pending, MAX_PENDING));
    CRK_TRY(check_range("grid_blocks", options->grid_blocks, INT32_MAX));
    CRK_TRY(check_range("block_threads", options->block_threads, INT32_MAX));
    CRK_TRY(check_range("reserved", options->reserved, 0));
    CRK_TRY(check_range("reserved_2", options->reserved_2, 0));
    CRK_TRY(check_range("float16_input", options->float16_input, 1));
    CRK_TRY(check_range("float16_output", options->float16_output, 1));
    if (options->threads == 0) {
        options->threads = omp_get_max_threads();
    }
    if (options->max_pending == 0) {
        options->max_pending = DEFAULT_PENDING;
    }
    return CRK_OK;
}

static crk_status allocate_logs(crk_plan *plan) {
    const crk_program *program = &plan->program;
    const int64_t pending = plan->table->enqueue == NULL ? 0 : program->options.max_pending;
    const int64_t slots = crk_max(pending, CRK_JOB_IMAGES);
    const int64_t region_bytes = slots * program->strides[CRK_OPERAND_REGIONS];
    const int64_t settings_bytes = slots * program->strides[CRK_OPERAND_SETTINGS];
    plan->records = malloc((size_t)(CRK_JOB_IMAGES * program->strides[CRK_OPERAND_RECORDS] + 1));
    plan->claims = pending > 0 ? malloc((size_t)pending * sizeof(crk_claim)) : NULL;
    plan->regions = region_bytes > 0 ? malloc((size_t)region_bytes) : NULL;
    plan->settings = settings_bytes > 0 ? malloc((size_t)settings_bytes) : NULL;
    for (int index = 0; index < program->stage_count; index++) {
        if (program->stages[index].per_image >= 0) {
            plan->own_passes = (int)crk_max(plan->own_passes, plan->pass_counts[index]);
        }
    }
    const size_t expected = (size_t)region_bytes / sizeof(crk_region) * (size_t)plan->own_passes;
    plan->own_expected = expected > 0 ? malloc(expected * sizeof(crk_expectation)) : NULL;
    if (plan->records == NULL || (pending > 0 && plan->claims == NULL) ||
        (region_bytes > 0 && plan->regions == NULL) ||
        (settings_bytes > 0 && plan->settings == NULL) ||
        (expected > 0 && plan->own_expected == NULL)) {
        return CRK_OUT_OF_MEMORY("the plan's coverage records");
    }
    return CRK_OK;
}

static crk_status build(crk_plan *plan, crk_shape shape, const crk_step *steps, size_t step_count,
                        const crk_options *options) {
    CRK_TRY(read_options(options, &plan->program.options));
    CRK_TRY(crk_read_steps(plan, shape, steps, step_count));
    CRK_TRY(crk_start_backend(plan));
    CRK_TRY(allocate_logs(plan));
    CRK_TRY(crk_open_spectra(plan));
    return crk_describe(plan);
}

crk_status crk_plan_create(crk_plan **plan, crk_shape shape, const crk_step *steps,
                           size_t step_count, const crk_options *options) {
    if (plan == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the pointer that is to receive the plan is NULL");
    }
    *plan = calloc(1, sizeof **plan);
    if (*plan == NULL) {
        return CRK_OUT_OF_MEMORY("a plan");
    }
    const crk_status status = build(*plan, shape, steps, step_count, options);
    if (status != CRK_OK) {
        crk_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

void crk_plan_destroy(crk_plan *plan) {
    if (plan == NULL) {
        return;
    }
    if (plan->state != NULL) {
        plan->table->destroy(plan->state);
    }
    for (int step = 0; step < CRK_MAX_STEPS; step++) {
        free(plan->weights[step]);
        free(plan->tables[step]);
    }
    crk_close_spectra(plan->spectra);
    free(plan->description);
    free(plan->records);
    free(plan->regions);
    free(plan->settings);
    free(plan->own_expected);
    free(plan->claims);
    free(plan);
}

crk_backend crk_plan_backend(const crk_plan *plan) {
    return plan == NULL ? CRK_BACKEND_AUTO : plan->backend;
}

crk_shape crk_plan_output_shape(const crk_plan *plan) {
    return plan == NULL ? (crk_shape){0, 0, 0} : plan->program.output;
}

crk_status crk_plan_summary(const crk_plan *plan, size_t step, crk_summary *summary) {
    if (plan == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the plan is NULL");
    }
    if (step >= (size_t)plan->program.step_count) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "there is no step %zu in a plan of %d", step,
                        plan->program.step_count);
    }
    return crk_sized_write(summary, &plan->summaries[step], sizeof(crk_summary),
                           CRK_SIZE_THROUGH(crk_summary, reserved), "crk_summary");
}

size_t crk_plan_kernel_count(const crk_plan *plan) {
    size_t count = 0;
    while (plan != NULL && plan->table->kernel != NULL && plan->table->kernel(plan->state, count)) {
        count++;
    }
    return count;
}

crk_status crk_plan_kernel(const crk_plan *plan, size_t index, crk_kernel_info *info) {
    if (index >= crk_plan_kernel_count(plan)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "there is no kernel %zu in a plan of %zu", index,
                        crk_plan_kernel_count(plan));
    }
    return crk_sized_write(info, plan->table->kernel(plan->state, index), sizeof(crk_kernel_info),
                           CRK_SIZE_THROUGH(crk_kernel_info, occupancy), "crk_kernel_info");
}
