/* cuFFT's transforms of any size, with the kernels of fourier.cuh around them. */
#include <cufft.h>

#include "kernels/cuda/plain/fourier.cuh"
#include "kernels/cuda/runtime/scope.cuh"

static crk_status check_cufft(cufftResult result, const char *doing) {
    if (result == CUFFT_SUCCESS) {
        return CRK_OK;
    }
    (void)cudaGetLastError();
    if (result == CUFFT_ALLOC_FAILED) {
        return CRK_FAIL(CRK_ERROR_DEVICE_MEMORY,
                        "cuFFT ran out of GPU memory while %s; free some, or use the cpu back end",
                        doing);
    }
    return CRK_FAIL(CRK_ERROR_CUDA, "cuFFT failed with error %d while %s", (int)result, doing);
}

struct crk_transform {
    crk_status plan(crk_shape shape, cufftType type, int64_t batch, size_t *work_bytes) {
        long long sides[] = {shape.nz, shape.ny, shape.nx};
        int rank = 3;
        if (shape.ny == 1) {
            sides[1] = shape.nz;
            rank = shape.nz == 1 ? 1 : 2;
        } else if (shape.nz == 1) {
            rank = 2;
        }
        CRK_TRY(check_cufft(cufftCreate(&handle), "starting"));
        exists = true;
        CRK_TRY(check_cufft(cufftSetAutoAllocation(handle, 0), "planning"));
        return check_cufft(cufftMakePlanMany64(handle, rank, sides + 3 - rank, nullptr, 1, 0,
                                               nullptr, 1, 0, type, batch, work_bytes),
                           "planning");
    }

    cufftHandle handle;
    bool exists;
};

crk_status crk_fourier_kernels::add(crk_context *context,
                                    std::initializer_list<crk_fourier_kernel> wanted) {
    for (const crk_fourier_kernel &kernel : wanted) {
        if (kernel.needed) {
            listed[count] = kernel;
            CRK_TRY(prepared[count++].prepare(context, kernel.function, kernel.name, kernel.block));
        }
    }
    return CRK_OK;
}

crk_status crk_fourier_kernels::launch(const crk_fourier_arguments &a, cudaStream_t stream) const {
    for (int i = 0; i < count; i++) {
        const crk_launcher &launcher = prepared[i].launcher;
        const dim3 grid =
            listed[i].elements == 0
                ? crk_plain_grid(launcher, 1, a.job.count, 1)
                : crk_plain_grid(launcher, a.job.count, listed[i].elements, listed[i].per_thread);
        CRK_TRY(crk_launch_grid(launcher, grid, &a, stream));
    }
    return CRK_OK;
}

/* cuFFT chooses its kernels, and so its rounding, by the batch size. For an image's bits not to
 * depend on its batch, every transform is of route.batch images: a last few go through `staging`,
 * as do those that are not aligned. */
static bool needs_staging(const crk_fourier_arguments &a, const float *images) {
    return a.job.count < a.route.batch || (uintptr_t)images % 16 != 0;
}

static crk_status copy(float *to, const float *from, int64_t floats, cudaStream_t stream) {
    return crk_cuda_check(
        cudaMemcpyAsync(to, from, floats * sizeof(float), cudaMemcpyDefault, stream),
        "copying images for cuFFT");
}

/* All that it takes to do one batch. */
struct crk_cufft_lane {
    crk_status launch(const crk_job &job, cudaStream_t stream) const {
        crk_fourier_arguments a = arguments;
        a.job = job;
        CRK_TRY(forward.exists ? transform(a, stream) : CRK_OK);
        CRK_TRY(between.launch(a, stream));
        return inverse.exists ? transform_back(a, stream) : CRK_OK;
    }

