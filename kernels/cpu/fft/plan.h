/* A complex transform of as many lines at once as a vector has lanes.
 *
 * Element j of all the lines is one vector of real parts and one of imaginary parts, so a butterfly
 * needs no shuffle and fills vectors of any width. Such a transform is several times as fast as
 * FFTW's repeatable plans, which serve the lengths with a large prime factor. */
#ifndef CRK_KERNELS_CPU_FFT_PLAN_H
#define CRK_KERNELS_CPU_FFT_PLAN_H

#include <fftw3.h>

#include "common/stage.h"
#include "kernels/cpu/fft/prime_plan.h"

enum { CRK_CPU_MAX_RADIX = 257, CRK_CPU_MAX_RADICES = 24, CRK_CPU_PRIMES = 32 };

typedef struct crk_cpu_root {
    float re, im;
} crk_cpu_root;

typedef struct crk_cpu_fft {
    int64_t length;
    int radix_count;
    int radices[CRK_CPU_MAX_RADICES];
    crk_cpu_root *roots;                   /* exp(-2 pi i j / length) */
    crk_cpu_prime *primes[CRK_CPU_PRIMES]; /* by radix, for those that have blocks */
    fftwf_plan fftw;                       /* if not NULL, instead of the above */

    /* The transform works in place and leaves frequency k at position[k]. It serves as the inverse
     * too, whose element j is its frequency -j, so position[length] repeats position[0]. */
    int32_t *position;
} crk_cpu_fft;

/* `fft` starts as zeros, and is fit for crk_cpu_free_fft() also if memory runs out. */
bool crk_cpu_plan_fft(crk_cpu_fft *fft, int64_t length, int width);
void crk_cpu_free_fft(crk_cpu_fft *fft);

#endif
