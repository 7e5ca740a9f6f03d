/* The spot check. Coverage counts cannot see arithmetic, or inside cuFFT and FFTW, so every run
 * compares an image of each recipe with the reference, unless that would slow it down. */
#ifndef CRK_CLI_RUN_SPOT_CHECK_H
#define CRK_CLI_RUN_SPOT_CHECK_H

#include <pthread.h>

#include "cli/run/job.h"
#include "cli/run/totals.h"

/* Of one recipe, shared by all workers. */
typedef struct spot_check {
    pthread_mutex_t lock; /* held by the worker that makes it */
    int64_t least_place;  /* in a batch, of an image that is still worth checking */
    bool failed;
} spot_check;

/* One for each of the job's recipes, by their numbers. To be freed. */
spot_check *create_spot_checks(const job *input);

/* Returns the image of the batch that the caller is to check, or -1. After any other answer
 * end_spot_check() is due. */
int64_t begin_spot_check(spot_check *self, const crk_batch *batch, const recipe *steps);
void end_spot_check(spot_check *self, bool failed);

/* Waits if it is under way, so that no stack is committed ahead of its verdict. */
bool spot_check_allows_commit(spot_check *self);

/* Why a finished run made none. */
const char *why_no_spot_check(const job *input, const totals *counts);

/* "passed: 1 image within..." or "not made: ...". */
phrase describe_spot_check(const job *input, const totals *counts);

#endif
