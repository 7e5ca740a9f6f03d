/* The results, as a table that grows row by row and as JSON. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include <jansson.h>

#include "bench/row.h"

void print_machine(const crk_device_info *gpu, int threads);
void print_heading(const bench_workload *work);
void print_row(const bench_row *row, bool with_kernels);

/* An object whose "rows" are still empty. `gpu` may be NULL, as for print_machine(). */
json_t *json_of_machine(const crk_device_info *gpu, const bench_settings *chosen);
json_t *json_of_row(const bench_row *row);

/* For a sweep, from the JSON of the rows from `first` on: those of one side, or for the worst sides
 * those of one site. */
void print_side(const json_t *rows, size_t first, const bench_site *site, bool with_heading);
json_t *json_of_worst(const json_t *rows, size_t first, const bench_site *site);
void print_worst(const json_t *worst, const bench_site *site);

#endif
