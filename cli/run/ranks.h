/* The processes that run one job together: MPI's ranks in cryokern-mpi (cli/run/ranks_mpi.c), and a
 * team of one in cryokern (cli/run/ranks_single.c). Only the main thread calls these, and those
 * that exchange data must be called by every rank in the same order. */
#ifndef CRK_CLI_RUN_RANKS_H
#define CRK_CLI_RUN_RANKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct team {
    int rank, size;
    int node_rank, node_size; /* among those on this machine */
    bool launched;            /* by a launcher, which may have bound each rank to a few cores */
} team;

void team_start(int *argc, char ***argv);

/* Returns the exit status of the whole team. */
int team_finish(int status);

team this_team(void);

/* Replaces each value by its sum over the ranks. */
void team_sum(int64_t *values, int count);

/* Copies rank 0's bytes to all. */
void team_broadcast(void *data, size_t bytes);

/* Fills rank 0's `all` with each rank's bytes in turn. */
void team_gather(const void *mine, void *all, size_t bytes);

static inline bool team_leads(void) {
    return this_team().rank == 0;
}

/* Whether `ok` holds on every rank. */
static inline bool team_agrees(bool ok) {
    int64_t failures = !ok;
    team_sum(&failures, 1);
    return ok && failures == 0;
}

#endif
