/* Where a row of pixels enters and leaves a region: the host's own route to coverage. */
#ifndef CRK_HOST_INTERVAL_H
#define CRK_HOST_INTERVAL_H

#include "common/stage.h"

/* The pixels begin to end - 1 of a row; begin = end if there are none. */
typedef struct crk_interval {
    int64_t begin, end;
} crk_interval;

/* The pixels of row (iy, iz) in zones up to `zone`, CRK_INSIDE or CRK_EDGE. Not for a 3D tube. */
crk_interval crk_interval_of(const crk_region *region, crk_shape shape, int64_t iy, int64_t iz,
                             crk_zone zone);

/* How many they are, for any region. */
int64_t crk_row_count(const crk_region *region, crk_shape shape, int64_t iy, int64_t iz,
                      crk_zone zone);

#endif
