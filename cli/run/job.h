/* A job's input: the stacks of a STAR file, or one file as a single stack. Every stack is opened
 * and checked against the settings before any pixel is read. */
#ifndef CRK_CLI_RUN_JOB_H
#define CRK_CLI_RUN_JOB_H

#include "cli/recipe/recipe.h"

/* A position counts the images that the job takes from the stack, in the order of their rows. */
typedef struct stack {
    int64_t index;
    char *path;
    crk_file_info file; /* without its strings */
    const recipe *recipe;
    const int64_t *rows; /* of the STAR file; NULL without one */
    int64_t row_count;
    bool whole_file; /* all images in order, which one row or none stands for */
    int64_t images;
    int64_t first_image; /* its position 0 in the whole job, which keys the random numbers */
} stack;

typedef struct job {
    const settings *chosen;
    crk_star *star;
    crk_reader *first_reader; /* stays open */
    stack *stacks;
    int64_t stack_count, images;
    recipe *recipes;

    crk_options options; /* set by propose_backend(); `threads` are those of this process */
} job;

crk_read_options read_options_of(const settings *chosen);

/* close_job() is due even after a failure. */
bool open_job(job *self, const settings *chosen);
void close_job(job *self);

/* Refuses a file that is no longer the one that open_job() saw. */
bool open_stack(const job *self, const stack *input, crk_reader **reader);
void close_stack(const job *self, crk_reader *reader);

/* Without a STAR file only `image` is set. */
crk_star_row row_at(const job *self, const stack *input, int64_t position);
crk_geometry geometry_at(const job *self, const stack *input, int64_t position);

/* The stack that holds an image of the whole job. */
const stack *stack_of(const job *self, int64_t image);

/* "image" or "volume". */
const char *image_noun(const job *input);

/* "image 3 of a.mrcs (line 25 of b.star)", to be freed. */
char *name_image(const job *self, int64_t image);

/* backend.c, on every rank. The first sets the options and has rank 0 settle `auto`. The
 * second gives every rank the back end of rank 0, and its GPU. */
bool propose_backend(job *self);
bool adopt_backend(job *self);
int default_threads(void);

#endif
