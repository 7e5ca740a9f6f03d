/* The flags of the steps, which process and extract share. */
#ifndef CRK_CLI_OPTIONS_STEPS_H
#define CRK_CLI_OPTIONS_STEPS_H

#include "cli/options/flags.h"

extern const flag fourier_flags[], resize_flags[], normalize_flags[], mask_flags[], job_flags[];

/* Refuses those that do not go together, or with the names of IN and OUT. */
bool check_steps(const settings *chosen);

#endif
