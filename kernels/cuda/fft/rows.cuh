/* The loads and stores of the rows and the inverse rows: see fft.cuh. */
#ifndef CRK_KERNELS_CUDA_FFT_ROWS_CUH
#define CRK_KERNELS_CUDA_FFT_ROWS_CUH

#include "kernels/cuda/fft/box.cuh"
#include "kernels/cuda/fft/task.cuh"

/* One thread's share of the line of one pair of rows. */
template <class Factors>
struct crk_row : crk_task<Factors> {
    typedef crk_task<Factors> task;
    typedef typename task::points points;
    using task::a, task::n, task::pairs, task::r1, task::r2, task::counter;

    int pair;
    int index; /* t in space, and k in frequency */

    __device__ __forceinline__ int first_pixel() const {
        return pair * n + index;
    }

    /* Row t + r2 j shares its line with row t + r2 (r1 - 1 - j), as a column's points are paired.
     * The middle rows of an odd r1 get 0: they are taken twice, and the second is left aside. */
    __device__ __forceinline__ int rows_to_partner() const {
        return (r1 - 1 - 2 * (int)task::over_r2(pair)) * r2;
    }

    __device__ __forceinline__ int to_partner() const {
        return rows_to_partner() * n;
    }

    __device__ __forceinline__ bool has_partner() const {
        return (task::fixed && r1 % 2 == 0) || to_partner() != 0;
    }

    __device__ __forceinline__ crk_tally tally_pixels(int pass, uint32_t notes) const {
        const int first = task::slice * n * n + first_pixel();
        return counter(pass).tally({first, r2, notes},
                                   {first + to_partner(), r2, has_partner() ? notes : 0});
    }

    /* Returns its notes. The rows are `pitch` apart. */
    __device__ __forceinline__ uint32_t load_rows(points &v, const float *pixels, int pitch) const {
        pixels += pair * pitch + index;
        auto own_row = task::walk_inwards(pixels, r2, r1);
        auto partner = task::walk_inwards(pixels + rows_to_partner() * pitch, r2, r1);
        crk_accesses own = {};
        v.for_each(r1, [&](float2 &point, int j, uint32_t bit) {
            point = {__ldcs(own_row.next(bit)), __ldcs(partner.next(bit))};
            own.note(j);
        });
        return own.notes;
    }

    /* The same for one of the few boxes that cross the micrograph's border. Its pixels beyond that
     * are taken out of the count of those inside. */
    __device__ __forceinline__ uint32_t load_across_border(points &v, crk_shared_row spare) const {
        const crk_box box(a, task::ticket.image, n);
        const float *micrograph = (const float *)task::ticket.plane;
        const float fill = crk_window_fill(&a.job, task::ticket.image, a.fill, a.fill_value);
        uint32_t beyond = 0;
        const auto load = [&](int column, int row, bool counts) {
            const bool within = box.holds(column, row);
            beyond += !within && counts;
            return within || a.window.repeats_edge ? __ldg(micrograph + box.nearest(column, row))
                                                   : fill;
        };
        crk_accesses own = {};
#pragma unroll 2
        for (int j = 0; j < r1; j++) {
            spare[j] = {load(index + r2 * j, pair, true),
                        load(index + r2 * j, pair + rows_to_partner(), has_partner())};
            own.note(j);
        }
        counter(CRK_PASS_PIXELS_IN).move_outside(beyond);
        v.take(r1, spare);
        return own.notes;
    }

    __device__ __forceinline__ void weigh_background(points &v) const {
        const crk_background_level level(a.job, task::ticket.image);
        const float *weights = a.pixel_weights + first_pixel();
        auto own_row = task::walk_inwards(weights, r2, r1);
        auto partner = task::walk_inwards(weights + to_partner(), r2, r1);
        v.for_each(r1, [&](float2 &point, int, uint32_t bit) {
            point = {level.weigh(point.x, __ldg(own_row.next(bit))),
                     level.weigh(point.y, __ldg(partner.next(bit)))};
        });
    }