    crk_status transform(const crk_fourier_arguments &a, cudaStream_t stream) const {
        CRK_TRY(check_cufft(cufftSetStream(forward.handle, stream), "taking the stream"));
        float *images = const_cast<float *>(crk_input_of(&a.job, 0));
        if (a.route.loads_pixels) {
            CRK_TRY(before.launch(a, stream));
            images = a.staging;
        } else if (needs_staging(a, images)) {
            CRK_TRY(copy(a.staging, images, a.job.count * crk_pixels(a.stage.input), stream));
            images = a.staging;
        }
        return check_cufft(a.route.complex_forward
                               ? cufftExecC2C(forward.handle, a.spectra, a.spectra, CUFFT_FORWARD)
                               : cufftExecR2C(forward.handle, images, a.spectra),
                           "transforming");
    }

    crk_status transform_back(const crk_fourier_arguments &a, cudaStream_t stream) const {
        CRK_TRY(check_cufft(cufftSetStream(inverse.handle, stream), "taking the stream"));
        if (a.route.complex_inverse) {
            CRK_TRY(check_cufft(cufftExecC2C(inverse.handle, a.spectra, a.spectra, CUFFT_INVERSE),
                                "transforming back"));
            return after.launch(a, stream);
        }
        float *images = crk_output_of(&a.job, 0);
        const bool staged = needs_staging(a, images);
        CRK_TRY(check_cufft(cufftExecC2R(inverse.handle, a.stage.resizes ? a.resized : a.spectra,
                                         staged ? a.staging : images),
                            "transforming back"));
        return staged ? copy(images, a.staging, a.job.count * crk_pixels(a.stage.output), stream)
                      : CRK_OK;
    }

    crk_fourier_arguments arguments;
    crk_transform forward, inverse;
    crk_fourier_kernels before, between, after;
};

/* A batch is a few short kernels, each of which leaves the GPU part idle at its start and end. So
 * every other batch of a long job goes to a second lane, on a stream of its own. */
struct crk_cufft_state {
    crk_status launch(const crk_job &job, cudaStream_t stream) const {
        const int64_t batch = lanes[0].arguments.route.batch;
        const bool forks = beside != nullptr && job.count > batch && crk_has_whole_device(stream);
        CRK_TRY(forks ? follow(beside, stream) : CRK_OK);
        crk_status status = CRK_OK;
        for (int64_t first = 0; first < job.count && status == CRK_OK; first += batch) {
            const bool second = forks && first / batch % 2 == 1;
            status =
                lanes[second].launch(crk_job_part(&job, first, batch), second ? beside : stream);
        }
        const crk_status joined = forks ? follow(stream, beside) : CRK_OK;
        return status != CRK_OK ? status : joined;
    }

    crk_status follow(cudaStream_t later, cudaStream_t earlier) const {
        CRK_CUDA(cudaEventRecord(event, earlier), "ordering cuFFT's streams");
        return crk_cuda_check(cudaStreamWaitEvent(later, event), "ordering cuFFT's streams");
    }

    crk_cufft_lane lanes[2];
    cudaStream_t beside; /* NULL if there is only one lane */
    cudaEvent_t event;
};

static void destroy_state(void *self) {
    const auto *state = (const crk_cufft_state *)self;
    for (const crk_cufft_lane &lane : state->lanes) {
        for (const crk_transform &transform : {lane.forward, lane.inverse}) {
            if (transform.exists) {
                (void)cufftDestroy(transform.handle);
            }
        }
    }
    if (state->event != nullptr) {
        (void)cudaEventDestroy(state->event);
    }
    if (state->beside != nullptr) {
        (void)cudaStreamDestroy(state->beside);
    }
}

static bool goes_forward(const crk_fourier_arguments &a) {
    return a.stage.kind != CRK_OP_NOISE;
}

static bool goes_back(const crk_fourier_arguments &a) {
    return a.stage.kind != CRK_OP_SPECTRUM && a.stage.kind != CRK_OP_FSC;
}

