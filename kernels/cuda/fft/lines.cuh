/* The three steps of fft.cuh, for one task.
 *
 * A line of n = r1 r2 points is transformed in two halves, with an exchange through shared memory
 * between them. In space, thread t of r2 holds the points t + r2 j. In frequency, thread k of r1
 * holds the coefficients k + r1 m. No register outlives a barrier, so each half is a plain
 * block-stride loop, and any size of block will do. */
#ifndef CRK_KERNELS_CUDA_FFT_LINES_CUH
#define CRK_KERNELS_CUDA_FFT_LINES_CUH

#include "kernels/cuda/fft/butterflies.cuh"
#include "kernels/cuda/fft/counter.cuh"
#include "kernels/cuda/fft/fft.cuh"
#include "kernels/cuda/runtime/access.cuh"
#include "kernels/cuda/runtime/level.cuh"

/* NOLINTBEGIN(bugprone-macro-parentheses): `thread` is declared here */
#define CRK_FOR_EACH_THREAD(thread, count)                                                         \
    _Pragma("unroll 1") for (unsigned thread = threadIdx.x; thread < (count); thread += blockDim.x)
/* NOLINTEND(bugprone-macro-parentheses) */

template <int r1, int r2>
struct crk_task {
    static constexpr int n = r1 * r2;
    static constexpr int stored_columns = n / 2 + 1;
    static constexpr int all_pairs = CRK_PAIRS_OF(r1, r2);
    static constexpr int half = all_pairs / r2; /* the pairs that a thread holds of a column */
    static constexpr int pitch = crk_pitch_of(r2);
    static constexpr int line_length = r1 * pitch;
    static constexpr int mirror = all_pairs * CRK_BUNDLE;      /* from kx to -kx in a slot */
    static constexpr uint32_t whole_column = (1ULL << r2) - 1; /* a bit for each of a thread's */
    static constexpr int bundle_length = 2 * mirror;

    const crk_fft_arguments &a;
    const float2 *turns;
    float2 *exchange;
    crk_task_counts &counts;
    int image;
    int first_line;
    float2 *slot;

    /* ---- One thread's share of a line, whose exchange has its points `stride` apart ---------- */

    template <int stride>
    __device__ __forceinline__ void leave_space(float2 (&points)[r1], float2 *line, int t) const {
        crk_dft(points);
#pragma unroll
        for (int k = 0; k < r1; k++) {
            line[(k * pitch + t) * stride] = k == 0 ? points[0] : points[k] * turns[k * r2 + t];
        }
    }

    template <int stride>
    __device__ __forceinline__ void reach_frequency(float2 (&z)[r2], const float2 *line,
                                                    int k) const {
#pragma unroll
        for (int t = 0; t < r2; t++) {
            z[t] = line[(k * pitch + t) * stride];
        }
        crk_dft(z);
    }

    template <int stride>
    __device__ __forceinline__ void leave_frequency(float2 (&z)[r2], float2 *line, int k) const {
        crk_inverse_dft(z);
#pragma unroll
        for (int t = 0; t < r2; t++) {
            line[(k * pitch + t) * stride] = z[t];
        }
    }

    template <int stride>
    __device__ __forceinline__ void reach_space(float2 (&points)[r1], const float2 *line,
                                                int t) const {
#pragma unroll
        for (int k = 0; k < r1; k++) {
            const float2 point = line[(k * pitch + t) * stride];
            points[k] = k == 0 ? point : point * crk_conjugate(turns[k * r2 + t]);
        }
        crk_inverse_dft(points);
    }

    /* ---- Coverage ---------------------------------------------------------------------------- */

    __device__ __forceinline__ crk_pass_counter counter(int pass) const {
        return {a.job, counts, image, pass};
    }

    /* The passes over a slot number their elements [kx, then -kx][pair]. */
    __device__ __forceinline__ int element(bool negative, int column, int pair) const {
        return ((negative ? a.columns : 0) + column) * all_pairs + pair;
    }

    __device__ __forceinline__ crk_column_zones zones_of(int column, int k) const {
        const uint2 words = __ldg((const uint2 *)a.zones + column * r1 + k);
        return {words.x, words.y};
    }

    /* Thread k's coefficients of a column of the half spectrum, with a bit for each in `taken`.
     * Those of a crop's second half are all inside, as it copies the stop band's zeros too. */
    __device__ __forceinline__ void count_zones(uint32_t taken, bool forward, int column, int k,
                                                bool skipped_as_stop_band = false) const {
        if (a.zoned_pass < 0) {
            return;
        }
        crk_column_zones zones = {~0U, ~0U};
        if (forward) {
            zones =
                skipped_as_stop_band ? crk_column_zones{0, 0} : zones_of(crk_unhoisted(column), k);
        }
        crk_accesses row = {k * stored_columns + column, r1 * stored_columns};
#pragma unroll
        for (int m = 0; m < r2; m++) {
            if (taken & 1U << m) {
                row.note(m);
            }
        }
        counter(a.zoned_pass)
            .add(row, __popc(taken & zones.live & ~zones.inside), __popc(taken & ~zones.live));
    }

