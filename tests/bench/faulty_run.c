/* Linked into a twin of cryokern-bench, this spoils each run of the CPU back end as BENCH_FAULT
 * says, to show that the benchmark times no wrong answer. */
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "cryokern.h"

crk_status __real_crk_run(crk_plan *plan, const crk_batch *batch);
crk_status __wrap_crk_run(crk_plan *plan, const crk_batch *batch);

static bool planted(const char *fault) {
    const char *chosen = getenv("BENCH_FAULT");
    return chosen != NULL && strcmp(chosen, fault) == 0;
}

crk_status __wrap_crk_run(crk_plan *plan, const crk_batch *batch) {
    static int runs;
    if (crk_plan_backend(plan) != CRK_BACKEND_CPU) {
        return __real_crk_run(plan, batch);
    }
    if (planted("idle-when-timed") && runs++ > 0) {
        return CRK_OK;
    }
    const crk_shape shape = crk_plan_output_shape(plan);
    float *first = batch->output;
    int64_t each = shape.nx * shape.ny * shape.nz;
    if (batch->spectra != NULL) {
        first = batch->spectra;
        each = crk_shell_count(shape);
    } else if (batch->curves != NULL) {
        first = batch->curves;
        each = CRK_FSC_CURVES * (shape.nx / 2 + 1);
    }
    float *last = first + batch->count * each - 1;
    const float before = *last;
    const crk_status status = __real_crk_run(plan, batch);
    if (planted("unwritten")) {
        *last = before;
    } else if (planted("nan")) {
        *first = NAN;
    } else if (planted("inexact")) {
        *last += 2e-4F;
    }
    return status;
}
