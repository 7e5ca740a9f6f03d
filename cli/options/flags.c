#include "cli/options/flags.h"

#include <stdio.h>
#include <strings.h>

#include "cli/commands/commands.h"

const flag input_flags[] = {
    {"--angpix", "A", &pixel_size_value, FIELD(angpix), "pixel size in A, in place of the file's"},
    {"--stack", NULL, NULL, FIELD(stack), "the file's sections are 2D images"},
    {"--volume", NULL, NULL, FIELD(volume), "the file's sections are one 3D map"},
    {"--stack-dir", "DIR", &path_value, FIELD(stack_dir), "look here first for a table's stacks"},
    {"--signed-bytes", NULL, NULL, FIELD(signed_bytes), "read MRC mode 0 as -128..127"},
    {"--unsigned-bytes", NULL, NULL, FIELD(unsigned_bytes), "read MRC mode 0 as 0..255"},
    {"--unpack-4bit", NULL, NULL, FIELD(unpack_4bit), "each byte of an 8-bit file is two pixels"},
    {"--no-flip", NULL, NULL, FIELD(no_flip), "keep TIFF rows in their stored order"},
    {0}};

const flag cryosparc_flags[] = {{"--passthrough", "FILE", &path_value, FIELD(passthrough),
                                 "the other .cs file of a cryoSPARC job"},
                                {0}};

const flag nonfinite_flags[] = {{"--replace-nonfinite", "V", &replacement_value, FIELD(replacement),
                                 "replace NaN and infinity by a number or by `mean`"},
                                {0}};

const flag output_flags[] = {
    {"--float16", NULL, NULL, FIELD(float16), "write half precision (MRC mode 12)"},
    {"--report", "FILE.json", &path_value, FIELD(report), "write coverage and timing as JSON"},
    {"--preview", "FILE.png", &path_value, FIELD(preview),
     "draw the first images before and after"},
    {"--verify", NULL, NULL, FIELD(verify), "compare every image with the reference back end"},
    {"--quiet", NULL, NULL, FIELD(quiet), "print only warnings and errors"},
    {0}};

const flag running_flags[] = {
    {"--backend", "NAME", &backend_value, FIELD(backend), "auto (default), cuda, cpu or reference"},
    {"--plain", NULL, NULL, FIELD(plain), "run the plain CUDA kernels, not the tuned ones"},
    {"--device", "I", &device_value, FIELD(device), "the GPU's number (0)"},
    {"--threads", "N", &threads_value, FIELD(threads), "CPU threads (all cores)"},
    {0}};

const flag angle_flags[] = {{"--tube-psi", "DEGREES", &real_value, FIELD(tube_psi),
                             "the tube's angle from x (each row's own; 0 in a stack)"},
                            {"--tube-tilt", "DEGREES", &real_value, FIELD(tube_tilt),
                             "in 3D, its angle from z (each row's own; 0 in a stack)"},
                            {0}};

const flag quiet_flags[] = {
    {"--quiet", NULL, NULL, FIELD(quiet), "print only the table, warnings and errors"}, {0}};

static bool read_plot_name(const char *text, void *field) {
    const char *ending = strrchr(text, '.');
    return path_value.read(text, field) && ending && strcasecmp(ending, ".svg") == 0;
}

static const value_kind plot_value = {
    read_plot_name,
    "a name that ends in .svg; rsvg-convert or Inkscape makes a PDF or PNG of that"};

const flag plot_flags[] = {{"--plot", "FILE.svg", &plot_value, FIELD(plot), "draw the curves"},
                           {0}};

bool check_rules(const rule *rules, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (rules[i].used && !rules[i].allowed) {
            return FAIL("%s", rules[i].message);
        }
    }
    return true;
}

enum { MAX_FLAGS = 96 };

typedef struct parser {
    settings *chosen;
    const flag *flags[MAX_FLAGS];
    bool seen[MAX_FLAGS];
    int flag_count;
    char **next; /* the arguments left, up to a NULL */
} parser;

static void print_help(const usage *form, const char *command) {
    printf("Usage: cryokern %s %s%s[options]\n\n%s", command, form->operands,
           *form->operands ? " " : "", form->about);
    for (const flag_group *group = form->groups; group->flags; group++) {
        if (group->title) {
            printf("\n%s:\n", group->title);
        }
        for (const flag *entry = group->flags; entry->name; entry++) {
            const char *placeholder = entry->placeholder ? entry->placeholder : "";
            printf("  %-22s %s\n", phrase_of("%s %s", entry->name, placeholder).text, entry->help);
        }
    }
    printf("\nExamples:\n%s", form->examples);
}

/* No flag may be abbreviated, as a later one could then break a script. A near miss is named. */
static bool refuse_unknown(const parser *state, const char *name, size_t name_length) {
    enum { LEAST_SHARED = 5 };
    const char *nearest = NULL;
    size_t longest = LEAST_SHARED - 1;
    for (int i = 0; i < state->flag_count; i++) {
        const char *known = state->flags[i]->name;
        size_t shared = 0;
        while (known[shared] && (name[shared] == '_' ? '-' : name[shared]) == known[shared]) {
            shared++;
        }
        if (shared > longest) {
            nearest = known;
            longest = shared;
        }
    }
    return FAIL("%s has no option %.*s%s", state->chosen->command, (int)name_length, name,
                nearest ? phrase_of("; did you mean %s?", nearest).text : "");
}

