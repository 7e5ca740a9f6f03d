/* Runs the job that the settings ask for. */
#ifndef CRK_CLI_RUN_EXECUTE_H
#define CRK_CLI_RUN_EXECUTE_H

#include "cli/run/job.h"

/* Refuses names of IN and OUT that do not go together. */
bool check_operands(const settings *chosen);

/* Takes the images from IN to OUT, on every rank. */
bool execute(const settings *chosen);

/* For a command that writes no file: opens the input, chooses the back end and calls `measure`. */
bool examine(const settings *chosen, bool (*measure)(const job *input));

#endif
