/* The range, mean and deviation of pixels. */
#ifndef CRK_CLI_COMMANDS_STATISTICS_H
#define CRK_CLI_COMMANDS_STATISTICS_H

#include "cli/text.h"

/* Of the finite pixels; NaN with none. */
typedef struct statistics {
    double minimum, maximum, mean, deviation;
    int64_t finite, nonfinite;
} statistics;

statistics measure_pixels(const float *pixels, int64_t count);
bool measure_file(crk_reader *reader, const crk_file_info *file, statistics *found);

#endif
