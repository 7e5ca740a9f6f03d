/* The processes that run one job together: MPI's ranks in cryokern-mpi (cli/run/ranks_mpi.c), and a
 * single one in cryokern (cli/run/ranks_single.c). Only the main thread calls these, and those
 * that exchange data must be called by every rank in the same order. */
#ifndef CRK_CLI_RUN_RANKS_H
#define CRK_CLI_RUN_RANKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct rank_info {
    int rank, size;
    int node_rank, node_size; /* among those on this machine */
    bool launched;            /* by a launcher, which may have bound each rank to a few cores */
} rank_info;

/* What the launcher says, for a process that must know before start_ranks(). */
bool will_be_first_rank(void);

void start_ranks(int *argc, char ***argv);

/* Returns the exit status of the whole job. */
int finish_ranks(int status);

rank_info this_rank(void);

/* Replaces each value by its sum over the ranks. */
void sum_over_ranks(int64_t *values, int count);

/* Copies rank 0's bytes to all. */
void broadcast_to_ranks(void *data, size_t bytes);

/* Fills rank 0's `all` with each rank's bytes in turn. */
void gather_from_ranks(const void *mine, void *all, size_t bytes);

static inline bool is_first_rank(void) {
    return this_rank().rank == 0;
}

/* Whether `ok` holds on every rank. */
static inline bool all_ranks_agree(bool ok) {
    int64_t failures = !ok;
    sum_over_ranks(&failures, 1);
    return ok && failures == 0;
}

#endif
