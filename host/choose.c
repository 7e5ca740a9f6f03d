/* The back-end table, and how CRK_BACKEND_AUTO picks from it. */
#include <stdio.h>

#include "host/ops/op.h"

static const crk_backend_table *const backends[CRK_BACKEND_REFERENCE + 1] = {
#ifdef CRK_WITH_CUDA
    [CRK_BACKEND_CUDA] = &crk_cuda_backend,
#endif
#ifndef CRK_CUDA_ONLY
    [CRK_BACKEND_CPU] = &crk_cpu_backend,
    [CRK_BACKEND_REFERENCE] = &crk_reference_backend,
#endif
};

const char *crk_backend_name(crk_backend backend) {
    static const char *const names[] = {"auto", "cuda", "cpu", "reference"};
    return (unsigned)backend <= CRK_BACKEND_REFERENCE ? names[backend] : "unknown";
}

/* Rough costs, in seconds, from an H100 and its host's cores. Near the point where two back ends
 * tie it matters little which wins. */
static const double gpu_start = 0.6;         /* a CUDA context, buffers, and taking them down */
static const double pinned_pixel = 0.1e-9;   /* there and back at the speed of the bus */
static const double pageable_pixel = 0.7e-9; /* the same through the driver's own buffer */

static double cpu_seconds_per_image(const crk_program *program) {
    double seconds = 0;
    for (int index = 0; index < program->stage_count; index++) {
        const crk_stage *stage = &program->stages[index];
        const double per_pixel = crk_op_of(stage)->cpu_seconds(stage);
        seconds += per_pixel * (double)crk_max(crk_pixels(stage->input), crk_pixels(stage->output));
    }
    return seconds / program->options.threads;
}

static bool gpu_finishes_first(const crk_program *program) {
    const crk_options *options = &program->options;
    const double images = options->expected_images > 0 ? (double)options->expected_images : 1e9;
    const double per_pixel =
        options->expected_memory == CRK_MEMORY_PINNED ? pinned_pixel : pageable_pixel;
    const double share = 1 - (options->float16_input + options->float16_output) / 4.0;
    const double transfer = share * per_pixel * (double)crk_pixels(program->input);
    return gpu_start + images * transfer < images * cpu_seconds_per_image(program);
}

static crk_status start(crk_plan *plan, crk_backend backend) {
    plan->backend = backend;
    plan->table = backends[backend];
    if (plan->table == NULL) {
        return CRK_FAIL(
            CRK_ERROR_NOT_BUILT, "this build has no %s back end: %s", crk_backend_name(backend),
            backend == CRK_BACKEND_CUDA
                ? "install the CUDA toolkit, so that nvcc is on PATH, and run make again"
                : "link libcryokern instead of libcryokern_cuda");
    }
    return crk_prepare_backend(plan);
}

/* Whether a failed start of CUDA just means that this machine or build has no GPU to offer. */
static bool means_no_gpu(crk_status status, const crk_options *options) {
    return options->device == 0 && status != CRK_ERROR_MEMORY && status != CRK_ERROR_LAUNCH;
}

crk_status crk_start_backend(crk_plan *plan) {
    const crk_options *options = &plan->program.options;
    if (options->backend != CRK_BACKEND_AUTO) {
        return start(plan, options->backend);
    }
    if (options->expected_memory == CRK_MEMORY_DEVICE || backends[CRK_BACKEND_CPU] == NULL) {
        return start(plan, CRK_BACKEND_CUDA);
    }
    if (!gpu_finishes_first(&plan->program)) {
        (void)snprintf(plan->choice, sizeof plan->choice, "a GPU would not finish this job sooner");
        return start(plan, CRK_BACKEND_CPU);
    }
    const crk_status status = start(plan, CRK_BACKEND_CUDA);
    if (status == CRK_OK || !means_no_gpu(status, options)) {
        return status;
    }
    (void)snprintf(plan->choice, sizeof plan->choice, "%s", crk_last_error());
    if (plan->state != NULL) {
        plan->table->destroy(plan->state);
        plan->state = NULL;
    }
    return start(plan, CRK_BACKEND_CPU);
}
