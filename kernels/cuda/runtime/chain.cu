#include "kernels/cuda/runtime/chain.cuh"

/* In the order of crk_stage_kind. */
static crk_operation_maker *const makers[CRK_STAGE_KINDS] = {
    crk_cuda_mask,   crk_cuda_dust,   crk_cuda_normalize, crk_cuda_normalize_mask, crk_cuda_fourier,
    crk_cuda_window, crk_cuda_invert, crk_cuda_distance,  crk_cuda_distance};

static bool reshapes(const crk_stage &stage) {
    return memcmp(&stage.input, &stage.output, sizeof(crk_shape)) != 0;
}

crk_status crk_chain::prepare(crk_context *context, crk_program *planned) {
    program = planned;
    for (int index = 0; index < program->stage_count; index++) {
        crk_stage *stage = &planned->stages[index];
        CRK_TRY(makers[stage->kind](context, stage, &operations[index]));
        first_final = reshapes(*stage) ? index : first_final;
    }
    int buffers = 0;
    int64_t largest = 0;
    for (int index = 0; index < first_final; index++) {
        const crk_stage &stage = program->stages[index];
        if (stage.writes) {
            buffers = buffers > 0 && reshapes(stage) ? 2 : max(buffers, 1);
            largest = crk_max(largest, crk_pixels(stage.output));
        }
    }
    most_images = buffers > 0 ? crk_images_within(128 << 20, largest * 4) : INT64_MAX;
    for (int buffer = 0; buffer < buffers; buffer++) {
        CRK_TRY(crk_own(context, CRK_ON_DEVICE, &scratch[buffer], most_images * largest,
                        "images between steps"));
    }
    return CRK_OK;
}

void crk_chain::destroy() {
    for (const crk_operation &operation : operations) {
        if (operation.destroy != nullptr) {
            operation.destroy(operation.state);
        }
    }
}

static crk_work work_of(const crk_program *program, const crk_job &job, int index,
                        const float *input, float *output) {
    const crk_stage &stage = program->stages[index];
    crk_work work = {};
    work.count = job.count;
    work.first_image = job.first_image;
    work.input = {input, crk_pixels(stage.input)};
    work.output = {output, crk_pixels(stage.output)};
    work.fill_values = {job.fill_values, 1};
    work.fill_images = {job.fill_images, program->fill_pixels};
    work.background_values = {job.background_values, 1};
    work.records = {job.records + index, program->stage_count};
    if (stage.per_image >= 0) {
        work.regions = {job.regions + stage.per_image, program->regions_per_image};
    }
    if (job.visits != nullptr) {
        work.visits = {job.visits + stage.visit_offset, program->visits_per_image};
    }
#ifdef CRK_FAULTS
    work.fault = crk_planted_fault;
#endif
    return work;
}

static crk_status launch_part(const crk_chain &chain, const crk_job &job, cudaStream_t stream) {
    const crk_program *program = chain.program;
    const float *images = job.input;
    int buffer = -1;
    for (int index = 0; index < program->stage_count; index++) {
        const crk_stage &stage = program->stages[index];
        float *output = stage.writes ? job.output : nullptr;
        if (stage.writes && index < chain.first_final) {
            buffer = buffer < 0 || reshapes(stage) ? (buffer + 1) % 2 : buffer;
            output = chain.scratch[buffer];
        }
        const crk_operation &operation = chain.operations[index];
        if (!CRK_PLANTED(CRK_FAULT_NO_LAUNCH)) {
            CRK_TRY(operation.launch(operation.state, work_of(program, job, index, images, output),
                                     stream));
        }
        images = stage.writes ? output : images;
    }
    if (job.output != nullptr && images != job.output) {
        const size_t bytes = (size_t)(job.count * crk_pixels(program->output)) * sizeof(float);
        CRK_CUDA(cudaMemcpyAsync(job.output, images, bytes, cudaMemcpyDefault, stream),
                 "copying images");
    }
    return CRK_OK;
}

crk_status crk_chain::launch(const crk_job &job, cudaStream_t stream) const {
    for (int64_t done = 0; done < job.count;) {
        const int64_t count = crk_min(most_images, job.count - done);
        CRK_TRY(launch_part(*this, crk_job_part(program, &job, done, count), stream));
        done += count;
    }
    return CRK_OK;
}
