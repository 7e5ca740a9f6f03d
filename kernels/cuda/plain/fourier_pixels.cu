/* Takes pixels to and from cuFFT, where it cannot read or write the images itself. */
#include "kernels/cuda/plain/fourier.cuh"
#include "kernels/cuda/runtime/level.cuh"
#include "kernels/shared/ctf.h"

__global__ void crk_plain_load_pixels(const crk_fourier_arguments a) {
    const int64_t pixels = crk_pixels(a.stage.input);
    const float *in = a.input();
    const float level = crk_subtracts_level(&a.stage) ? crk_level_of(in, pixels) : 0;

    crk_coverage_counter coverage(a, CRK_PASS_PIXELS_IN);
    for (int64_t i = crk_first_index(); i < pixels; i += crk_grid_size()) {
        const float weight = a.stage.pixel_weights != nullptr ? a.stage.pixel_weights[i] : 1;
        const float pixel = a.stage.of_noise
                                ? crk_background_level(a.job, blockIdx.y).weigh(in[i], weight)
                                : (in[i] - level) * weight;
        if (a.route.complex_forward) {
            coverage.store(a.spectrum(), i, float2{pixel, 0}, CRK_INSIDE);
        } else {
            coverage.store(a.staging + blockIdx.y * pixels, i, pixel, CRK_INSIDE);
        }
    }
    coverage.report();
}

__global__ void crk_plain_record_mean(const crk_fourier_arguments a) {
    const int64_t pixels = crk_pixels(a.stage.input);
    for (int64_t image = crk_first_index(); image < a.job.count; image += crk_grid_size()) {
        float &sum = a.spectra[image * crk_pixels(a.stored)].x;
        const float level = crk_level_of(crk_input_of(&a.job, image), pixels);
        crk_record_level(a.job, image, level + sum / (double)pixels,
                         crk_gain_of_mean(&a.stage.table, &a.stage.ctf, &a.job, image));
        sum *= 0; /* which keeps a NaN */
    }
}

__global__ void crk_plain_real_part(const crk_fourier_arguments a) {
    const int64_t pixels = crk_pixels(a.stage.output);
    const float2 *points = a.spectrum();
    float *out = a.output();

    crk_coverage_counter coverage(a, CRK_PASS_PIXELS_OUT);
    for (int64_t i = crk_first_index(); i < pixels; i += crk_grid_size()) {
        coverage.store(out, i, points[i].x, CRK_INSIDE);
    }
    coverage.report();
}
