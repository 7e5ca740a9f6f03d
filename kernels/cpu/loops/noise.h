/* The draws of kernels/shared/random.h, a vector at a time. */
#ifndef CRK_KERNELS_CPU_LOOPS_NOISE_H
#define CRK_KERNELS_CPU_LOOPS_NOISE_H

#include "kernels/cpu/vector/normal.h"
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
                   .seed = image->job.seed,
                   .image = (uint64_t)crk_key_of(&image->job, 0),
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
        floats even;
        floats odd;
        box_muller((ints)load_all(at), (ints)load_all(at + WIDTH), &even, &odd);
        floats values[2];
        interleave(self.mean + self.deviation * even, self.mean + self.deviation * odd, &values[0],
                   &values[1]);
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
