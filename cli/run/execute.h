/* Runs the steps that the settings ask for from IN to OUT, for all that write images. */
#ifndef CRK_CLI_RUN_EXECUTE_H
#define CRK_CLI_RUN_EXECUTE_H

#include "cli/options/settings.h"

/* Refuses names of IN and OUT that do not go together. */
bool check_operands(const settings *chosen);

/* Runs on every rank. */
bool execute(const settings *chosen);

#endif
