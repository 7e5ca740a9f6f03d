/* What one thread does on one leg of a task: it takes its points, does one half of a transform or
 * two with the gain between them, and leaves them. */
#ifndef CRK_KERNELS_CUDA_FFT_LEG_CUH
#define CRK_KERNELS_CUDA_FFT_LEG_CUH

#include "kernels/cuda/fft/columns.cuh"
#include "kernels/cuda/fft/gain.cuh"
#include "kernels/cuda/fft/own.cuh"
#include "kernels/cuda/fft/rows.cuh"

/* What a block keeps in shared memory, and its arguments. */
struct crk_fft_block {
    const crk_fft_arguments &a;
    crk_task_counts &counts;
    const crk_ticket &ticket;
    float2 *turns, *exchange;
    float &twice_the_sum; /* of an image, until thread 0 has the registers to record its level */
};

/* plan() gives the leg's crk_leg_plan, which a general kernel has no registers to hold. */
template <class Factors, class Plan>
struct crk_thread_on_leg : crk_fft_block {
    static constexpr bool fixed = Factors::fixed;

    Plan plan;
    crk_points<Factors::most, fixed> &v;
    unsigned line;
    int index;     /* among the line's threads */
    float2 *first; /* of its points in the exchange */

    __device__ __forceinline__ crk_task<Factors> task() const {
        return {a, counts, ticket};
    }
    __device__ __forceinline__ crk_row<Factors> row() const {
        return {task(), (int)line, index};
    }
    __device__ __forceinline__ crk_column<Factors> column() const {
        return {task(), line, index};
    }
    __device__ __forceinline__ crk_coefficients<Factors> coefficients() const {
        const crk_column<Factors> own = column();
        return {own, own.kx, own.ky, index};
    }

    /* Its part of the exchange is free while its points are in the registers. */
    __device__ __forceinline__ crk_shared_row spare() const {
        const crk_leg_plan &leg = plan();
        return {first, leg.step << leg.bundle_log2};
    }
    __device__ __forceinline__ crk_own_coefficients<Factors> own_coefficients() const {
        const crk_column<Factors> own = column();
        return {own, own.kx, own.ky, index, spare()};
    }

    template <crk_points_place place>
    __device__ __forceinline__ crk_tally load_from() const {
        if constexpr (place == CRK_IN_PIXELS) {
            return row().load_pixels(v, spare());
        } else if constexpr (place == CRK_IN_ROW_OF_SLOT) {
            return row().load_spectrum(v);
        } else if constexpr (place == CRK_IN_COLUMN_OF_SLOT) {
            return column().part_rows(v);
        } else if constexpr (place == CRK_IN_SLICES) {
            return column().load_slices(v);
        } else {
            return crk_does<Factors>(a, CRK_DRAWS) ? own_coefficients().draw(v)
                                                   : column().load_band(v);
        }
    }

    template <crk_points_place place>
    __device__ __forceinline__ crk_tally store_to() const {
        if constexpr (place == CRK_IN_PIXELS) {
            return row().store_pixels(v);
        } else if constexpr (place == CRK_IN_ROW_OF_SLOT) {
            return row().store_spectrum(v);
        } else if constexpr (place == CRK_IN_COLUMN_OF_SLOT) {
            return column().join_rows(v);
        } else if constexpr (place == CRK_IN_SLICES) {
            return column().store_slices(v);
        } else {
            if (crk_does<Factors>(a, CRK_POWERS)) {
                take_out_mean();
                return own_coefficients().store_powers(v);
            }
            return column().store_band(v);
        }
    }

    /* Loads or stores at a place that is known only at run time. */
    template <bool stores>
    __device__ __forceinline__ crk_tally access(crk_points_place place) const {
#define CRK_AT(where)                                                                              \
    if constexpr (stores) {                                                                        \
        return store_to<where>();                                                                  \
    } else {                                                                                       \
        return load_from<where>();                                                                 \
    }
        switch (place) {
        case CRK_IN_PIXELS:
            CRK_AT(CRK_IN_PIXELS)
        case CRK_IN_ROW_OF_SLOT:
            CRK_AT(CRK_IN_ROW_OF_SLOT)
        case CRK_IN_COLUMN_OF_SLOT:
            CRK_AT(CRK_IN_COLUMN_OF_SLOT)
        case CRK_IN_SLICES:
            CRK_AT(CRK_IN_SLICES)
        default:
            CRK_AT(CRK_IN_BAND)
        }
#undef CRK_AT
    }

