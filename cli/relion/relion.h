/* RELION's External job. Its arguments become the command line of an ordinary command, which runs
 * as a child process, so that RELION learns of its end even after a crash. */
#ifndef CRK_CLI_RELION_RELION_H
#define CRK_CLI_RELION_RELION_H

#include "cli/options/flags.h"

/* A command line that owns its words. They end with a NULL. */
typedef struct word_list {
    char **words;
    int count;
} word_list;

/* What RELION asked for. An input that it did not give is NULL. */
typedef struct relion_call {
    const char *command; /* that precedes RELION's arguments, or NULL */
    const char *folder, *control_folder;
    const char *particles, *map, *mask, *micrographs, *coordinates, *movies;
    const char *threads;
    word_list parameters; /* as our flags */
    bool leads;           /* this process is the only one, or the first rank of cryokern-mpi */
} relion_call;

/* A node is a file that RELION offers to later jobs. */
typedef enum node_type { PARTICLES_NODE, MAP_NODE, MASK_NODE, FINAL_MAP_NODE, FSC_NODE } node_type;

enum { MAX_NODES = 4 };

typedef struct relion_job {
    word_list line; /* from the program's name on */
    struct {
        char *path;
        node_type type;
    } nodes[MAX_NODES]; /* the first is the command's OUT */
    int node_count;
} relion_job;

/* arguments.c */
void add_word(word_list *list, const char *word);
void free_words(word_list *list);

/* arguments.c: the flags that RELION itself passes. Their fields are those of a relion_call. */
extern const flag relion_flags[];

/* arguments.c: reads on after a mistake, so that `folder` is known for the marker of failure. */
bool read_relion_call(relion_call *self, char **arguments);

/* arguments.c: the value of a parameter such as "--mask", or NULL. */
const char *parameter_of(const relion_call *self, const char *name);

/* arguments.c: to be freed. */
char *path_in(const char *folder, const char *name);

/* translate.c: free_relion_job() is due even after a failure. */
bool translate_call(relion_job *self, const relion_call *call, const char *program);
void free_relion_job(relion_job *self);

/* markers.c: the files through which RELION and a job talk. */
typedef enum ending { JOB_SUCCEEDED, JOB_FAILED, JOB_ABORTED, ENDINGS } ending;
bool clear_markers(const relion_call *call);
bool abort_is_requested(const relion_call *call); /* or another rank has obeyed that */
bool write_nodes(const relion_call *call, const relion_job *done);
bool mark_ending(const relion_call *call, ending how);

typedef struct child_result {
    int status;   /* for exit() */
    int signal;   /* that was passed on to the child, or 0 */
    bool aborted; /* at RELION's request */
} child_result;

/* child.c: from here on, the signals that would end this process wait for run_child(). */
void hold_signals(void);

/* child.c: runs `tool` in a child process. Passes signals on to it, and stops it if RELION asks. */
child_result run_child(const relion_call *call, word_list line, int (*tool)(int argc, char **argv));

/* child.c: ends this process by that signal, unless it is ignored. */
void end_by_signal(int number);

#endif
