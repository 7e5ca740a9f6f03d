/* A filter: each coefficient of the half spectrum is multiplied by the gain at its shell, which is
 * looked up in a table. A gain is never negative, so the table has room to tell the zone too: it is
 * negated in the edge, and a NaN in the stop band. */
#include "kernels/cuda/plain/fourier.cuh"

__global__ void crk_plain_tabulate_gains(const crk_fourier_arguments a) {
    const crk_shape in = a.stage.input;
    const crk_shape half = crk_half_spectrum(in);
    const double side = crk_longest_side(in);
    for (int64_t i = crk_first_index(); i < crk_pixels(half); i += crk_grid_size()) {
        const crk_cursor k = crk_cursor_at(i, half);
        const double squared =
            crk_squared_shell_along(k.x, in.nx, side) +
            (crk_squared_shell_along(k.y, in.ny, side) + crk_squared_shell_along(k.z, in.nz, side));
        const crk_zone zone = crk_filter_zone(&a.stage.filter, squared);
        const float gain = a.scale * crk_filter_gain(&a.stage.filter, zone, squared, side);
        a.gains[i] = zone == CRK_INSIDE ? gain : zone == CRK_EDGE ? -gain : NAN;
    }
}

/* After a complex transform each row also has its negative kx. */
static __device__ int64_t place_of(const crk_fourier_arguments &a, int64_t i) {
    return a.route.complex_forward ? i + a.half_row.divide(i) * (a.stored.nx - a.half_row.value)
                                   : i;
}

static __device__ void apply_gain(const crk_fourier_arguments &a, int64_t i, float2 value,
                                  float entry, crk_coverage_counter &coverage) {
    const crk_zone zone = isnan(entry) ? CRK_OUTSIDE : signbit(entry) ? CRK_EDGE : CRK_INSIDE;
    float gain = zone == CRK_OUTSIDE ? 0 : fabsf(entry);
    /* A complex inverse reads the negative kx too. Only the real part of its result is kept, so
     * the positive half can stand for both. */
    const int64_t kx = a.route.complex_inverse ? i - a.half_row.divide(i) * a.half_row.value : 0;
    if (kx > 0) {
        gain *= 2;
        a.spectrum()[place_of(a, i) + a.stored.nx - 2 * kx] = {0, 0};
    }
    coverage.store(a.spectrum(), place_of(a, i), i, crk_scaled(a, value, gain, coverage), zone);
}

/* A thread asks for this many coefficients before it uses any, or it would mostly wait for memory.
 */
enum { AT_ONCE = 8 };

__global__ void crk_plain_filter(const crk_fourier_arguments a) {
    const int64_t count = crk_pixels(crk_half_spectrum(a.stage.input));
    crk_coverage_counter coverage(a, CRK_PASS_FILTER);
    for (int64_t first = crk_first_index(); first < count; first += AT_ONCE * crk_grid_size()) {
        float entries[AT_ONCE];
        float2 values[AT_ONCE];
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) {
            const int64_t i = crk_min(first + j * crk_grid_size(), count - 1);
            entries[j] = a.gains[i];
        }
        /* The stop band is not read, but the first coefficient carries a NaN through. */
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) {
            const int64_t i = first + j * crk_grid_size();
            values[j] = i < count && (!isnan(entries[j]) || i == 0) ? a.spectrum()[place_of(a, i)]
                                                                    : float2{0, 0};
        }
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) {
            const int64_t i = first + j * crk_grid_size();
            if (i < count) {
                apply_gain(a, i, values[j], entries[j], coverage);
            }
        }
    }
    coverage.report();
}
