/* The spot check. Coverage counts cannot see arithmetic, or inside cuFFT and FFTW, so every run
 * compares an image of each recipe with the reference, unless that would slow it down. */
#ifndef CRK_CLI_RUN_SPOT_CHECK_H
#define CRK_CLI_RUN_SPOT_CHECK_H

#include <pthread.h>

#include "cli/run/job.h"
#include "cli/run/totals.h"

/* Of one plan, shared by all workers. */
typedef struct spot_check {
    pthread_mutex_t lock; /* held by the worker that makes it */
    int64_t least_place;  /* in a batch, of an image that is still worth checking */
    bool failed;
} spot_check;

/* For a job that has no workers. */
bool spot_check_is_due(const job *input, const recipe *steps);

/* For each of the job's recipes, one for its usual plan and one for its other: that of its inner
 * boxes, or of the low-pass before a mask is made. To be freed. */
spot_check *create_spot_checks(const job *input);

static inline spot_check *spot_check_of(spot_check *all, const recipe *steps, bool other) {
    return &all[2 * steps->number + other];
}

/* Returns the image of the batch that the caller is to check, or -1. After any other answer
 * end_spot_check() is due. */
int64_t begin_spot_check(spot_check *self, const crk_batch *batch, const recipe *steps);
void end_spot_check(spot_check *self, bool failed);

/* Waits for any of a recipe that is under way, so that no stack is committed ahead of its verdict.
 */
bool spot_checks_allow_commit(spot_check *all, const recipe *steps);

/* Why a finished run made none. */
const char *why_no_spot_check(const job *input, const totals *counts);

/* "passed: 1 image within..." or "not made: ...". */
phrase describe_spot_check(const job *input, const totals *counts);

#endif
