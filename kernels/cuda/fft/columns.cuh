/* The loads and stores of the columns: see fft.cuh. */
#ifndef CRK_KERNELS_CUDA_FFT_COLUMNS_CUH
#define CRK_KERNELS_CUDA_FFT_COLUMNS_CUH

#include "kernels/cuda/fft/task.cuh"

/* One thread's share of one column. */
template <class Factors>
struct crk_column : crk_task<Factors> {
    typedef crk_task<Factors> task;
    typedef typename task::points points;
    using task::a, task::along_z, task::n, task::r1, task::r2, task::counter;

    unsigned number; /* among the plane's lines: kx, or along z its place in a slice of the band */
    int index;       /* t in space, and k in frequency */

    /* A column along z starts in this row of the band. */
    int bundle = along_z ? (int)a.band.rows.divide(number / CRK_BUNDLE) : 0;
    int row = along_z ? number / CRK_BUNDLE - bundle * a.band.rows.value : 0;
    int kx = along_z ? bundle * CRK_BUNDLE + number % CRK_BUNDLE : number;
    int ky = 2 * row <= a.band.rows.value || !along_z ? row : row - a.band.rows.value;

    /* ---- Along y, in the slot ---------------------------------------------------------------- */

    __device__ __forceinline__ auto walk_pairs(bool negative) const {
        return task::walk(task::walk_columns(index, negative, kx).next(), r2 * task::pair_stride);
    }

    __device__ __forceinline__ crk_tally tally_pairs(int pass, uint32_t notes) const {
        return counter(pass).tally(
            {task::element(2 * a.columns, kx, index), r2, notes},
            {task::element(2 * a.columns, a.columns + kx, index), r2, notes});
    }

    /* With Z = A + i B, Z(k) + conj Z(-k) is 2 A(k), and Z(k) - conj Z(-k) is 2 i B(k). Both rows
     * of a pair belong to one thread, so parting and joining them needs no exchange. */
    __device__ __forceinline__ crk_tally part_rows(points &v) const {
        auto positive = walk_pairs(false);
        auto negative = walk_pairs(true);
        crk_accesses taken = {};
        const auto load = [&](float2 &here, float2 &opposite, int j) {
            here = __ldcg(positive.next());
            opposite = __ldcg(negative.next());
            taken.note(j);
        };
        float2 unpaired = {};
        v.for_each_pair(r1, load);
        if (r1 % 2 == 1) {
            load(v.middle(), unpaired, r1 / 2);
            v.middle() = v.middle() + crk_conjugate(unpaired);
        }

        v.for_each_pair(r1, [](float2 &low, float2 &high, int) {
            const float2 opposite = crk_conjugate(high);
            high = crk_times_minus_i(low - opposite);
            low = low + opposite;
        });
        return tally_pairs(CRK_PASS_COLUMNS_IN, taken.notes);
    }

    /* Columns 0 and n/2 are their own mirror images: keeping their real parts makes them Hermitian.
     */
    __device__ __forceinline__ crk_tally join_rows(points &v) const {
        auto positive = walk_pairs(false);
        auto negative = walk_pairs(true);
        const float imaginary = kx == 0 || 2 * kx == n ? 0 : 1;
        crk_accesses taken = {};
        const auto store = [&](float2 low, float2 high, int j) {
            const float2 real = {low.x, high.x};
            const float2 rest = float2{-high.y, low.y} * imaginary;
            __stcg(positive.next(), real + rest);
            __stcg(negative.next(), real - rest);
            taken.note(j);
        };
        v.for_each_pair(r1, store);
        if (r1 % 2 == 1) {
            store(v.middle(), {0, 0}, r1 / 2);
        }
        return tally_pairs(CRK_PASS_COLUMNS_OUT, taken.notes);
    }

    /* ---- In the band ------------------------------------------------------------------------- */

    __device__ __forceinline__ float2 *band_column() const {
        const unsigned within =
            along_z ? number : (kx & -CRK_BUNDLE) * a.band.rows.value + (kx & (CRK_BUNDLE - 1));
        return (float2 *)task::ticket.plane + within;
    }

    /* Passes over the band number their elements [slice or kz][ky][kx], with `width` of the last.
     * This is a row of accesses from point `first` of the column on, `step` points apart. */
    __device__ __forceinline__ crk_accesses band_accesses(int width, int first, int step) const {
        const int slice = a.band.rows.value * width;
        const int stride = along_z ? slice : width;
        return {task::slice * slice + row * width + kx + first * stride, step * stride};
    }

    /* Calls access(point, place) for the points along z. */
    template <class Access>
    __device__ __forceinline__ crk_tally for_each_slice(points &v, int pass, Access access) const {
        auto places = task::walk_inwards(band_column() + index * a.band.slice_length,
                                         r2 * a.band.slice_length, r1);
        crk_accesses taken = band_accesses(a.columns, index, r2);
        v.for_each(r1, [&](float2 &point, int j, uint32_t bit) {
            access(point, places.next(bit));
            taken.note(j);
        });
        return counter(pass).tally(taken, {});
    }

    __device__ __forceinline__ crk_tally load_slices(points &v) const {
        return for_each_slice(v, CRK_PASS_SLICES_IN,
                              [](float2 &point, const float2 *place) { point = __ldcs(place); });
    }

    __device__ __forceinline__ crk_tally store_slices(points &v) const {
        return for_each_slice(v, CRK_PASS_SLICES_OUT,
                              [](float2 point, float2 *place) { __stcg(place, point); });
    }

    /* Calls access(coefficient, place) for the lowest `kept` frequencies. */
    template <class Access>
    __device__ __forceinline__ crk_tally for_each_in_band(points &z, int kept,
                                                          Access access) const {
        const int k = index;
        const int positives = min(kept / 2 + 1, (n + 1) / 2);
        const int stride = along_z ? a.band.slice_length : CRK_BUNDLE;
        const int width = a.band_pass == a.zoned_pass ? task::stored_columns : a.columns;
        float2 *lowest = band_column() + k * stride;
        float2 *highest = lowest + (kept - r1) * stride;
        crk_accesses positive = band_accesses(width, k, r1);
        crk_accesses negative = band_accesses(width, kept - r1 + k, -r1);
        task::for_each_kept(z, k, positives, kept - positives, task::walk(lowest, r1 * stride),
                            task::walk(highest, -r1 * stride), positive, negative, access);
        return counter(a.band_pass).tally(positive, negative);
    }

    /* A fixed kernel loads only a crop's band, which has every frequency. */
    __device__ __forceinline__ crk_tally load_band(points &z) const {
        z.clear();
        return for_each_in_band(z, task::fixed ? n : a.band.kept,
                                [](float2 &value, const float2 *place) { value = __ldcs(place); });
    }

    __device__ __forceinline__ crk_tally store_band(points &z) const {
        return for_each_in_band(z, a.band.kept,
                                [](float2 value, float2 *place) { __stcg(place, value); });
    }
};

#endif
