/* A job's input: the stacks of a table, or one file as a single stack. A micrograph counts as
 * the stack of its boxes. Every stack is opened and checked against the settings before any pixel
 * is read. */
#ifndef CRK_CLI_RUN_JOB_H
#define CRK_CLI_RUN_JOB_H

#include "cli/recipe/recipe.h"
#include "cli/run/inputs.h"

/* A position counts the images that the job takes from the stack, in the order of their rows. */
typedef struct stack {
    int64_t index;
    input_file source;
    input_file coordinates; /* of a micrograph */
    crk_file_info file;     /* without its strings */
    const recipe *recipe;
    const int64_t *rows; /* of the STAR file; NULL without one */
    int64_t row_count;
    bool whole_file;   /* all images in order, which one row or none stands for */
    bool read_sorted;  /* it is gzipped, and its rows go back in it */
    bool leads_recipe; /* no stack before it has its recipe */
    /* '0' for each frame of a tilt stack that its table hides, or NULL if none is to be spared. */
    const char *visible_frames;
    int64_t images;
    int64_t first_image; /* its position 0 in the whole job, which keys the random numbers */

    int64_t *sample; /* the positions whose spectrum is measured */
    int64_t sample_count;
    bool only_sample; /* this is a copy, whose positions count through those */
} stack;

typedef struct job {
    const settings *chosen;
    crk_star *star;
    crk_star_info star_info;
    input_file table, passthrough, list, mask; /* `list` is that of --coords */
    crk_ctf *ctfs;                             /* by row; NULL unless they are applied */
    crk_reader *first_reader;                  /* stays open */
    crk_reader *mask_reader;
    int64_t memory; /* that an image may take; 0 for any */
    stack *stacks;
    int64_t stack_count, images;
    int64_t boxes_over_border;
    recipe *recipes;

    crk_options options; /* set by propose_backend(); `threads` are those of this process */
} job;

static inline bool on_gpu(const job *self) {
    return self->options.backend == CRK_BACKEND_CUDA;
}

/* close_job() is due even after a failure. */
bool open_job(job *self, const settings *chosen);
void close_job(job *self);

/* Sets `mask` and `mask_reader`, as open_job() does for --mask. */
bool open_mask(job *self, const char *path);

/* Refuses a job of which any input has changed since open_job(). */
bool check_inputs(const job *self);

/* Refuses a file that is no longer the one that open_job() saw. */
bool open_stack(const job *self, const stack *input, crk_reader **reader);
void close_stack(const job *self, crk_reader *reader);

/* Without a STAR file only `image` is set. */
crk_star_row row_at(const job *self, const stack *input, int64_t position);
crk_geometry geometry_at(const job *self, const stack *input, int64_t position);

/* Images that are in none are in group 1. */
int64_t optics_group_at(const job *self, const stack *input, int64_t position);

bool is_hidden(const stack *input, int64_t position);

/* The file that the lines of a stack's rows are in. */
const char *table_of(const job *self, const stack *input);

/* What a row's `line` counts: "line", or "row" in a cryoSPARC table. */
const char *line_noun(const job *self);

/* A gzip stream can only be unpacked forwards, so its images are taken in the order of the file. */
void sort_by_image(const job *self, const stack *input, int64_t *positions, int64_t count);

/* sample.c: sets the stacks' samples and the recipes' optics groups. */
void choose_sample(job *self);

/* Cuts the job's images into equal spans, and gives a stack to the span that holds its middle. */
int64_t span_of(const job *self, const stack *input, int64_t spans);
bool in_this_shard(const job *self, const stack *input);

/* The stack that holds an image of the whole job. */
const stack *stack_of(const job *self, int64_t image);

/* "image" or "volume". */
const char *image_noun(const job *input);

/* "image 3 of a.mrcs (line 25 of b.star)", to be freed. */
char *name_image(const job *self, int64_t image);

/* backend.c, on every rank. The first sets the options and has rank 0 settle `auto`. The
 * second gives every rank the back end of rank 0, and its GPU, and refuses work beyond memory. */
bool propose_backend(job *self);
bool adopt_backend(job *self);
int default_threads(void);

/* backend.c: memory of the kind that the job's back end reads fastest. */
bool allocate_images(const job *self, crk_shape shape, int64_t count, float **images);
void free_images(const job *self, float *images);

#endif
