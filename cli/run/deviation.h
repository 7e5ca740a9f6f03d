/* A resize averages noise away, so particles that were normalised no longer are. */
#ifndef CRK_CLI_RUN_DEVIATION_H
#define CRK_CLI_RUN_DEVIATION_H

#include "cli/run/job.h"

/* Whether the job resizes particles without normalising them, and the first few of this stack look
 * normalised. Only some stacks are looked at. */
bool is_resized_normalised(const job *whole, const stack *input, const float *images,
                           int64_t count);

/* Warns, once, if the same images, after the steps, are far from unit deviation. */
void warn_of_deviation(const job *whole, const stack *input, const float *images, int64_t count);

#endif
