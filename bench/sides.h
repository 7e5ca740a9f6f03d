/* The sides that the fused transform is meant for, and that a sweep goes through. */
#ifndef BENCH_SIDES_H
#define BENCH_SIDES_H

#include <stdbool.h>
#include <stdint.h>

enum { LEAST_SIDE = 64, MOST_SIDE = 1024, MOST_CUBE_SIDE = 512, MOST_FACTOR = 32 };

static inline bool has_two_factors(int64_t side) {
    for (int64_t factor = 2; factor <= MOST_FACTOR; factor++) {
        if (side % factor == 0 && side / factor <= MOST_FACTOR) {
            return true;
        }
    }
    return false;
}

/* Whether it is from 64 to 1024, and a product of two factors up to 32. */
static inline bool is_two_factor_side(int64_t side) {
    return side >= LEAST_SIDE && has_two_factors(side);
}

/* A quarter rounded down to even, and for a side of two such factors to another. */
static inline int64_t quarter_of(int64_t side) {
    int64_t quarter = side < 8 ? 2 : side / 8 * 2;
    while (is_two_factor_side(side) && !has_two_factors(quarter)) {
        quarter -= 2;
    }
    return quarter;
}

/* Whether it has a prime factor over 13, which costs any transform more. */
static inline bool has_large_prime(int64_t side) {
    for (int64_t factor = 2; factor <= 13; factor++) {
        while (side % factor == 0) {
            side /= factor;
        }
    }
    return side > 1;
}

#endif
