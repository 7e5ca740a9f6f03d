/* A batched cuFFT transform, a multiplication by a table of gains, and the inverse transform. */
#include <cufft.h>
#include <math.h>
#include <stdlib.h>

#include "bench/cuda/gpu.h"
#include "bench/cuda/kernels.h"

struct plain_filter {
    cufftHandle forward, inverse;
    int64_t length; /* coefficients of one image */
    int64_t count;
    float *gains;
    float2 *spectra;
};

static void require_cufft(cufftResult result) {
    if (result != CUFFT_SUCCESS) {
        die(EXIT_FAILURE, "cuFFT failed with status %d; smaller --bytes may help", (int)result);
    }
}

static cufftHandle plan_transform(crk_shape shape, int64_t count, cufftType type) {
    long long sides[] = {shape.nz, shape.ny, shape.nx};
    const int rank = is_map(shape) ? 3 : 2;
    cufftHandle plan = 0;
    size_t scratch = 0;
    require_cufft(cufftCreate(&plan));
    require_cufft(cufftMakePlanMany64(plan, rank, sides + 3 - rank, NULL, 1, 0, NULL, 1, 0, type,
                                      count, &scratch));
    require_cufft(cufftSetStream(plan, gpu_stream));
    return plan;
}

static double squared_frequency(int64_t index, int64_t side) {
    const double frequency = (double)smaller(index, side - index) / (double)side;
    return frequency * frequency;
}

static void upload_gains(plain_filter *filter, crk_shape shape, const crk_step *lowpass) {
    const int64_t columns = shape.nx / 2 + 1;
    const double low = fmax(0, lowpass->radius - floor(lowpass->edge / 2));
    const double high = lowpass->radius + floor(lowpass->edge / 2);
    float *gains = allocate_pixels(filter->length);
#pragma omp parallel for
    for (int64_t i = 0; i < filter->length; i++) {
        const double shell =
            (double)longest_side(shape) * sqrt(squared_frequency(i % columns, shape.nx) +
                                               squared_frequency(i / columns % shape.ny, shape.ny) +
                                               squared_frequency(i / columns / shape.ny, shape.nz));
        const double across = fmin(1, fmax(0, (shell - low) / (high - low)));
        gains[i] = (float)((1 + cos(M_PI * across)) / 2 / (double)pixels_of(shape));
    }
    filter->gains = allocate_on_gpu(filter->length);
    move_with_gpu(filter->gains, gains, filter->length);
    free(gains);
}

plain_filter *create_plain_filter(crk_shape shape, int64_t count, const crk_step *lowpass) {
    plain_filter *filter = malloc(sizeof *filter);
    if (filter == NULL) {
        die(EXIT_FAILURE, "out of memory");
    }
    filter->length = (shape.nx / 2 + 1) * shape.ny * shape.nz;
    filter->count = count;
    filter->forward = plan_transform(shape, count, CUFFT_R2C);
    filter->inverse = plan_transform(shape, count, CUFFT_C2R);
    filter->spectra = (float2 *)allocate_on_gpu(2 * filter->length * count);
    upload_gains(filter, shape, lowpass);
    return filter;
}

void run_plain_filter(plain_filter *filter, const float *input, float *output) {
    require_cufft(cufftExecR2C(filter->forward, (float *)input, filter->spectra));
    REQUIRE_CUDA(
        launch_multiply(filter->spectra, filter->gains, filter->length, filter->count, gpu_stream));
    require_cufft(cufftExecC2R(filter->inverse, filter->spectra, output));
}

void destroy_plain_filter(plain_filter *filter) {
    require_cufft(cufftDestroy(filter->forward));
    require_cufft(cufftDestroy(filter->inverse));
    release_on_gpu(filter->gains);
    release_on_gpu((float *)filter->spectra);
    free(filter);
}