    /* `spare` is the thread's own part of the exchange. */
    __device__ __forceinline__ crk_tally load_pixels(points &v, crk_shared_row spare) const {
        const float *pixels = (const float *)task::ticket.plane;
        int pitch = n;
        bool whole = true;
        if (crk_does<Factors>(a, CRK_EXTRACTS)) {
            const crk_box box(a, task::ticket.image, n);
            pitch = box.x.end;
            pixels += box.y.corner * pitch + box.x.corner;
            whole = box.is_whole();
        }
        const uint32_t notes = whole ? load_rows(v, pixels, pitch) : load_across_border(v, spare);

        if (a.subtracts_level) {
            const float level = crk_level_of_image<Factors>(a, task::ticket.image, n);
            v.for_each(r1, [&](float2 &point, int, uint32_t) {
                point = {point.x - level, point.y - level};
            });
        } else if (crk_does<Factors>(a, CRK_POWERS)) {
            weigh_background(v);
        }
        return tally_pixels(CRK_PASS_PIXELS_IN, notes);
    }

    __device__ __forceinline__ crk_tally store_pixels(points &v) const {
        float *pixels = (float *)task::ticket.plane + first_pixel();
        auto own_row = task::walk_inwards(pixels, r2, r1);
        auto partner = task::walk_inwards(pixels + to_partner(), r2, r1);
        crk_accesses own = {};
        crk_finite_watch watch;
        v.for_each(r1, [&](const float2 &point, int j, uint32_t bit) {
            float *beside = partner.next(bit);
            __stcs(own_row.next(bit), point.x);
            if (has_partner()) {
                __stcs(beside, point.y);
            }
            own.note(j);
            watch.see(point.x);
            watch.see(point.y);
        });
        if (watch.found()) {
            watch.report(crk_record_of(&a.job, task::ticket.image));
        }
        return tally_pixels(CRK_PASS_PIXELS_OUT, own.notes);
    }

    /* Thread 0 takes its negative frequencies one place on, so that each store is of whole
     * sectors. */
    __device__ __forceinline__ crk_tally store_spectrum(points &z) const {
        const int k = index;
        const int opposite = k == 0 ? 0 : r1 - k;
        auto up = task::walk_columns(pair, false, k);
        auto down = task::walk_columns(pair, true, opposite);
        crk_accesses positive = {task::element(2 * a.columns, k, pair), r1 * pairs};
        crk_accesses negative = {task::element(2 * a.columns, a.columns + opposite, pair),
                                 r1 * pairs};
        float2 before = z.low[0];
        const auto store = [&](float2 low, float2 high, int m) {
            float2 *low_place = up.next();
            float2 *high_place = down.next();
            if (r1 * m < a.columns - k) {
                __stcg(low_place, low);
                positive.note(m);
            }
            if (r1 * m < a.columns - opposite) {
                __stcg(high_place, k == 0 ? before : high);
                negative.note(m);
            }
            before = high;
        };
#pragma unroll
        for (int m = 0; m < points::most_pairs; m++) {
            if (m >= r2 / 2 || task::none_kept_from(m, a.columns)) {
                break;
            }
            store(z.low[m], z.high[m], m);
        }
        if (r1 * (r2 / 2) < a.columns) {
            const float2 last = r2 % 2 == 1 ? z.middle() : before;
            store(last, last, r2 / 2);
        }
        return counter(CRK_PASS_ROWS_OUT).tally(positive, negative);
    }

    /* It takes column 0 only as a positive one, and column n/2 only as a negative one. */
    __device__ __forceinline__ crk_tally load_spectrum(points &z) const {
        const int k = index;
        const int positives = min(a.columns, (n + 1) / 2);
        const int lines = positives + a.columns - 1;

        crk_accesses positive = {task::element(lines, k, pair), r1 * pairs};
        crk_accesses negative = {task::element(lines, positives + r1 - k - 1, pair), r1 * pairs};
        z.clear();
        task::for_each_kept(z, k, positives, a.columns - 1, task::walk_columns(pair, false, k),
                            task::walk_columns(pair, true, r1 - k), positive, negative,
                            [](float2 &value, const float2 *place) { value = __ldcg(place); });
        return counter(CRK_PASS_INVERSE_ROWS_IN).tally(positive, negative);
    }
};

#endif
