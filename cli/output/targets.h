/* The image files that a job writes: one, or for a STAR output one for each input stack. */
#ifndef CRK_CLI_OUTPUT_TARGETS_H
#define CRK_CLI_OUTPUT_TARGETS_H

#include "cli/run/job.h"

typedef struct target {
    char *path;
    /* Where a finished stack waits for the others, if it would replace part of an earlier output.
     * NULL unless the output is a STAR file. */
    char *waiting_path;
    phrase label; /* its fingerprint, which goes into its header */
    crk_writer *writer;
    const char *found; /* where count_missing() saw it finished, or NULL */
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
 * Other shards and ranks may be writing the rest, and other shards the STAR file. */
void remove_leftovers(const targets *self, const bool *mine);

/* fingerprint.c: sets the labels for a run on that back end. */
void label_targets(targets *self, crk_backend backend);

/* fingerprint.c: the path that holds this very target, finished, or NULL. */
const char *finished_path(const target *file);

/* fingerprint.c: whether images are there that another program wrote last. */
bool is_foreign(const char *path);

/* run/shared_backend.c: replaces this run's own choice for `auto` by that of the run that it
 * resumes, or of the first shard. The note that shards keep for this goes with the STAR file's
 * commit. */
bool follow_other_runs(targets *self, crk_backend *backend);
void remove_backend_note(const targets *self);

/* publish.c: makes the folders that lead to a file. */
bool make_folders(const char *path);

/* publish.c: refuses, before the work, a STAR file that could not be written after it. */
bool prepare_star(const targets *self);

/* publish.c: looks for the finished stacks of all shards. */
int64_t count_missing(const targets *self);

/* publish.c: once none is missing, puts them in place and then writes the STAR file. */
bool publish_star(const targets *self);

#endif
