#include "kernels/cuda/runtime/chain.cuh"

#define ADDRESS(NAME, name) crk_plain_##name,
static crk_cuda_op_maker *const plain_makers[CRK_OP_KINDS] = {CRK_FOR_EACH_OPERATION(ADDRESS)};

static crk_status make_tuned(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    switch (stage->kind) {
    case CRK_OP_MASK:
        return crk_tuned_mask(context, stage, op);
    case CRK_OP_DUST:
        return crk_tuned_dust(context, stage, op);
    case CRK_OP_NORMALIZE:
        return crk_tuned_normalize(context, stage, op);
    case CRK_OP_FOURIER:
    case CRK_OP_SPECTRUM:
    case CRK_OP_NOISE:
        return crk_tuned_fourier(context, stage, op);
    default:
        return CRK_OK;
    }
}

/* If it fails, it leaves nothing behind. */
static crk_status make_op(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    const size_t kernels_before = context->kernel_count;
    const crk_status status = stage->method == CRK_CUDA_PLAIN
                                  ? plain_makers[stage->kind](context, stage, op)
                                  : make_tuned(context, stage, op);
    if (status != CRK_OK) {
        if (op->destroy != nullptr) {
            op->destroy(op->state);
        }
        *op = {};
        crk_release_stage(context, context->stage);
        context->kernel_count = kernels_before;
    }
    return status;
}

/* A kernel for both stages that cannot be launched here is just left out. */
static crk_status offer_next(crk_context *context, crk_cuda_op *op, const crk_stage *next) {
    const crk_status status = op->join != nullptr ? op->join(context, op, next) : CRK_OK;
    return status == CRK_ERROR_LAUNCH ? CRK_OK : status;
}

crk_status crk_chain::prepare(int index, bool *declined) {
    const crk_stage *stage = &context->program->stages[index];
    context->stage = index;
    *declined = false;
    crk_status status = make_op(context, stage, &ops[index]);
    if (status == CRK_ERROR_DEVICE_MEMORY && !context->frugal) {
        context->frugal = true;
        status = make_op(context, stage, &ops[index]);
    }
    if (stage->method == CRK_CUDA_PLAIN) {
        return status;
    }
    /* A forced block that is too large is refused instead: other kernels would give other bits. */
    if (status != CRK_ERROR_LAUNCH || context->program->options.block_threads != 0) {
        CRK_TRY(status);
    }
    *declined = ops[index].state == nullptr;
    return *declined || index == 0 ? CRK_OK : offer_next(context, &ops[index - 1], stage);
}

__global__ void crk_count_poison_kernel(const crk_poison_search a) {
    for (int64_t i = crk_first_index(); i < a.job.count * a.pixels; i += crk_grid_size()) {
        if (__float_as_uint(crk_output_of(&a.job, 0)[i]) == UINT32_MAX) {
            atomicAdd((unsigned long long *)&crk_record_of(&a.job, i / a.pixels)->poison_left, 1);
        }
    }
}

static crk_status allocate_scratch(crk_chain *chain) {
    for (float *&array : chain->scratch) {
        crk_release(chain->context, array);
        array = nullptr;
    }
    for (int buffer = 0; buffer < CRK_SCRATCH_ARRAYS; buffer++) {
        const int64_t pixels = chain->context->program->scratch_pixels[buffer];
        if (pixels > 0) {
            CRK_TRY(crk_own(chain->context, CRK_ON_DEVICE, &chain->scratch[buffer],
                            chain->most_images * pixels, "images between steps"));
        }
    }
    return CRK_OK;
}

crk_status crk_chain::complete() {
    const crk_program *program = context->program;
    const int64_t *pixels = program->scratch_pixels;
    int64_t bytes = 0;
    for (int buffer = 0; buffer < CRK_SCRATCH_ARRAYS; buffer++) {
        bytes = crk_max(bytes, 4 * pixels[buffer]);
    }
    const bool roomy = pixels[CRK_NOISE_SCRATCH] > 0 || program->options.float16_output;
    most_images = bytes > 0 ? crk_images_between_launches(context, bytes, roomy) : INT64_MAX;
    crk_status status = allocate_scratch(this);
    if (status == CRK_ERROR_DEVICE_MEMORY && roomy && !context->frugal) {
        context->frugal = true;
        most_images = crk_images_between_launches(context, bytes, roomy);
        status = allocate_scratch(this);
    }
    CRK_TRY(status);
    return program->options.audit
               ? count_poison.prepare(context, crk_count_poison_kernel, "count_poison")
               : CRK_OK;
}

