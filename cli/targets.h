/* The image files that a job writes: one, or for a STAR output one for each input stack. */
#ifndef CRK_CLI_TARGETS_H
#define CRK_CLI_TARGETS_H

#include "cli/job.h"

typedef struct target {
    char *path;
    /* Where a finished stack waits for the others, if it would replace part of an earlier output.
     * NULL unless the output is a STAR file. */
    char *waiting_path;
    phrase label; /* its fingerprint, which goes into its header */
    crk_writer *writer;
} target;

typedef struct targets {
    const job *job;
    bool to_star;
    bool merges; /* all rows of a STAR file go into one stack */
    target *files;
    int64_t count;
} targets;

/* targets.c: names them, and refuses any output that is an input or another output.
 * free_targets() is due even after a failure, and removes what was not committed. */
bool name_targets(targets *self, const job *input);
void free_targets(targets *self);

/* targets.c: removes the temporary files that a killed run left of the targets marked in `mine`.
 * Other shards and ranks may be writing the rest. */
void remove_leftovers(const targets *self, const bool *mine);

/* fingerprint.c: sets the labels, once the back end is known. */
void label_targets(targets *self);

/* fingerprint.c: the path that holds this very target, finished, or NULL. */
const char *finished_path(const target *file);

/* publish.c: refuses, before the work, a STAR file that could not be written after it. */
bool prepare_star(const targets *self);

/* publish.c: if every stack is finished, puts them in place and then writes the STAR file.
 * Otherwise it only counts the stacks that are *missing. */
bool publish_star(const targets *self, int64_t *missing);

#endif
