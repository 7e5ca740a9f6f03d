/* Micrographs in memory, from which workers cut their boxes. */
#ifndef CRK_CLI_RUN_MICROGRAPHS_H
#define CRK_CLI_RUN_MICROGRAPHS_H

#include "cli/run/job.h"
#include "cli/run/totals.h"

/* Held at once, however many threads there are. */
enum { MAX_MICROGRAPHS = 4 };

/* Start from zeros. */
typedef struct micrograph {
    float *pixels;
    int64_t capacity;
    float mean; /* only if a CTF is applied */
} micrograph;

/* Reads into the same memory as before if that is enough, and refuses or replaces pixels that are
 * not finite. */
bool read_micrograph(micrograph *self, const job *whole, const stack *input, totals *counts);
void free_micrograph(micrograph *self, const job *whole);

/* A few micrographs that all workers share. Whichever worker finds a place free reads the next one
 * into it, while the others go on cutting. All but the first and last function may be called from
 * several threads at once. */
typedef struct micrograph_queue micrograph_queue;

/* The queue takes over `inputs`, which are in the order in which they will be cut. */
micrograph_queue *create_queue(const job *whole, const stack **inputs, int64_t count, int places);

/* Reads micrographs for as long as there are places for them. False after any failure. */
bool read_ahead(micrograph_queue *self, totals *counts);

/* Waits until that one of the inputs has been read. NULL after any failure. */
const micrograph *await_micrograph(micrograph_queue *self, int64_t index, totals *counts);

/* Gives its place to a later one. */
void release_micrograph(micrograph_queue *self, int64_t index);

/* Counts as a failure, and so ends every wait. */
void stop_queue(micrograph_queue *self);

void destroy_queue(micrograph_queue *self); /* NULL is allowed */

#endif