    /* ---- Rows -------------------------------------------------------------------------------- */

    __device__ unsigned pairs() const {
        return min(a.lines, all_pairs - first_line);
    }

    /* Whether the row of this pixel shares its line. */
    static __device__ bool has_partner(int pixel) {
        return r1 % 2 == 0 || pixel < (n - all_pairs) * n;
    }

    /* Where column first + r1 m lies in a slot, for pair 0. */
    static __device__ __forceinline__ unsigned place(unsigned first, int m) {
        const unsigned column = r1 % CRK_BUNDLE == 0 ? first : first + r1 * m;
        return column / CRK_BUNDLE * bundle_length + column % CRK_BUNDLE +
               (r1 % CRK_BUNDLE == 0 ? m * r1 * n : 0);
    }

    /* Whether no column from r1 m on is kept. To ask at every m would cost more than it saves. */
    __device__ __forceinline__ bool none_kept_from(int m) const {
        return m % 2 == 1 && m > 2 && r1 * m >= a.columns;
    }

    /* Thread k holds kx = k + r1 m in z[m], and -kx = -(r1 - k + r1 m) in z[r2 - 1 - m]. Thread 0
     * takes its negative frequencies one place on, so that each store is of whole sectors. */
    __device__ __forceinline__ void store_row(const float2 (&z)[r2], int pair, int k) const {
        float2 *row = slot + pair * CRK_BUNDLE;
        const int opposite = k == 0 ? 0 : r1 - k;
        crk_accesses positive = {element(false, k, pair), r1 * all_pairs};
        crk_accesses negative = {element(true, opposite, pair), r1 * all_pairs};
#pragma unroll
        for (int m = 0; m < (r2 + 1) / 2; m++) {
            if (none_kept_from(m)) {
                break;
            }
            if (k + r1 * m < a.columns) {
                __stcg(row + place(k, m), z[m]);
                positive.note(m);
            }
            if (opposite + r1 * m < a.columns) {
                __stcg(row + place(opposite, m) + mirror,
                       k == 0 ? z[(r2 - m) % r2] : z[r2 - 1 - m]);
                negative.note(m);
            }
        }
        if (r2 % 2 == 0 && k == 0 && a.columns == stored_columns) {
            __stcg(row + place(0, r2 / 2), z[r2 / 2]);
            __stcg(row + place(0, r2 / 2) + mirror, z[r2 / 2]);
            positive.note(r2 / 2);
            negative.note(r2 / 2);
        }
        counter(CRK_PASS_ROWS_OUT).add(positive, negative);
    }

    /* It takes column 0 only as a positive one, and column n/2 only as a negative one. */
    __device__ __forceinline__ void load_row(float2 (&z)[r2], int pair, int k) const {
        const float2 *row = slot + pair * CRK_BUNDLE;
        const int positive_columns = min(a.columns, (n + 1) / 2);
        crk_accesses positive = {element(false, k, pair), r1 * all_pairs};
        crk_accesses negative = {element(false, positive_columns + r1 - k - 1, pair),
                                 r1 * all_pairs};
#pragma unroll
        for (int m = 0; m < r2; m++) {
            z[m] = {0, 0};
        }
#pragma unroll
        for (int m = 0; m < (r2 + 1) / 2; m++) {
            if (none_kept_from(m)) {
                break;
            }
            if (k + r1 * m < positive_columns) {
                z[m] = __ldcg(row + place(k, m));
                positive.note(m);
            }
            if (r1 - k + r1 * m < a.columns) {
                z[r2 - 1 - m] = __ldcg(row + place(r1 - k, m) + mirror);
                negative.note(m);
            }
        }
        counter(CRK_PASS_INVERSE_ROWS_IN).add(positive, negative);
    }

    __device__ __forceinline__ void rows() const {
        CRK_FOR_EACH_THREAD(thread, pairs() * r2) {
            const int line = thread / r2;
            const int t = thread % r2;
            const int first = (first_line + line) * n + t;
            const float *pixels = crk_input_of(&a.job, image) + first;
            /* A single row is taken twice, and the columns leave the second aside. */
            const float *partner = pixels + (has_partner(first) ? all_pairs * n : 0);
            float2 points[r1];
            crk_accesses own = {first, r2};
#pragma unroll
            for (int j = 0; j < r1; j++) {
                points[j] = {__ldcs(pixels + r2 * j), __ldcs(partner + r2 * j)};
                own.note(j);
            }
            counter(CRK_PASS_PIXELS_IN)
                .add(own, {first + all_pairs * n, r2, has_partner(first) ? own.notes : 0});
            if (a.subtracts_level) {
                const float level = crk_level_of(crk_input_of(&a.job, image), n * n);
#pragma unroll
                for (float2 &point : points) {
                    point = {point.x - level, point.y - level};
                }
            }
            leave_space<1>(points, exchange + line * line_length, t);
        }
        __syncthreads();
        CRK_FOR_EACH_THREAD(thread, pairs() * r1) {
            const int line = thread / r1;
            float2 z[r2];
            reach_frequency<1>(z, exchange + line * line_length, thread % r1);
            store_row(z, first_line + line, thread % r1);
        }
    }