static crk_status plan_transforms(crk_context *context, crk_cufft_lane *lane) {
    const crk_fourier_arguments &a = lane->arguments;
    size_t forward_bytes = 0;
    size_t inverse_bytes = 0;
    if (goes_forward(a)) {
        CRK_TRY(lane->forward.plan(a.stage.input, a.route.complex_forward ? CUFFT_C2C : CUFFT_R2C,
                                   a.route.batch, &forward_bytes));
    }
    if (goes_back(a)) {
        CRK_TRY(lane->inverse.plan(a.stage.output, a.route.complex_inverse ? CUFFT_C2C : CUFFT_C2R,
                                   a.route.batch, &inverse_bytes));
    }
    char *work_area = nullptr;
    CRK_TRY(crk_own(context, CRK_SHARED_SCRATCH, &work_area,
                    crk_max((int64_t)forward_bytes, (int64_t)inverse_bytes), "cuFFT's work area"));
    for (const crk_transform &transform : {lane->forward, lane->inverse}) {
        if (transform.exists) {
            CRK_TRY(check_cufft(cufftSetWorkArea(transform.handle, work_area), "planning"));
        }
    }
    return CRK_OK;
}

static crk_status prepare_lane(crk_context *context, const crk_fourier_arguments &arguments,
                               crk_fourier_kernels_maker *make, crk_cufft_lane *lane) {
    crk_fourier_arguments &a = lane->arguments = arguments;
    const int64_t in = crk_pixels(a.stage.input);
    const int64_t out = crk_pixels(a.stage.output);
    const int64_t batch = a.route.batch;
    CRK_TRY(
        crk_own(context, CRK_SHARED_SCRATCH, &a.spectra, batch * crk_pixels(a.stored), "spectra"));
    if (!a.route.complex_inverse) {
        CRK_TRY(
            crk_own(context, CRK_SHARED_SCRATCH, &a.staging, batch * crk_max(in, out), "images"));
    }
    CRK_TRY(lane->before.add(
        context, {{crk_plain_load_pixels, "plain_load_pixels",
                   goes_forward(a) && a.route.loads_pixels, in, CRK_ELEMENTS_PER_THREAD}}));
    CRK_TRY(lane->between.add(
        context, {{crk_plain_record_mean, "plain_record_mean", crk_records_mean(&a.stage), 0, 0}}));
    CRK_TRY(make(context, &a, &lane->between));
    CRK_TRY(lane->after.add(
        context, {{crk_plain_real_part, "plain_real_part", goes_back(a) && a.route.complex_inverse,
                   out, CRK_ELEMENTS_PER_THREAD}}));
    return plan_transforms(context, lane);
}

/* Beyond 128 MB an image's kernels are long enough, and its memory is too dear. */
static bool wants_second_lane(const crk_context *context, const crk_fourier_arguments &a) {
    return crk_expects_more_than(context, a.route.batch) &&
           crk_max(crk_pixels(a.stage.input), crk_pixels(a.stage.output)) <= 32 << 20;
}

crk_status crk_set_fourier_arguments(crk_context *context, const crk_stage *stage,
                                     crk_fourier_arguments *a) {
    a->route = crk_cufft_route_of(stage);
    a->stored = a->route.complex_forward ? stage->input : crk_half_spectrum(stage->input);
    a->half_row = crk_divisor::of(crk_half_spectrum(stage->input).nx);
    a->scale = (float)(1 / (double)crk_pixels(stage->input));
    return crk_set_plain_arguments(context, stage, a);
}

crk_status crk_make_cufft(crk_context *context, const crk_fourier_arguments &a,
                          crk_fourier_kernels_maker *make, crk_cuda_op *op) {
    crk_cufft_state *state = nullptr;
    CRK_TRY(crk_begin_op(context, op, "cuFFT, with plain grid-stride kernels around it", &state));
    op->destroy = destroy_state;
    op->most_images = 1 << 30;
    CRK_TRY(prepare_lane(context, a, make, &state->lanes[0]));
    if (!wants_second_lane(context, a)) {
        return CRK_OK;
    }
    CRK_TRY(prepare_lane(context, a, make, &state->lanes[1]));
    CRK_CUDA(cudaEventCreateWithFlags(&state->event, cudaEventDisableTiming), "creating an event");
    return crk_cuda_check(cudaStreamCreateWithFlags(&state->beside, cudaStreamNonBlocking),
                          "creating a stream");
}
