/* The checks of `cryokern selftest`. */
#ifndef CRK_CLI_COMMANDS_SELFTEST_H
#define CRK_CLI_COMMANDS_SELFTEST_H

#include <stdbool.h>

#include "cryokern.h"

enum { SELFTEST_STEPS = 4, SELFTEST_KERNELS = 64 };

typedef struct selftest_case {
    const char *name;
    crk_shape shape;                /* the first image is the micrograph of a case that extracts */
    int64_t count;                  /* at least 2 */
    crk_step steps[SELFTEST_STEPS]; /* up to the first without a kind; `size` is left out */
    bool float16; /* in and out, for steps that keep the shape and round nothing */
} selftest_case;

/* As a step's weights: a mask of the case's shape. */
extern const float selftest_weights[1];

/* As a step's table: a value for each shell of the case's shape, in each of its groups. A case that
 * has groups has this many. */
extern const float selftest_table[1];
enum { SELFTEST_GROUPS = 2 };

typedef struct selftest_kernel {
    char name[96];
    int32_t registers;
} selftest_kernel;

typedef struct selftest_verdict {
    char failure[1024]; /* empty for a pass */
    double error;       /* from the reference, over the image's largest magnitude */
    uint64_t audited;
    size_t kernel_count;
    selftest_kernel kernels[SELFTEST_KERNELS];
} selftest_verdict;

/* Runs a case on the back end of `options`: against the reference, in audit mode, on forced grids,
 * in place, in another batch, and with a NaN in one image. Returns whether all was well. */
bool selftest_run(const selftest_case *test, crk_options options, selftest_verdict *verdict);

#endif
