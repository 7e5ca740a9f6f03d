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

#endif
