#include <string.h>

#include "cli/run/ranks.h"

bool will_be_first_rank(void) {
    return true;
}

void start_ranks(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
}

int finish_ranks(int status) {
    return status;
}

rank_info this_rank(void) {
    return (rank_info){.size = 1, .node_size = 1};
}

void sum_over_ranks(int64_t *values, int count) {
    (void)values;
    (void)count;
}

void broadcast_to_ranks(void *data, size_t bytes) {
    (void)data;
    (void)bytes;
}

void gather_from_ranks(const void *mine, void *all, size_t bytes) {
    memcpy(all, mine, bytes);
}
