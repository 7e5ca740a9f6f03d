/* A filter: each coefficient of the half spectrum is multiplied by the gain at its shell. */
#include "kernels/cuda/plain/fourier.cuh"

__global__ void crk_plain_filter(const crk_fourier_arguments a) {
    const crk_shape half = crk_half_spectrum(a.stage.input);
    const double side = crk_longest_side(a.stage.input);
    float2 *spectrum = a.spectrum();

    /* k is crk_cursor_at(i), moved along with i so that the loop need not divide. */
    const crk_cursor step = crk_cursor_at(crk_grid_size(), half);
    crk_cursor k = crk_cursor_at(crk_first_index(), half);
    crk_coverage_counter coverage(a, CRK_PASS_FILTER);
    for (int64_t i = crk_first_index(); i < crk_pixels(half); i += crk_grid_size()) {
        const int64_t place = crk_index_at(a.stored, k.x, k.y, k.z);
        const double squared = a.along_x[k.x] + (a.along_y[k.y] + a.along_z[k.z]);
        const crk_zone zone = crk_filter_zone(&a.stage.filter, squared);
        /* The stop band is not read, but the first coefficient carries a NaN through. */
        const float2 value = zone != CRK_OUTSIDE || i == 0 ? spectrum[place] : float2{0, 0};
        float gain = a.scale * crk_filter_gain(&a.stage.filter, zone, squared, side);
        /* A complex inverse reads the negative kx too. Only the real part of its result is kept, so
         * the positive half can stand for both. */
        if (a.route.complex_inverse && k.x > 0) {
            gain *= 2;
            spectrum[crk_index_at(a.stored, a.stored.nx - k.x, k.y, k.z)] = {0, 0};
        }
        coverage.store(spectrum, place, i, crk_scaled(a, value, gain, coverage), zone);
        k = crk_cursor_after(k, step, half);
    }
    coverage.report();
}
