/* Vectors of 16 bytes, which the compiler maps to SSE2, NEON or whatever else the CPU has.
 *
 * Its neighbours define the same names. Where a function takes a `count` above 0, it touches only
 * that many lanes, or all if there are fewer. */
#ifndef CRK_KERNELS_CPU_VECTOR_BASELINE_H
#define CRK_KERNELS_CPU_VECTOR_BASELINE_H

#define WIDTH 4
#include "kernels/cpu/vector/types.h"

/* The lanes past `count` are 0. */
INLINE floats load(const float *from, int64_t count) {
    if (count < WIDTH) {
        return (floats){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
    }
    return load_all(from);
}

INLINE void store(float *to, floats value, int64_t count) {
    if (count < WIDTH) {
        to[count > 2 ? 2 : 0] = value[2];
        to[count > 1 ? 1 : 0] = value[1];
        to[0] = value[0];
    } else {
        store_all(to, value);
    }
}

INLINE doubles load_doubles(const float *from, int64_t count) {
    return (doubles){from[0], count > 1 ? from[1] : 0};
}

/* Sets the lanes past `count` to 0. */
INLINE doubles first_doubles(doubles value, int64_t count) {
    return count > 1 ? value : (doubles){value[0], 0};
}

INLINE doubles lower_half(floats value) {
    return (doubles){value[0], value[1]};
}

INLINE doubles upper_half(floats value) {
    return (doubles){value[2], value[3]};
}

INLINE floats join_halves(doubles lower, doubles upper) {
    return (floats){(float)lower[0], (float)lower[1], (float)upper[0], (float)upper[1]};
}

INLINE floats square_root(floats value) {
    return (floats){sqrtf(value[0]), sqrtf(value[1]), sqrtf(value[2]), sqrtf(value[3])};
}

INLINE doubles wide_square_root(doubles value) {
    return (doubles){sqrt(value[0]), sqrt(value[1])};
}

/* Each gives `b` where a lane is a NaN. */
INLINE doubles lesser_doubles(doubles a, doubles b) {
    return (doubles){a[0] < b[0] ? a[0] : b[0], a[1] < b[1] ? a[1] : b[1]};
}

INLINE doubles greater_doubles(doubles a, doubles b) {
    return (doubles){a[0] > b[0] ? a[0] : b[0], a[1] > b[1] ? a[1] : b[1]};
}

/* A bit for each lane in which a > b. */
INLINE unsigned lanes_above(doubles a, doubles b) {
    return (unsigned)(a[0] > b[0]) | (unsigned)(a[1] > b[1]) << 1;
}

/* The low 32 bits of each lane, times `factor`. */
INLINE long_words wide_product(long_words value, uint32_t factor) {
    return (long_words){(uint64_t)(uint32_t)value[0] * factor,
                        (uint64_t)(uint32_t)value[1] * factor};
}

/* A bit for each lane that is not from `low` to `high`, as a NaN is not. */
INLINE unsigned lanes_beyond(floats value, floats low, floats high) {
    const ints bits = ~((value >= low) & (value <= high)) & (ints){1, 2, 4, 8};
    return (unsigned)(bits[0] | bits[1] | bits[2] | bits[3]);
}

/* The lanes of `a` and `b` in turn. */
INLINE void interleave(floats a, floats b, floats *first, floats *second) {
    *first = (floats){a[0], b[0], a[1], b[1]};
    *second = (floats){a[2], b[2], a[3], b[3]};
}

#endif
