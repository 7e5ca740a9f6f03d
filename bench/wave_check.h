/* The quick check of a filter or crop, for images on which the reference would take seconds. */
#ifndef BENCH_WAVE_CHECK_H
#define BENCH_WAVE_CHECK_H

#include "bench/row.h"

/* Whether the row is checked in this way. */
bool suits_waves(const bench_row *row);

/* Replaces the row's last input image with plane waves, ahead of run_once(). */
void plant_waves(const bench_row *row);

/* Compares rows from all over its last output image with their closed form, and sets the error. */
bool check_waves(bench_row *row);

#endif
