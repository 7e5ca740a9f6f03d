/* Validates a caller's batch. */
#include "common/error.h"
#include "common/sized.h"
#include "host/plan.h"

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

/* An array that no step uses is left out. */
static crk_status read_operand(const crk_program *program, const crk_batch *batch, int id,
                               crk_array *array) {
    const crk_operand *operand = &crk_operands[id];
    if (array->stride + array->whole == 0) {
        return CRK_OK;
    }
    memcpy(&array->first, (const char *)batch + operand->field, sizeof array->first);
    const bool needed = id == CRK_OPERAND_OUTPUT ? !crk_only_measures(program) : !operand->optional;
    if (array->first == NULL && needed) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the batch's %s is NULL, and the plan needs it",
                        operand->name);
    }
    if ((uintptr_t)array->first % operand->element_size != 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the batch's %s is not aligned to %zu bytes",
                        operand->name, operand->element_size);
    }
    return CRK_OK;
}

static bool overlap(crk_array a, crk_array b, int64_t count) {
    return (uintptr_t)a.first < (uintptr_t)b.first + crk_array_bytes(b, count) &&
           (uintptr_t)b.first < (uintptr_t)a.first + crk_array_bytes(a, count);
}

static crk_status check_apart(const crk_program *program, const crk_job *job, int written,
                              int other) {
    if (!overlap(job->operands[written], job->operands[other], job->count)) {
        return CRK_OK;
    }
    const char *advice = "give separate arrays";
    const bool images = written == CRK_OPERAND_OUTPUT || written == CRK_OPERAND_FLOAT16_OUTPUT;
    if (images && (int)crk_operands[written].shares == other && !crk_keeps_shape(program)) {
        advice = "a plan that changes the shape cannot run in place";
    } else if ((int)crk_operands[written].shares == other) {
        if (crk_is_shared(job, written)) {
            return CRK_OK;
        }
        advice = "give the same pointer or separate arrays";
    }
    return CRK_FAIL(CRK_ERROR_ARGUMENT, "the batch's %s and %s overlap; %s",
                    crk_operands[other].name, crk_operands[written].name, advice);
}

static crk_status read_operands(const crk_program *program, const crk_batch *batch, crk_job *job) {
    for (int id = 0; id < CRK_OPERANDS; id++) {
        job->operands[id] = (crk_array){NULL, program->strides[id], 0};
    }
    job->operands[CRK_OPERAND_INPUT].whole =
        crk_pixels(program->micrograph) * (int64_t)sizeof *batch->input;
    for (int id = 0; id < CRK_BATCH_OPERANDS; id++) {
        CRK_TRY(read_operand(program, batch, id, &job->operands[id]));
    }
    for (int id = 0; id < CRK_BATCH_OPERANDS; id++) {
        for (int other = 0; other < CRK_BATCH_OPERANDS; other++) {
            if (crk_operands[id].direction == CRK_WRITTEN && other != id) {
                CRK_TRY(check_apart(program, job, id, other));
            }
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

crk_status crk_read_batch(const crk_plan *plan, const crk_batch *theirs, crk_batch *batch,
                          crk_job *job) {
    const crk_program *program = &plan->program;
    CRK_TRY(crk_sized_read(batch, sizeof *batch, theirs, theirs->size,
                           CRK_SIZE_THROUGH(crk_batch, reserved), "crk_batch"));
    CRK_TRY(check_count(program, batch));
    *job = (crk_job){.count = batch->count,
                     .first_image = batch->first_image,
                     .seed = batch->seed != NULL ? *batch->seed : program->options.seed,
                     .on_device = batch->memory == CRK_MEMORY_DEVICE,
                     .stream = batch->stream};
    CRK_TRY(read_operands(program, batch, job));
    CRK_TRY(check_memory(plan, batch));
    if (batch->results != NULL || batch->device_results != NULL) {
        CRK_TRY(crk_sized_check(batch->result_size, CRK_SIZE_THROUGH(crk_result, reserved),
                                "crk_result"));
        job->operands[CRK_OPERAND_DEVICE_RESULTS] = (crk_array){
            (char *)batch->device_results, program->step_count * (int64_t)batch->result_size, 0};
    }
    const bool takes_geometry = plan->regions != NULL || plan->settings != NULL;
    if (takes_geometry && batch->geometry == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "a step needs the batch's geometry, which is NULL");
    }
    if (!takes_geometry && batch->geometry != NULL) {
        return CRK_FAIL(
            CRK_ERROR_ARGUMENT,
            "the batch has geometry but no step takes it; set a step's per_image or groups");
    }
    return CRK_OK;
}
