/* The sides that the fused transform is meant for, and that a sweep goes through. */
#ifndef BENCH_SIDES_H
#define BENCH_SIDES_H

#include <stdbool.h>
#include <stdint.h>

enum { LEAST_SIDE = 64, MOST_SIDE = 1024, MOST_CUBE_SIDE = 512, MOST_FACTOR = 32 };

/* Whether it is from 64 to 1024, and a product of two factors up to 32. */
static inline bool is_two_factor_side(int64_t side) {
    for (int64_t factor = 2; side >= LEAST_SIDE && factor <= MOST_FACTOR; factor++) {
        if (side % factor == 0 && side / factor <= MOST_FACTOR) {
            return true;
        }
    }
    return false;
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
