/* The command line. */
#ifndef BENCH_SETTINGS_H
#define BENCH_SETTINGS_H

#include "bench/site.h"
#include "cryokern_io.h"

enum { MOST_CHOICES = 64, MOST_REPEATS = 10000 };

typedef struct bench_settings {
    char **files;
    int file_count;
    crk_read_options read;

    crk_shape boxes[MOST_CHOICES];
    int box_count;

    const bench_site *sites[MOST_CHOICES];
    int site_count; /* 0 for those that this machine has */

    uint32_t operations; /* a bit for each one named; 0 for the usual ones */
    int64_t batch_bytes; /* 0 for each site's own */
    int repeats;         /* likewise */
    int64_t crop;
    crk_options plan; /* its thread count is never 0 */

    bool json, kernels;
    const char *report;
} bench_settings;

/* Exits after --help or a wrong usage. */
bench_settings parse_settings(int argc, char **argv);

#endif
