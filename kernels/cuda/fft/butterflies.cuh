/* Discrete Fourier transforms of a few points, held in one thread's registers. The compiler unrolls
 * them for each length, and every index and root of unity is a constant. */
#ifndef CRK_KERNELS_CUDA_FFT_BUTTERFLIES_CUH
#define CRK_KERNELS_CUDA_FFT_BUTTERFLIES_CUH

#include <cuda_runtime.h>
#include <math.h>

#define CRK_UNROLLED static __device__ __forceinline__

CRK_UNROLLED float2 operator+(float2 a, float2 b) {
    return {a.x + b.x, a.y + b.y};
}

CRK_UNROLLED float2 operator-(float2 a, float2 b) {
    return {a.x - b.x, a.y - b.y};
}

CRK_UNROLLED float2 operator*(float2 a, float b) {
    return {a.x * b, a.y * b};
}

CRK_UNROLLED float2 operator*(float2 a, float2 b) {
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

CRK_UNROLLED float2 crk_conjugate(float2 a) {
    return {a.x, -a.y};
}

CRK_UNROLLED float2 crk_times_minus_i(float2 a) {
    return {a.y, -a.x};
}

/* cos and sin of 2 pi k / n, from their series, as the library's are not constant expressions. */
template <int n>
struct crk_roots {
    float cosine[n], sine[n];

    __host__ __device__ constexpr crk_roots() : cosine(), sine() {
        for (int k = 0; k < n; k++) {
            double sums[4] = {0, 0, 0, 0};
            double term = 1;
            for (int power = 0; power < 48; power++) {
                sums[power % 4] += term;
                term *= 2 * M_PI * k / n / (power + 1);
            }
            cosine[k] = (float)(sums[0] - sums[2]);
            sine[k] = (float)(sums[1] - sums[3]);
        }
    }
};

/* value exp(-2 pi i k / n), for k < n. */
template <int n>
CRK_UNROLLED float2 crk_turned(float2 value, int k) {
    constexpr crk_roots<n> roots;
    if (4 * k % n != 0) {
        return value * float2{roots.cosine[k], -roots.sine[k]};
    }
    const float2 quarter = 4 * k / n % 2 == 1 ? crk_times_minus_i(value) : value;
    return 2 * k >= n ? float2{-quarter.x, -quarter.y} : quarter;
}

/* The factor to split off a length: all its powers of one prime if that leaves any other, else 4 or
 * the prime itself. */
static __host__ __device__ constexpr int crk_first_factor(int n) {
    int prime = 2;
    while (n % prime != 0) {
        prime++;
    }
    int power = prime;
    while (n % (power * prime) == 0) {
        power *= prime;
    }
    return power < n ? power : (n > 4 && prime == 2 ? 4 : prime);
}

/* An odd prime length. Points k and n - k share their cosines and sines. */
template <int n>
CRK_UNROLLED void crk_prime_dft(float2 (&v)[n]) {
    constexpr crk_roots<n> roots;
    float2 sums[n / 2 + 1];
    float2 differences[n / 2 + 1];
    const float2 first = v[0];
#pragma unroll
    for (int j = 1; j <= n / 2; j++) {
        sums[j] = v[j] + v[n - j];
        differences[j] = v[j] - v[n - j];
        v[0] = v[0] + sums[j];
    }
#pragma unroll
    for (int k = 1; k <= n / 2; k++) {
        float2 even = first + sums[1] * roots.cosine[k];
        float2 odd = differences[1] * roots.sine[k];
#pragma unroll
        for (int j = 2; j <= n / 2; j++) {
            even = even + sums[j] * roots.cosine[j * k % n];
            odd = odd + differences[j] * roots.sine[j * k % n];
        }
        v[k] = even + crk_times_minus_i(odd);
        v[n - k] = even - crk_times_minus_i(odd);
    }
}

/* v(k) becomes the sum of v(j) exp(-2 pi i j k / n). A length of a b is done as b transforms of a
 * and then a of b: by Good and Thomas's permutations if a and b share no factor, and otherwise with
 * Cooley and Tukey's turns between. */
template <int n>
CRK_UNROLLED void crk_dft(float2 (&v)[n]) {
    constexpr int a = crk_first_factor(n);
    constexpr int b = n / a;
    if constexpr (n == 2) {
        const float2 difference = v[0] - v[1];
        v[0] = v[0] + v[1];
        v[1] = difference;
    } else if constexpr (b == 1) {
        crk_prime_dft(v);
    } else {
        constexpr bool coprime = a % 2 == 0 ? b % 2 != 0 : b % a != 0;
        float2 middle[a][b];
#pragma unroll
        for (int j = 0; j < b; j++) {
            float2 column[a];
#pragma unroll
            for (int i = 0; i < a; i++) {
                column[i] = v[coprime ? (b * i + a * j) % n : b * i + j];
            }
            crk_dft(column);
#pragma unroll
            for (int i = 0; i < a; i++) {
                middle[i][j] = coprime ? column[i] : crk_turned<n>(column[i], i * j);
            }
        }
#pragma unroll
        for (int i = 0; i < a; i++) {
            crk_dft(middle[i]);
        }
#pragma unroll
        for (int k = 0; k < n; k++) {
            v[k] = middle[k % a][coprime ? k % b : k / a];
        }
    }
}

#endif
