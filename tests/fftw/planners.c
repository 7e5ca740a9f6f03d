/* planners [host]
 *
 * Threads make and free plans that need FFTW's planner, all at once. With `host`, one more thread
 * calls that planner itself, and is inside it when the library makes its first plan. A race in it
 * corrupts the heap, and so ends the program. */
#include <fftw3.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "cryokern.h"

enum { THREADS = 6, ROUNDS = 60, LONGEST = 4096 };

static atomic_int host_plans;
static atomic_bool done;

static void *plan_as_host(void *unused) {
    static fftw_complex wide[LONGEST];
    static fftwf_complex narrow[LONGEST];
    for (int length = 1000; !done; length = length % (LONGEST - 1) + 1) {
        fftw_destroy_plan(fftw_plan_dft_1d(length, wide, wide, FFTW_FORWARD, FFTW_ESTIMATE));
        fftwf_destroy_plan(fftwf_plan_dft_1d(length, narrow, narrow, FFTW_FORWARD, FFTW_ESTIMATE));
        host_plans++;
    }
    return unused;
}

/* The CPU back end leaves to FFTW the sides that have a large prime factor. */
static void *plan_with_library(void *argument) {
    static const int64_t primes[] = {257, 263, 269, 271, 277, 281, 283};
    const int number = *(const int *)argument;
    const crk_step step = crk_step_round(CRK_STEP_LOWPASS, 9, 2);
    crk_options options = crk_default_options();
    options.threads = 1;
    for (int round = 0; round < ROUNDS; round++) {
        options.backend = round % 2 ? CRK_BACKEND_CPU : CRK_BACKEND_REFERENCE;
        const crk_shape shape = {primes[(number + round) % 7], 2 + round + number, 1};
        crk_plan *plan = NULL;
        if (crk_plan_create(&plan, shape, &step, 1, &options) != CRK_OK) {
            (void)fprintf(stderr, "%s\n", crk_last_error());
            abort();
        }
        crk_plan_destroy(plan);
    }
    return NULL;
}

static void start(pthread_t *thread, void *(*work)(void *), void *argument) {
    if (pthread_create(thread, NULL, work, argument) != 0) {
        abort();
    }
}

int main(int argc, char **argv) {
    const bool with_host = argc > 1;
    pthread_t host;
    if (with_host) {
        start(&host, plan_as_host, NULL);
        while (host_plans == 0) {
            sched_yield();
        }
    }
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        start(&threads[i], plan_with_library, &numbers[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    done = true;
    if (with_host) {
        pthread_join(host, NULL);
    }
    printf("%s: %d plans of the library's beside %d of the host's\n", argv[0], THREADS * ROUNDS,
           2 * host_plans);
    return EXIT_SUCCESS;
}
