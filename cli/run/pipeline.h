/* Streams ranges of images through the steps. Each worker thread takes a small chunk, reads it,
 * runs it and hands it on, so that the three overlap between threads, a chunk stays in one core's
 * cache, and memory does not grow with the number of images. Boxes are cut from a few micrographs
 * that all workers share. */
#ifndef CRK_CLI_RUN_PIPELINE_H
#define CRK_CLI_RUN_PIPELINE_H

#include "cli/run/worker.h"

/* Where finished chunks go. Worker threads call these, several at once and in any order, but a
 * stack's `open` before its chunks and its `close` after them all. Only `take` is required.
 * `reader` is NULL for a micrograph. */
typedef struct sink {
    void *context;
    bool (*open)(void *context, const stack *input, const crk_reader *reader);
    bool (*take)(void *context, range chunk, const worker *done);
    bool (*close)(void *context, const stack *input, totals *counts);
} sink;

/* The whole of every stack, to be freed. */
range *whole_ranges(const job *input);

/* Runs on every rank, each on its own ranges, of which no two are of one stack. A
 * failure on any rank soon stops all. Adds this rank's counts to `sum`. */
bool run_pipeline(const job *input, const range *ranges, int64_t range_count, sink output,
                  totals *sum);

#endif
