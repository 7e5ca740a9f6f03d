/* The image files that a job writes: one, or for a STAR output one for each input stack. A
 * cryoSPARC table is a STAR output in all that is said here. */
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

enum { BACKEND_SLOTS = 4 }; /* one more than the highest crk_backend */

typedef struct targets {
    const job *job;
    bool to_star;
    char *group_path; /* of the .csg file beside a cryoSPARC table; otherwise NULL */
    bool merges;      /* all rows of a STAR file go into one stack */
    target *files;
    int64_t count;
    uint64_t *recipe_hashes; /* [recipe][back end], each 0 until it is needed */
} targets;

/* targets.c: names them, and refuses any output that is an input or another output.
 * free_targets() is due even after a failure, and removes what was not committed. */
bool name_targets(targets *self, const job *input);
void free_targets(targets *self);

/* targets.c: that check again, for two names in a folder that has only now been made. */
bool check_collisions(const targets *self);

/* targets.c: the same check of any other files that a command writes. A name may be NULL. */
bool check_names(const job *input, const char *const *outputs, size_t count);

static inline phrase identity_of(const struct stat *status) {
    return phrase_of("%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

/* fingerprint.c: sets the labels for a run on that back end. */
void label_targets(targets *self, crk_backend backend);

/* fingerprint.c: the path that holds this very target, finished, or NULL. */
const char *finished_path(const target *file);

/* What a file's last label says of who wrote it. */
typedef struct provenance {
    enum {
        NO_FILE,
        FROM_ELSEWHERE,
        FROM_NAMED_OUTPUT, /* cryokern, under a name that the user gave */
        FROM_OTHER_TABLE,
        FROM_RELEASE_1_0, /* which did not tell the last two from the next */
        FROM_OWN_TABLE
    } kind;
    uint64_t fingerprint;
} provenance;

/* fingerprint.c */
provenance read_provenance(const targets *self, const char *path);

/* fingerprint.c: whether this job, on any back end, gives it to a STAR output's stack `index`. */
bool is_own_fingerprint(targets *self, int64_t index, uint64_t fingerprint);

/* owners.c: these refuse a STAR output that would replace a file which is not its own. The first is
 * for before the work, and the second for a file that may have appeared during it. */
bool check_owners(targets *self);
bool check_still_ours(const targets *self, const target *file);

/* run/shared_backend.c: replaces this run's own choice for `auto` by that of the run that it
 * resumes, or of the first shard. The note that shards keep for this goes with the STAR file's
 * commit. */
bool follow_other_runs(targets *self, crk_backend *backend);
void remove_backend_note(const targets *self);

/* targets.c: the .csg file that the library writes beside a cryoSPARC table, to be freed. NULL for
 * any other name, or for none. */
char *csg_beside(const char *table);

/* prepare.c: once the targets are labelled, refuses outputs that could not be written. With
 * --resume it first removes the temporary files that a killed run left of them. */
bool prepare_outputs(const targets *self);

/* prepare.c: once a STAR output is in place, removes what a kill left of the one before it. */
void remove_earlier_files(const targets *self);

/* publish.c: keeps other runs on this machine from storing stacks in the output's folder, or with
 * `shared` only from publishing there, until the descriptor that it returns is closed. */
int lock_folder(const targets *self, bool shared);

/* publish.c: writes the STAR file, or with NULL refuses one that could not be written. */
bool write_star(const targets *self, crk_output *output);

/* publish.c: finishes a stack of a STAR output, and puts it in place or leaves it waiting. */
bool store_stack(const targets *self, const stack *input);

/* publish.c: looks for the finished stacks of all shards. */
int64_t count_missing(const targets *self);

/* publish.c: unless an input has changed, commits as one those of `others` that are not NULL, and
 * `with_star` the STAR file and its stacks, of which none may be missing. */
bool publish(const targets *self, crk_output *const *others, size_t other_count, bool with_star);

#endif
