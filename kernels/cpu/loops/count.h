/* How a loop counts the elements that it loads or stores.
 *
 * Beside each access it calls advance(), which follows how far the loop has got without a gap or a
 * repeat. When the loop ends, what it got through is added to its pass. */
#ifndef CRK_KERNELS_CPU_LOOPS_COUNT_H
#define CRK_KERNELS_CPU_LOOPS_COUNT_H

#include "kernels/cpu/vector/vector.h"

/* Starts as zeros. */
typedef struct progress {
    int64_t done;
    int64_t strays; /* not 0 once an access was out of turn */
} progress;

/* The loop has taken `count` elements, or rows, from its number `i` on. */
INLINE void advance(progress *self, int64_t i, int64_t count) {
    self->strays |= i ^ self->done;
    self->done += count;
}

INLINE int64_t reached(progress self) {
    return self.strays == 0 ? self.done : 0;
}

/* Where a pass keeps its counts. */
typedef struct counter {
    crk_counts *counts;
    uint8_t *visits; /* NULL unless auditing */
} counter;

INLINE counter start_counting(const crk_cpu_image *image, int pass, crk_cpu_part *part) {
    return (counter){&part->pass[pass], crk_visits_of(&image->job, 0, pass)};
}

/* Rows of `width` elements, of which row j starts at element first + j stride. */
typedef struct row_set {
    int64_t first, stride, width;
} row_set;

/* Adds rows 0 to count - 1 to the checksum and the visit map. */
INLINE void count_indices(counter into, row_set rows, int64_t count) {
    const uint64_t n = (uint64_t)count;
    const uint64_t width = (uint64_t)rows.width;
    const uint64_t starts = n * (uint64_t)rows.first + n * (n - 1) / 2 * (uint64_t)rows.stride;
    into.counts->checksum += width * starts + n * (width * (width - 1) / 2);
    for (int64_t j = 0; __builtin_expect(into.visits != NULL, 0) && j < count; j++) {
        /* Volatile keeps this loop small, in the many places where it is inlined. */
        volatile uint8_t *visits = into.visits + rows.first + j * rows.stride;
        for (int64_t i = 0; i < rows.width; i++) {
            visits[i]++;
        }
    }
}

/* The same, and to a zone. */
INLINE void count_rows(counter into, crk_zone zone, row_set rows, int64_t count) {
    into.counts->zone[zone] += (uint64_t)(count * rows.width);
    count_indices(into, rows, count);
}

#endif
