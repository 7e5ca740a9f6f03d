#include "kernels/cpu/fft/prime_plan.h"

#include <math.h>
#include <stdlib.h>

/* What leads from one part to the next. */
static int multiplier_of(int radix, int parts) {
    int m = 2;
    while (parts == 2 ? m * m % radix != radix - 1 : m * m * m % radix != 1) {
        m++;
    }
    return m;
}

static void order_legs(crk_cpu_prime *prime, int radix, int parts) {
    const int multiplier = multiplier_of(radix, parts);
    unsigned taken = 0;
    int count = 0;
    for (int first = 1; first < radix; first++) {
        if (taken >> first & 1) {
            continue;
        }
        for (int part = 0, j = first; part < parts; part++, j = j * multiplier % radix) {
            prime->legs[part][count] = j;
            taken |= 1U << j | 1U << (radix - j);
        }
        count++;
    }
}

/* From the angles of one element in each distinct block. */
static void combine_halves(crk_cpu_prime *prime, int element, const double *angles) {
    prime->blocks[0][element] = (float)((cos(angles[0]) + cos(angles[1])) / 2);
    prime->blocks[1][element] = (float)((cos(angles[0]) - cos(angles[1])) / 2);
    prime->blocks[2][element] = (float)sin(angles[1]);
    prime->blocks[3][element] = (float)(sin(angles[0]) - sin(angles[1]));
    prime->blocks[4][element] = (float)(-sin(angles[0]) - sin(angles[1]));
}

static void combine_thirds(crk_cpu_prime *prime, int element, const double *angles) {
    for (int first = 0; first < 8; first += 4) {
        double (*const wave)(double) = first == 0 ? cos : sin;
        const double a = wave(angles[0]), b = wave(angles[1]), c = wave(angles[2]);
        const double mean = (a + b + c) / 3;
        prime->blocks[first][element] = (float)mean;
        prime->blocks[first + 1][element] = (float)(b - mean);
        prime->blocks[first + 2][element] = (float)(a - b);
        prime->blocks[first + 3][element] = (float)(c - b);
    }
}

crk_cpu_prime *crk_cpu_plan_prime(int radix) {
    crk_cpu_prime *prime = calloc(1, sizeof *prime);
    if (prime == NULL) {
        return NULL;
    }
    const int parts = radix % 3 == 1 ? 3 : 2;
    const int side = radix / 2 / parts;
    order_legs(prime, radix, parts);
    for (int element = 0; element < side * side; element++) {
        double angles[3] = {0};
        for (int part = 0; part < parts; part++) {
            const int power = prime->legs[part][element / side] * prime->legs[0][element % side];
            angles[part] = -2 * M_PI * (power % radix) / radix;
        }
        (parts == 2 ? combine_halves : combine_thirds)(prime, element, angles);
    }
    return prime;
}
