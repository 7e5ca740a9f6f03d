/* One task of any step of fft.cuh, leg by leg.
 *
 * No register outlives a barrier, so each leg is a plain block-stride loop, any size of block will
 * do, and a general kernel can choose each leg's code by its own factor. */
#ifndef CRK_KERNELS_CUDA_FFT_STEP_CUH
#define CRK_KERNELS_CUDA_FFT_STEP_CUH

#include "kernels/cuda/fft/leg.cuh"

/* A leg's plan, nearly all of it in constants. */
template <class Factors, int role, int leg>
struct crk_fixed_plan {
    const crk_fft_arguments &a;

    static __host__ __device__ constexpr crk_leg_plan of(bool forward, bool inverse,
                                                         int band_pass) {
        return crk_plan_leg({forward, inverse, false, forward, band_pass, 0},
                            {Factors::r1, Factors::r2}, role, leg);
    }
    __device__ __forceinline__ crk_leg_plan operator()() const {
        return of(a.forward, a.inverse, a.band_pass);
    }
};

template <class Factors>
struct crk_step_runner : crk_fft_block {
    static constexpr bool fixed = Factors::fixed;
    typedef crk_points<Factors::most, fixed> points;

    /* No points are needed from one turn of a loop to the next, but a general kernel's compiler
     * cannot tell, and holds their registers anyway. This way it can at least work in them. */
    points &lasting;

    /* Neighbouring threads have neighbouring points of a row, or the columns of a bundle. */
    template <class Plan>
    __device__ __forceinline__ void run_thread(Plan plan, unsigned thread) const {
        const crk_leg_plan &leg = plan();
        const unsigned rest = thread >> leg.bundle_log2;
        const unsigned within = thread - (rest << leg.bundle_log2);
        const unsigned group = fixed ? rest / leg.threads.value : leg.threads.divide(rest);
        const int index = rest - group * leg.threads.value;
        const unsigned line = ticket.first_line + (group << leg.bundle_log2) + within;
        const bool unused =
            fixed ? line >= (unsigned)a.columns
                  : line >= (unsigned)a.last_bundle && within > (a.columns - 1U) % CRK_BUNDLE;
        if (leg.bundle_log2 != 0 && unused) {
            return;
        }
        const int line_length = fixed ? Factors::longest_line : a.line_length;
        float2 *first =
            exchange + ((group * line_length + index * leg.first) << leg.bundle_log2) + within;
        points own;
        const crk_thread_on_leg<Factors, Plan> work = {*this, plan,  fixed ? own : lasting,
                                                       line,  index, first};
        if constexpr (fixed) {
            work.run_fixed();
        } else if constexpr (Factors::most > 24) {
            work.run_compactly(leg.from);
        } else {
            work.run(leg.from);
        }
    }

    template <class Plan>
    __device__ __forceinline__ void run_leg(Plan plan) const {
        if (plan().from == CRK_IN_EXCHANGE) {
            __syncthreads();
        }
        CRK_FOR_EACH_THREAD(thread, (unsigned)(ticket.lines * plan().threads.value)) {
            run_thread(plan, thread);
        }
    }

    /* This fills the columns' wait for their first exchange. */
    __device__ __forceinline__ void count_skipped() const {
        if (a.zoned_pass >= 0) {
            crk_skip_columns(crk_task<Factors>{a, counts, ticket});
        }
    }

    /* The image's inverse rows wait for this task, so its input is still there. */
    __device__ __forceinline__ void record_level() const {
        if (a.records_mean && ticket.index == 0 && threadIdx.x == 0) {
            const float level =
                crk_level_of_image<Factors>(a, ticket.image, a.r1.value * a.r2.value);
            const double gain = crk_does<Factors>(a, CRK_OWN_GAINS)
                                    ? crk_gain_of_mean(&a.table, &a.ctf, &a.job, ticket.image)
                                    : 1;
            crk_record_level(a.job, ticket.image, level + twice_the_sum * a.half_per_pixel, gain);
        }
    }

    /* A fixed kernel has a copy of each leg for each role. */
    template <int role>
    __device__ __forceinline__ void run_fixed() const {
        const crk_fixed_plan<Factors, role, CRK_IN_FREQUENCY> middle = {a};
        if (middle().from == CRK_IN_EXCHANGE) {
            run_leg(crk_fixed_plan<Factors, role, CRK_FROM_SPACE>{a});
        }
        if (role == CRK_COLUMNS) {
            count_skipped();
        }
        run_leg(middle);
        if (middle().to == CRK_IN_EXCHANGE) {
            run_leg(crk_fixed_plan<Factors, role, CRK_TO_SPACE>{a});
        }
        if (role == CRK_COLUMNS) {
            record_level();
        }
    }

    /* A general kernel has one for all, and a register to draw its next ticket ahead of the last.
     */
    template <class Draw>
    __device__ __forceinline__ void run_general(Draw draw_ticket) const {
#pragma unroll 1
        for (int leg = a.steps[ticket.role].first_leg;; leg++) {
            const auto plan = [&]() -> const crk_leg_plan & { return a.legs[crk_unhoisted(leg)]; };
            if (leg == CRK_COLUMNS * CRK_LEGS + CRK_IN_FREQUENCY) {
                count_skipped();
            }
            if (plan().to != CRK_IN_EXCHANGE) {
                draw_ticket();
            }
            run_leg(plan);
            if (plan().to != CRK_IN_EXCHANGE) {
                break;
            }
        }
        if (ticket.role == CRK_COLUMNS) {
            record_level();
        }
    }
};

#endif
