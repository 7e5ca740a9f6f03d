/* The CPU back end. A thread takes an image through all its stages while it is in cache; only a
 * large image is shared between threads.
 *
 * Each operation has a file here, which runs its passes and does the arithmetic between them, and a
 * namesake in loops/ with the vector loops of those passes. The loops are compiled once for each
 * instruction set. A pass is cut into parts by the image's shape alone and their sums are added in
 * order, so neither the threads nor the vector width change a bit of the result. */
#ifndef CRK_KERNELS_CPU_CPU_H
#define CRK_KERNELS_CPU_CPU_H

#include <stdlib.h>

#include "common/backend.h"
#include "kernels/cpu/zones.h"

enum { CRK_CPU_CACHE_LINE = 64, CRK_CPU_MAX_PARTS = 1024 };

typedef struct crk_cpu_loops crk_cpu_loops;
typedef struct crk_cpu_fourier crk_cpu_fourier;

/* What a plan runs on. */
typedef struct crk_cpu_machine {
    const crk_cpu_loops *loops;
    int threads;
} crk_cpu_machine;

/* What a stage works out once for all images. */
typedef struct crk_cpu_prepared {
    crk_cpu_run_table tables[CRK_CPU_ZONED_PASSES];
    crk_cpu_fourier *fourier;
    int64_t line_bytes;     /* the scratch that a thread needs */
    int64_t spectrum_bytes; /* and that an image needs */
} crk_cpu_prepared;

/* The scratch of one thread, and of the image that it has taken. */
typedef struct crk_cpu_worker {
    void *lines;
    void *spectrum;
    float *between[2]; /* the image, until its last change of shape */
} crk_cpu_worker;

/* Sums over a background of the weight w and of w d, where d is a pixel less a fixed shift. */
typedef struct crk_cpu_sums {
    double w, d, dd, xd, yd;
} crk_cpu_sums;

/* The items `begin` to `end - 1` of a pass, such as rows, and what its loop found in them. */
typedef struct crk_cpu_part {
    int64_t begin, end;
    void *lines;
    crk_counts pass[CRK_MAX_PASSES];
    crk_cpu_sums sums;
    uint64_t dust;
    bool nonfinite;
} crk_cpu_part;

/* One image at one stage. */
typedef struct crk_cpu_image {
    const crk_cpu_loops *loops;
    const crk_options *options;
    const crk_job *job;
    int64_t index; /* in the job */

    const crk_cpu_worker *worker;
    int threads;         /* that share the image, whose workers follow `worker` */
    crk_cpu_part *parts; /* CRK_CPU_MAX_PARTS, if it is shared */

    const crk_stage *stage;
    const crk_cpu_prepared *prepared;
    const crk_region *region;
    const float *source;
    float *target; /* `source` itself, or apart from it */
    crk_record *record;
    uint32_t *visits; /* the stage's part of the visit map, or NULL */
} crk_cpu_image;

/* The loop of a pass. Each names the type of its `settings`. */
typedef void crk_cpu_loop(const crk_cpu_image *image, const void *settings, crk_cpu_part *part);

/* Runs a loop over `items` of about `item_pixels` each, and adds its tallies and flags to the
 * image's record. */
crk_cpu_sums crk_cpu_pass(const crk_cpu_image *image, crk_cpu_loop *loop, const void *settings,
                          int64_t items, int64_t item_pixels);

/* The same over the rows of the stage's output. */
crk_cpu_sums crk_cpu_pass_over_rows(const crk_cpu_image *image, crk_cpu_loop *loop,
                                    const void *settings);

/* How many items make a part. */
int64_t crk_cpu_part_items(int64_t items, int64_t item_pixels);

/* The runs of the rows `begin` to `end - 1`, which are at most a part: from the stage's table, or
 * else traced into `lines`, after room for one row of the loop's own. */
crk_cpu_runs crk_cpu_runs_of(const crk_cpu_image *image, int pass, int64_t begin, int64_t end,
                             void *lines);

/* The operations. */
void crk_cpu_mask(const crk_cpu_image *image);
void crk_cpu_dust(const crk_cpu_image *image);
void crk_cpu_normalize(const crk_cpu_image *image);
void crk_cpu_normalize_mask(const crk_cpu_image *image);
void crk_cpu_transform(const crk_cpu_image *image);
void crk_cpu_window(const crk_cpu_image *image);
void crk_cpu_invert(const crk_cpu_image *image);
void crk_cpu_make_mask(const crk_cpu_image *image);

/* Their preparations, which return false if they run out of memory. */
bool crk_cpu_prepare_zones(crk_cpu_machine machine, crk_stage *stage, crk_cpu_prepared *prepared);
bool crk_cpu_prepare_fourier(crk_cpu_machine machine, crk_stage *stage, crk_cpu_prepared *prepared);
bool crk_cpu_prepare_distances(crk_cpu_machine machine, crk_stage *stage,
                               crk_cpu_prepared *prepared);

/* Make a measuring pass and fill the record from it: with a mask's background, or with the
 * statistics and the ramp. The first returns the background value. */
double crk_cpu_measure_fill(const crk_cpu_image *image, int pass);
void crk_cpu_measure_background(const crk_cpu_image *image);

/* Flags the image if `pass` met nothing but the inside. */
bool crk_cpu_has_background(const crk_cpu_image *image, int pass);

static inline int64_t crk_cpu_round_up(int64_t count, int64_t multiple) {
    return crk_ceil_div(count, multiple) * multiple;
}

/* Memory that starts on a cache line, for free(). */
void *crk_cpu_alloc(int64_t bytes);

#endif
