/* The flags of the steps, which process and extract share. */
#ifndef CRK_CLI_OPTIONS_STEPS_H
#define CRK_CLI_OPTIONS_STEPS_H

#include "cli/options/flags.h"

extern const flag fourier_flags[], resize_flags[], normalize_flags[], mask_flags[], job_flags[];

/* Those and the flags of a job, as the groups of a command's help. */
#define PROCESS_FLAG_GROUPS(table_flags)                                                           \
    {"1. Filter", fourier_flags}, {"2. Resize", resize_flags}, {"3. Normalise", normalize_flags},  \
        {"4. Mask", mask_flags}, {NULL, angle_flags}, {"Input", input_flags}, {NULL, table_flags}, \
        {NULL, nonfinite_flags}, {"Output", output_flags}, {"Running", running_flags},             \
        {NULL, job_flags},

/* Refuses those that do not go together, or with the names of IN and OUT. */
bool check_steps(const settings *chosen);

#endif
