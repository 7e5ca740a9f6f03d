/* A batched cuFFT transform, a multiplication by a table of gains, and the inverse transform. */
#include <cufft.h>
#include <stdlib.h>

#include "bench/cuda/gpu.h"
#include "bench/cuda/kernels.h"
#include "bench/gains.h"

typedef struct plain_filter {
    cufftHandle forward, inverse;
    int64_t length; /* coefficients of one image */
    int64_t count;
    float *gains;
    float2 *spectra;
} plain_filter;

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

static void upload_gains(plain_filter *filter, crk_shape shape, const crk_step *lowpass) {
    float *gains = tabulate_gains(lowpass, shape);
    filter->gains = allocate_on_gpu(filter->length);
    move_with_gpu(filter->gains, gains, filter->length);
    free(gains);
}

void *create_plain_filter(crk_shape shape, int64_t count, const crk_step *lowpass, int threads) {
    (void)threads;
    plain_filter *filter = allocate_zeros(1, sizeof *filter);
    filter->length = coefficients_of(shape);
    filter->count = count;
    filter->forward = plan_transform(shape, count, CUFFT_R2C);
    filter->inverse = plan_transform(shape, count, CUFFT_C2R);
    filter->spectra = (float2 *)allocate_on_gpu(2 * filter->length * count);
    upload_gains(filter, shape, lowpass);
    return filter;
}

void run_plain_filter(void *filter, const float *input, float *output) {
    const plain_filter *self = filter;
    require_cufft(cufftExecR2C(self->forward, (float *)input, self->spectra));
    REQUIRE_CUDA(
        launch_multiply(self->spectra, self->gains, self->length, self->count, gpu_stream));
    require_cufft(cufftExecC2R(self->inverse, self->spectra, output));
}

void destroy_plain_filter(void *filter) {
    plain_filter *self = filter;
    require_cufft(cufftDestroy(self->forward));
    require_cufft(cufftDestroy(self->inverse));
    release_on_gpu(self->gains);
    release_on_gpu((float *)self->spectra);
    free(self);
}
