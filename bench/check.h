/* Whether a row did its work: its pixels against the reference, and its coverage. */
#ifndef BENCH_CHECK_H
#define BENCH_CHECK_H

#include "bench/row.h"

/* The reference's output for a few images of one workload. It is kept for the next row with the
 * same steps, since a large map takes seconds. Start from zeros. */
typedef struct bench_answer {
    unsigned steps, variant;
    int64_t batch; /* the row's image count; 0 while there is no answer */
    float *images;
    double scales[3]; /* what each image's error is set against */
} bench_answer;

void forget_answer(bench_answer *answer);

/* The largest magnitude of a - b, where b may be NULL for zeros. Infinite if any is a NaN. */
double largest_difference(const float *a, const float *b, int64_t count);

/* Adds an image's largest difference from what is due to the row's error, and fails the row if it
 * is too large for values of that scale. */
bool judge_image(bench_row *row, int64_t image, double difference, double scale);

/* Runs the row once, compares its output with the reference, and sets its error. */
bool check_pixels(bench_row *row, bench_answer *answer);

/* Sets the row's coverage, which must account for every image that it ran. */
bool check_coverage(bench_row *row);

#endif