static bool set_flag(parser *state, const flag *entry, const char *attached) {
    void *field = (char *)state->chosen + entry->field;
    if (!entry->kind) {
        *(bool *)field = true;
        return !attached || FAIL("%s takes no value", entry->name);
    }
    if (!attached && (!*state->next || strncmp(*state->next, "--", 2) == 0)) {
        return FAIL("%s needs a value: give %s", entry->name, entry->kind->expected);
    }
    const char *text = attached ? attached : *state->next++;
    return entry->kind->read(text, field) ||
           FAIL("%s cannot be '%s': give %s", entry->name, text, entry->kind->expected);
}

static bool take_flag(parser *state, const char *argument) {
    const size_t name_length = strcspn(argument, "=");
    for (int i = 0; i < state->flag_count; i++) {
        const flag *entry = state->flags[i];
        if (strlen(entry->name) != name_length ||
            strncmp(entry->name, argument, name_length) != 0) {
            continue;
        }
        if (state->seen[i] && entry->kind) {
            return FAIL("%s is given twice", entry->name);
        }
        state->seen[i] = true;
        return set_flag(state, entry, argument[name_length] ? argument + name_length + 1 : NULL);
    }
    return refuse_unknown(state, argument, name_length);
}

static bool take_operand(const usage *form, settings *chosen, const char *argument) {
    if (form->takes_input && !chosen->input) {
        chosen->input = argument;
    } else if (form->takes_second_input && !chosen->second_input) {
        chosen->second_input = argument;
    } else if (form->takes_output && !chosen->output) {
        chosen->output = argument;
    } else {
        return FAIL("%s takes %s, so '%s' is one too many", chosen->command, form->operands,
                    argument);
    }
    return argument[0] != '\0' || FAIL("a file name is empty");
}

/* Whatever is not TIFF or a table is written as MRC, which must not pose as something else. */
static bool check_ending(const char *output) {
    static const char *const others[] = {".png", ".jpg", ".jpeg", ".hdf", ".hdf5", ".h5",
                                         ".spi", ".hed", ".img",  ".em",  ".dm3",  ".dm4",
                                         ".eer", ".npy", ".gz",   ".bz2"};
    const char *ending = strrchr(output, '.');
    if (ending && strcasecmp(ending, ".csg") == 0) {
        return FAIL("%s: name the output .cs, and its .csg file is written beside it", output);
    }
    for (size_t i = 0; ending && i < sizeof others / sizeof *others; i++) {
        if (strcasecmp(ending, others[i]) == 0) {
            return FAIL("%s: cryokern writes no %s files, only uncompressed MRC (.mrcs, .mrc), "
                        "TIFF (.tif), STAR (.star) and cryoSPARC tables (.cs)",
                        output, ending);
        }
    }
    return true;
}

static bool check_settings(const usage *form, const settings *chosen) {
    if ((form->takes_input && !chosen->input) || (form->takes_output && !chosen->output)) {
        return FAIL("%s needs %s", chosen->command, form->operands);
    }
    if (form->takes_output && !check_ending(chosen->output)) {
        return false;
    }
    if (chosen->passthrough && crk_format_of_name(chosen->input) != CRK_FORMAT_CS) {
        return FAIL("--passthrough adds to a cryoSPARC table, so the input must be a .cs file");
    }
    if (chosen->stack && chosen->volume) {
        return FAIL("--stack and --volume contradict each other");
    }
    if (chosen->signed_bytes && chosen->unsigned_bytes) {
        return FAIL("--signed-bytes and --unsigned-bytes contradict each other");
    }
    if (chosen->plain && chosen->backend != CRK_BACKEND_CUDA) {
        return FAIL("--plain chooses among the CUDA kernels, so it needs --backend cuda");
    }
    if ((chosen->tube_psi.given || chosen->tube_tilt.given) && !draws_a_tube(chosen)) {
        return FAIL("--tube-psi and --tube-tilt need --tube-diameter or --bg-tube-diameter");
    }
    if (given(chosen->bg_diameter) && given(chosen->bg_tube_diameter)) {
        return FAIL("--bg-diameter and --bg-tube-diameter contradict each other");
    }
    return !form->check || form->check(chosen);
}

static bool parse(const usage *form, char **arguments, settings *chosen) {
    parser state = {.chosen = chosen, .next = arguments};
    for (const flag_group *group = form->groups; group->flags; group++) {
        for (const flag *entry = group->flags; entry->name; entry++) {
            state.flags[state.flag_count++] = entry;
        }
    }
    bool ok = true;
    for (bool flags_ended = false; ok && *state.next;) {
        const char *argument = *state.next++;
        if (flags_ended || argument[0] != '-') {
            ok = take_operand(form, chosen, argument);
        } else if (strcmp(argument, "--") == 0) {
            flags_ended = true;
        } else {
            ok = take_flag(&state, argument);
        }
    }
    if (chosen->plain && chosen->backend == CRK_BACKEND_AUTO) {
        chosen->backend = CRK_BACKEND_CUDA;
    }
    return ok && check_settings(form, chosen);
}

int run_command(const usage *form, int argc, char **argv, bool (*command)(const settings *chosen)) {
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            print_help(form, argv[0]);
            return EXIT_DONE;
        }
    }
    settings chosen = {.command = argv[0], .device = -1};
    if (!parse(form, argv + 1, &chosen)) {
        print_note("`cryokern %s --help` lists the options", argv[0]);
        return EXIT_USAGE;
    }
    return command(&chosen) ? EXIT_DONE : EXIT_FAILED;
}