void crk_chain::destroy() {
    for (const crk_cuda_op &op : ops) {
        if (op.destroy != nullptr) {
            op.destroy(op.state);
        }
    }
}

static bool writes_apart(const crk_job &job) {
    return crk_has_operand(&job, CRK_OPERAND_OUTPUT) && !crk_is_shared(&job, CRK_OPERAND_OUTPUT);
}

/* Before a launch, in an audit. */
static crk_status poison(const crk_chain &chain, int index, const crk_job &job,
                         cudaStream_t stream) {
    if (job.audit == CRK_NO_AUDIT) {
        return CRK_OK;
    }
    const int byte = crk_poison_of(job.audit);
    const crk_array output = job.operands[CRK_OPERAND_OUTPUT];
    if (writes_apart(job)) {
        CRK_CUDA(cudaMemsetAsync(output.first, byte, crk_array_bytes(output, job.count), stream),
                 "poisoning an output");
    }
    return crk_poison_scratch(chain.context, index, byte, stream);
}

static crk_status launch_stage(const crk_chain &chain, int index, const crk_job &job,
                               cudaStream_t stream) {
    const crk_cuda_op &op = chain.ops[index];
    const int64_t pixels = job.operands[CRK_OPERAND_OUTPUT].stride / (int64_t)sizeof(float);
    for (int64_t first = 0; first < job.count; first += op.most_images) {
        const crk_job part = crk_job_part(&job, first, op.most_images);
        CRK_TRY(poison(chain, index, part, stream));
        CRK_TRY(op.launch(op.state, part, stream));
        if (job.audit == CRK_AUDIT_APART && writes_apart(part)) {
            CRK_TRY(chain.count_poison.launch_threads(part.count * pixels, {part, pixels}, stream));
        }
    }
    return CRK_OK;
}

/* Stage `index` and the next, which works in place. */
static crk_status launch_two_stages(const crk_chain &chain, int index, const crk_job &job,
                                    const crk_job &next_job, cudaStream_t stream) {
    const crk_cuda_op &op = chain.ops[index];
    const crk_cuda_op &next = chain.ops[index + 1];
    const int64_t most = crk_min(op.most_images, next.most_images);
    for (int64_t first = 0; first < job.count; first += most) {
        const crk_job part = crk_job_part(&job, first, most);
        const crk_job next_part = crk_job_part(&next_job, first, most);
        bool launched = false;
        CRK_TRY(poison(chain, index, part, stream));
        CRK_TRY(poison(chain, index + 1, next_part, stream));
        CRK_TRY(op.launch_joined(op.state, part, next.state, next_part, stream, &launched));
        if (!launched) {
            CRK_TRY(launch_stage(chain, index, part, stream));
            CRK_TRY(launch_stage(chain, index + 1, next_part, stream));
        }
    }
    return CRK_OK;
}

static crk_status launch_stages(const crk_chain &chain, const crk_job &job, cudaStream_t stream) {
    const crk_program *program = chain.context->program;
    const float *images = crk_first_floats(&job, CRK_OPERAND_INPUT);
    for (int index = 0; index < program->stage_count; index++) {
        const crk_stage *stage = &program->stages[index];
        const crk_job own = crk_routed_job(&job, stage, images, chain.scratch);
        images = stage->writes ? crk_output_of(&own, 0) : images;
        if (chain.ops[index].launch_joined != nullptr && job.audit != CRK_AUDIT_APART) {
            const crk_job next = crk_routed_job(&job, stage + 1, images, chain.scratch);
            if (crk_is_shared(&next, CRK_OPERAND_OUTPUT)) {
                CRK_TRY(launch_two_stages(chain, index++, own, next, stream));
                continue;
            }
        }
        CRK_TRY(launch_stage(chain, index, own, stream));
    }
    const crk_array output = job.operands[CRK_OPERAND_OUTPUT];
    if (output.first != nullptr && images != (const float *)output.first) {
        CRK_CUDA(cudaMemcpyAsync(output.first, images, crk_array_bytes(output, job.count),
                                 cudaMemcpyDefault, stream),
                 "copying images");
    }
    return CRK_OK;
}

crk_status crk_chain::launch(const crk_job &job, cudaStream_t stream) const {
    const bool needs_scratch =
        !context->program->scratch_only_in_place || crk_is_shared(&job, CRK_OPERAND_OUTPUT);
    for (int64_t first = 0; first < job.count;) {
        const crk_job part = crk_job_part(&job, first, needs_scratch ? most_images : job.count);
        CRK_TRY(launch_stages(*this, part, stream));
        first += part.count;
    }
    return CRK_OK;
}
