/* Eight host threads make, run and free plans of their own at once. */
#include <pthread.h>
#include <stdio.h>

#include "tests/compute/suite.h"

enum { THREADS = 8, ROUNDS = 6 };

typedef struct worker {
    int number;
    pthread_t thread;
    pthread_barrier_t *barrier;
    crk_options options;
    fixture f;
    outcome alone;
} worker;

/* All threads fail between two barriers, and each must still read its own message. */
static void check_own_message(worker *w) {
    char words[32];
    crk_plan *plan = NULL;
    (void)snprintf(words, sizeof words, "shape is -%d x", w->number + 1);
    pthread_barrier_wait(w->barrier);
    const crk_status status =
        crk_plan_create(&plan, (crk_shape){-w->number - 1, 1, 1}, NULL, 0, NULL);
    pthread_barrier_wait(w->barrier);
    REFUSES(status, CRK_ERROR_ARGUMENT, words);
}

static void *work(void *argument) {
    worker *w = argument;
    check_own_message(w);
    for (int round = 0; round < ROUNDS; round++) {
        const run_mode mode =
            round % 2 ? (run_mode){.name = "host"} : native_mode(w->options.backend);
        outcome o = run_case(&w->f, w->options, mode);
        check_same(&o, &w->alone);
        outcome_free(&o);
    }
    return NULL;
}

static void run_threads(crk_options options) {
    worker workers[THREADS];
    pthread_barrier_t barrier;
    cr_assert_eq(pthread_barrier_init(&barrier, NULL, THREADS), 0);
    for (int i = 0; i < THREADS; i++) {
        worker *w = &workers[i];
        const int64_t side = i % 2 ? 64 : 40 + i;
        *w = (worker){.number = i, .barrier = &barrier, .options = options};
        w->options.threads = 1 + i % 3;
        w->f = fixture_of(&(test_case){
            "threads",
            {side, side, 1},
            5 + i,
            .steps = {LOWPASS(8 + i, .edge = 2), NORMALIZE(12), MASK(10 + i, .edge = 3),
                      MASK(15, .fill = CRK_FILL_NOISE, .per_image = CRK_PER_IMAGE_CENTER)}});
        w->alone = run_case(&w->f, w->options, native_mode(options.backend));
    }
    for (int i = 0; i < THREADS; i++) {
        cr_assert_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        outcome_free(&workers[i].alone);
        fixture_free(&workers[i].f);
    }
    pthread_barrier_destroy(&barrier);
}

ON_ALL(eight_threads, run_threads(options))
