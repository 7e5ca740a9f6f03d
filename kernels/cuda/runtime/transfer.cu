#include "kernels/cuda/runtime/transfer.cuh"

/* Where a chunk's arrays lie in a buffer, in floats. */
struct crk_staging_layout {
    int64_t images, buffers;
    int64_t output, fill_images, fill_values, background_values, end;
};

static crk_staging_layout layout_for(const crk_program *program, const crk_job &job,
                                     int64_t images) {
    const auto room = [&](bool needed, int64_t each) {
        return needed ? crk_ceil_div(images * each, 64) * 64 : 0;
    };
    const bool apart = job.output != nullptr && job.output != job.input;
    const int64_t input_end = room(true, crk_pixels(program->input));
    crk_staging_layout layout = {};
    layout.images = images;
    layout.buffers = crk_min(CRK_STAGING_BUFFERS, crk_ceil_div(job.count, images));
    layout.output = apart ? input_end : 0;
    layout.fill_images = input_end + room(apart, crk_pixels(program->output));
    layout.fill_values = layout.fill_images + room(true, program->fill_pixels);
    layout.background_values = layout.fill_values + room(true, 1);
    layout.end = layout.background_values + room(true, 1);
    return layout;
}

/* The first chunk's way in and the last one's way out overlap nothing, so there should be many
 * chunks; but the bus needs a few megabytes at a time to reach its speed. */
static int64_t wanted_images(const crk_program *program, int64_t count) {
    const int64_t bytes = 4 * crk_max(crk_pixels(program->input), crk_pixels(program->output));
    const int64_t images = crk_max(count / 64, crk_images_within(2 << 20, bytes));
    return crk_min(crk_min(images, crk_images_within(32 << 20, bytes)), count);
}

/* Short of memory, it takes smaller chunks, and at last a single buffer for a single image. */
static crk_status find_room(crk_transfer *transfer, crk_context *context, const crk_job &job,
                            crk_staging_layout *layout) {
    const int64_t wanted = wanted_images(context->program, job.count);
    *layout =
        layout_for(context->program, job,
                   transfer->most_images > 0 ? crk_min(wanted, transfer->most_images) : wanted);
    while (layout->buffers * layout->end > transfer->floats) {
        crk_release(context, transfer->memory);
        const int64_t floats = layout->buffers * layout->end;
        const crk_status status =
            crk_own(context, CRK_ON_DEVICE, &transfer->memory, floats, "images");
        transfer->floats = status == CRK_OK ? floats : 0;
        if (status == CRK_OK) {
            return crk_cuda_check(cudaStreamSynchronize(context->stream), "clearing GPU memory");
        }
        if (status != CRK_ERROR_DEVICE_MEMORY || layout->images * layout->buffers == 1) {
            return status;
        }
        if (layout->images == 1) {
            layout->buffers = 1;
        } else {
            transfer->most_images = layout->images / 2;
            *layout = layout_for(context->program, job, transfer->most_images);
        }
    }
    return CRK_OK;
}

static crk_status make_streams(crk_transfer *transfer) {
    cudaStream_t *streams[] = {&transfer->inward, &transfer->outward};
    for (cudaStream_t *stream : streams) {
        if (*stream == nullptr) {
            CRK_CUDA(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking), "creating a stream");
        }
    }
    cudaEvent_t *kinds[] = {transfer->arrived, transfer->worked, transfer->departed};
    for (cudaEvent_t *events : kinds) {
        for (int buffer = 0; buffer < CRK_STAGING_BUFFERS; buffer++) {
            if (events[buffer] == nullptr) {
                CRK_CUDA(cudaEventCreateWithFlags(&events[buffer], cudaEventDisableTiming),
                         "creating an event");
            }
        }
    }
    return CRK_OK;
}

static crk_status copy(const float *to, const float *from, int64_t floats, cudaStream_t stream) {
    if (to == nullptr || from == nullptr || floats == 0) {
        return CRK_OK;
    }
    return crk_cuda_check(cudaMemcpyAsync(const_cast<float *>(to), from,
                                          (size_t)floats * sizeof(float), cudaMemcpyDefault,
                                          stream),
                          "copying images to or from the GPU");
}

