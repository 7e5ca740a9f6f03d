/* The statistics of every image of a job, which `background` prints and `select` judges. */
#ifndef CRK_CLI_RUN_MEASURE_H
#define CRK_CLI_RUN_MEASURE_H

#include "cli/run/job.h"
#include "cli/run/totals.h"

/* Those before STAT_INSIDE_MEAN are of the background. */
typedef enum statistic {
    STAT_MEAN,
    STAT_DEVIATION,
    STAT_RAMP_X,
    STAT_RAMP_Y,
    STAT_RAMP_OFFSET,
    STAT_RESIDUAL,
    STAT_INSIDE_MEAN,
    STAT_INSIDE_DEVIATION,
    STAT_MIN,
    STAT_MAX,
    STAT_COARSE, /* the deviation of the normalised, smoothed background; only select has it */
    STAT_COUNT
} statistic;

/* As the columns of `background` and the reasons of `select` have them. */
extern const char *const statistic_names[STAT_COUNT];

typedef struct measurement {
    double values[STAT_COUNT];
    uint64_t inside, outside; /* pixels */
    uint32_t flags;           /* CRK_FLAG_*, of which blank is said of the background */
} measurement;

/* For a job whose settings have `measure`. Returns a measurement for each of its images, to be
 * freed, or NULL after a failure. */
measurement *measure_images(const job *input, totals *sum);

#endif
