/* How a loop counts the elements that it takes. */
#ifndef CRK_KERNELS_CPU_LOOPS_COUNT_H
#define CRK_KERNELS_CPU_LOOPS_COUNT_H

typedef struct counter {
    crk_tally tally;
    uint32_t *visits;
    int pass;
    int64_t elements; /* in the whole pass */
} counter;

INLINE counter start_counting(const crk_cpu_image *image, int pass, int64_t elements) {
    return (counter){.visits = image->visits, .pass = pass, .elements = elements};
}

INLINE void stop_counting(const counter *self, crk_cpu_part *part) {
    crk_tally_merge(&part->pass[self->pass], &self->tally);
}

__attribute__((noinline, cold)) static void mark_visits(uint32_t *visits, int pass, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        visits[i] += crk_visit(pass);
    }
}

INLINE void count_run(counter *self, crk_zone zone, int64_t first, int64_t count) {
    crk_tally_run(&self->tally, zone, first, count);
    if (self->visits != NULL) {
        mark_visits(self->visits + first, self->pass, count);
    }
}

/* For a transform, which takes whole lines: a planted fault can only falsify its count. */
INLINE void count_line(counter *self, crk_zone zone, int64_t first, int64_t count) {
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
INLINE void count_mixed(counter *self, int64_t first, int64_t count, int64_t inside, int64_t edge) {
    count_line(self, CRK_OUTSIDE, first, count);
    self->tally.zone[CRK_INSIDE] += (uint64_t)inside;
    self->tally.zone[CRK_EDGE] += (uint64_t)edge;
    self->tally.zone[CRK_OUTSIDE] -= (uint64_t)(inside + edge);
}

#endif
