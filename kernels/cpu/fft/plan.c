#include "kernels/cpu/fft/plan.h"

#include <math.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/runtime/planner_lock.h"

/* Returns false if a factor is too large. */
static bool factorize(crk_cpu_fft *fft) {
    int64_t left = fft->length;
    while (left % 2 == 0) {
        /* 16 is better made as 4 x 4 than as 8 x 2. */
        const int radix = left % 8 == 0 && left % 32 != 16 ? 8 : left % 4 == 0 ? 4 : 2;
        fft->radices[fft->radix_count++] = radix;
        left /= radix;
    }
    for (int radix = 3; radix <= CRK_CPU_MAX_RADIX; radix += 2) {
        for (; left % radix == 0; left /= radix) {
            fft->radices[fft->radix_count++] = radix;
        }
    }
    return left == 1;
}

/* The digits of k, in reverse. */
static int32_t position_of(const crk_cpu_fft *fft, int64_t k) {
    int64_t position = 0;
    for (int i = 0; i < fft->radix_count; i++) {
        position = position * fft->radices[i] + k % fft->radices[i];
        k /= fft->radices[i];
    }
    return (int32_t)position;
}

static bool plan_radices(crk_cpu_fft *fft) {
    fft->roots = malloc((size_t)fft->length * sizeof *fft->roots);
    for (int64_t j = 0; j < fft->length && fft->roots != NULL; j++) {
        const double angle = -2 * M_PI * (double)j / (double)fft->length;
        fft->roots[j] = (crk_cpu_root){(float)cos(angle), (float)sin(angle)};
        fft->position[j] = position_of(fft, j);
    }
    bool done = fft->roots != NULL;
    for (int radix = 0; radix < CRK_CPU_PRIMES && done; radix++) {
        if (crk_cpu_has_blocks(radix) && fft->length % radix == 0) {
            fft->primes[radix] = crk_cpu_plan_prime(radix);
            done = fft->primes[radix] != NULL;
        }
    }
    return done;
}

static bool plan_fftw(crk_cpu_fft *fft, int width) {
    for (int64_t j = 0; j < fft->length; j++) {
        fft->position[j] = (int32_t)j;
    }
    /* FFTW_ESTIMATE always makes the same plan, and notes only how the arrays are aligned. */
    _Alignas(CRK_CPU_CACHE_LINE) float element[2 * CRK_CPU_CACHE_LINE / sizeof(float)];
    const fftwf_iodim64 line = {fft->length, 2 * width, 2 * width};
    const fftwf_iodim64 lanes = {width, 1, 1};
    crk_lock_fftw_planner();
    fft->fftw = fftwf_plan_guru64_split_dft(1, &line, 1, &lanes, element, element + width, element,
                                            element + width, FFTW_ESTIMATE);
    crk_unlock_fftw_planner();
    return fft->fftw != NULL;
}

bool crk_cpu_plan_fft(crk_cpu_fft *fft, int64_t length, int width) {
    fft->length = length;
    fft->position = calloc((size_t)length + 1, sizeof *fft->position);
    return fft->position != NULL && (factorize(fft) ? plan_radices(fft) : plan_fftw(fft, width));
}

void crk_cpu_free_fft(crk_cpu_fft *fft) {
    if (fft->fftw != NULL) {
        crk_lock_fftw_planner();
        fftwf_destroy_plan(fft->fftw);
        crk_unlock_fftw_planner();
    }
    for (int radix = 0; radix < CRK_CPU_PRIMES; radix++) {
        free(fft->primes[radix]);
    }
    free(fft->roots);
    free(fft->position);
}
