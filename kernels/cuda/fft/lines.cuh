/* The three steps of fft.cuh, for one task.
 *
 * A line of n = r1 r2 points is transformed in two halves, with an exchange through shared memory
 * between them. In space, thread t of r2 holds the points t + r2 j. In frequency, thread k of r1
 * holds the coefficients k + r1 m. No register outlives a barrier, so each half is a plain
 * block-stride loop, and any size of block will do. */
#ifndef CRK_KERNELS_CUDA_FFT_LINES_CUH
#define CRK_KERNELS_CUDA_FFT_LINES_CUH

#include "kernels/cuda/fft/butterflies.cuh"
#include "kernels/cuda/fft/fft.cuh"
#include "kernels/cuda/level.cuh"
#include "kernels/cuda/runtime/coverage.cuh"

/* NOLINTBEGIN(bugprone-macro-parentheses): `thread` is declared here */
#define CRK_FOR_EACH_THREAD(thread, count)                                                         \
    _Pragma("unroll 1") for (unsigned thread = threadIdx.x; thread < (count); thread += blockDim.x)
/* NOLINTEND(bugprone-macro-parentheses) */

template <int r1, int r2>
struct crk_task {
    static constexpr int n = r1 * r2;
    static constexpr int stored_columns = n / 2 + 1;
    static constexpr int all_pairs = crk_pairs_of(r1, r2);
    static constexpr int half = all_pairs / r2; /* the pairs that a thread holds of a column */
    static constexpr int pitch = crk_pitch_of(r2);
    static constexpr int line_length = r1 * pitch;
    static constexpr int mirror = all_pairs * CRK_BUNDLE; /* from kx to -kx in a slot */
    static constexpr int bundle_length = 2 * mirror;

    const crk_fft_arguments &a;
    const float2 *turns;
    float2 *exchange;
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

    /* The elements first + stride i, whose zones are bit i of `zones`. */
    template <int count, int stride>
    __device__ __forceinline__ void tally_strided(crk_thread_tally<uint32_t> &tally, int pass,
                                                  int first, crk_column_zones zones,
                                                  int elements) const {
        if (crk_tallies_singly(a.work)) {
#pragma unroll 1
            for (int i = 0; i < count; i++) {
                const int zone = 2 - (zones.inside >> i & 1) - (zones.live >> i & 1);
                tally.visit(a.work, image, pass, (crk_zone)zone, first + stride * i, elements);
            }
            return;
        }
        tally.inside += __popc(zones.inside);
        tally.edge += __popc(zones.live & ~zones.inside);
        tally.outside += count - __popc(zones.live);
        tally.checksum += (unsigned)(count * first + stride * (count * (count - 1) / 2));
    }

    __device__ __forceinline__ void tally_pixels(crk_thread_tally<uint32_t> &tally, int pass,
                                                 int first) const {
        const crk_column_zones inside = {(1U << r1) - 1, (1U << r1) - 1};
        tally_strided<r1, r2>(tally, pass, first, inside, n * n);
        if (has_partner(first)) {
            tally_strided<r1, r2>(tally, pass, first + all_pairs * n, inside, n * n);
        }
    }

    __device__ __forceinline__ crk_column_zones tally_column(crk_thread_tally<uint32_t> &tally,
                                                             int column, int k) const {
        const uint2 words = __ldg((const uint2 *)a.zones + column * r1 + k);
        const crk_column_zones zones = {words.x, words.y};
        if (a.tallied_as >= 0) {
            tally_strided<r2, r1 * stored_columns>(tally, a.tallied_as, k * stored_columns + column,
                                                   zones, n * stored_columns);
        }
        return zones;
    }

