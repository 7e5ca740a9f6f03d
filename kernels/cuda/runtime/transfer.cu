#include "kernels/cuda/runtime/transfer.cuh"

/* Where a chunk's operands lie in a staging buffer, in bytes. The buffers follow any micrograph. */
struct crk_staging_layout {
    int64_t images, buffers;
    int64_t offsets[CRK_BATCH_OPERANDS], end;
    int64_t start; /* of the first buffer */

    int64_t bytes() const {
        return start + buffers * end;
    }
};

static crk_staging_layout layout_for(const crk_job &job, int64_t images) {
    crk_staging_layout layout = {};
    layout.images = images;
    layout.buffers = crk_min(CRK_STAGING_BUFFERS, crk_ceil_div(job.count, images));
    for (int id = 0; id < CRK_BATCH_OPERANDS; id++) {
        if (job.operands[id].whole > 0) {
            layout.offsets[id] = layout.start;
            layout.start += crk_round_up(job.operands[id].whole, 256);
        } else if (crk_is_shared(&job, id)) {
            layout.offsets[id] = layout.offsets[crk_operands[id].shares];
        } else {
            layout.offsets[id] = layout.end;
            layout.end += crk_round_up((int64_t)crk_array_bytes(job.operands[id], images), 256);
        }
    }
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
    *layout = layout_for(job, transfer->most_images > 0 ? crk_min(wanted, transfer->most_images)
                                                        : wanted);
    while (layout->bytes() > transfer->bytes) {
        crk_release(context, transfer->memory);
        const int64_t bytes = layout->bytes();
        const crk_status status =
            crk_own(context, CRK_ON_DEVICE, &transfer->memory, bytes, "images");
        transfer->bytes = status == CRK_OK ? bytes : 0;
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
            *layout = layout_for(job, transfer->most_images);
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

/* Copies the operands of one direction between the host's job and the same job on the device:
 * either those that serve all images, or the others. */
static crk_status copy(crk_direction direction, bool whole, const crk_job &to, const crk_job &from,
                       cudaStream_t stream) {
    for (int id = 0; id < CRK_BATCH_OPERANDS; id++) {
        const size_t bytes = crk_array_bytes(from.operands[id], from.count);
        if (bytes > 0 && crk_operands[id].direction == direction &&
            (from.operands[id].whole > 0) == whole) {
            CRK_CUDA(cudaMemcpyAsync(to.operands[id].first, from.operands[id].first, bytes,
                                     cudaMemcpyDefault, stream),
                     "copying images to or from the GPU");
        }
    }
    return CRK_OK;
}

/* What `next` does from now on waits for what `first` has been given so far. */
static crk_status follow(cudaStream_t first, cudaEvent_t event, cudaStream_t next) {
    CRK_CUDA(cudaEventRecord(event, first), "ordering streams");
    return crk_cuda_check(cudaStreamWaitEvent(next, event), "ordering streams");
}

static crk_job staged_in(char *memory, char *buffer, crk_job job,
                         const crk_staging_layout &layout) {
    for (int id = 0; id < CRK_BATCH_OPERANDS; id++) {
        crk_array &array = job.operands[id];
        if (array.first != nullptr) {
            array.first = (array.whole > 0 ? memory : buffer) + layout.offsets[id];
        }
    }
    return job;
}

static crk_status run_chunk(const crk_transfer &transfer, const crk_chain &chain,
                            const crk_job &host, const crk_staging_layout &layout, int buffer,
                            cudaStream_t kernels) {
    char *own_memory = transfer.memory + layout.start + buffer * layout.end;
    const crk_job device = staged_in(transfer.memory, own_memory, host, layout);
    CRK_CUDA(cudaStreamWaitEvent(transfer.inward, transfer.departed[buffer]), "ordering streams");
    if (host.audit != CRK_NO_AUDIT) {
        CRK_CUDA(cudaMemsetAsync(own_memory, crk_poison_of(host.audit), (size_t)layout.end,
                                 transfer.inward),
                 "poisoning a staging buffer");
    }
    CRK_TRY(copy(CRK_READ, false, device, host, transfer.inward));
    CRK_TRY(follow(transfer.inward, transfer.arrived[buffer], kernels));
    CRK_TRY(chain.launch(device, kernels));
    CRK_TRY(follow(kernels, transfer.worked[buffer], transfer.outward));
    CRK_TRY(copy(CRK_WRITTEN, false, host, device, transfer.outward));
    return crk_cuda_check(cudaEventRecord(transfer.departed[buffer], transfer.outward),
                          "ordering streams");
}

crk_status crk_transfer::run(crk_context *context, const crk_chain &chain, const crk_job &job) {
    crk_staging_layout layout;
    CRK_TRY(make_streams(this));
    CRK_TRY(find_room(this, context, job, &layout));
    crk_status status = copy(CRK_READ, true, staged_in(memory, memory, job, layout), job, inward);
    for (int64_t first = 0; status == CRK_OK && first < job.count; first += layout.images) {
        const int buffer = (int)(first / layout.images % layout.buffers);
        const crk_job chunk = crk_job_part(&job, first, layout.images);
        status = run_chunk(*this, chain, chunk, layout, buffer, context->stream);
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
