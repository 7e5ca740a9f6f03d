#include "bench/gains.h"

#include <math.h>

static double squared_frequency(int64_t cycles, int64_t side) {
    const double frequency = (double)cycles / (double)side;
    return frequency * frequency;
}

double gain_at(const crk_step *filter, crk_shape shape, const int64_t frequency[3]) {
    const double low = fmax(0, filter->radius - floor(filter->edge / 2));
    const double high = filter->radius + floor(filter->edge / 2);
    const double shell =
        (double)longest_side(shape) *
        sqrt(squared_frequency(frequency[0], shape.nx) + squared_frequency(frequency[1], shape.ny) +
             squared_frequency(frequency[2], shape.nz));
    const double passed = shell <= low    ? 1
                          : shell >= high ? 0
                                          : (1 + cos(M_PI * (shell - low) / (high - low))) / 2;
    return filter->kind == CRK_STEP_HIGHPASS ? 1 - passed : passed;
}

float *tabulate_gains(const crk_step *filter, crk_shape shape) {
    const int64_t columns = shape.nx / 2 + 1;
    float *gains = allocate_pixels(coefficients_of(shape));
#pragma omp parallel for
    for (int64_t row = 0; row < shape.ny * shape.nz; row++) {
        const int64_t y = row % shape.ny, z = row / shape.ny;
        for (int64_t x = 0; x < columns; x++) {
            const int64_t frequency[] = {x, smaller(y, shape.ny - y), smaller(z, shape.nz - z)};
            gains[row * columns + x] =
                (float)(gain_at(filter, shape, frequency) / (double)pixels_of(shape));
        }
    }
    return gains;
}
