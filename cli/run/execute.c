#include "cli/run/execute.h"

#include <signal.h>
#include <unistd.h>

#include "cli/output/preview.h"
#include "cli/output/report.h"
#include "cli/output/temporary.h"
#include "cli/run/delivery.h"
#include "cli/run/ranks.h"
#include "cli/run/spectra.h"

/* What rank 0 commits at the end beside a STAR output, in this order. Each may be NULL. */
enum { PREVIEW, REPORT, LONE_FILE, LAST_FILES };

bool check_operands(const settings *chosen) {
    const bool to_star = crk_names_table(chosen->output);
    if (to_star && !crk_names_table(chosen->input)) {
        return FAIL("the output %s is a %s file, which needs one as the input; name a stack "
                    "(.mrcs), a map (.mrc) or a TIFF file instead",
                    chosen->output, is_for_cryosparc(chosen) ? ".cs" : "STAR");
    }
    return to_star || chosen->shard.count == 0 ||
           FAIL("--shard shares out the stacks of a STAR file, so both IN and OUT must be STAR "
                "files, or both .cs files; cryokern-mpi can share out a single stack");
}

static bool check_stacks(outcome *run) {
    const targets *output = run->output;
    const settings *chosen = output->job->chosen;
    run->missing_stacks = count_missing(output);
    return run->missing_stacks == 0 || chosen->shard.count > 0 ||
           FAIL("%s for %s vanished or changed during the run; make sure that no other run has "
                "that output, and run again with --resume",
                count_phrase(run->missing_stacks, "stack").text, chosen->output);
}

static bool write_extras(outcome *run, crk_output **files, double started) {
    const job *input = run->output->job;
    const settings *chosen = input->chosen;
    if (chosen->preview && !(create_output(&files[PREVIEW], chosen->preview) &&
                             write_preview(input, crk_output_stream(files[PREVIEW])))) {
        return false;
    }
    run->seconds = seconds_now() - started;
    if (chosen->report && create_output(&files[REPORT], chosen->report)) {
        print_json(report_of(run), crk_output_stream(files[REPORT]));
    }
    return !chosen->report || files[REPORT];
}

static bool finish(outcome *run, double started) {
    const targets *output = run->output;
    crk_writer *lone = output->to_star ? NULL : output->files->writer;
    crk_output *files[LAST_FILES] = {NULL};
    warn_of_results(run);
    if (output->to_star && output->files->writer && !store_stack(output, output->job->stacks)) {
        return false;
    }
    const int lock = output->to_star ? lock_folder(output, false) : -1;
    const bool ok = (!output->to_star || check_stacks(run)) &&
                    (!lone || finish_writer(lone, &files[LONE_FILE])) &&
                    write_extras(run, files, started) &&
                    publish(output, files, LAST_FILES, output->to_star && run->missing_stacks == 0);
    if (lock >= 0) {
        close(lock);
    }
    for (int i = 0; i < LAST_FILES; i++) {
        close_output(files[i]);
    }
    if (ok && !output->job->chosen->quiet) {
        print_summary(run);
    }
    return ok;
}

/* On rank 0, before anything is made. */
static bool check_plans(targets *output, crk_backend *backend) {
    return (!output->to_star || (write_star(output, NULL) && check_owners(output))) &&
           follow_other_runs(output, backend);
}

static bool run_job(targets *output, double started) {
    outcome run = {.output = output};
    label_targets(output, output->job->options.backend);
    if (!all_ranks_agree(!is_first_rank() || prepare_outputs(output)) ||
        !measure_spectra(output->job, &(totals){0})) {
        return false;
    }
    /* From here on each rank meets files of its own. */
    mute_warnings(false);
    if (!deliver(output, &run.totals)) {
        if (output->count > 1) {
            print_note("%s was not written; --resume will keep any stacks that were finished",
                       output->job->chosen->output);
        }
        return false;
    }
    /* Each rank opened the inputs at its own moment. Rank 0 checks them just before the commit. */
    return all_ranks_agree(is_first_rank() || check_inputs(output->job)) &&
           all_ranks_agree(!is_first_rank() || finish(&run, started));
}

bool execute(const settings *chosen) {
    const double started = seconds_now();
    job input;
    targets output = {0};
    /* A warning to a pipe that nobody reads any more must not end the work halfway. */
    const sighandler_t on_broken_pipe = signal(SIGPIPE, SIG_IGN);
    const bool ok =
        all_ranks_agree(open_job(&input, chosen) && name_targets(&output, &input)) &&
        propose_backend(&input) &&
        all_ranks_agree(!is_first_rank() || check_plans(&output, &input.options.backend)) &&
        adopt_backend(&input) && run_job(&output, started);
    free_targets(&output);
    close_job(&input);
    signal(SIGPIPE, on_broken_pipe);
    return ok;
}

bool examine(const settings *chosen, bool (*measure)(const job *input)) {
    job input;
    const bool ok = open_job(&input, chosen) && propose_backend(&input) && adopt_backend(&input) &&
                    measure(&input);
    close_job(&input);
    return ok;
}
