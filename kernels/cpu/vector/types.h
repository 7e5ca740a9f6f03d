/* Vectors of WIDTH floats, and what can be said of them in the same way for every CPU. */
#ifndef CRK_KERNELS_CPU_VECTOR_TYPES_H
#define CRK_KERNELS_CPU_VECTOR_TYPES_H

/* Loops rely on inlining to keep vectors in registers and to drop the branches on constants. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

enum { HALF = WIDTH / 2 };

typedef float floats __attribute__((vector_size(4 * WIDTH)));
typedef int32_t ints __attribute__((vector_size(4 * WIDTH)));
typedef double doubles __attribute__((vector_size(4 * WIDTH)));
typedef int64_t longs __attribute__((vector_size(4 * WIDTH)));
typedef uint32_t words __attribute__((vector_size(4 * WIDTH)));
typedef uint64_t long_words __attribute__((vector_size(4 * WIDTH)));

INLINE floats load_all(const float *from) {
    floats value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store_all(float *to, floats value) {
    memcpy(to, &value, sizeof value);
}

/* Adding to zeros would lose the sign of -0. */
INLINE floats splat(float value) {
    return value - (floats){0};
}

/* `chosen` in the lanes where a comparison holds, and `other` elsewhere. */
INLINE floats choose(ints holds, floats chosen, floats other) {
    return (floats)((holds & (ints)chosen) | (~holds & (ints)other));
}

INLINE ints lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    ints lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes;
}

/* first, first + 1, and so on. */
INLINE doubles counting_from(double first) {
    static const double steps[] = {0, 1, 2, 3, 4, 5, 6, 7};
    doubles lanes;
    memcpy(&lanes, steps, sizeof lanes);
    return first + lanes;
}

/* Passes on `value`, and sets bits in `nonfinite` if a lane is not finite. */
INLINE floats checked(floats value, ints *nonfinite) {
    *nonfinite |= (ints)(value * 0);
    return value;
}

INLINE bool any_nonfinite(ints nonfinite) {
    int32_t bits = 0;
    for (int lane = 0; lane < WIDTH; lane++) {
        bits |= nonfinite[lane];
    }
    return (bits & INT32_MAX) != 0;
}

#endif
