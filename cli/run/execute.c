#include "cli/run/execute.h"

#include <signal.h>

#include "cli/output/preview.h"
#include "cli/output/report.h"
#include "cli/output/temporary.h"
#include "cli/run/delivery.h"
#include "cli/run/ranks.h"

/* The report and the preview, which only rank 0 writes. */
typedef struct extras {
    crk_output *report, *preview;
} extras;

bool check_operands(const settings *chosen) {
    const bool to_star = crk_format_of_name(chosen->output) == CRK_FORMAT_STAR;
    if (to_star && crk_format_of_name(chosen->input) != CRK_FORMAT_STAR) {
        return FAIL("the output %s is a STAR file, which needs one as the input; name a stack "
                    "(.mrcs), a map (.mrc) or a TIFF file instead",
                    chosen->output);
    }
    return to_star || chosen->shard.count == 0 ||
           FAIL("--shard shares out the stacks of a STAR file, so both IN and OUT must be STAR "
                "files; cryokern-mpi can share out a single stack");
}

/* Anything that cannot be written should show before the work, not after it. */
static bool prepare_outputs(const targets *output) {
    const settings *chosen = output->job->chosen;
    return (!output->to_star || prepare_star(output)) &&
           (!chosen->report || can_create(chosen->report)) &&
           (!chosen->preview || can_create(chosen->preview));
}

static bool commit_lone_file(const targets *output) {
    return !output->files->writer || commit_writer(output->files->writer);
}

static bool check_stacks(outcome *run) {
    const settings *chosen = run->output->job->chosen;
    if (!commit_lone_file(run->output)) {
        return false;
    }
    run->missing_stacks = count_missing(run->output);
    return run->missing_stacks == 0 || chosen->shard.count > 0 ||
           FAIL("%s for %s vanished or changed during the run; run again with --resume",
                count_phrase(run->missing_stacks, "stack").text, chosen->output);
}

static bool write_extras(outcome *run, extras *files, double started) {
    const job *input = run->output->job;
    const settings *chosen = input->chosen;
    if (chosen->preview && !(create_output(&files->preview, chosen->preview) &&
                             write_preview(input, crk_output_stream(files->preview)) &&
                             flush_output(files->preview, chosen->preview))) {
        return false;
    }
    run->seconds = seconds_now() - started;
    if (chosen->report && create_output(&files->report, chosen->report)) {
        write_report(run, crk_output_stream(files->report));
        return flush_output(files->report, chosen->report);
    }
    return !chosen->report;
}

static bool commit_outputs(const outcome *run, const extras *files) {
    const targets *output = run->output;
    return (output->to_star ? run->missing_stacks > 0 || publish_star(output)
                            : commit_lone_file(output)) &&
           (!files->preview || succeeded(crk_output_commit(files->preview))) &&
           (!files->report || succeeded(crk_output_commit(files->report)));
}

static bool finish(outcome *run, double started) {
    extras files = {0};
    warn_of_results(run);
    const bool ok = (!run->output->to_star || check_stacks(run)) &&
                    write_extras(run, &files, started) && commit_outputs(run, &files);
    close_output(files.report);
    close_output(files.preview);
    if (ok && !run->output->job->chosen->quiet) {
        print_summary(run);
    }
    return ok;
}

static bool run_job(targets *output, double started) {
    outcome run = {.output = output};
    label_targets(output, output->job->options.backend);
    /* From here on each rank meets files of its own. */
    mute_warnings(false);
    if (!deliver(output, &run.totals)) {
        if (output->count > 1) {
            print_note("%s was not written; --resume will keep any stacks that were finished",
                       output->job->chosen->output);
        }
        return false;
    }
    return all_ranks_agree(!is_first_rank() || finish(&run, started));
}

bool execute(const settings *chosen) {
    const double started = seconds_now();
    job input;
    targets output = {0};
    /* A warning to a pipe that nobody reads any more must not end the work halfway. */
    const sighandler_t on_broken_pipe = signal(SIGPIPE, SIG_IGN);
    if (chosen->verify && chosen->backend == CRK_BACKEND_REFERENCE) {
        print_warning("--verify with --backend reference only compares the reference with itself");
    }
    const bool ok =
        all_ranks_agree(open_job(&input, chosen) && name_targets(&output, &input)) &&
        propose_backend(&input) &&
        all_ranks_agree(!is_first_rank() || follow_other_runs(&output, &input.options.backend)) &&
        adopt_backend(&input) && all_ranks_agree(!is_first_rank() || prepare_outputs(&output)) &&
        run_job(&output, started);
    free_targets(&output);
    close_job(&input);
    signal(SIGPIPE, on_broken_pipe);
    return ok;
}
