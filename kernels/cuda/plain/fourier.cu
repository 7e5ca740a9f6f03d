/* Fourier steps of any size: cuFFT's transforms, with plain sweeps over the spectrum between. */
#include <cufft.h>

#include "kernels/cuda/plain/fourier_sweeps.cuh"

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

/* cuFFT chooses its kernels, and so its rounding, by the batch size. For an image's bits not to
 * depend on its batch, every transform is of `batch` images: a last few go through `staging`, as do
 * those that are not aligned.
 *
 * For an odd nx, cuFFT's real transforms pack two images into one complex array, so that each gets
 * the other's rounding errors and NaNs. A batch of those goes through complex transforms. */
struct crk_cufft_state {
    crk_status launch(const crk_work &work, cudaStream_t stream) const {
        CRK_TRY(check_cufft(cufftSetStream(forward.handle, stream), "taking the stream"));
        CRK_TRY(check_cufft(cufftSetStream(inverse.handle, stream), "taking the stream"));
        for (int64_t start = 0; start < work.count; start += batch) {
            const crk_work part = work.part(start, batch);
            CRK_TRY(transform(part, stream));
            CRK_TRY(filters ? gain.launch(part, stream) : CRK_OK);
            CRK_TRY(resizes ? resize.launch(part, stream) : CRK_OK);
            CRK_TRY(transform_back(part, stream));
        }
        return CRK_OK;
    }

    bool needs_staging(const crk_work &part, const float *images) const {
        return part.count < batch || (uintptr_t)images % 16 != 0;
    }

    static crk_status copy(float *to, const float *from, int64_t floats, cudaStream_t stream) {
        return crk_cuda_check(
            cudaMemcpyAsync(to, from, floats * sizeof(float), cudaMemcpyDefault, stream),
            "copying images for cuFFT");
    }

    crk_status transform(const crk_work &part, cudaStream_t stream) const {
        if (copies_in) {
            CRK_TRY(to_points.launch(part, stream));
            return check_cufft(complex
                                   ? cufftExecC2C(forward.handle, spectrum, spectrum, CUFFT_FORWARD)
                                   : cufftExecR2C(forward.handle, staging, spectrum),
                               "transforming");
        }
        float *images = const_cast<float *>(part.input.first);
        if (needs_staging(part, images)) {
            CRK_TRY(copy(staging, images, part.count * part.input.stride, stream));
            images = staging;
        }
        return check_cufft(cufftExecR2C(forward.handle, images, spectrum), "transforming");
    }

    crk_status transform_back(const crk_work &part, cudaStream_t stream) const {
        if (complex_back) {
            CRK_TRY(check_cufft(cufftExecC2C(inverse.handle, spectrum, spectrum, CUFFT_INVERSE),
                                "transforming back"));
            return real_part.launch(part, stream);
        }
        float *images = part.output.first;
        const bool staged = needs_staging(part, images);
        CRK_TRY(check_cufft(cufftExecC2R(inverse.handle, result, staged ? staging : images),
                            "transforming back"));
        return staged ? copy(images, staging, part.count * part.output.stride, stream) : CRK_OK;
    }

    int64_t batch;
    crk_transform forward, inverse;
    float *staging;
    float2 *spectrum, *result;
    bool filters, resizes, copies_in;
    bool complex, complex_back; /* a resize ends at an even side */
    crk_sweep<crk_to_points> to_points;
    crk_sweep<crk_real_part> real_part;
    crk_sweep<crk_gain> gain;
    crk_sweep<crk_resize> resize;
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

static crk_status plan_transforms(crk_context *context, const crk_stage *stage,
                                  crk_cufft_state *state) {
    size_t forward_bytes = 0;
    size_t inverse_bytes = 0;
    CRK_TRY(state->forward.plan(stage->input, state->complex ? CUFFT_C2C : CUFFT_R2C, state->batch,
                                &forward_bytes));
    CRK_TRY(state->inverse.plan(stage->output, state->complex_back ? CUFFT_C2C : CUFFT_C2R,
                                state->batch, &inverse_bytes));
    char *work_area = nullptr;
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &work_area,
                    crk_max((int64_t)forward_bytes, (int64_t)inverse_bytes), "cuFFT's work area"));
    CRK_TRY(check_cufft(cufftSetWorkArea(state->forward.handle, work_area), "planning"));
    return check_cufft(cufftSetWorkArea(state->inverse.handle, work_area), "planning");
}

