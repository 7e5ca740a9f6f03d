/* One thread's share of a line, and the two halves of that line's transform.
 *
 * A line of n = r1 r2 points is transformed in two halves, with an exchange through shared memory
 * between them. In space, thread t of r2 holds the points t + r2 j. In frequency, thread k of r1
 * holds the coefficients k + r1 m.
 *
 * Only the butterflies are compiled for each factor. All that loads and stores points is compiled
 * once, for a count that it learns at run time. Registers cannot be indexed then, so the points lie
 * folded, in pairs from both ends: a loop can stop after any pair, and a coefficient's sign is
 * known from its register. */
#ifndef CRK_KERNELS_CUDA_FFT_POINTS_CUH
#define CRK_KERNELS_CUDA_FFT_POINTS_CUH

#include "kernels/cuda/fft/fft.cuh"
#include "kernels/cuda/fft/long_prime.cuh"

/* A thread's points in shared memory, `step` elements apart. */
struct crk_shared_row {
    float2 *first;
    int step;

    __device__ __forceinline__ float2 &operator[](int j) const {
        return *(float2 *)((char *)first + j * (step * (int)sizeof(float2)));
    }

    /* Keeps a general kernel from working out the places once, ahead of the code of all factors. */
    template <int r, bool fixed>
    __device__ __forceinline__ crk_shared_row only_for() const {
        int own = step;
        if (!fixed) {
            asm volatile("/* %1 */" : "+r"(own) : "n"(r));
        }
        return {first, own};
    }
};

/* Up to `most` points. */
template <int most, bool fixed>
struct crk_points {
    static constexpr int most_pairs = most / 2;
    float2 low[(most + 1) / 2], high[most_pairs]; /* points j and r - 1 - j */

    /* Of an odd count, which leaves this place free. */
    __device__ __forceinline__ float2 &middle() {
        return low[(most - 1) / 2];
    }

    /* Calls each(low, high, j) for the pairs among r points. */
    template <class Each>
    __device__ __forceinline__ void for_each_pair(int r, Each each) {
#pragma unroll
        for (int j = 0; j < most_pairs; j++) {
            if (j > 0 && j >= r / 2) {
                break;
            }
            each(low[j], high[j], j);
        }
    }

    /* Calls each(point, j, bit) for r points, with the bit of crk_bit_of_point() as a mask. */
    template <class Each>
    __device__ __forceinline__ void for_each(int r, Each each) {
        for_each_pair(r, [&](float2 &one, float2 &other, int j) {
            each(one, j, 1U << j);
            each(other, r - 1 - j, 1U << (31 - j));
        });
        if (r % 2 == 1) {
            each(middle(), r / 2, 1U << CRK_MIDDLE_BIT);
        }
    }

    /* Registers cannot be indexed, so a loop that is not unrolled leaves its points in the thread's
     * own part of the exchange, and this fetches them. */
    __device__ __forceinline__ void take(int r, crk_shared_row spare) {
        for_each(r, [&](float2 &point, int j, uint32_t) { point = spare[j]; });
    }

    /* A compiler that saw these zeros would write them again before each way out of a loop. */
    template <int r = most>
    __device__ __forceinline__ void clear() {
        const auto clear_one = [](float2 &point) {
            asm volatile("mov.f32 %0, 0f00000000; mov.f32 %1, 0f00000000;"
                         : "=f"(point.x), "=f"(point.y));
        };
#pragma unroll
        for (int j = 0; j < r; j++) {
            clear_one(at<r>(j));
        }
    }

    template <int r>
    __device__ __forceinline__ float2 &at(int j) {
        return 2 * j + 1 == r ? middle() : 2 * j < r ? low[j] : high[r - 1 - j];
    }

    /* The first half of a transform takes the points from the registers to the exchange, and the
     * second brings them back.  */
    template <int r>
    __device__ __forceinline__ void transform(bool second_half, crk_shared_row own_exchange,
                                              crk_shared_row own_turns) {
        const crk_shared_row exchange = own_exchange.only_for<r, fixed>();
        const crk_shared_row turns = own_turns.only_for<r, fixed>();
        const auto read = [&] {
#pragma unroll
            for (int j = 0; j < r; j++) {
                at<r>(j) = exchange[j];
            }
        };
        if (second_half) {
            read();
        }
        float2 v[r];
#pragma unroll
        for (int j = 0; j < r; j++) {
            v[j] = at<r>(j);
        }
        if constexpr (crk_is_long_prime(r)) {
            /* It needs all its points to the end, so its results wait in the exchange. */
            crk_long_prime_dft(v, [&](int j, float2 value) {
                exchange[j] = second_half ? value : value * turns[j];
            });
            if (second_half) {
                read();
            } else {
                clear<r>();
            }
        } else {
            crk_dft(v);
#pragma unroll
            for (int j = 0; j < r; j++) {
                at<r>(j) = v[j];
            }
        }
        if (second_half || crk_is_long_prime(r)) {
            return;
        }
        /* With places that it learns at run time, the compiler loads no turn ahead of a store. */
        constexpr int lag = fixed ? 0 : 3;
#pragma unroll
        for (int j = 0; j < r + lag; j++) {
            if (j > 0 && j < r) {
                at<r>(j) = at<r>(j) * turns[j];
            }
            if (j >= lag) {
                exchange[j - lag] = at<r>(j - lag);
            }
        }
    }
};

#endif
