/* Validates a caller's batch. */
#include "common/error.h"
#include "common/sized.h"
#include "host/plan.h"
#include "host/region.h"

static bool overlap(const float *a, int64_t a_floats, const float *b, int64_t b_floats) {
    return (uintptr_t)a < (uintptr_t)b + (uintptr_t)b_floats * sizeof(float) &&
           (uintptr_t)b < (uintptr_t)a + (uintptr_t)a_floats * sizeof(float);
}

static crk_status check_count(const crk_program *program, const crk_batch *batch) {
    int64_t largest = crk_pixels(program->input);
    for (int stage = 0; stage < program->stage_count; stage++) {
        largest = crk_max(largest, crk_pixels(program->stages[stage].output));
    }
    const int64_t most = INT64_MAX / (int64_t)sizeof(float) / largest;
    if (batch->count < 1 || batch->count > most) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the batch's count is %lld; it must be from 1 to %lld images of this size",
                        (long long)batch->count, (long long)most);
    }
    if (batch->first_image < 0 || batch->first_image > INT64_MAX - batch->count) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the batch's first_image is %lld; image numbers run from 0 to 2^63 - 1",
                        (long long)batch->first_image);
    }
    return CRK_OK;
}

static crk_status check_images(const crk_program *program, const crk_batch *batch) {
    bool only_measures = program->stage_count > 0;
    for (int stage = 0; stage < program->stage_count; stage++) {
        only_measures &= !program->stages[stage].writes;
    }
    if (batch->input == NULL || (batch->output == NULL && !only_measures)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the batch's %s is NULL",
                        batch->input == NULL ? "input" : "output");
    }
    if (((uintptr_t)batch->input | (uintptr_t)batch->output) % sizeof(float) != 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the batch's images are not aligned to 4 bytes");
    }
    const bool same_shape = memcmp(&program->input, &program->output, sizeof(crk_shape)) == 0;
    if (batch->output != NULL && !(same_shape && batch->input == batch->output) &&
        overlap(batch->input, batch->count * crk_pixels(program->input), batch->output,
                batch->count * crk_pixels(program->output))) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the batch's input and output overlap; %s",
                        same_shape ? "give the same pointer or separate arrays"
                                   : "a plan that changes the shape cannot run in place");
    }
    return CRK_OK;
}

static crk_status check_fills(const crk_program *program, const crk_batch *batch) {
    for (int index = 0; index < program->stage_count; index++) {
        const crk_stage *stage = &program->stages[index];
        if (stage->fill == CRK_FILL_VALUES && batch->fill_values == NULL) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "a mask needs the batch's fill_values, which is NULL");
        }
        if (stage->fill == CRK_FILL_VALUES && batch->background_values != batch->fill_values &&
            overlap(batch->fill_values, batch->count, batch->background_values, batch->count)) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "the batch's fill_values and background_values overlap; give the same "
                            "pointer or separate arrays");
        }
        if (stage->fill != CRK_FILL_IMAGES) {
            continue;
        }
        if (batch->fill_images == NULL) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "a mask needs the batch's fill_images, which is NULL");
        }
        if (crk_pixels(stage->input) != program->fill_pixels) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT, "masks of two sizes cannot share the fill_images");
        }
        if (overlap(batch->fill_images, batch->count * program->fill_pixels, batch->output,
                    batch->count * crk_pixels(program->output))) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT, "the batch's fill_images overlap its output");
        }
    }
    return CRK_OK;
}

static crk_status check_memory(const crk_plan *plan, const crk_batch *batch) {
    if ((unsigned)batch->memory > CRK_MEMORY_DEVICE || batch->reserved != 0) {
        return CRK_FAIL(
            CRK_ERROR_ARGUMENT,
            "the batch's memory is %d and its reserved field %d; give a crk_memory and 0",
            (int)batch->memory, batch->reserved);
    }
    if (batch->memory == CRK_MEMORY_DEVICE && plan->table->enqueue == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the %s back end cannot run on device memory; plan for CRK_BACKEND_CUDA",
                        crk_backend_name(plan->backend));
    }
    if (batch->memory != CRK_MEMORY_DEVICE && batch->device_results != NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "device_results is for runs on device memory; use results instead");
    }
    return CRK_OK;
}

crk_status crk_read_batch(const crk_plan *plan, const crk_batch *theirs, crk_batch *batch) {
    const crk_program *program = &plan->program;
    CRK_TRY(crk_sized_read(batch, sizeof *batch, theirs, theirs->size,
                           CRK_SIZE_THROUGH(crk_batch, reserved), "crk_batch"));
    CRK_TRY(check_count(program, batch));
    CRK_TRY(check_images(program, batch));
    CRK_TRY(check_fills(program, batch));
    CRK_TRY(check_memory(plan, batch));
    if (batch->results != NULL || batch->device_results != NULL) {
        CRK_TRY(crk_sized_check(batch->result_size, CRK_SIZE_THROUGH(crk_result, reserved),
                                "crk_result"));
    }
    if (program->regions_per_image > 0 && batch->geometry == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "a step needs the batch's geometry, which is NULL");
    }
    if (program->regions_per_image == 0 && batch->geometry != NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the batch has geometry but no step takes it; set a step's per_image");
    }
    return CRK_OK;
}

static crk_status read_image_geometry(const crk_plan *plan, const crk_batch *batch, int64_t image,
                                      crk_region *regions) {
    crk_geometry own;
    const char *theirs = (const char *)batch->geometry + (size_t)image * batch->geometry_size;
    CRK_TRY(crk_sized_read(&own, sizeof own, theirs, batch->geometry_size,
                           CRK_SIZE_THROUGH(crk_geometry, tilt), "crk_geometry"));
    for (int index = 0; index < plan->program.stage_count; index++) {
        const crk_stage *stage = &plan->program.stages[index];
        if (stage->per_image >= 0) {
            crk_region unused;
            CRK_TRY(crk_region_of(&plan->steps[plan->step_of_stage[index]], &own, stage->input,
                                  stage->ramp && regions != NULL,
                                  regions == NULL ? &unused : &regions[stage->per_image]));
        }
    }
    return CRK_OK;
}

crk_status crk_read_geometry(const crk_plan *plan, const crk_batch *batch, int64_t first,
                             int64_t count, crk_region *regions) {
    const int stride = plan->program.regions_per_image;
    for (int64_t i = 0; stride > 0 && i < count; i++) {
        const crk_status status = read_image_geometry(
            plan, batch, first + i, regions == NULL ? NULL : regions + i * stride);
        if (status != CRK_OK) {
            return CRK_FAIL(status, "image %lld: %s", (long long)(batch->first_image + first + i),
                            crk_last_error());
        }
    }
    return CRK_OK;
}
