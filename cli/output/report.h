/* The account of a finished run, for people and as JSON. */
#ifndef CRK_CLI_OUTPUT_REPORT_H
#define CRK_CLI_OUTPUT_REPORT_H

#include "cli/output/targets.h"
#include "cli/run/totals.h"

typedef struct outcome {
    const targets *output;
    totals totals;
    double seconds;
    int64_t missing_stacks; /* that other shards have yet to finish */
} outcome;

static inline bool coverage_is_complete(const outcome *run, const entry *step) {
    return run->totals.covered[step->step] == run->totals.images;
}

/* summary.c: a summary is the files and then the work. Each line begins with a heading. */
void print_summary(const outcome *run);
void print_work(const outcome *run);
void print_heading(const char *heading);
void warn_of_results(const outcome *run);

/* report.c */
json_t *report_of(const outcome *run);

#endif
