#include <signal.h>
#include <stdlib.h>

#include "cli/commands/background.h"
#include "cli/commands/commands.h"
#include "cli/run/execute.h"
#include "cli/select/select.h"

static bool measure_and_judge(selection *self) {
    self->measured = measure_images(self->job, &self->totals);
    if (!self->measured) {
        return false;
    }
    judge_rows(self);
    return check_verdict(self);
}

static bool select_rows(const job *input) {
    selection self = {.job = input, .started = seconds_now()};
    const bool ok =
        create_selection_files(&self) && measure_and_judge(&self) && write_selection_files(&self);
    if (ok && !input->chosen->quiet) {
        summarise_selection(&self);
    }
    close_selection_files(&self);
    free(self.groups);
    free(self.rows);
    free(self.measured);
    return ok;
}

static bool run_select(const settings *asked) {
    settings chosen = *asked;
    chosen.measure = chosen.coarse = true;
    /* A warning to a pipe that nobody reads any more must not end the work halfway. */
    const sighandler_t on_broken_pipe = signal(SIGPIPE, SIG_IGN);
    const bool ok = examine(&chosen, select_rows);
    signal(SIGPIPE, on_broken_pipe);
    return ok;
}

static const flag selection_flags[] = {{"--max-z", "Z", &positive_value, FIELD(max_z),
                                        "drop rows over Z robust deviations from the median (5)"},
                                       {0}};

static const flag result_flags[] = {
    {"--rejected", "FILE", &path_value, FIELD(rejected), "write the dropped rows as a table too"},
    {"--reasons", "FILE.csv", &path_value, FIELD(reasons), "list each dropped row's reason and z"},
    {"--preview", "FILE.png", &path_value, FIELD(preview),
     "draw the worst, the closest calls and typical rows"},
    {"--report", "FILE.json", &path_value, FIELD(report),
     "write the counts, medians and coverage as JSON"},
    {"--quiet", NULL, NULL, FIELD(quiet), "print only warnings and errors"},
    {0}};

static bool check(const settings *chosen) {
    if (!crk_names_table(chosen->output)) {
        return FAIL("%s: select writes a table (.star or .cs) and no images; `cryokern process` "
                    "makes a stack of such a table",
                    chosen->output);
    }
    return !chosen->rejected || crk_names_table(chosen->rejected) ||
           FAIL("%s: --rejected writes a table (.star or .cs); for a list in CSV give --reasons",
                chosen->rejected);
}

static const usage form = {
    .operands = "IN OUT",
    .takes_input = true,
    .takes_output = true,
    .about =
        "Writes a STAR or .cs table of particles less the rows that are blank, are not finite, or\n"
        "lie over Z robust deviations from their optics group's median in any statistic of\n"
        "`background`, or in the deviation of the smoothed background, which shows carbon edges.\n"
        "No stack is written. If IN is a stack, OUT is a STAR file that lists its good "
        "images.\n\n" DIAMETER_HELP,
    .examples =
        "  cryokern select particles.star good.star --bg-diameter 200A --preview dropped.png\n"
        "  cryokern select particles.star good.star --max-z 4 --rejected bad.star --reasons "
        "bad.csv\n",
    .groups = {{"Selection", selection_flags},
               {"Background", region_flags},
               {NULL, angle_flags},
               {"Input", input_flags},
               {NULL, cryosparc_flags},
               {NULL, nonfinite_flags},
               {"Output", result_flags},
               {"Running", running_flags},
               {NULL, verify_flags}},
    .check = check};

int command_select(int argc, char **argv) {
    return run_command(&form, argc, argv, run_select);
}
