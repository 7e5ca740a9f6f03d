/* The ranks of an MPI job. A failed MPI call aborts the job, which is MPI's default. */
#include "cli/run/ranks.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cli/text.h"

static rank_info world = {.launched = true};

/* Open MPI's mpirun sets the first of these, and MPICH's and Slurm's launchers one of the others.
 */
bool will_be_first_rank(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    const char *rank = NULL;
    for (size_t i = 0; !rank && i < sizeof names / sizeof *names; i++) {
        rank = getenv(names[i]);
    }
    return !rank || strcmp(rank, "0") == 0;
}

void start_ranks(int *argc, char ***argv) {
    int provided = 0;
    MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &world.node_rank);
    MPI_Comm_size(node, &world.node_size);
    MPI_Comm_free(&node);
    hold_errors();
    if (world.rank != 0) {
        mute_warnings(true);
        needed(freopen("/dev/null", "w", stdout));
    }
}

/* The lowest rank that met an error speaks for all. */
int finish_ranks(int status) {
    int speaker = has_failed() ? world.rank : world.size;
    MPI_Allreduce(MPI_IN_PLACE, &speaker, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (speaker == world.rank) {
        release_errors();
    }
    MPI_Allreduce(MPI_IN_PLACE, &status, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Finalize();
    return status;
}

rank_info this_rank(void) {
    return world;
}

/* MPI's own wait spins, which would take a core from the workers of the ranks not yet done. */
void sum_over_ranks(int64_t *values, int count) {
    static const struct timespec pause = {.tv_nsec = 500000};
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD, &request);
    int done = 0;
    while (MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done) {
        nanosleep(&pause, NULL);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void broadcast_to_ranks(void *data, size_t bytes) {
    MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

void gather_from_ranks(const void *mine, void *all, size_t bytes) {
    MPI_Gather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}
