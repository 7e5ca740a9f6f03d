/* Stands between the tool and crk_run(). HOOK says what happens to the batch that holds image
 * HOOK_IMAGE (from 0), on any back end but the reference:
 *
 *     nudge   its last pixel is raised by 0.001
 *     nan     its last pixel becomes NaN
 *     zero    all its pixels become 0
 *     mean    the mean that step HOOK_STEP (from 0, the default) measured in it is raised by 0.01,
 *             and likewise for `deviation`, `minimum` and `maximum`
 *     curve   shell 2 of its first FSC curve is raised by 0.001, and likewise for `spectrum`
 *     miss    the run fails as if coverage had
 *     hold    the file "held" is made, and the run waits until the test removes it
 *
 * With HOOK=all every image is nudged, and the reference is slow to say so.
 *
 * Rename number HOOK_RENAME (from 1) fails with HOOK=rename, and kills the tool with HOOK=kill.
 */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "cryokern.h"

crk_status __real_crk_run(crk_plan *plan, const crk_batch *batch);
crk_status __wrap_crk_run(crk_plan *plan, const crk_batch *batch);

int __real_rename(const char *from, const char *to);
int __wrap_rename(const char *from, const char *to);

int __wrap_rename(const char *from, const char *to) {
    static _Atomic long renames;
    const char *hook = getenv("HOOK");
    const char *chosen = getenv("HOOK_RENAME");
    if (!hook || !chosen || ++renames != strtol(chosen, NULL, 10)) {
        return __real_rename(from, to);
    }
    if (strcmp(hook, "kill") == 0) {
        raise(SIGKILL);
    }
    errno = EIO;
    return -1;
}

static void hold(void) {
    enum { MILLISECOND = 1000, PATIENCE = 60000 };
    close(creat("held", 0600));
    for (int waited = 0; waited < PATIENCE && access("held", F_OK) == 0; waited++) {
        usleep(MILLISECOND);
    }
}

static int64_t output_pixels(const crk_plan *plan) {
    const crk_shape shape = crk_plan_output_shape(plan);
    return shape.nx * shape.ny * shape.nz;
}

static void add_to_last_pixel(const crk_plan *plan, const crk_batch *batch, int64_t index,
                              float value) {
    batch->output[(index + 1) * output_pixels(plan) - 1] += value;
}

static void spoil_all(const crk_plan *plan, const crk_batch *batch) {
    enum { HALF_A_SECOND = 500000 };
    if (crk_plan_backend(plan) == CRK_BACKEND_REFERENCE) {
        usleep(HALF_A_SECOND);
        return;
    }
    for (int64_t index = 0; index < batch->count; index++) {
        add_to_last_pixel(plan, batch, index, 0.001F);
    }
}

/* NULL if the hook names none. */
static double *figure_of(const crk_plan *plan, const crk_batch *batch, int64_t index,
                         const char *hook) {
    crk_summary summary = {.size = sizeof summary};
    int64_t steps = 0;
    while (crk_plan_summary(plan, (size_t)steps, &summary) == CRK_OK) {
        steps++;
    }
    const char *step = getenv("HOOK_STEP");
    crk_result *result = &batch->results[index * steps + (step ? strtol(step, NULL, 10) : 0)];
    return strcmp(hook, "mean") == 0        ? &result->mean
           : strcmp(hook, "deviation") == 0 ? &result->deviation
           : strcmp(hook, "minimum") == 0   ? &result->minimum
           : strcmp(hook, "maximum") == 0   ? &result->maximum
                                            : NULL;
}

crk_status __wrap_crk_run(crk_plan *plan, const crk_batch *batch) {
    const crk_status status = __real_crk_run(plan, batch);
    const char *hook = getenv("HOOK");
    const char *image = getenv("HOOK_IMAGE");
    const int64_t index = image ? strtoll(image, NULL, 10) - batch->first_image : -1;
    if (hook && strcmp(hook, "all") == 0) {
        spoil_all(plan, batch);
        return status;
    }
    if (!hook || index < 0 || index >= batch->count ||
        crk_plan_backend(plan) == CRK_BACKEND_REFERENCE) {
        return status;
    }
    if (strcmp(hook, "miss") == 0) {
        return CRK_ERROR_COVERAGE;
    }
    if (strcmp(hook, "hold") == 0) {
        hold();
        return status;
    }
    double *figure = batch->results ? figure_of(plan, batch, index, hook) : NULL;
    if (figure) {
        *figure += 0.01;
    } else if (strcmp(hook, "curve") == 0 || strcmp(hook, "spectrum") == 0) {
        float *values = strcmp(hook, "curve") == 0 ? batch->curves : batch->spectra;
        if (values) {
            values[2] += 0.001F;
        }
    } else if (strcmp(hook, "zero") == 0) {
        const int64_t pixels = output_pixels(plan);
        memset(batch->output + index * pixels, 0, (size_t)pixels * sizeof(float));
    } else if (batch->output) {
        add_to_last_pixel(plan, batch, index, strcmp(hook, "nan") == 0 ? NAN : 0.001F);
    }
    return status;
}
