/* Fourier steps of any size: cuFFT's transforms, with plain sweeps over the spectrum between. */
#include <cufft.h>

#include "kernels/cuda/sweep.cuh"
#include "kernels/shared/gain.h"

/* A NaN or infinity among the pixels reaches the spectrum. The inverse transform adds up all the
 * coefficients, so it is safe from overflow if `headroom` times each of them is finite. */
static __device__ float2 scaled(float2 value, float gain, float headroom, crk_finite_watch &watch) {
    const float2 result = {value.x * gain, value.y * gain};
    watch.see((fabsf(result.x) + fabsf(result.y)) * headroom);
    return result;
}

struct crk_gain {
    crk_strided<float2> spectrum;
    const double *along_x, *along_y, *along_z; /* the parts of the squared shell */
    crk_filter filter;
    double side;
    float scale, headroom;
    int ny, row_length;
    bool whole; /* a complex transform follows, which reads the negative x too */

    __device__ float2 *row(const crk_element &element) const {
        return spectrum.of(element.image) +
               ((int64_t)element.at.z * ny + element.at.y) * row_length;
    }

    __device__ float2 fetch(const crk_work &, const crk_element &element) const {
        return row(element)[element.at.x];
    }

    __device__ crk_zone finish(const crk_work &, const crk_element &element, float2 value,
                               crk_finite_watch &watch) const {
        const crk_cursor at = element.at;
        const double squared =
            __ldg(along_x + at.x) + (__ldg(along_y + at.y) + __ldg(along_z + at.z));
        const crk_zone zone = crk_filter_zone(&filter, squared);
        float gain = scale * crk_filter_gain(&filter, zone, squared, side);
        /* Only the real part of the image is kept, so one half can stand for both. */
        if (whole && at.x > 0) {
            gain *= 2;
            row(element)[row_length - at.x] = {0, 0};
        }
        row(element)[at.x] = scaled(value, gain, headroom, watch);
        return zone;
    }
};

struct crk_resize {
    crk_strided<float2> spectrum, resized;
    int from, to, row_length;
    float scale, headroom;

    __device__ int frequency(int row) const {
        return row <= to / 2 ? row : row - to;
    }

    __device__ bool copies(crk_cursor at) const {
        return crk_resize_copies(from, to, at.x, frequency(at.y), frequency(at.z));
    }

    __device__ float2 source(int64_t image, crk_cursor at) const {
        if (!copies(at)) {
            return {0, 0};
        }
        const int64_t y = at.y <= to / 2 ? at.y : at.y - to + from;
        const int64_t z = at.z <= to / 2 ? at.z : at.z - to + from;
        return spectrum.of(image)[(z * from + y) * row_length + at.x];
    }

    /* The two planes that hold their own mirror images are made Hermitian. */
    __device__ float2 fetch(const crk_work &, const crk_element &element) const {
        const crk_cursor at = element.at;
        const float2 here = source(element.image, at);
        if (at.x != 0 && at.x != to / 2) {
            return here;
        }
        const float2 opposite =
            source(element.image, {at.x, at.y == 0 ? 0 : to - at.y, at.z == 0 ? 0 : to - at.z});
        return {(here.x + opposite.x) / 2, (here.y - opposite.y) / 2};
    }

    __device__ crk_zone finish(const crk_work &, const crk_element &element, float2 value,
                               crk_finite_watch &watch) const {
        resized.of(element.image)[element.index] = scaled(value, scale, headroom, watch);
        return copies(element.at) ? CRK_INSIDE : CRK_OUTSIDE;
    }
};

struct crk_to_complex {
    crk_strided<float2> points;

    __device__ float fetch(const crk_work &work, const crk_element &pixel) const {
        return work.input.of(pixel.image)[pixel.index];
    }

    __device__ crk_zone finish(const crk_work &, const crk_element &pixel, float value,
                               crk_finite_watch &) const {
        points.of(pixel.image)[pixel.index] = {value, 0};
        return CRK_INSIDE;
    }
};

struct crk_to_real {
    crk_strided<const float> points;
    int spacing; /* 2 for complex points */

    __device__ float fetch(const crk_work &, const crk_element &pixel) const {
        return points.of(pixel.image)[pixel.index * spacing];
    }

    __device__ crk_zone finish(const crk_work &work, const crk_element &pixel, float value,
                               crk_finite_watch &) const {
        work.output.of(pixel.image)[pixel.index] = value;
        return CRK_INSIDE;
    }
};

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
        if (complex) {
            CRK_TRY(to_complex.launch(part, stream));
            return check_cufft(cufftExecC2C(forward.handle, spectrum, spectrum, CUFFT_FORWARD),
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
        if (complex) {
            /* A resize ends at an even side. */
            CRK_TRY(check_cufft(
                resizes ? cufftExecC2R(inverse.handle, result, staging)
                        : cufftExecC2C(inverse.handle, spectrum, spectrum, CUFFT_INVERSE),
                "transforming back"));
            return to_real.launch(part, stream);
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
    bool filters, resizes, complex;
    crk_sweep<crk_to_complex> to_complex;
    crk_sweep<crk_to_real> to_real;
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
    CRK_TRY(state->inverse.plan(stage->output, state->gain.op.whole ? CUFFT_C2C : CUFFT_C2R,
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
    if (state->complex) {
        state->to_complex.op = {spectrum};
        state->to_real.op = stage->resizes
                                ? crk_to_real{{state->staging, crk_pixels(stage->output)}, 1}
                                : crk_to_real{{(float *)spectrum.first, 2 * spectrum.stride}, 2};
        CRK_TRY(state->to_complex.prepare(context, "to_complex", stored, CRK_PASS_FORWARD));
        CRK_TRY(state->to_real.prepare(context, "to_real", stage->output, CRK_PASS_INVERSE));
    }
    const float scale = (float)(1 / (double)crk_pixels(stage->input));
    const float headroom = (float)crk_pixels(stage->output);
    if (stage->filters) {
        crk_gain &gain = state->gain.op;
        const double side = crk_longest_side(stage->input);
        gain = {spectrum,
                nullptr,
                nullptr,
                nullptr,
                stage->filter,
                side,
                scale,
                headroom,
                (int)stored.ny,
                (int)stored.nx,
                state->complex && !stage->resizes};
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
    state->batch = crk_min(crk_images_within(TUNE("CUFFT_MB", 32) << 20, largest * 4), 4096);
    state->batch -= state->batch > 4 ? state->batch % 4 : 0;
    state->complex = stage->own_transforms = stage->input.nx % 2 == 1 && state->batch > 1;
    if (!state->complex || stage->resizes) {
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
