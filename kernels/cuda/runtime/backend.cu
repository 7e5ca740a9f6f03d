/* The CUDA back end's entry in the table. */
#include <stdlib.h>

#include "kernels/cuda/runtime/records.cuh"
#include "kernels/cuda/runtime/scope.cuh"
#include "kernels/cuda/runtime/transfer.cuh"

struct crk_cuda_state {
    int device;
    crk_context context;
    crk_chain chain;
    crk_record_log log;
    crk_transfer transfer;
};

static crk_status create(const crk_program *program, void **result) {
    *result = nullptr;
    const int device = program->options.device;
    CRK_TRY(crk_cuda_check_device(device));
    auto *state = (crk_cuda_state *)calloc(1, sizeof(crk_cuda_state));
    if (state == nullptr) {
        return CRK_OUT_OF_MEMORY("a plan");
    }
    *result = state;
    state->device = device;
    crk_device_scope scope;
    CRK_TRY(scope.enter(device));
    state->chain.context = &state->context;
    return crk_context_open(&state->context, program);
}

static crk_status prepare(void *self, int stage, bool *declined) {
    auto *state = (crk_cuda_state *)self;
    crk_device_scope scope;
    CRK_TRY(scope.enter(state->device));
    return state->chain.prepare(stage, declined);
}

static crk_status complete(void *self) {
    auto *state = (crk_cuda_state *)self;
    crk_device_scope scope;
    CRK_TRY(scope.enter(state->device));
    CRK_TRY(state->chain.complete());
    CRK_TRY(state->log.prepare(&state->context));
    return crk_cuda_check(cudaStreamSynchronize(state->context.stream), "making a plan's tables");
}

static void destroy(void *self) {
    auto *state = (crk_cuda_state *)self;
    crk_device_scope scope;
    if (scope.enter(state->device) == CRK_OK) {
        (void)cudaDeviceSynchronize();
    }
    state->transfer.destroy();
    state->chain.destroy();
    crk_context_close(&state->context);
    free(state);
}

/* A kernel that follows a host pointer takes down the whole CUDA context, the caller's work too. */
static crk_status check_pointer(const crk_cuda_state *state, const void *pointer,
                                const char *name) {
    if (pointer == nullptr) {
        return CRK_OK;
    }
    cudaPointerAttributes found;
    CRK_CUDA(cudaPointerGetAttributes(&found, pointer), "looking up a pointer");
    if (found.type == cudaMemoryTypeUnregistered ||
        (found.type == cudaMemoryTypeDevice && found.device != state->device)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the batch's memory is CRK_MEMORY_DEVICE, but its %s is not in the "
                        "device memory of GPU %d",
                        name, state->device);
    }
    return CRK_OK;
}

static crk_status check_pointers(const crk_cuda_state *state, const crk_job *job) {
    for (int id = 0; id < CRK_BATCH_OPERANDS; id++) {
        if (!crk_is_shared(job, id)) {
            CRK_TRY(check_pointer(state, job->operands[id].first, crk_operands[id].name));
        }
    }
    return check_pointer(state, job->operands[CRK_OPERAND_DEVICE_RESULTS].first, "device_results");
}

/* Starts a job whose records go to `slot`, and whose visit map, if any, is on the device. */
static crk_status start(crk_cuda_state *state, crk_job job, int64_t slot, cudaStream_t stream) {
    CRK_TRY(state->log.open(&job, slot, stream));
    const crk_status status = job.on_device
                                  ? state->chain.launch(job, stream)
                                  : state->transfer.run(&state->context, state->chain, job);
    const crk_status published = status == CRK_OK ? state->log.publish(job, stream) : status;
    state->log.may_be_stale |= published != CRK_OK;
    return published;
}

static crk_status copy_and_wait(void *to, const void *from, size_t bytes, cudaStream_t stream) {
    CRK_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying for an audit");
    return crk_cuda_check(cudaStreamSynchronize(stream), "copying for an audit");
}

/* `visits` is the device's copy of the visit map, or NULL. */
static crk_status run_to_end(crk_cuda_state *state, const crk_job *job, char *visits) {
    cudaStream_t stream = job->on_device ? (cudaStream_t)job->stream : state->context.stream;
    crk_job ours = *job;
    ours.operands[CRK_OPERAND_VISITS].first = visits;
    if (visits != nullptr) {
        CRK_CUDA(cudaStreamSynchronize(state->context.stream), "clearing the visit map");
    }
    CRK_TRY(start(state, ours, 0, stream));
    CRK_TRY(state->log.collect(0, job->count, stream));
    const crk_array records = job->operands[CRK_OPERAND_RECORDS];
    memcpy(records.first, state->log.collected, crk_array_bytes(records, job->count));
    const crk_array theirs = job->operands[CRK_OPERAND_VISITS];
    return visits != nullptr
               ? copy_and_wait(theirs.first, visits, crk_array_bytes(theirs, job->count), stream)
               : CRK_OK;
}

static crk_status run(void *self, const crk_job *job) {
    auto *state = (crk_cuda_state *)self;
    crk_device_scope scope;
    CRK_TRY(scope.enter(state->device));
    CRK_TRY(job->on_device ? check_pointers(state, job) : CRK_OK);
    const size_t bytes = crk_array_bytes(job->operands[CRK_OPERAND_VISITS], job->count);
    if (bytes == 0) {
        return run_to_end(state, job, nullptr);
    }
    char *visits = nullptr;
    CRK_TRY(
        crk_own(&state->context, CRK_ON_DEVICE, &visits, (int64_t)bytes, "the audit's visit map"));
    const crk_status status = run_to_end(state, job, visits);
    crk_release(&state->context, visits);
    return status;
}

static const char *describe(const void *self, int stage) {
    return ((const crk_cuda_state *)self)->chain.ops[stage].description;
}

static crk_status enqueue(void *self, const crk_job *job, int64_t slot) {
    auto *state = (crk_cuda_state *)self;
    crk_device_scope scope;
    CRK_TRY(scope.enter(state->device));
    CRK_TRY(check_pointers(state, job));
    return start(state, *job, slot, (cudaStream_t)job->stream);
}

static crk_status collect(void *self, void *stream, int64_t slot, int64_t count,
                          const char **records) {
    auto *state = (crk_cuda_state *)self;
    crk_device_scope scope;
    CRK_TRY(scope.enter(state->device));
    *records = state->log.collected;
    return state->log.collect(slot, count, (cudaStream_t)stream);
}

static crk_status is_capturing(void *self, void *stream, bool *capturing) {
    auto *state = (crk_cuda_state *)self;
    crk_device_scope scope;
    CRK_TRY(scope.enter(state->device));
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    CRK_CUDA(cudaStreamIsCapturing((cudaStream_t)stream, &status), "looking at the stream");
    *capturing = status != cudaStreamCaptureStatusNone;
    state->log.may_be_stale |= *capturing;
    return CRK_OK;
}

static crk_status copy(void *self, void *stream, void *to, const void *from, size_t bytes) {
    crk_device_scope scope;
    CRK_TRY(scope.enter(((crk_cuda_state *)self)->device));
    return copy_and_wait(to, from, bytes, (cudaStream_t)stream);
}

static const crk_kernel_info *kernel(const void *self, size_t index) {
    const crk_context &context = ((const crk_cuda_state *)self)->context;
    return index < context.kernel_count ? &context.kernels[index] : nullptr;
}

const crk_backend_table crk_cuda_backend = {create,       destroy,  prepare, complete,
                                            run,          describe, enqueue, collect,
                                            is_capturing, copy,     kernel};
