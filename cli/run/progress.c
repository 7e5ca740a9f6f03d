#include "cli/run/progress.h"

#include <math.h>
#include <unistd.h>

#include "cli/text.h"

static const double interval = 0.1;

progress start_progress(int64_t total, bool quiet) {
    const double now = seconds_now();
    return (progress){.total = total,
                      .started = now,
                      .next_drawing = now + interval,
                      .wanted = !quiet && total > 0 && isatty(STDERR_FILENO)};
}

void show_progress(progress *bar, int64_t done) {
    static const char full[] = "====================";
    enum { WIDTH = sizeof full - 1 };
    const double now = seconds_now();
    if (!bar->wanted || now < bar->next_drawing) {
        return;
    }
    phrase line = phrase_of("[%-*.*s] %" PRId64 "/%" PRId64, WIDTH,
                            (int)(WIDTH * done / bar->total), full, done, bar->total);
    if (done > 0) {
        const double rate = (double)done / (now - bar->started);
        const long left = lround(ceil((double)(bar->total - done) / rate));
        phrase_append(&line, ", %.*f images/s, %ld:%02ld left", rate < 10 ? 2 : 0, rate, left / 60,
                      left % 60);
    }
    print_status_line(line.text);
    bar->drawn = true;
    bar->next_drawing = now + interval;
}

void end_progress(const progress *bar) {
    if (bar->drawn) {
        print_status_line("");
    }
}