    __device__ __forceinline__ void count(crk_tally accesses) const {
        task().counter(plan().pass).add(accesses);
    }

    template <int r>
    __device__ __forceinline__ void transform(bool second_half, const crk_leg_plan &leg) const {
        v.template transform<r>(second_half, {first, leg.step << leg.bundle_log2},
                                {turns + index * leg.first, leg.step});
    }

    __device__ __forceinline__ void transform(bool second_half) const {
        const crk_leg_plan &leg = plan();
        Factors::choose(leg.factor, [&](auto r) { transform<r.value>(second_half, leg); });
    }

    __device__ __forceinline__ void take_out_mean() const {
        if (a.records_mean && line == 0 && index == 0) {
            twice_the_sum = v.low[0].x;
            v.low[0].x *= 0; /* which keeps a NaN */
        }
    }

    __device__ __forceinline__ crk_taken apply_gain(crk_column_zones zones) const {
        take_out_mean();
        if (crk_does<Factors>(a, CRK_OWN_GAINS)) {
            own_coefficients().apply_gains(v);
        }
        return coefficients().apply_gain(v, zones);
    }

    __device__ __forceinline__ void count_zones(crk_taken taken, crk_column_zones zones) const {
        if (a.zoned_pass >= 0) {
            coefficients().count(taken, zones);
        }
    }

    __device__ __forceinline__ void apply_and_count_gain() const {
        if (plan().applies_gain) {
            const crk_column_zones zones = coefficients().zones();
            count_zones(apply_gain(zones), zones);
        }
    }

    __device__ __forceinline__ void run(crk_points_place from) const {
        from == CRK_IN_EXCHANGE ? transform(true) : count(access<false>(from));
        apply_and_count_gain();
        plan().to == CRK_IN_EXCHANGE ? transform(false) : count(access<true>(plan().to));
    }

    /* The same with one copy of the butterflies for both halves. Two copies of the largest do not
     * fit in the instruction cache. */
    __device__ __forceinline__ void run_compactly(crk_points_place from) const {
        if (from != CRK_IN_EXCHANGE) {
            count(access<false>(from));
        }
#pragma unroll 1
        for (bool second_half = from == CRK_IN_EXCHANGE;; second_half = false) {
            transform(second_half);
            if (!second_half) {
                return;
            }
            apply_and_count_gain();
            if (plan().to != CRK_IN_EXCHANGE) {
                return count(access<true>(plan().to));
            }
        }
    }

    /* The same for a fixed kernel. Its legs are those of a whole filter, but for the middle of the
     * columns in one that does only half. It has the registers to ask for the zones early, but only
     * to count them late. */
    __device__ __forceinline__ void run_fixed() const {
        constexpr crk_leg_plan usual = Plan::of(true, true, 0);
        if constexpr (usual.applies_gain) {
            const auto zones = a.applies_gain ? coefficients().zones() : crk_column_zones{};
            a.forward ? transform<usual.factor>(true, plan()) : count(load_from<CRK_IN_BAND>());
            const crk_taken taken = a.applies_gain ? apply_gain(zones) : crk_taken{};
            a.inverse ? transform<usual.factor>(false, plan()) : count(store_to<CRK_IN_BAND>());
            if (a.applies_gain) {
                count_zones(taken, coefficients().zones());
            }
        } else if constexpr (usual.from == CRK_IN_EXCHANGE) {
            transform<usual.factor>(true, plan());
            count(store_to<usual.to>());
        } else {
            count(load_from<usual.from>());
            transform<usual.factor>(false, plan());
        }
    }
};

#endif
