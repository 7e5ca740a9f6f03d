/* Where rows of pixels enter and leave a region: the host's own route to coverage. */
#ifndef CRK_HOST_INTERVAL_H
#define CRK_HOST_INTERVAL_H

#include "common/stage.h"

enum { CRK_BLOCK_ROWS = 256 };

/* Some rows of one plane, and in row first + i the pixels begin[i] to end[i] - 1. The two are equal
 * if there are none. */
typedef struct crk_intervals {
    _Alignas(64) int32_t begin[CRK_BLOCK_ROWS], end[CRK_BLOCK_ROWS];
    int64_t iz, first;
    int count;
} crk_intervals;

/* Finds the pixels in zones up to `zone`, CRK_INSIDE or CRK_EDGE, in the rows of plane `iz` from
 * `first` on, as many as fit.
 *
 * A row that grazes a tube in a map may, by rounding, enter it more than once. Its interval then
 * has the right length, but not the right place. */
void crk_find_intervals(const crk_region *region, crk_shape shape, crk_zone zone, int64_t iz,
                        int64_t first, crk_intervals *rows);

#endif
