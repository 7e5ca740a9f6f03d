/* A progress bar, drawn only on a terminal and only once a job has run for a moment. */
#ifndef CRK_CLI_RUN_PROGRESS_H
#define CRK_CLI_RUN_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    int64_t total;
    double started, next_drawing;
    bool wanted, drawn;
} progress;

progress start_progress(int64_t total, bool quiet);
void show_progress(progress *bar, int64_t done);
void end_progress(const progress *bar);

#endif
