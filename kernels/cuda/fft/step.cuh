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

#ifndef ONE_SITE_ABOVE
#define ONE_SITE_ABOVE 32
#endif
template <class Factors>
struct crk_step_runner {
    static constexpr bool fixed = Factors::fixed;
    typedef crk_points<Factors::most, fixed> points;

    const crk_fft_arguments &a;
    crk_task_counts &counts;
    const crk_ticket &ticket;
    float2 *turns, *exchange;
    /* No points are needed from one turn of a loop to the next, but a general kernel's compiler
     * cannot tell, and holds their registers anyway. This way it can at least work in them. */
    points &lasting;

    __device__ __forceinline__ crk_task<Factors> task() const {
        return {a, counts, ticket};
    }

    __device__ __forceinline__ crk_tally load(points &v, crk_points_place from, unsigned line,
                                              int index) const {
        switch (from) {
        case CRK_IN_PIXELS:
            return crk_row<Factors>{task(), (int)line, index}.load_pixels(v);
        case CRK_IN_ROW_OF_SLOT:
            return crk_row<Factors>{task(), (int)line, index}.load_spectrum(v);
        case CRK_IN_COLUMN_OF_SLOT:
            return crk_column<Factors>{task(), line, index}.part_rows(v);
        case CRK_IN_SLICES:
            return crk_column<Factors>{task(), line, index}.load_slices(v);
        default:
            return crk_column<Factors>{task(), line, index}.load_band(v);
        }
    }

    __device__ __forceinline__ crk_tally store(points &v, crk_points_place to, unsigned line,
                                               int index) const {
        switch (to) {
        case CRK_IN_PIXELS:
            return crk_row<Factors>{task(), (int)line, index}.store_pixels(v);
        case CRK_IN_ROW_OF_SLOT:
            return crk_row<Factors>{task(), (int)line, index}.store_spectrum(v);
        case CRK_IN_COLUMN_OF_SLOT:
            return crk_column<Factors>{task(), line, index}.join_rows(v);
        case CRK_IN_SLICES:
            return crk_column<Factors>{task(), line, index}.store_slices(v);
        default:
            return crk_column<Factors>{task(), line, index}.store_band(v);
        }
    }

