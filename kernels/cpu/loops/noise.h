/* The draws of kernels/shared/random.h, a vector at a time. */
#ifndef CRK_KERNELS_CPU_LOOPS_NOISE_H
#define CRK_KERNELS_CPU_LOOPS_NOISE_H

#include "kernels/cpu/vector/vector.h"
#include "kernels/shared/random.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "random words are packed low one first");

/* Pixels that are drawn together. */
enum { NOISE_BATCH = 64 };

/* The noise of the pixels `begin` to `end - 1`, which often serves the next run too. */
typedef struct noise {
    float *values;
    int64_t begin, end;
    uint64_t seed, image;
    float mean, deviation;
} noise;

INLINE noise start_noise(const crk_cpu_image *image, float mean, float deviation,
                         const crk_cpu_part *part) {
    return (noise){.values = part->lines,
                   .seed = image->options->seed,
                   .image = (uint64_t)image->job.first_image,
                   .mean = mean,
                   .deviation = deviation};
}

/* Philox4x32-10 for HALF groups, as the first and the second word of each pair of pixels. A word
 * lies in the low half of its lane, and nothing reads the high half. */
INLINE void philox(const noise *self, int64_t first_group, words *first, words *second) {
    static const uint64_t steps[] = {0, 1, 2, 3, 4, 5, 6, 7};
    long_words a;
    memcpy(&a, steps, sizeof a);
    a += (uint64_t)first_group;
    long_words b = (a >> 32) + (CRK_STREAM_FILL << 24);
    long_words c = (long_words){0} + self->image;
    long_words d = c >> 32;
    UNROLLED for (uint64_t round = 0; round < 10; round++) {
        const long_words from_a = wide_product(a, PHILOX_M4x32_0);
        const long_words from_c = wide_product(c, PHILOX_M4x32_1);
        a = (from_c >> 32) ^ b ^ (self->seed + round * PHILOX_W32_0);
        b = from_c;
        c = (from_a >> 32) ^ d ^ ((self->seed >> 32) + round * PHILOX_W32_1);
        d = from_a;
    }
    *first = (words)((a & UINT32_MAX) | c << 32);
    *second = (words)((b & UINT32_MAX) | d << 32);
}

/* ln(k / 2^24) as e ln 2 + 2 atanh((m - 1) / (m + 1)), for the m = k / 2^(e + 24) that lies within
 * a factor of sqrt 2 of 1. The series is cut off at 2e-9. */
INLINE floats log_of_fraction(ints k) {
    const int32_t root_half = 0x3F3504F3;
    const ints bits = (ints) __builtin_convertvector(k, floats) - root_half;
    const floats m = (floats)((bits & 0x7FFFFF) + root_half);
    const floats s = (m - 1) / (m + 1);
    const floats s2 = s * s;
    const floats series = 2 + s2 * (2.0F / 3 + s2 * (2.0F / 5 + s2 * (2.0F / 7 + s2 * (2.0F / 9))));
    return __builtin_convertvector((bits >> 23) - 24, floats) * (float)M_LN2 + s * series;
}

/* Of k / 2^24 turns, by Taylor series about the nearest quarter turn, cut off at 3e-8. */
INLINE void cosine_and_sine(ints k, floats *cosine, floats *sine) {
    const ints quarters = (k + (1 << 21)) >> 22;
    const floats t =
        __builtin_convertvector(k - (quarters << 22), floats) * (float)(M_PI * 0x1p-23);
    const floats t2 = t * t;
    const floats c = 1 + t2 * (-0.5F + t2 * (1.0F / 24 + t2 * (-1.0F / 720 + t2 * (1.0F / 40320))));
    const floats s =
        t + t * t2 * (-1.0F / 6 + t2 * (1.0F / 120 + t2 * (-1.0F / 5040 + t2 * (1.0F / 362880))));
    const ints odd = (quarters & 1) != 0;
    const words sign = (words)(quarters & 2) << 30;
    *cosine = (floats)((words)choose(odd, -s, c) ^ sign);
    *sine = (floats)((words)choose(odd, c, s) ^ sign);
}

/* Two short loops keep more in flight than one long one. */
__attribute__((noinline)) static void draw_noise(noise self) {
    float *end = self.values + (self.end - self.begin);
    int64_t group = self.begin / 4;
    for (float *at = self.values; at < end; at += 2 * WIDTH, group += HALF) {
        words first;
        words second;
        philox(&self, group, &first, &second);
        store_all(at, (floats)(first >> 8));
        store_all(at + WIDTH, (floats)(second >> 8));
    }
    for (float *at = self.values; at < end; at += 2 * WIDTH) {
        const floats length = square_root(-2 * log_of_fraction((ints)load_all(at) + 1));
        floats even;
        floats odd;
        cosine_and_sine((ints)load_all(at + WIDTH), &even, &odd);
        floats values[2];
        interleave(self.mean + self.deviation * (length * even),
                   self.mean + self.deviation * (length * odd), &values[0], &values[1]);
        store_all(at, values[0]);
        store_all(at + WIDTH, values[1]);
    }
}

/* Runs come in rising order. */
INLINE const float *noise_at(noise *self, int64_t first, int64_t count) {
    if (first + count > self->end) {
        self->begin = first - first % 4;
        self->end = self->begin + crk_round_up(first + count - self->begin, NOISE_BATCH);
        draw_noise(*self);
    }
    return self->values + (first - self->begin);
}

#endif
