/* How a loop counts the elements that it takes. */
#ifndef CRK_KERNELS_CPU_LOOPS_COUNT_H
#define CRK_KERNELS_CPU_LOOPS_COUNT_H

typedef struct counter {
    crk_counts *tally;
    uint32_t *visits;
    int pass;
    int64_t elements; /* in the whole pass */
} counter;

INLINE counter start_counting(const crk_cpu_image *image, int pass, int64_t elements,
                              crk_cpu_part *part) {
    return (counter){&part->pass[pass], image->visits, pass, elements};
}

/* As crk_count_run(), which has to avoid a subscript and allow for 2^32 elements in one run. */
INLINE void count_run(const counter *self, crk_zone zone, int64_t first, int64_t count) {
    const uint64_t n = (uint64_t)count;
    self->tally->zone[zone] += n;
    self->tally->checksum += n * (uint64_t)first + n * (n - 1) / 2;
    if (__builtin_expect(self->visits != NULL, 0)) {
        for (int64_t i = 0; i < count; i += WIDTH) {
            float *visits = (float *)self->visits + first + i;
            store(visits, (floats)((words)load(visits, count - i) + crk_visit(self->pass)),
                  count - i);
        }
    }
}

/* For a transform, which takes whole lines: a planted fault can only falsify its count. */
INLINE void count_line(const counter *self, crk_zone zone, int64_t first, int64_t count) {
#ifdef CRK_FAULTS
    for (int64_t i = first; i < first + count; i++) {
        for (int n = crk_fault_visits(crk_planted_fault, self->pass, i, self->elements); n > 0;
             n--) {
            count_run(self, zone, i, 1);
        }
    }
#else
    count_run(self, zone, first, count);
#endif
}

/* The same for `count` elements of which `inside` and `edge`, wherever they lie, are not outside.
 */
INLINE void count_mixed(const counter *self, int64_t first, int64_t count, int64_t inside,
                        int64_t edge) {
    count_line(self, CRK_OUTSIDE, first, count);
    self->tally->zone[CRK_INSIDE] += (uint64_t)inside;
    self->tally->zone[CRK_EDGE] += (uint64_t)edge;
    self->tally->zone[CRK_OUTSIDE] -= (uint64_t)(inside + edge);
}

#endif
