#include "kernels/cuda/runtime/records.cuh"

/* One launch is quicker than a copy and a clearing. */
__global__ void crk_drain_kernel(const crk_drain_arguments a) {
    for (int64_t word = crk_first_index(); word < a.words; word += crk_grid_size()) {
        a.host[word] = a.log[word];
        a.log[word] = 0;
    }
}

__global__ void crk_publish_kernel(const crk_publish_arguments a) {
    for (int64_t i = crk_first_index(); i < a.job.count * a.steps; i += crk_grid_size()) {
        const void *records = crk_operand_of(&a.job, CRK_OPERAND_RECORDS, i / a.steps);
        const crk_result result = crk_result_of((const char *)records, a.views[i % a.steps]);
        /* The caller's crk_result may be an older and shorter one, or a newer and longer. */
        uint64_t words[sizeof result / 8];
        memcpy(words, &result, sizeof result);
        char *theirs = a.job.operands[CRK_OPERAND_DEVICE_RESULTS].first + i * a.result_size;
#pragma unroll
        for (int64_t word = 0; word < (int64_t)sizeof result / 8; word++) {
            if (word < a.result_size / 8) {
                ((uint64_t *)theirs)[word] = words[word];
            }
        }
        for (int64_t byte = sizeof result; byte < a.result_size; byte++) {
            theirs[byte] = 0;
        }
    }
}

crk_status crk_record_log::prepare(crk_context *context) {
    program = context->program;
    const int64_t slots = crk_max(program->options.max_pending, CRK_JOB_IMAGES);
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &records, slots * program->strides[CRK_OPERAND_RECORDS],
                    "the coverage records of max_pending images"));
    CRK_TRY(crk_own(context, CRK_PINNED, &collected,
                    CRK_JOB_IMAGES * program->strides[CRK_OPERAND_RECORDS], "coverage records"));
    geometry[0].id = CRK_OPERAND_REGIONS;
    geometry[1].id = CRK_OPERAND_SETTINGS;
    for (crk_geometry_log &log : geometry) {
        const int64_t bytes = slots * program->strides[log.id];
        if (bytes > 0) {
            CRK_TRY(crk_own(context, CRK_ON_DEVICE, &log.on_device, bytes, "per-image geometry"));
            CRK_TRY(crk_own(context, CRK_PINNED, &log.pinned, bytes, "per-image geometry"));
            CRK_TRY(crk_own(context, CRK_PINNED, &log.for_graphs, bytes, "per-image geometry"));
        }
    }
    CRK_TRY(crk_upload(context, &views, program->views, CRK_MAX_STEPS, "a plan"));
    CRK_TRY(drain.prepare(context, crk_drain_kernel, "drain"));
    return publisher.prepare(context, crk_publish_kernel, "publish");
}

crk_status crk_record_log::open(crk_job *job, int64_t slot, cudaStream_t stream) {
    const bool keeps_geometry = job->captured && (crk_has_operand(job, CRK_OPERAND_REGIONS) ||
                                                  crk_has_operand(job, CRK_OPERAND_SETTINGS));
    if (keeps_geometry && graph_images + job->count > program->options.max_pending) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the plan keeps the geometry of %lld images for graphs, and %lld more are "
                        "beyond its max_pending of %lld; raise that option or make a new plan",
                        (long long)graph_images, (long long)job->count,
                        (long long)program->options.max_pending);
    }
    crk_array &own = job->operands[CRK_OPERAND_RECORDS];
    own.first = records + slot * own.stride;
    if (may_be_stale && program->stage_count > 0) {
        CRK_CUDA(cudaMemsetAsync(own.first, 0, crk_array_bytes(own, job->count), stream),
                 "clearing coverage records");
    }
    for (const crk_geometry_log &log : geometry) {
        crk_array &array = job->operands[log.id];
        if (array.first != nullptr) {
            const int64_t first = slot * array.stride;
            const size_t bytes = crk_array_bytes(array, job->count);
            char *source =
                keeps_geometry ? log.for_graphs + graph_images * array.stride : log.pinned + first;
            memcpy(source, array.first, bytes);
            array.first = log.on_device + first;
            CRK_CUDA(cudaMemcpyAsync(array.first, source, bytes, cudaMemcpyHostToDevice, stream),
                     "sending per-image geometry");
        }
    }
    graph_images += keeps_geometry ? job->count : 0;
    return CRK_OK;
}

crk_status crk_record_log::publish(const crk_job &job, cudaStream_t stream) const {
    if (!crk_has_operand(&job, CRK_OPERAND_DEVICE_RESULTS) || program->step_count == 0) {
        return CRK_OK;
    }
    const int steps = program->step_count;
    const int64_t size = job.operands[CRK_OPERAND_DEVICE_RESULTS].stride / steps;
    return publisher.launch_threads(job.count * steps, {job, views, steps, size}, stream);
}

crk_status crk_record_log::collect(int64_t slot, int64_t count, cudaStream_t stream) const {
    const int64_t words = count * program->strides[CRK_OPERAND_RECORDS] / 8;
    if (words > 0) {
        auto *first = (uint64_t *)(records + slot * program->strides[CRK_OPERAND_RECORDS]);
        CRK_TRY(drain.launch_threads(words, {first, (uint64_t *)collected, words}, stream));
    }
    return crk_cuda_check(cudaStreamSynchronize(stream), "running the kernels");
}
