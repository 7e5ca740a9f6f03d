/* One task of any step of fft.cuh.
 *
 * Its lines go from space to frequency, or back, or both, with a barrier at each exchange. No
 * register outlives a barrier, so each part is a plain block-stride loop, and any size of block
 * will do. */
#ifndef CRK_KERNELS_CUDA_FFT_STEP_CUH
#define CRK_KERNELS_CUDA_FFT_STEP_CUH

#include "kernels/cuda/fft/columns.cuh"
#include "kernels/cuda/fft/gain.cuh"
#include "kernels/cuda/fft/rows.cuh"

/* NOLINTBEGIN(bugprone-macro-parentheses): `thread` is declared here */
#define CRK_FOR_EACH_THREAD(thread, count)                                                         \
    _Pragma("unroll 1") for (unsigned thread = threadIdx.x; thread < (count); thread += blockDim.x)
/* NOLINTEND(bugprone-macro-parentheses) */

enum crk_part { CRK_FROM_SPACE, CRK_IN_FREQUENCY, CRK_TO_SPACE };

template <class Factors>
struct crk_step_of_task {
    static constexpr bool fixed = Factors::fixed;
    typedef crk_points<Factors::most> points;

    const crk_fft_arguments &a;
    crk_task_counts &counts;
    const crk_ticket &ticket;
    float2 *turns;
    float2 *exchange;
    int role;

    bool has_columns = role == CRK_COLUMNS;
    bool forward = has_columns ? a.forward : role == CRK_ROWS;
    bool inverse = has_columns ? a.inverse : role == CRK_INVERSE_ROWS;

    __device__ __forceinline__ crk_task<Factors> task() const {
        return {a, counts, ticket};
    }

    /* ---- What each part does with its points ---- */

    __device__ __forceinline__ void load(points &v, bool in_space, int line, int index) const {
        if (!has_columns) {
            const crk_row<Factors> row = {task(), line, index};
            in_space ? row.load_pixels(v) : row.load_spectrum(v);
            return;
        }
        const crk_column<Factors> column = {task(), (unsigned)line, index};
        if (in_space) {
            column.along_z ? column.load_slices(v) : column.part_rows(v);
        } else {
            column.load_band(v);
        }
    }

    __device__ __forceinline__ void store(points &v, bool in_space, int line, int index) const {
        if (!has_columns) {
            const crk_row<Factors> row = {task(), line, index};
            in_space ? row.store_pixels(v) : row.store_spectrum(v);
            return;
        }
        const crk_column<Factors> column = {task(), (unsigned)line, index};
        if (in_space) {
            column.along_z ? column.store_slices(v) : column.join_rows(v);
        } else {
            column.store_band(v);
        }
    }

    /* Thread 0 keeps the image's sum here until it has registers to record it. */
    static __device__ __forceinline__ float &twice_the_sum() {
        __shared__ float kept;
        return kept;
    }

    /* The image's inverse rows wait for this task, so its input is still there. */
    __device__ __forceinline__ void record_level() const {
        const float level = crk_level_of(crk_input_of(&a.job, ticket.image), task().n);
        crk_record_level(a.job, ticket.image, level + twice_the_sum() * a.half_per_pixel);
    }

    /* ---- The parts ---- */

    __device__ __forceinline__ crk_coefficients<Factors> coefficients_of(int line, int k) const {
        const crk_column<Factors> column = {task(), (unsigned)line, k};
        return {column, column.kx, column.ky, k};
    }

    __device__ __forceinline__ void run_thread(int part, unsigned thread) const {
        const bool in_space = part != CRK_IN_FREQUENCY;
        const bool finishes = in_space ? part == CRK_TO_SPACE : forward;
        const bool begins = in_space ? part == CRK_FROM_SPACE : inverse;
        const bool gains = has_columns && !in_space && (fixed ? forward : a.applies_gain);
        const int r1 = task().r1;
        const int r2 = task().r2;
        const int pitch = crk_pitch_of(r2);

        /* Neighbouring threads have neighbouring points of a row, or neighbouring columns. */
        const unsigned stride = has_columns ? CRK_BUNDLE : 1;
        const unsigned within = thread & (stride - 1);
        const unsigned rest = has_columns ? thread / CRK_BUNDLE : thread;
        const unsigned threads = in_space ? r2 : r1;
        const unsigned group = fixed ? rest / threads : (in_space ? a.r2 : a.r1).divide(rest);
        const int index = rest - group * threads;
        const int line = ticket.index * a.lines + group * stride + within;
        if (has_columns && coefficients_of(line, index).kx >= a.columns) {
            return;
        }
        const crk_shared_row own_turns = {turns + (in_space ? index : index * pitch),
                                          in_space ? pitch : 1};
        const crk_shared_row own_exchange = {
            exchange + (group * r1 * pitch + (in_space ? index : index * pitch)) * stride + within,
            own_turns.step * (int)stride};
        const crk_column_zones zones =
            gains ? coefficients_of(line, index).zones() : crk_column_zones{};

        points v;
        if (finishes) {
            Factors::choose(in_space ? r1 : r2,
                            [&](auto r) { v.template finish_transform<r.value>(fixed ? own_exchange : own_exchange.only_for<r.value>()); });
        } else {
            load(v, in_space, line, index);
        }
        crk_taken taken;
        if (gains) {
            if (a.withholds_level && line == 0 && index == 0) {
                twice_the_sum() = v.low[0].x;
                v.low[0].x *= 0; /* which keeps a NaN */
            }
            const auto coefficients = coefficients_of(line, index);
            taken = coefficients.apply_gain(v, zones);
            if (!fixed && a.zoned_pass >= 0) {
                coefficients.count(taken, zones);
            }
        }
        if (begins) {
            Factors::choose(in_space ? r1 : r2, [&](auto r) {
                v.template begin_transform<r.value>(fixed ? own_exchange : own_exchange.only_for<r.value>(), fixed ? own_turns : own_turns.only_for<r.value>());
            });
        } else {
            store(v, in_space, line, index);
        }
        if (fixed && gains && a.zoned_pass >= 0) {
            const auto coefficients = coefficients_of(line, index);
            coefficients.count(taken, coefficients.zones());
        }
    }

    /* A fixed kernel has a copy of this for each role and part, and a general one has one for all.
     */
    __device__ __forceinline__ void run() const {
        const unsigned lines =
            has_columns ? a.lines : min(a.lines, task().pairs - ticket.index * a.lines);
#pragma unroll(fixed ? 3 : 1)
        for (int part = CRK_FROM_SPACE; part <= CRK_TO_SPACE; part++) {
            if (part == CRK_FROM_SPACE ? !forward : part == CRK_TO_SPACE && !inverse) {
                continue;
            }
            if (part == CRK_IN_FREQUENCY && has_columns && a.zoned_pass >= 0) {
                crk_skip_columns(task());
            }
            if (part == CRK_IN_FREQUENCY ? forward : part == CRK_TO_SPACE) {
                __syncthreads();
            }
            const unsigned threads = lines * (part == CRK_IN_FREQUENCY ? task().r1 : task().r2);
            CRK_FOR_EACH_THREAD(thread, threads) {
                run_thread(part, thread);
            }
        }
        if (has_columns && a.withholds_level && ticket.index == 0 && threadIdx.x == 0) {
            record_level();
        }
    }
};

#endif
