/* Reads each image's crk_geometry into its regions and settings. */
#include "common/error.h"
#include "common/sized.h"
#include "host/region.h"
#include "host/settings.h"

/* In place of a slot: the geometry is only validated. */
enum { NO_SLOT = -1 };

static crk_status read_image(const crk_plan *plan, const crk_batch *batch, int64_t image,
                             int64_t slot) {
    crk_geometry own;
    const char *theirs = (const char *)batch->geometry + (size_t)image * batch->geometry_size;
    CRK_TRY(crk_sized_read(&own, sizeof own, theirs, batch->geometry_size,
                           CRK_SIZE_THROUGH(crk_geometry, tilt), "crk_geometry"));
    for (int index = 0; index < plan->program.stage_count; index++) {
        const crk_stage *stage = &plan->program.stages[index];
        if (stage->per_image >= 0) {
            CRK_TRY(crk_own_region_of(
                &plan->steps[plan->step_of_stage[index]], stage, &own,
                slot == NO_SLOT ? NULL : crk_regions_at(plan, slot) + stage->per_image));
        }
    }
    crk_settings unused;
    return plan->settings == NULL
               ? CRK_OK
               : crk_read_settings(plan, &own,
                                   slot == NO_SLOT ? &unused : crk_settings_at(plan, slot));
}

/* Roughly how long read_image() takes when it fills a slot. */
static double reading_seconds(const crk_program *program) {
    double seconds = 0;
    for (int index = 0; index < program->stage_count; index++) {
        const crk_stage *stage = &program->stages[index];
        if (stage->per_image >= 0) {
            seconds += 50e-9 + (stage->ramp ? 2e-9 * (double)stage->input.ny : 0);
        }
        seconds += stage->takes & CRK_TAKES_CTF ? 100e-9 : stage->takes != 0 ? 10e-9 : 0;
    }
    return seconds;
}

static crk_status read_images(const crk_plan *plan, const crk_batch *batch, int64_t first,
                              int64_t count, int64_t slot) {
    const crk_program *program = &plan->program;
    if (batch->geometry == NULL) {
        return CRK_OK;
    }
    const bool slow =
        slot != NO_SLOT && (double)count * reading_seconds(program) > CRK_WAKING_SECONDS;
    int64_t failed = count;
#pragma omp parallel for reduction(min : failed) num_threads(program->options.threads) if (slow)
    for (int64_t i = 0; i < count; i++) {
        if (i < failed &&
            read_image(plan, batch, first + i, slot == NO_SLOT ? slot : slot + i) != CRK_OK) {
            failed = i;
        }
    }
    if (failed == count) {
        return CRK_OK;
    }
    /* The message may be another thread's, so this one reads that image again. */
    const crk_status status = read_image(plan, batch, first + failed, NO_SLOT);
    return CRK_FAIL(status, "image %lld: %s", (long long)(batch->first_image + first + failed),
                    crk_last_error());
}

crk_status crk_check_geometry(const crk_plan *plan, const crk_batch *batch) {
    return read_images(plan, batch, 0, batch->count, NO_SLOT);
}

crk_status crk_read_geometry(const crk_plan *plan, const crk_batch *batch, int64_t first,
                             int64_t slot, crk_job *job) {
    if (plan->regions != NULL) {
        job->operands[CRK_OPERAND_REGIONS].first = (char *)crk_regions_at(plan, slot);
    }
    if (plan->settings != NULL) {
        job->operands[CRK_OPERAND_SETTINGS].first = (char *)crk_settings_at(plan, slot);
    }
    return read_images(plan, batch, first, job->count, slot);
}