    __device__ __forceinline__ void inverse_rows() const {
        CRK_FOR_EACH_THREAD(thread, pairs() * r1) {
            const int line = thread / r1;
            float2 z[r2];
            load_row(z, first_line + line, thread % r1);
            leave_frequency<1>(z, exchange + line * line_length, thread % r1);
        }
        __syncthreads();
        crk_finite_watch watch;
        CRK_FOR_EACH_THREAD(thread, pairs() * r2) {
            const int line = thread / r2;
            const int t = thread % r2;
            const int first = (first_line + line) * n + t;
            float *pixels = crk_output_of(&a.job, image) + first;
            float2 points[r1];
            reach_space<1>(points, exchange + line * line_length, t);
            crk_accesses own = {first, r2};
            crk_accesses partners = {first + all_pairs * n, r2};
#pragma unroll
            for (int j = 0; j < r1; j++) {
                __stcs(pixels + r2 * j, points[j].x);
                own.note(j);
                if (has_partner(first)) {
                    __stcs(pixels + r2 * j + all_pairs * n, points[j].y);
                    partners.note(j);
                }
                watch.see(points[j].x);
                watch.see(points[j].y);
            }
            counter(CRK_PASS_PIXELS_OUT).add(own, partners);
        }
        watch.report(crk_record_of(&a.job, image));
    }

    /* ---- Columns ----------------------------------------------------------------------------- */

    /* Calls each(column, index, line) for `per_column` threads of each of the task's columns. */
    template <int per_column, class Each>
    __device__ __forceinline__ void for_each_column(Each each) const {
        CRK_FOR_EACH_THREAD(thread, (unsigned)a.lines * per_column) {
            const unsigned bundle = thread / (CRK_BUNDLE * per_column);
            const unsigned within = thread % CRK_BUNDLE;
            const int column = first_line + bundle * CRK_BUNDLE + within;
            if (column < a.columns) {
                each(column, thread / CRK_BUNDLE % per_column,
                     exchange + bundle * CRK_BUNDLE * line_length + within);
            }
        }
    }

    /* With Z = A + i B, Z(k) + conj Z(-k) is 2 A(k), and Z(k) - conj Z(-k) is 2 i B(k). Both rows
     * of a pair belong to one thread, so parting and joining them needs no exchange. */
    __device__ __forceinline__ void begin_column(int column, int t, float2 *line) const {
        crk_accesses taken = {element(false, column, t), r2};
        const float2 *pair = slot + place(column, 0) + t * CRK_BUNDLE;
        float2 points[r1];
#pragma unroll
        for (int j = 0; j < half; j++) {
            const float2 here = __ldcg(pair + j * r2 * CRK_BUNDLE);
            const float2 opposite = crk_conjugate(__ldcg(pair + j * r2 * CRK_BUNDLE + mirror));
            taken.note(j);
            points[j] = here + opposite;
            if (j + half < r1) {
                points[j + half] = crk_times_minus_i(here - opposite);
            }
        }
        counter(CRK_PASS_COLUMNS_IN).add(taken, {element(true, column, t), r2, taken.notes});
        leave_space<CRK_BUNDLE>(points, line, t);
    }

    /* Columns 0 and n/2 are their own mirror images: keeping their real parts makes them Hermitian.
     */
    __device__ __forceinline__ void end_column(int column, int t, const float2 *line) const {
        crk_accesses taken = {element(false, column, t), r2};
        float2 *pair = slot + place(column, 0) + t * CRK_BUNDLE;
        const float imaginary = column == 0 || 2 * column == n ? 0 : 1;
        float2 points[r1];
        reach_space<CRK_BUNDLE>(points, line, t);
#pragma unroll
        for (int j = 0; j < half; j++) {
            const float2 low = points[j];
            const float2 high = j + half < r1 ? points[j + half] : float2{0, 0};
            const float2 real = {low.x, high.x};
            const float2 rest = float2{-high.y, low.y} * imaginary;
            __stcg(pair + j * r2 * CRK_BUNDLE, real + rest);
            __stcg(pair + j * r2 * CRK_BUNDLE + mirror, real - rest);
            taken.note(j);
        }
        counter(CRK_PASS_COLUMNS_OUT).add(taken, {element(true, column, t), r2, taken.notes});
    }

