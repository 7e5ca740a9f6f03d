/* Fourier steps of any size: cuFFT's transforms, with the kernels of fourier.cuh around them. */
#include <cufft.h>

#include "kernels/cuda/plain/fourier.cuh"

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

typedef crk_kernel<crk_fourier_arguments> fourier_kernel;

static crk_status launch_over(const fourier_kernel &kernel, crk_shape shape,
                              const crk_fourier_arguments &a, cudaStream_t stream,
                              int64_t per_thread = CRK_ELEMENTS_PER_THREAD) {
    const dim3 grid = crk_plain_grid(kernel.launcher, a.job.count, crk_pixels(shape), per_thread);
    return crk_launch_grid(kernel.launcher, grid, &a, stream);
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

struct crk_cufft_state {
    crk_status launch(const crk_job &job, cudaStream_t stream) const {
        crk_fourier_arguments a = arguments;
        a.job = job;
        CRK_TRY(transform(a, stream));
        if (a.stage.withholds_level) {
            CRK_TRY(withhold_level.launch_threads(job.count, a, stream));
        }
        if (a.stage.filters) {
            /* Each warp ends with atomics on its image's record, so there are no more than the GPU
             * holds. */
            CRK_TRY(launch_over(filter, crk_half_spectrum(a.stage.input), a, stream, INT32_MAX));
        }
        if (a.stage.resizes) {
            CRK_TRY(launch_over(resize, crk_half_spectrum(a.stage.output), a, stream));
        }
        return transform_back(a, stream);
    }

    crk_status transform(const crk_fourier_arguments &a, cudaStream_t stream) const {
        CRK_TRY(check_cufft(cufftSetStream(forward.handle, stream), "taking the stream"));
        float *images = const_cast<float *>(crk_input_of(&a.job, 0));
        if (a.route.loads_pixels) {
            CRK_TRY(launch_over(load_pixels, a.stage.input, a, stream));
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
            return launch_over(real_part, a.stage.output, a, stream);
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
    fourier_kernel load_pixels, withhold_level, filter, resize, real_part;
};

static void destroy_transforms(void *self) {
    const auto *state = (const crk_cufft_state *)self;
    const crk_transform transforms[] = {state->forward, state->inverse};
    for (const crk_transform &transform : transforms) {
        if (transform.exists) {
            (void)cufftDestroy(transform.handle);
        }
    }
}

static crk_status plan_transforms(crk_context *context, crk_cufft_state *state) {
    const crk_fourier_arguments &a = state->arguments;
    size_t forward_bytes = 0;
    size_t inverse_bytes = 0;
    CRK_TRY(state->forward.plan(a.stage.input, a.route.complex_forward ? CUFFT_C2C : CUFFT_R2C,
                                a.route.batch, &forward_bytes));
    CRK_TRY(state->inverse.plan(a.stage.output, a.route.complex_inverse ? CUFFT_C2C : CUFFT_C2R,
                                a.route.batch, &inverse_bytes));
    char *work_area = nullptr;
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &work_area,
                    crk_max((int64_t)forward_bytes, (int64_t)inverse_bytes), "cuFFT's work area"));
    CRK_TRY(check_cufft(cufftSetWorkArea(state->forward.handle, work_area), "planning"));
    return check_cufft(cufftSetWorkArea(state->inverse.handle, work_area), "planning");
}

static crk_status tabulate_gains(crk_context *context, crk_fourier_arguments *a) {
    const crk_shape half = crk_half_spectrum(a->stage.input);
    fourier_kernel kernel;
    a->half_row = crk_divisor::of(half.nx);
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &a->gains, crk_pixels(half), "a filter's table"));
    CRK_TRY(kernel.prepare(context, crk_plain_tabulate_gains, "plain_tabulate_gains"));
    return kernel.launch_threads(crk_pixels(half), *a, context->stream);
}

static crk_status allocate(crk_context *context, crk_fourier_arguments *a) {
    const crk_shape in = a->stage.input;
    const crk_shape out = a->stage.output;
    const int64_t batch = a->route.batch;
    CRK_TRY(crk_own(context, CRK_SCRATCH, &a->spectra, batch * crk_pixels(a->stored), "spectra"));
    if (!a->route.complex_inverse) {
        CRK_TRY(crk_own(context, CRK_SCRATCH, &a->staging,
                        batch * crk_max(crk_pixels(in), crk_pixels(out)), "images"));
    }
    if (a->stage.resizes) {
        CRK_TRY(crk_own(context, CRK_SCRATCH, &a->resized,
                        batch * crk_pixels(crk_half_spectrum(out)), "resized spectra"));
    }
    return a->stage.filters ? tabulate_gains(context, a) : CRK_OK;
}

static crk_status prepare_kernels(crk_context *context, crk_cufft_state *state) {
    const crk_fourier_arguments &a = state->arguments;
    const struct {
        fourier_kernel *kernel;
        void (*function)(crk_fourier_arguments);
        const char *name;
        bool needed;
    } kernels[] = {
        {&state->load_pixels, crk_plain_load_pixels, "plain_load_pixels", a.route.loads_pixels},
        {&state->withhold_level, crk_plain_withhold_level, "plain_withhold_level",
         a.stage.withholds_level},
        {&state->filter, crk_plain_filter, "plain_filter", a.stage.filters},
        {&state->resize, crk_plain_resize, "plain_resize", a.stage.resizes},
        {&state->real_part, crk_plain_real_part, "plain_real_part", a.route.complex_inverse}};
    for (const auto &one : kernels) {
        CRK_TRY(one.needed ? one.kernel->prepare(context, one.function, one.name) : CRK_OK);
    }
    return CRK_OK;
}

crk_status crk_plain_fourier(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    crk_cufft_state *state = nullptr;
    CRK_TRY(crk_begin_op(context, op, "cuFFT each way, with plain grid-stride kernels between",
                         &state));
    op->destroy = destroy_transforms;
    crk_fourier_arguments &a = state->arguments;
    CRK_TRY(crk_set_plain_arguments(context, stage, &a));
    a.route = crk_cufft_route_of(stage);
    a.stored = a.route.complex_forward ? stage->input : crk_half_spectrum(stage->input);
    a.scale = (float)(1 / (double)crk_pixels(stage->input));
    op->most_images = a.route.batch;
    CRK_TRY(allocate(context, &a));
    CRK_TRY(prepare_kernels(context, state));
    return plan_transforms(context, state);
}
