/* What the steps of fft.cuh share: a task's place in its image, and the sizes that follow from the
 * factors. Those are constants in a fixed kernel, and arguments in a general one. */
#ifndef CRK_KERNELS_CUDA_FFT_TASK_CUH
#define CRK_KERNELS_CUDA_FFT_TASK_CUH

#include <type_traits>

#include "kernels/cuda/fft/counter.cuh"
#include "kernels/cuda/fft/points.cuh"

/* A kernel for the side first_factor second_factor. */
template <int first_factor, int second_factor, bool with_extras>
struct crk_fixed_factors {
    static constexpr bool fixed = true;
    static constexpr bool has_extras = with_extras;
    static constexpr int r1 = first_factor;
    static constexpr int r2 = second_factor;
    static constexpr int most = r1 > r2 ? r1 : r2;
    static constexpr int longest_line = r1 * crk_pitch_of(r2);
};

/* A kernel for any two factors up to `largest`, which sets its registers. */
template <int largest, bool with_extras>
struct crk_any_factors {
    static constexpr bool fixed = false;
    static constexpr bool has_extras = with_extras;
    static constexpr int r1 = 0;
    static constexpr int r2 = 0;
    static constexpr int most = largest;
    static constexpr int longest_line = largest * crk_pitch_of(largest);

    /* Calls use(r), with r as a constant. */
    template <class Use>
    static __device__ __forceinline__ void choose(int r, Use use) {
#define CRK_CASE(factor)                                                                           \
    case factor:                                                                                   \
        if constexpr ((factor) <= most) {                                                          \
            use(std::integral_constant<int, factor>());                                            \
            return;                                                                                \
        }
#define CRK_FOUR_CASES(first)                                                                      \
    CRK_CASE(first) CRK_CASE((first) + 1) CRK_CASE((first) + 2) CRK_CASE((first) + 3)
        switch (r) {
            CRK_CASE(2)
            CRK_CASE(3)
            CRK_CASE(4)
            CRK_FOUR_CASES(5)
            CRK_FOUR_CASES(9)
            CRK_FOUR_CASES(13)
            CRK_FOUR_CASES(17)
            CRK_FOUR_CASES(21)
            CRK_FOUR_CASES(25)
            CRK_FOUR_CASES(29)
        default:
            __builtin_unreachable();
        }
#undef CRK_FOUR_CASES
#undef CRK_CASE
    }
};

template <class Factors>
static __device__ __forceinline__ bool crk_does(const crk_fft_arguments &a, unsigned extra) {
    return Factors::has_extras && (a.extras & extra) != 0;
}

/* The places of a thread's points, one after another. Left to itself the compiler takes four
 * instructions for each where the stride is not a constant, and here it takes two. */
template <class T, bool constant_stride>
struct crk_walk {
    T *place;
    int stride;

    __device__ __forceinline__ T *next() {
        T *here = place;
        if (constant_stride) {
            place += stride;
        } else {
            asm("add.s64 %0, %0, %1;" : "+l"(place) : "l"(stride * (int64_t)sizeof(T)));
        }
        return here;
    }
};

/* The same in the order of crk_points::for_each(), whose bit tells the end. */
template <class T, bool constant_stride>
struct crk_walk_inwards {
    crk_walk<T, constant_stride> up, down;

    __device__ __forceinline__ T *next(uint32_t bit) {
        return bit <= 1U << CRK_MIDDLE_BIT ? up.next() : down.next();
    }
};

/* A task, as the thread that drew its ticket leaves it in shared memory. */
struct crk_ticket {
    int role; /* CRK_ROLES when there is no more work */
    int image, slice;
    int index, first_line, lines;
    int slot_number;
    float2 *slot;
    void *plane; /* in the input, the band or the output, by role */
};

template <class Factors>
struct crk_task {
    static constexpr bool fixed = Factors::fixed;
    typedef crk_points<Factors::most, fixed> points;

    const crk_fft_arguments &a;
    crk_task_counts &counts;
    const crk_ticket &ticket;

    /* A general kernel makes a new task for each row of accesses. It has no registers for all that
     * the compiler would otherwise work out ahead of its loops. */
    static __device__ __forceinline__ int afresh(int value) {
        return fixed ? value : (int)crk_unhoisted(value);
    }

    int slice = fixed ? 0 : ticket.slice;

