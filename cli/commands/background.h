/* The flags of `background` that `select` takes too. */
#ifndef CRK_CLI_COMMANDS_BACKGROUND_H
#define CRK_CLI_COMMANDS_BACKGROUND_H

#include "cli/options/flags.h"

extern const flag region_flags[], verify_flags[];

#endif