/* What `next` does from now on waits for what `first` has been given so far. */
static crk_status follow(cudaStream_t first, cudaEvent_t event, cudaStream_t next) {
    CRK_CUDA(cudaEventRecord(event, first), "ordering streams");
    return crk_cuda_check(cudaStreamWaitEvent(next, event), "ordering streams");
}

static bool has_stage(const crk_program *program, bool (*matches)(const crk_stage &)) {
    for (int index = 0; index < program->stage_count; index++) {
        if (matches(program->stages[index])) {
            return true;
        }
    }
    return false;
}

static crk_job aboard(const crk_program *program, crk_job job, const crk_staging_layout &layout,
                      float *buffer) {
    const bool takes_values =
        has_stage(program, [](const crk_stage &stage) { return stage.fill == CRK_FILL_VALUES; });
    const bool gives_values = has_stage(program, [](const crk_stage &stage) {
        return stage.kind == CRK_STAGE_MASK && !stage.writes;
    });
    /* Through one array, a background step hands its values to a later mask. */
    const bool one_array = job.fill_values == job.background_values;
    job.input = buffer;
    job.output = job.output != nullptr ? buffer + layout.output : nullptr;
    job.fill_images = buffer + layout.fill_images;
    job.fill_values = takes_values
                          ? buffer + (one_array ? layout.background_values : layout.fill_values)
                          : nullptr;
    job.background_values = gives_values ? buffer + layout.background_values : nullptr;
    return job;
}

static crk_status cross(const crk_transfer &transfer, const crk_chain &chain, const crk_job &host,
                        const crk_job &device, int buffer, cudaStream_t kernels) {
    const crk_program *program = chain.program;
    const int64_t count = host.count;
    CRK_CUDA(cudaStreamWaitEvent(transfer.inward, transfer.departed[buffer]), "ordering streams");
    CRK_TRY(copy(device.input, host.input, count * crk_pixels(program->input), transfer.inward));
    CRK_TRY(
        copy(device.fill_images, host.fill_images, count * program->fill_pixels, transfer.inward));
    CRK_TRY(copy(device.fill_values, host.fill_values, count, transfer.inward));
    CRK_TRY(follow(transfer.inward, transfer.arrived[buffer], kernels));
    CRK_TRY(chain.launch(device, kernels));
    CRK_TRY(follow(kernels, transfer.worked[buffer], transfer.outward));
    CRK_TRY(
        copy(host.output, device.output, count * crk_pixels(program->output), transfer.outward));
    CRK_TRY(copy(host.background_values, device.background_values, count, transfer.outward));
    return crk_cuda_check(cudaEventRecord(transfer.departed[buffer], transfer.outward),
                          "ordering streams");
}

crk_status crk_transfer::run(crk_context *context, const crk_chain &chain, const crk_job &job) {
    crk_staging_layout layout;
    CRK_TRY(make_streams(this));
    CRK_TRY(find_room(this, context, job, &layout));
    crk_status status = CRK_OK;
    for (int64_t first = 0; status == CRK_OK && first < job.count; first += layout.images) {
        const int buffer = (int)(first / layout.images % layout.buffers);
        const crk_job part =
            crk_job_part(chain.program, &job, first, crk_min(layout.images, job.count - first));
        const crk_job device = aboard(chain.program, part, layout, memory + buffer * layout.end);
        status = cross(*this, chain, part, device, buffer, context->stream);
    }
    if (status != CRK_OK) {
        (void)cudaDeviceSynchronize();
        return status;
    }
    return crk_cuda_check(cudaStreamSynchronize(outward), "running the kernels");
}

void crk_transfer::destroy() {
    cudaEvent_t *kinds[] = {arrived, worked, departed};
    for (cudaEvent_t *events : kinds) {
        for (int buffer = 0; buffer < CRK_STAGING_BUFFERS && events[buffer] != nullptr; buffer++) {
            (void)cudaEventDestroy(events[buffer]);
        }
    }
    const cudaStream_t streams[] = {inward, outward};
    for (cudaStream_t stream : streams) {
        if (stream != nullptr) {
            (void)cudaStreamDestroy(stream);
        }
    }
}