    __device__ __forceinline__ uint32_t apply_gain(float2 (&z)[r2], crk_column_zones zones,
                                                   int column, int k) const {
        uint32_t taken = 0;
        const uint32_t varies = zones.live & (~zones.inside | a.inside_varies);
        const float *gains = a.gains + k * stored_columns + column;
#pragma unroll
        for (int m = 0; m < r2; m++) {
            float gain = (zones.inside & 1U << m) != 0 ? a.scale : 0;
            crk_read<1, CRK_TABLE>(varies, 1U << m, gains + m * r1 * stored_columns, &gain);
            z[m] = z[m] * gain;
            taken |= 1U << m;
        }
        return taken;
    }

    __device__ __forceinline__ float2 *cropped_column(unsigned column) const {
        return a.cropped + crk_unhoisted(image) * a.cropped_length +
               column / CRK_BUNDLE * CRK_BUNDLE * a.cropped_side + column % CRK_BUNDLE;
    }

    __device__ __forceinline__ void store_cropped(const float2 (&z)[r2], int column, int k) const {
        float2 *rows = cropped_column(column) + k * CRK_BUNDLE;
        const int first = column * a.cropped_side + k;
        crk_accesses positive = {first, r1};
        crk_accesses negative = {first + a.cropped_side - r1, -r1};
#pragma unroll
        for (int m = 0; m < r2; m++) {
            if (2 * m < r2 && k + r1 * m <= a.cropped_side / 2) {
                rows[r1 * m * CRK_BUNDLE] = z[m];
                positive.note(m);
            } else if (m >= r2 / 2 && k + r1 * m - n > -a.cropped_side / 2) {
                rows[(r1 * m - n + a.cropped_side) * CRK_BUNDLE] = z[m];
                negative.note(r2 - 1 - m);
            }
        }
        counter(CRK_PASS_CROPPED_OUT).add(positive, negative);
    }

    __device__ __forceinline__ uint32_t load_cropped(float2 (&z)[r2], int column, int k) const {
        uint32_t taken = 0;
#pragma unroll
        for (int m = 0; m < r2; m++) {
            z[m] = __ldcs(cropped_column(column) + (k + r1 * m) * CRK_BUNDLE);
            taken |= 1U << m;
        }
        return taken;
    }

    /* The columns that are left out are shared among the tasks, to be counted. Unless a crop takes
     * one away it counts as stop band, whatever the table says, so that skipping too much shows. */
    __device__ __forceinline__ void skip_columns(bool forward) const {
        for (unsigned i = a.columns * r1 + first_line / a.lines * blockDim.x + threadIdx.x;
             a.zoned_pass >= 0 && i < stored_columns * r1; i += a.tasks[CRK_COLUMNS] * blockDim.x) {
            const int column = i / r1;
            count_zones(whole_column, forward, column, i % r1, column < a.uncropped_columns);
        }
    }

    __device__ __forceinline__ void columns() const {
        const bool forward = a.tasks[CRK_ROWS] > 0;
        const bool inverse = a.tasks[CRK_INVERSE_ROWS] > 0;
        if (forward) {
            for_each_column<r2>(
                [&](int column, int t, float2 *line) { begin_column(column, t, line); });
        }
        /* Thread 0 keeps these until it has registers for them. */
        __shared__ float level;
        __shared__ float twice_the_sum;
        skip_columns(forward);
        __syncthreads();
        for_each_column<r1>([&](int column, int k, float2 *line) {
            float2 z[r2];
            uint32_t taken = 0;
            if (forward) {
                const crk_column_zones zones = zones_of(column, k);
                reach_frequency<CRK_BUNDLE>(z, line, k);
                /* The image's inverse rows wait for this task, so its input is still there. */
                if (a.withholds_level && column == 0 && k == 0) {
                    level = crk_level_of(crk_input_of(&a.job, image), n * n);
                    twice_the_sum = z[0].x;
                    z[0].x *= 0; /* which keeps a NaN */
                }
                taken = apply_gain(z, zones, column, k);
            } else {
                taken = load_cropped(z, column, k);
            }
            if (inverse) {
                leave_frequency<CRK_BUNDLE>(z, line, k);
            } else {
                store_cropped(z, column, k);
            }
            count_zones(taken, forward, column, k);
        });
        if (a.withholds_level && first_line == 0 && threadIdx.x == 0) {
            crk_record_level(a.job, image, level + twice_the_sum * (0.5 / (n * n)));
        }
        if (inverse) {
            __syncthreads();
            for_each_column<r2>(
                [&](int column, int t, float2 *line) { end_column(column, t, line); });
        }
    }
};

#endif
