/* The command line. */
#ifndef BENCH_SETTINGS_H
#define BENCH_SETTINGS_H

#include "bench/sides.h"
#include "bench/site.h"
#include "cryokern_io.h"

enum { MOST_CHOICES = 64, MOST_REPEATS = 10000 };

/* The sides of a sweep: every so many of those of sides.h from `least` to `most`. */
typedef struct bench_sweep {
    int dimensions; /* 2 for squares, 3 for cubes and 0 for no sweep */
    int least, most, every;
} bench_sweep;

typedef struct bench_settings {
    char **files;
    int file_count;
    crk_read_options read;

    crk_shape boxes[MOST_SIDE]; /* those named, or those of the sweep */
    int box_count;
    bench_sweep sweep;

    const bench_site *sites[MOST_CHOICES];
    int site_count; /* 0 for those that this machine has */

    uint64_t operations; /* a bit for each one named; 0 for the usual ones */
    int64_t batch_bytes; /* 0 for each site's own */
    int repeats;         /* likewise */
    bool batch_maps, quick;
    int64_t crop;
    crk_options plan; /* its thread count is never 0 */

    bool json, kernels;
    const char *report;
} bench_settings;

static inline bool is_sweep(const bench_settings *chosen) {
    return chosen->sweep.dimensions > 0;
}

/* Exits after --help or a wrong usage. */
bench_settings parse_settings(int argc, char **argv);

#endif
