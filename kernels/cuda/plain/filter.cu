/* A filter: each coefficient of the half spectrum is multiplied by the gain at its shell, which is
 * looked up in a table. A gain is never negative, so the table has room to tell the zone too: it is
 * negated in the edge, and a NaN in the stop band. */
#include "kernels/cuda/plain/fourier.cuh"
#include "kernels/cuda/runtime/ctf.cuh"

__global__ void crk_plain_tabulate_gains(const crk_fourier_arguments a) {
    const crk_shape in = a.stage.input;
    const crk_shape half = crk_half_spectrum(in);
    const double side = crk_longest_side(in);
    for (int64_t i = crk_first_index(); i < crk_pixels(half); i += crk_grid_size()) {
        const crk_cursor k = crk_cursor_at(i, half);
        const double squared = crk_squared_shell(in, k.x, k.y, k.z);
        const crk_zone zone = crk_filter_zone(&a.stage.filter, squared);
        const float gain = a.scale * crk_filter_gain(&a.stage.filter, zone, squared, side);
        a.gains[i] = zone == CRK_INSIDE ? gain : zone == CRK_EDGE ? -gain : NAN;
    }
}

static __device__ void apply_gain(const crk_fourier_arguments &a, int64_t i, float2 value,
                                  float entry, crk_coverage_counter &coverage) {
    const crk_zone zone = isnan(entry) ? CRK_OUTSIDE : signbit(entry) ? CRK_EDGE : CRK_INSIDE;
    crk_store_coefficient(a, i, value, zone == CRK_OUTSIDE ? 0 : fabsf(entry), zone, coverage);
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
            values[j] = i < count && (!isnan(entries[j]) || i == 0) ? a.spectrum()[a.place_of(i)]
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

/* Astigmatism makes the CTF differ between ky and -ky. In the column at Nyquist those are Friedel
 * mates, so both get the mean. */
static __device__ float ctf_gain(const crk_fourier_arguments &a, crk_cursor k) {
    const crk_shape shape = a.stage.input;
    const crk_ctf_step &step = a.stage.ctf;
    const crk_ctf_column column = crk_ctf_column_at(&step, &a.settings()->terms, k.x);
    const float gain = crk_ctf_gain(step, step.use, column, crk_frequency_at(k.y, shape.ny));
    if (2 * k.x != shape.nx) {
        return gain;
    }
    const int opposite = crk_frequency_at(crk_mate_of(k, shape).y, shape.ny);
    return (gain + crk_ctf_gain(step, step.use, column, opposite)) / 2;
}

/* The same with the caller's table, the image's CTF or both. */
__global__ void crk_plain_own_filter(const crk_fourier_arguments a) {
    const crk_shape half = crk_half_spectrum(a.stage.input);
    crk_coverage_counter coverage(a, CRK_PASS_FILTER);
    for (int64_t i = crk_first_index(); i < crk_pixels(half); i += crk_grid_size()) {
        const crk_cursor k = crk_cursor_at(i, half);
        const float2 value = a.spectrum()[a.place_of(i)];
        float gain = a.stage.ctf.use != CRK_NO_CTF ? ctf_gain(a, k) : 1;
        if (a.stage.table.values != nullptr) {
            gain *= a.table()[crk_place_in_table(&a.stage.table,
                                                 crk_squared_shell(a.stage.input, k.x, k.y, k.z))];
        }
        apply_gain(a, i, {value.x * gain, value.y * gain}, a.gains[i], coverage);
    }
    coverage.report();
}