    int r1 = fixed ? Factors::r1 : afresh(a.r1.value);
    int r2 = fixed ? Factors::r2 : afresh(a.r2.value);
    int n = r1 * r2;
    int stored_columns = (n >> 1) + 1;
    int pairs = fixed ? CRK_PAIRS_OF(r1, r2) : a.pairs;

    bool along_z = !fixed && a.along_z; /* only the general kernels do maps */

    __device__ __forceinline__ unsigned over_r2(unsigned number) const {
        return fixed ? number / r2 : a.r2.divide(number);
    }

    template <class T>
    static __device__ __forceinline__ crk_walk<T, fixed> walk(T *first, int stride) {
        return {first, stride};
    }

    template <class T>
    static __device__ __forceinline__ crk_walk_inwards<T, fixed> walk_inwards(T *first, int stride,
                                                                              int r) {
        return {{first, stride}, {first + (r - 1) * stride, -stride}};
    }

    __device__ __forceinline__ crk_pass_counter counter(int pass) const {
        return {a.job, counts, ticket.image, pass};
    }

    /* Whether none of a thread's coefficients from number m on is among the lowest `kept`. In a
     * fixed kernel, to ask at every m would cost more than it saves. */
    __device__ __forceinline__ bool none_kept_from(int m, int kept) const {
        return (fixed ? m % 2 == 1 && m > 2 : m > 0) && r1 * m >= kept;
    }

    /* Calls access(coefficient, place) for those of thread k's that are among the frequencies from
     * -negatives to positives - 1. It holds k + r1 m and -(r1 - k + r1 m), which lie `up` and
     * `down` from the ends, and are noted in `positive` and `negative`. */
    template <class Walk, class Access>
    __device__ __forceinline__ void for_each_kept(points &z, int k, int positives, int negatives,
                                                  Walk up, Walk down, crk_accesses &positive,
                                                  crk_accesses &negative, Access access) const {
        const auto both = [&](float2 &low, float2 &high, int m) {
            float2 *low_place = up.next();
            float2 *high_place = down.next();
            if (r1 * m < positives - k) {
                access(low, low_place);
                positive.note(m);
            }
            if (r1 * m <= negatives + k - r1) {
                access(high, high_place);
                negative.note(m);
            }
        };
#pragma unroll
        for (int m = 0; m < points::most_pairs; m++) {
            if (m >= r2 / 2 || none_kept_from(m, max(positives, negatives))) {
                break;
            }
            both(z.low[m], z.high[m], m);
        }
        if (r2 % 2 == 1) {
            both(z.middle(), z.middle(), r2 / 2);
        }
    }

    /* ---- The slot ---------------------------------------------------------------------------- */

    /* A fixed kernel has it as [bundle][kx or -kx][pair][column], which makes all its offsets
     * constants. A general one has [pair][kx or -kx][column], which is the least to work out. */
    int mirror = fixed ? pairs * CRK_BUNDLE : (a.columns + CRK_BUNDLE - 1) & -CRK_BUNDLE;
    int pair_stride = fixed ? CRK_BUNDLE : 2 * mirror;

    /* Columns `first`, first + r1 and so on, in a fixed kernel's bundles. */
    struct bundled_walk {
        float2 *row;
        unsigned first;
        int m = 0;

        __device__ __forceinline__ float2 *next() {
            constexpr int step = Factors::r1;
            constexpr bool whole = step % CRK_BUNDLE == 0;
            constexpr unsigned bundle_length = 2 * CRK_PAIRS_OF(step, Factors::r2) * CRK_BUNDLE;
            const unsigned column = whole ? first : first + step * m;
            const unsigned beyond = whole ? step / CRK_BUNDLE * m * bundle_length : 0;
            m++;
            return row + (column / CRK_BUNDLE * bundle_length + column % CRK_BUNDLE) + beyond;
        }
    };

    /* Columns `first`, first + r1 and so on of one pair, at kx or at -kx. */
    __device__ __forceinline__ auto walk_columns(int pair, bool negative, unsigned first) const {
        const unsigned row = pair * pair_stride + (negative ? mirror : 0);
        if constexpr (fixed) {
            return bundled_walk{ticket.slot + row, first};
        } else {
            return walk(ticket.slot + (row + first), r1);
        }
    }

    /* A pass over the slots numbers its elements [slice][line][pair], with so many lines. */
    __device__ __forceinline__ int element(int lines, int line, int pair) const {
        return (slice * lines + line) * pairs + pair;
    }
};

#endif
