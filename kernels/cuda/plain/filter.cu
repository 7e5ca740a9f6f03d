/* A filter: each coefficient of the half spectrum is multiplied by the gain at its shell. */
#include "kernels/cuda/plain/fourier.cuh"

/* A thread asks for this many coefficients before it uses any, or it would mostly wait for memory. */
enum { AT_ONCE = 4 };

struct coefficient {
    float2 *place;
    float2 value;
    double squared_shell;
    crk_zone zone;
    int x;
};

static __device__ coefficient fetch(const crk_fourier_arguments &a, crk_cursor k, bool is_first) {
    float2 *place = a.spectrum() + crk_index_at(a.stored, k.x, k.y, k.z);
    const double squared = a.along_x[k.x] + (a.along_y[k.y] + a.along_z[k.z]);
    const crk_zone zone = crk_filter_zone(&a.stage.filter, squared);
    /* The stop band is not read, but the first coefficient carries a NaN through. */
    return {place, zone != CRK_OUTSIDE || is_first ? *place : float2{0, 0}, squared, zone, k.x};
}

static __device__ void apply_gain(const crk_fourier_arguments &a, const coefficient &c, int64_t i, crk_coverage_counter &coverage) {
    float gain = a.scale * crk_filter_gain(&a.stage.filter, c.zone, c.squared_shell, crk_longest_side(a.stage.input));
    /* A complex inverse reads the negative kx too. Only the real part of its result is kept, so
     * the positive half can stand for both. */
    if (a.route.complex_inverse && c.x > 0) {
        gain *= 2;
        c.place[a.stored.nx - 2 * c.x] = {0, 0};
    }
    coverage.store(c.place, 0, i, crk_scaled(a, c.value, gain, coverage), c.zone);
}

__global__ void crk_plain_filter(const crk_fourier_arguments a) {
    const crk_shape half = crk_half_spectrum(a.stage.input);
    const int64_t count = crk_pixels(half);

    /* k is crk_cursor_at(i), moved along with i so that the loop need not divide. */
    const crk_cursor step = crk_cursor_at(crk_grid_size(), half);
    crk_cursor k = crk_cursor_at(crk_first_index(), half);
    crk_coverage_counter coverage(a, CRK_PASS_FILTER);
    for (int64_t i = crk_first_index(); i < count; i += AT_ONCE * crk_grid_size()) {
        coefficient fetched[AT_ONCE] = {};
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) {
            if (i + j * crk_grid_size() < count) {
                fetched[j] = fetch(a, k, i + j == 0);
            }
            k = crk_cursor_after(k, step, half);
        }
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) {
            if (i + j * crk_grid_size() < count) {
                apply_gain(a, fetched[j], i + j * crk_grid_size(), coverage);
            }
        }
    }
    coverage.report();
}
