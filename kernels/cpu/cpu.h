/* The CPU back end. A thread takes an image through all its stages while it is in cache; only a
 * large image is shared between threads.
 *
 * Each operation has a file here, with the vector loops of its passes and the arithmetic between
 * them. A pass is cut into parts by the image's shape alone and their sums are added in order, so
 * neither the threads nor the vector width change a bit of the result. */
#ifndef CRK_KERNELS_CPU_CPU_H
#define CRK_KERNELS_CPU_CPU_H

#include <stdlib.h>

#include "common/backend.h"

enum { CRK_CPU_CACHE_LINE = 64, CRK_CPU_MAX_PARTS = 1024 };

/* What a stage works out once for all images. */
typedef struct crk_cpu_prepared {
    void *tables;           /* of the operation's own type */
    int64_t line_bytes;     /* the scratch that a thread needs */
    int64_t spectrum_bytes; /* and that an image needs */
    char description[128];  /* names the vectors; `prepare` may add to it */
} crk_cpu_prepared;

/* The scratch of one thread, and of the image that it has taken. */
typedef struct crk_cpu_worker {
    void *lines;
    void *spectrum;                     /* or the runs of an image with zones of its own */
    float *between[CRK_SCRATCH_ARRAYS]; /* the image between stages, and the side arrays */
} crk_cpu_worker;

/* Sums over a background or particle of the weight w and of w d, where d is a pixel less a fixed
 * shift. */
typedef struct crk_cpu_sums {
    double w, d, dd, xd, yd;
    float minimum, maximum; /* of the pixels, in a pass that looks for them */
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
    const crk_options *options;
    crk_job job; /* of this image alone, at this stage */

    const crk_cpu_worker *worker;
    int threads;         /* that share the image, whose workers follow `worker` */
    crk_cpu_part *parts; /* CRK_CPU_MAX_PARTS, if it is shared */

    const crk_stage *stage;
    const crk_cpu_prepared *prepared;
    const crk_region *region;
    const float *source;
    float *target; /* `source` itself, or apart from it */
    crk_record *record;
} crk_cpu_image;

typedef struct crk_cpu_op {
    void (*run)(const crk_cpu_image *image);
    /* Optional. `prepare` returns false if it runs out of memory, and `release` is due even so. */
    bool (*prepare)(const crk_stage *stage, int threads, crk_cpu_prepared *prepared);
    void (*release)(void *tables);
} crk_cpu_op;

/* From table.c, by crk_op_kind. */
extern const crk_cpu_op *const crk_cpu_ops_baseline[CRK_OP_KINDS];
extern const crk_cpu_op *const crk_cpu_ops_avx2[CRK_OP_KINDS];
extern const crk_cpu_op *const crk_cpu_ops_avx512[CRK_OP_KINDS];

/* The loop of a pass, with settings of its own type. */
typedef void crk_cpu_loop(const crk_cpu_image *image, const void *settings, crk_cpu_part *part);

/* Runs a loop over `items` of about `item_pixels` each, and adds its counts and flags to the
 * image's record. */
crk_cpu_sums crk_cpu_pass(const crk_cpu_image *image, crk_cpu_loop *loop, const void *settings,
                          int64_t items, int64_t item_pixels);

/* The same over the rows of the stage's output. */
crk_cpu_sums crk_cpu_pass_over_rows(const crk_cpu_image *image, crk_cpu_loop *loop,
                                    const void *settings);

/* How many items make a part. */
int64_t crk_cpu_part_items(int64_t items, int64_t item_pixels);

/* Memory that starts on a cache line, for free(). */
void *crk_cpu_alloc(int64_t bytes);

#endif