    __device__ crk_counts *total(int pass) const {
        return &a.work.records.of(image)->pass[pass];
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

    /* Thread k holds kx = k + r1 m in z[m], and -kx = -(r1 - k + r1 m) in z[r2 - 1 - m]. Thread 0
     * takes its negative frequencies one place on, so that each store is of whole sectors. */
    __device__ __forceinline__ void store_row(const float2 (&z)[r2], float2 *pair, int k) const {
        const int opposite = k == 0 ? 0 : r1 - k;
#pragma unroll
        for (int m = 0; m < (r2 + 1) / 2; m++) {
            if (k + r1 * m < a.columns) {
                __stcg(pair + place(k, m), z[m]);
            }
            if (opposite + r1 * m < a.columns) {
                __stcg(pair + place(opposite, m) + mirror,
                       k == 0 ? z[(r2 - m) % r2] : z[r2 - 1 - m]);
            }
        }
        if (r2 % 2 == 0 && k == 0 && a.columns == stored_columns) {
            __stcg(pair + place(0, r2 / 2), z[r2 / 2]);
            __stcg(pair + place(0, r2 / 2) + mirror, z[r2 / 2]);
        }
    }

    __device__ __forceinline__ void load_row(float2 (&z)[r2], const float2 *pair, int k) const {
#pragma unroll
        for (int m = 0; m < (r2 + 1) / 2; m++) {
            z[m] = k + r1 * m < a.columns ? __ldcg(pair + place(k, m)) : float2{0, 0};
            /* The middle one of an odd number is positive for some threads and negative for others.
             */
            const float2 otherwise = 2 * m + 1 == r2 ? z[m] : float2{0, 0};
            z[r2 - 1 - m] =
                r1 - k + r1 * m < a.columns ? __ldcg(pair + place(r1 - k, m) + mirror) : otherwise;
        }
    }

    __device__ __forceinline__ void rows() const {
        crk_thread_tally<uint32_t> tally;
        CRK_FOR_EACH_THREAD(thread, pairs() * r2) {
            const int line = thread / r2;
            const int t = thread % r2;
            const int first = (first_line + line) * n + t;
            const float *pixels = a.work.input.of(image) + first;
            /* A single row is taken twice, and the columns leave the second aside. */
            const float *partner = pixels + (has_partner(first) ? all_pairs * n : 0);
            float2 points[r1];
#pragma unroll
            for (int j = 0; j < r1; j++) {
                points[j] = {__ldcs(pixels + r2 * j), __ldcs(partner + r2 * j)};
            }
            if (a.takes_level) {
                const float level = crk_level_of(a.work.input.of(image), n * n);
#pragma unroll
                for (float2 &point : points) {
                    point = {point.x - level, point.y - level};
                }
            }
            tally_pixels(tally, CRK_PASS_FORWARD, first);
            leave_space<1>(points, exchange + line * line_length, t);
        }
        tally.flush<true>(total(CRK_PASS_FORWARD));
        __syncthreads();
        CRK_FOR_EACH_THREAD(thread, pairs() * r1) {
            const int line = thread / r1;
            float2 z[r2];
            reach_frequency<1>(z, exchange + line * line_length, thread % r1);
            store_row(z, slot + (first_line + line) * CRK_BUNDLE, thread % r1);
        }
    }

    __device__ __forceinline__ void inverse_rows() const {
        CRK_FOR_EACH_THREAD(thread, pairs() * r1) {
            const int line = thread / r1;
            float2 z[r2];
            load_row(z, slot + (first_line + line) * CRK_BUNDLE, thread % r1);
            leave_frequency<1>(z, exchange + line * line_length, thread % r1);
        }
        __syncthreads();
        crk_thread_tally<uint32_t> tally;
        crk_finite_watch watch;
        CRK_FOR_EACH_THREAD(thread, pairs() * r2) {
            const int line = thread / r2;
            const int t = thread % r2;
            const int first = (first_line + line) * n + t;
            float *pixels = a.work.output.of(image) + first;
            float2 points[r1];
            reach_space<1>(points, exchange + line * line_length, t);
#pragma unroll
            for (int j = 0; j < r1; j++) {
                __stcs(pixels + r2 * j, points[j].x);
                if (has_partner(first)) {
                    __stcs(pixels + r2 * j + all_pairs * n, points[j].y);
                }
                watch.see(points[j].x);
                watch.see(points[j].y);
            }
            tally_pixels(tally, CRK_PASS_INVERSE, first);
        }
        tally.flush<true>(total(CRK_PASS_INVERSE));
        watch.report(a.work.records.of(image));
    }

    /* ---- Columns ----------------------------------------------------------------------------- */

    /* Calls each(column, index, line) for `per_column` threads of each of the task's columns. */
    template <int per_column, class Each>
    __device__ __forceinline__ void for_each_column(Each each) const {
        const unsigned bundles = (min(a.lines, a.columns - first_line) - 1) / CRK_BUNDLE + 1;
        CRK_FOR_EACH_THREAD(thread, bundles * CRK_BUNDLE * per_column) {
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
        const float2 *pair = slot + place(column, 0) + t * CRK_BUNDLE;
        float2 points[r1];
#pragma unroll
        for (int j = 0; j < half; j++) {
            const float2 here = __ldcg(pair + j * r2 * CRK_BUNDLE);
            const float2 opposite = crk_conjugate(__ldcg(pair + j * r2 * CRK_BUNDLE + mirror));
            points[j] = here + opposite;
            if (j + half < r1) {
                points[j + half] = crk_times_minus_i(here - opposite);
            }
        }
        leave_space<CRK_BUNDLE>(points, line, t);
    }

    /* Columns 0 and n/2 are their own mirror images: keeping their real parts makes them Hermitian.
     */
    __device__ __forceinline__ void end_column(int column, int t, const float2 *line) const {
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
        }
    }

    __device__ __forceinline__ void apply_gain(float2 (&z)[r2], crk_column_zones zones, int column,
                                               int k) const {
        const uint32_t varies = zones.live & (~zones.inside | a.inside_varies);
        const float *gains = a.gains + k * stored_columns + column;
#pragma unroll
        for (int m = 0; m < r2; m++) {
            float gain = (zones.inside & 1U << m) != 0 ? a.scale : 0;
            if ((varies & 1U << m) != 0) {
                gain = __ldg(gains + m * r1 * stored_columns);
            }
            z[m] = z[m] * gain;
        }
    }

    __device__ __forceinline__ float2 *cropped_column(unsigned column) const {
        return a.cropped.of(image) + column / CRK_BUNDLE * CRK_BUNDLE * a.cropped_side +
               column % CRK_BUNDLE;
    }

    __device__ __forceinline__ void store_cropped(const float2 (&z)[r2], int column, int k) const {
        float2 *rows = cropped_column(column) + k * CRK_BUNDLE;
#pragma unroll
        for (int m = 0; m < r2; m++) {
            if (2 * m < r2 && k + r1 * m <= a.cropped_side / 2) {
                rows[r1 * m * CRK_BUNDLE] = z[m];
            } else if (m >= r2 / 2 && k + r1 * m - n > -a.cropped_side / 2) {
                rows[(r1 * m - n + a.cropped_side) * CRK_BUNDLE] = z[m];
            }
        }
    }

    __device__ __forceinline__ void columns() const {
        const bool forward = a.tasks[CRK_ROWS] > 0;
        const bool inverse = a.tasks[CRK_INVERSE_ROWS] > 0;
        crk_thread_tally<uint32_t> tally;
        /* The columns that are left out are shared among the tasks, to be counted. */
        for (unsigned i = a.columns * r1 + first_line / a.lines * blockDim.x + threadIdx.x;
             i < stored_columns * r1; i += a.tasks[CRK_COLUMNS] * blockDim.x) {
            tally_column(tally, i / r1, i % r1);
        }
        if (forward) {
            for_each_column<r2>(
                [&](int column, int t, float2 *line) { begin_column(column, t, line); });
        }
        __syncthreads();
        for_each_column<r1>([&](int column, int k, float2 *line) {
            const crk_column_zones zones = tally_column(tally, column, k);
            float2 z[r2];
            if (forward) {
                reach_frequency<CRK_BUNDLE>(z, line, k);
                /* The image's inverse rows wait for this task, so its input is still there. */
                if (a.takes_level && column == 0 && k == 0) {
                    z[0].x += crk_level_of(a.work.input.of(image), n * n) * (2 * n * n);
                }
                apply_gain(z, zones, column, k);
            } else {
#pragma unroll
                for (int m = 0; m < r2; m++) {
                    z[m] = __ldcs(cropped_column(column) + (k + r1 * m) * CRK_BUNDLE);
                }
            }
            if (inverse) {
                leave_frequency<CRK_BUNDLE>(z, line, k);
            } else {
                store_cropped(z, column, k);
            }
        });
        if (a.tallied_as >= 0) {
            tally.flush(total(a.tallied_as));
        }
        if (inverse) {
            __syncthreads();
            for_each_column<r2>(
                [&](int column, int t, float2 *line) { end_column(column, t, line); });
        }
    }
};

#endif
