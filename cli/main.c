#include <errno.h>
#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/message.h"
#include "cli/output/temporary.h"
#include "cli/run/ranks.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *purpose;
} commands[] = {
    {"process", command_process,
     "filter, resize, normalise and mask a stack, map or particle table"},
    {"extract", command_extract, "cut particles from micrographs, and process them"},
    {"background", command_background, "print each image's statistics as CSV"},
    {"select", command_select, "write a table less its blank, non-finite and outlying particles"},
    {"spectrum", command_spectrum, "print the background's power spectrum as CSV"},
    {"make-mask", command_make_mask, "make a soft mask from a map"},
    {"postprocess", command_postprocess,
     "measure the FSC of two half maps, and sharpen their mean"},
    {"relion-job", NULL, "run one of these as an External job of RELION"}, /* see main() */
    {"info", command_info, "say what a file holds and how it will be read"},
    {"simulate", command_simulate, "write seeded test particles or a test map"},
    {"selftest", command_selftest, "check every kernel on this machine against the reference"},
};
enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void print_overview(void) {
    puts("Usage: cryokern COMMAND [options]\n\n"
         "Soft masks, background estimation and cosine filters for cryo-EM images and maps.\n\n"
         "Commands:");
    for (int i = 0; i < COMMAND_COUNT; i++) {
        printf("  %-12s %s\n", commands[i].name, commands[i].purpose);
    }
    puts("\n`cryokern COMMAND --help` lists a command's options; --version prints the version.\n\n"
         "Examples:\n"
         "  cryokern simulate test.mrcs\n"
         "  cryokern info test.mrcs\n"
         "  cryokern process test.mrcs out.mrcs --lowpass 8A --mask-diameter 180A");
}

static void print_version(void) {
    printf("cryokern %s (%s%s)\n", crk_version(), *crk_built_for() ? "CUDA " : "without CUDA",
           crk_built_for());
}

static int dispatch(int argc, char **argv) {
    const char *name = argc > 0 ? argv[0] : "";
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview();
        return EXIT_DONE;
    }
    if (strcmp(name, "--version") == 0) {
        print_version();
        return EXIT_DONE;
    }
    for (int i = 0; i < COMMAND_COUNT; i++) {
        if (!commands[i].run || strcmp(name, commands[i].name) != 0) {
            continue;
        }
        if (this_rank().size > 1 && commands[i].run != command_process &&
            commands[i].run != command_extract) {
            print_error("only process and extract run on several ranks; use plain cryokern for %s",
                        name);
            return EXIT_USAGE;
        }
        return commands[i].run(argc, argv);
    }
    if (argc > 0) {
        print_error("there is no command '%s'", name);
    } else {
        print_error("no command was given");
    }
    print_note("usage: cryokern COMMAND [options]; `cryokern --help` lists the commands");
    return EXIT_USAGE;
}

static int run_tool(int argc, char **argv) {
    watch_signals();
    start_ranks(&argc, &argv);
    int status = dispatch(argc - 1, argv + 1);
    expect_exit();
    finish_warnings();
    if (fflush(stdout) != 0 || ferror(stdout)) {
        print_error("cannot write to standard output: %s", strerror(errno));
        status = EXIT_FAILED;
    }
    status = finish_ranks(status);
    remove_temporaries();
    return status;
}

/* relion-job forks, so it must come before any thread or MPI has started. */
int main(int argc, char **argv) {
    static char help_flag[] = "--help";
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = help_flag;
    }
    const bool for_relion = argc > 1 && strcmp(argv[1], "relion-job") == 0;
    return for_relion ? command_relion_job(argc, argv, run_tool) : run_tool(argc, argv);
}
