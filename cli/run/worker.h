/* One thread's plan and buffers, which take a chunk of images from the file through the steps. */
#ifndef CRK_CLI_RUN_WORKER_H
#define CRK_CLI_RUN_WORKER_H

#include "cli/run/micrographs.h"
#include "cli/run/spot_check.h"
#include "cli/run/verify.h"

/* Some positions of one stack. */
typedef struct range {
    const stack *stack;
    int64_t first, count;
} range;

/* A recipe as it has been planned. */
typedef struct route {
    const recipe *recipe;
    crk_plan *plan;
    verifier *verifier;
    bool unfinished; /* another route follows, which counts the images that are compared */
} route;

/* Start from zeros but for the first four fields. */
typedef struct worker {
    const job *job;
    int threads;
    bool verifies;
    spot_check *spot_checks; /* of create_spot_checks(); NULL for none */

    const recipe *recipe; /* that the rest was made for */
    int64_t capacity;
    route usual;
    route inner; /* of recipe_for_inner_boxes(), or zeros */
    recipe inner_recipe;
    /* Of split_at_solid(), if masks are made. `usual` then has the second part. */
    route filter;
    recipe filter_recipe, shaping_recipe;
    float *input, *output; /* the same, if the steps keep the shape */
    /* Boxes have no `input`, but a micrograph, and its mean for each of them. */
    const micrograph *source;
    float *fills;
    float *spectra; /* [image][shell], if the last step measures them */
    /* The last image read from a gzipped stack, which cannot go back cheaply for a repeat. */
    float *last_pixels;
    const stack *last_stack;
    int64_t last_image;
    crk_geometry *geometry;
    crk_result *results; /* [image][step] */

    /* What worker_fetch() has open. */
    const stack *fetched;
    crk_reader *own_reader;
    micrograph own_micrograph;

    totals totals;
    /* A failure that is one image's fault is left here unprinted, so that of several workers'
     * failures the one with the lowest number can be told. */
    char *complaint;
    int64_t bad_image;
} worker;

/* Of the larger of an image before and after the steps. */
int64_t image_bytes(const recipe *steps);

/* How many images a worker with one thread should take at a time. */
int64_t chunk_images(const job *whole, const recipe *steps);

/* Makes the plans and buffers for a chunk, and fills `geometry`. The next three begin with this. */
bool worker_prepare(worker *self, range chunk);

/* Fills `input`, and refuses or replaces pixels that are not finite. */
bool worker_read(worker *self, crk_reader *reader, range chunk);

/* Takes the place of that for boxes. The micrograph must last until they have run. */
bool worker_place_boxes(worker *self, const micrograph *source, range chunk);

/* Does either for a worker that is on its own, and keeps the stack or micrograph for next time. */
bool worker_fetch(worker *self, range chunk);

/* Fills `output` and `results`, and adds to the totals. */
bool worker_run(worker *self, range chunk);

/* Leaves the complaint that an image of the job has this fault, and returns false. */
bool worker_complain(worker *self, int64_t image, const char *fault);

/* Frees all but the totals and the complaint. */
void worker_release(worker *self);

#endif