    __device__ __forceinline__ crk_coefficients<Factors> coefficients_of(unsigned line,
                                                                         int k) const {
        const crk_column<Factors> column = {task(), line, k};
        return {column, column.kx, column.ky, k};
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

    __device__ __forceinline__ crk_taken apply_gain(points &z, crk_column_zones zones,
                                                    unsigned line, int k) const {
        if (a.withholds_level && line == 0 && k == 0) {
            twice_the_sum() = z.low[0].x;
            z.low[0].x *= 0; /* which keeps a NaN */
        }
        return coefficients_of(line, k).apply_gain(z, zones);
    }

    template <class Plan>
    __device__ __forceinline__ void run_thread(Plan plan, unsigned thread) const {
        const crk_leg_plan &leg = plan();
        const unsigned rest = thread >> leg.bundle_log2;
        const unsigned within = thread - (rest << leg.bundle_log2);
        const unsigned group = fixed ? rest / leg.threads.value : leg.threads.divide(rest);
        const int index = rest - group * leg.threads.value;
        const unsigned line = ticket.first_line + (group << leg.bundle_log2) + within;
        if (leg.bundle_log2 != 0 && line >= a.last_bundle &&
            within > (a.columns - 1U) % CRK_BUNDLE) {
            return;
        }
        const int line_length = fixed ? Factors::r1 * crk_pitch_of(Factors::r2) : a.line_length;
        float2 *first =
            exchange + ((group * line_length + index * leg.first) << leg.bundle_log2) + within;
        points own;
        points &v = fixed ? own : lasting;
        const auto transform = [&](bool second_half) {
            const crk_leg_plan &now = plan();
            Factors::choose(now.factor, [&](auto r) {
                v.template transform<r.value>(second_half, {first, now.step << now.bundle_log2},
                                              {turns + index * now.first, now.step});
            });
        };
        const auto take = [&] {
            const crk_tally loaded = load(v, leg.from, line, index);
            task().counter(plan().pass).add(loaded);
        };
        const auto leave = [&] {
            const crk_tally stored = store(v, plan().to, line, index);
            task().counter(plan().pass).add(stored);
        };
        if constexpr (fixed || Factors::most <= ONE_SITE_ABOVE) {
            /* A fixed kernel has the registers to ask for the zones early, but only to count them
             * late. */
            const auto zones = [&] {
                return plan().applies_gain ? coefficients_of(line, index).zones()
                                           : crk_column_zones{};
            };
            const crk_column_zones early = fixed ? zones() : crk_column_zones{};
            leg.from == CRK_IN_EXCHANGE ? transform(true) : take();
            crk_taken taken;
            const auto count = [&](crk_column_zones of) {
                if (a.zoned_pass >= 0) {
                    coefficients_of(line, index).count(taken, of);
                }
            };
            if (plan().applies_gain) {
                const crk_column_zones now = fixed ? early : coefficients_of(line, index).zones();
                taken = apply_gain(v, now, line, index);
                if (!fixed) {
                    count(now);
                }
            }
            plan().to == CRK_IN_EXCHANGE ? transform(false) : leave();
            if (fixed && leg.applies_gain) {
                count(zones());
            }
            return;
        }
        /* The same, with one call of transform() for both halves. */
        if (leg.from != CRK_IN_EXCHANGE) {
            take();
        }
#pragma unroll 1
        for (bool second_half = leg.from == CRK_IN_EXCHANGE;; second_half = false) {
            transform(second_half);
            if (!second_half) {
                return;
            }
            if (plan().applies_gain) {
                const auto zones = coefficients_of(line, index).zones();
                const crk_taken taken = apply_gain(v, zones, line, index);
                if (a.zoned_pass >= 0) {
                    coefficients_of(line, index).count(taken, zones);
                }
            }
            if (plan().to != CRK_IN_EXCHANGE) {
                return leave();
            }
        }
    }

    /* plan() gives the leg's crk_leg_plan, which a general kernel has no registers to hold. */
    template <class Plan>
    __device__ __forceinline__ void run_leg(Plan plan) const {
        if (plan().from == CRK_IN_EXCHANGE) {
            __syncthreads();
        }
        CRK_FOR_EACH_THREAD(thread, (unsigned)(ticket.lines * plan().threads.value)) {
            run_thread(plan, thread);
        }
    }

    /* This fills the wait for the first exchange. */
    __device__ __forceinline__ void count_skipped(int role) const {
        if (role == CRK_COLUMNS && a.zoned_pass >= 0) {
            crk_skip_columns(task());
        }
    }

    /* A fixed kernel has a copy of this for each role, and in it one for each leg. A general kernel
     * has one for all. draw_ticket() is called as early as there is a register for its answer.  */
    template <class Draw>
    __device__ __forceinline__ void run(int role, Draw draw_ticket) const {

        if constexpr (fixed) {
            const crk_fft_work work = {a.forward, a.inverse, false, a.forward, a.band_pass};
            const auto plan = [&](int leg) {
                return crk_plan_leg(work, {Factors::r1, Factors::r2}, role, leg);
            };
            if (plan(CRK_IN_FREQUENCY).from == CRK_IN_EXCHANGE) {
                run_leg([&] { return plan(CRK_FROM_SPACE); });
            }
            count_skipped(role);
            run_leg([&] { return plan(CRK_IN_FREQUENCY); });
            if (plan(CRK_IN_FREQUENCY).to == CRK_IN_EXCHANGE) {
                run_leg([&] { return plan(CRK_TO_SPACE); });
            }
            draw_ticket();
        } else {
#pragma unroll 1
            for (int leg = a.steps[role].first_leg;; leg++) {
                const auto plan = [&]() -> const crk_leg_plan & {
                    return a.legs[crk_unhoisted(leg)];
                };
                if (leg == CRK_COLUMNS * CRK_LEGS + CRK_IN_FREQUENCY) {
                    count_skipped(CRK_COLUMNS);
                }
                if (plan().to != CRK_IN_EXCHANGE) {
                    draw_ticket();
                }
                run_leg(plan);
                if (plan().to != CRK_IN_EXCHANGE) {
                    break;
                }
            }
        }
        if ((fixed ? role : ticket.role) == CRK_COLUMNS && a.withholds_level && ticket.index == 0 &&
            threadIdx.x == 0) {
            record_level();
        }
    }
};

#endif