static crk_status upload_shells(crk_context *context, const double **table, int64_t length,
                                double side) {
    double *shells = nullptr;
    CRK_TRY(crk_own(context, CRK_ON_HOST, &shells, length, "a filter's table"));
    for (int64_t i = 0; i < length; i++) {
        shells[i] = crk_squared_shell_along(i, length, side);
    }
    CRK_TRY(crk_upload(context, table, shells, length, "a filter's table"));
    crk_release(context, shells);
    return CRK_OK;
}

static crk_status prepare_sweeps(crk_context *context, const crk_stage *stage,
                                 crk_cufft_state *state) {
    const crk_shape half_in = crk_half_spectrum(stage->input);
    const crk_shape half_out = crk_half_spectrum(stage->output);
    const crk_shape stored = state->complex ? stage->input : half_in;
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &state->spectrum, state->batch * crk_pixels(stored),
                    "spectra"));
    state->result = state->spectrum;
    const crk_strided<float2> spectrum = {state->spectrum, crk_pixels(stored)};
    if (state->copies_in) {
        const int64_t pixels = crk_pixels(stage->input);
        state->to_points.op = {{state->complex ? (float *)spectrum.first : state->staging,
                                state->complex ? 2 * pixels : pixels},
                               state->complex,
                               crk_needs_level(stage)};
        CRK_TRY(state->to_points.prepare(context, "to_points", stage->input, CRK_PASS_FORWARD));
    }
    if (state->complex_back) {
        state->real_part.op = {spectrum};
        CRK_TRY(state->real_part.prepare(context, "real_part", stage->output, CRK_PASS_INVERSE));
    }
    const float scale = (float)(1 / (double)crk_pixels(stage->input));
    const float headroom = (float)crk_pixels(stage->output);
    if (stage->filters) {
        crk_gain &gain = state->gain.op;
        const double side = crk_longest_side(stage->input);
        gain.spectrum = spectrum;
        gain.filter = stage->filter;
        gain.side = side;
        gain.scale = scale;
        gain.headroom = headroom;
        gain.ny = (int)stored.ny;
        gain.row_length = (int)stored.nx;
        gain.takes_level = crk_needs_level(stage);
        gain.whole = state->complex_back;
        CRK_TRY(upload_shells(context, &gain.along_x, stage->input.nx, side));
        CRK_TRY(upload_shells(context, &gain.along_y, stage->input.ny, side));
        CRK_TRY(upload_shells(context, &gain.along_z, stage->input.nz, side));
        CRK_TRY(state->gain.prepare(context, "gain", half_in, CRK_PASS_FILTER));
    }
    if (!stage->resizes) {
        return CRK_OK;
    }
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &state->result, state->batch * crk_pixels(half_out),
                    "resized spectra"));
    state->resize.op = {spectrum,
                        {state->result, crk_pixels(half_out)},
                        (int)stage->input.nx,
                        (int)stage->output.nx,
                        (int)stored.nx,
                        stage->filters ? 1 : scale,
                        headroom};
    return state->resize.prepare(context, "resize", half_out, CRK_PASS_RESIZE);
}

crk_status crk_cuda_cufft_fourier(crk_context *context, crk_stage *stage,
                                  crk_operation *operation) {
    crk_cufft_state *state = nullptr;
    CRK_TRY(crk_begin_operation(context, operation, "cuFFT each way, with sweeps between", &state));
    operation->destroy = destroy_transforms;
    state->filters = stage->filters;
    state->resizes = stage->resizes;
    const int64_t largest = crk_max(crk_pixels(stage->input), crk_pixels(stage->output));
    /* A multiple of four images keeps the next batch aligned. */
    state->batch = crk_min(crk_images_within(32 << 20, largest * 4), 4096);
    state->batch -= state->batch > 4 ? state->batch % 4 : 0;
    state->complex = stage->input.nx % 2 == 1 && state->batch > 1;
    state->complex_back = stage->tallies_inverse = state->complex && !stage->resizes;
    state->copies_in = stage->tallies_forward = state->complex || crk_needs_level(stage);
    if (!state->complex_back) {
        CRK_TRY(crk_own(context, CRK_ON_DEVICE, &state->staging, state->batch * largest, "images"));
    }
    CRK_TRY(prepare_sweeps(context, stage, state));
    return plan_transforms(context, stage, state);
}

crk_status crk_cuda_fourier(crk_context *context, crk_stage *stage, crk_operation *operation) {
    if (!context->program->options.cufft_only) {
        CRK_TRY(crk_cuda_own_fourier(context, stage, operation));
    }
    return operation->state != nullptr ? CRK_OK : crk_cuda_cufft_fourier(context, stage, operation);
}
