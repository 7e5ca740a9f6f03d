#include <string.h>

#include "cli/run/ranks.h"

void team_start(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
}

int team_finish(int status) {
    return status;
}

team this_team(void) {
    return (team){.size = 1, .node_size = 1};
}

void team_sum(int64_t *values, int count) {
    (void)values;
    (void)count;
}

void team_broadcast(void *data, size_t bytes) {
    (void)data;
    (void)bytes;
}

void team_gather(const void *mine, void *all, size_t bytes) {
    memcpy(all, mine, bytes);
}
