#include "cli/commands/commands.h"
#include "cli/relion/relion.h"
#include "cli/run/ranks.h"

static const usage form = {
    .operands = "[COMMAND] --o DIR INPUTS",
    .about =
        "Runs a command as an External job of RELION, and writes the output nodes and the exit\n"
        "marker that RELION waits for. Give `cryokern relion-job COMMAND` as the executable.\n"
        "COMMAND is process, select, extract, make-mask or postprocess; by default extract if\n"
        "there are micrographs, and otherwise process.\n\n"
        "The job's parameters are that command's flags, with - or _ in their labels. Yes or\n"
        "true, or no value, turns a switch on. No or false leaves a flag out.\n"
        "`cryokern COMMAND --help` lists the flags.\n",
    .examples =
        "  cryokern relion-job --o External/job010/ --in_parts Extract/job007/particles.star \\\n"
        "      --resize 128 --normalize Yes --j 8\n"
        "  cryokern relion-job make-mask --o External/job011/ --in_3dref map.mrc --threshold "
        "auto\n",
    .groups = {{"From RELION", relion_flags}}};

/* A job that finished is a success, even if a request to abort came too late to stop it. */
static ending ending_of(child_result result) {
    return result.status == EXIT_DONE ? JOB_SUCCEEDED : result.aborted ? JOB_ABORTED : JOB_FAILED;
}

static child_result run_job(const relion_call *call, const char *program,
                            int (*tool)(int argc, char **argv)) {
    relion_job job = {0};
    child_result result = {.status = EXIT_USAGE};
    if (translate_call(&job, call, program)) {
        result = run_child(call, job.line, tool);
    }
    if (result.status == EXIT_DONE && !write_nodes(call, &job)) {
        result = (child_result){.status = EXIT_FAILED};
    }
    if (ending_of(result) == JOB_ABORTED) {
        print_note("the job was aborted, as RELION asked");
    }
    free_relion_job(&job);
    return result;
}

static child_result lead(relion_call *call, char **argv, int (*tool)(int argc, char **argv)) {
    const bool understood = read_relion_call(call, argv + 2);
    child_result result = {.status = understood ? EXIT_FAILED : EXIT_USAGE};
    if (call->folder && clear_markers(call) && understood) {
        result = run_job(call, argv[0], tool);
    }
    if (!understood) {
        print_note("`cryokern relion-job --help` lists the options");
    }
    if (call->control_folder && !mark_ending(call, ending_of(result))) {
        result.status = EXIT_FAILED;
    }
    return result;
}

/* A further rank leaves wrong arguments and success to the first. It marks a failed run itself, as
 * the launcher may kill the first rank as soon as this one has ended. */
static child_result follow(relion_call *call, char **argv, int (*tool)(int argc, char **argv)) {
    relion_job job = {0};
    child_result result = {.status = EXIT_DONE};
    hold_errors();
    if (read_relion_call(call, argv + 2) && translate_call(&job, call, argv[0])) {
        result = run_child(call, job.line, tool);
    }
    if (result.status != EXIT_DONE) {
        (void)mark_ending(call, ending_of(result));
        release_errors();
    }
    free_relion_job(&job);
    return result;
}

static bool asks_for_help(int argc, char **argv) {
    return argc <= 4 &&
           (strcmp(argv[argc - 1], "--help") == 0 || strcmp(argv[argc - 1], "-h") == 0);
}

int command_relion_job(int argc, char **argv, int (*tool)(int argc, char **argv)) {
    if (asks_for_help(argc, argv)) {
        return run_command(&form, argc - 1, argv + 1, NULL);
    }
    hold_signals();
    relion_call call = {.leads = will_be_first_rank()};
    const child_result result = (call.leads ? lead : follow)(&call, argv, tool);
    free_words(&call.parameters);
    if (result.signal) {
        end_by_signal(result.signal);
    }
    return result.status;
}
