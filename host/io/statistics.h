/* Statistics of the pixels written, which come out the same in whatever order threads and processes
 * add them up. Each piece of an image is summed in double; the pieces' sums are then added exactly.
 */
#ifndef CRK_HOST_IO_STATISTICS_H
#define CRK_HOST_IO_STATISTICS_H

#include "host/io/pixels.h"

#include <stdbool.h>

enum { CRK_PIECE = 8192, CRK_LIMBS = 26 };

/* A fixed-point number in 32-bit digits, wide enough for any sum of squares of float32. Each digit
 * has 64 bits, so that carries can wait. */
typedef struct crk_exact {
    int64_t limbs[CRK_LIMBS];
} crk_exact;

/* Start from zeros. */
typedef struct crk_written {
    int64_t images, pixels;
    uint64_t ranges; /* a checksum of which images */
    crk_losses losses;
    float minimum, maximum;
    int64_t nonfinite; /* pieces */
    crk_exact sum, squares;
} crk_written;

/* At most CRK_PIECE pixels, and at least one. */
void crk_written_add_piece(crk_written *totals, const float *pixels, int32_t count);
void crk_written_add_range(crk_written *totals, int64_t first, int64_t count);
void crk_written_merge(crk_written *totals, const crk_written *other);

/* Whether the ranges hold each of `count` images once. */
bool crk_written_covers(const crk_written *totals, int64_t count);

/* Fills all but the size and the pixel size. */
void crk_written_summarise(const crk_written *totals, crk_write_summary *summary);

/* The sums of d and of d * d, with d a pixel less the first, and the least and greatest pixel. */
typedef struct crk_piece_sums {
    double sum, squares;
    float minimum, maximum;
} crk_piece_sums;

void crk_measure_piece(const float *pixels, int32_t count, crk_piece_sums *moments);

#endif
