/* Tables of flags, from which a command's parser and its --help both come. */
#ifndef CRK_CLI_OPTIONS_FLAGS_H
#define CRK_CLI_OPTIONS_FLAGS_H

#include "cli/options/values.h"

#define FIELD(name) offsetof(settings, name)

/* A table ends with an entry of zeros. */
typedef struct flag {
    const char *name;
    const char *placeholder; /* NULL, as is `kind`, for a switch, which sets a bool */
    const value_kind *kind;
    size_t field;
    const char *help;
} flag;

typedef struct flag_group {
    const char *title; /* NULL to continue the group above */
    const flag *flags;
} flag_group;

enum { MAX_FLAG_GROUPS = 16 };

typedef struct usage {
    const char *operands; /* as in the synopsis */
    bool takes_input, takes_second_input, takes_output;
    const char *about, *examples;
    flag_group groups[MAX_FLAG_GROUPS];
    /* Optional: refuses, with a message, flags that do not go together. */
    bool (*check)(const settings *chosen);
} usage;

/* Groups that several commands take. */
extern const flag input_flags[], cryosparc_flags[], nonfinite_flags[], output_flags[],
    running_flags[], angle_flags[], quiet_flags[], plot_flags[];

/* Ends the `about` of a command that takes a diameter, and writes no images. */
#define DIAMETER_HELP "A diameter is like 200A, 150px or 85% of the box. A bare one is in A.\n"

/* What is `used` is refused with this message unless it is `allowed`. */
typedef struct rule {
    bool used, allowed;
    const char *message;
} rule;

bool check_rules(const rule *rules, size_t count);

/* Parses the command line and runs `command`, unless it is wrong or asks for help. Returns the exit
 * status. */
int run_command(const usage *form, int argc, char **argv, bool (*command)(const settings *chosen));

#endif
