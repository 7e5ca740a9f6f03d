/* The transform of a prime number of points from 19 on.
 *
 * Unrolled, it would fill half of a multiprocessor's instruction cache, so its results come from a
 * loop. Points j and n - j share their cosines and sines. With both the points and the results in
 * the order of the powers of a generator, as Rader has them, the root for point b and result a is
 * number a + b of one short table. */
#ifndef CRK_KERNELS_CUDA_FFT_LONG_PRIME_CUH
#define CRK_KERNELS_CUDA_FFT_LONG_PRIME_CUH

#include "kernels/cuda/fft/butterflies.cuh"

static __host__ __device__ constexpr bool crk_is_long_prime(int n) {
    return n > 17 && crk_first_factor(n) == n;
}

template <int n>
struct crk_powers {
    float2 roots[n]; /* the cosine and sine of 2 pi power / n */
    int powers[n];

    __host__ __device__ constexpr crk_powers() : roots(), powers() {
        constexpr crk_roots<n> of_n;
        int order = 0;
        for (int generator = 2; order < n - 1; generator++) {
            powers[0] = 1;
            for (order = 1; (powers[order] = powers[order - 1] * generator % n) != 1;) {
                order++;
            }
        }
        for (int i = 0; i < n; i++) {
            roots[i] = {of_n.cosine[powers[i]], of_n.sine[powers[i]]};
        }
    }
};

template <int n>
static __constant__ const crk_powers<n> crk_powers_of;

/* Calls keep(k, result k), for some k twice. */
template <int n, class Keep>
CRK_UNROLLED void crk_long_prime_dft(const float2 (&v)[n], Keep keep) {
    constexpr int half = n / 2;
    constexpr int together = half % 2 == 0 ? 2 : 3; /* results that share the loads of roots */
    constexpr crk_powers<n> known;
    float2 sums[half];
    float2 differences[half];
    float2 total = v[0];
#pragma unroll
    for (int b = 0; b < half; b++) {
        sums[b] = v[known.powers[b]] + v[n - known.powers[b]];
        differences[b] = v[known.powers[b]] - v[n - known.powers[b]];
        total = total + sums[b];
    }
    keep(0, total);
#pragma unroll 1
    for (int first = 0; first < half; first += together) {
        const float2 *roots = crk_powers_of<n>.roots + first;
        float2 even[together];
        float2 odd[together];
#pragma unroll
        for (int b = 0; b < half; b++) {
#pragma unroll
            for (int a = 0; a < together; a++) {
                even[a] = (b == 0 ? v[0] : even[a]) + sums[b] * roots[a + b].x;
                odd[a] =
                    b == 0 ? differences[0] * roots[a].y : odd[a] + differences[b] * roots[a + b].y;
            }
        }
#pragma unroll
        for (int a = 0; a < together; a++) {
            const int k = crk_powers_of<n>.powers[first + a];
            keep(k, even[a] + crk_times_minus_i(odd[a]));
            keep(n - k, even[a] - crk_times_minus_i(odd[a]));
        }
    }
}

#endif
