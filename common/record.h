/* What a back end hands back: one record for each image and stage. */
#ifndef CRK_COMMON_RECORD_H
#define CRK_COMMON_RECORD_H

#include "common/stage.h"

/* The elements that one pass took, by zone, and the sum of their indices modulo 2^64, so that one
 * missed and one doubled element do not cancel. */
typedef struct crk_counts {
    uint64_t zone[3];
    uint64_t checksum;
} crk_counts;

/* Zero before the run, so a stage that never ran reads as no coverage. */
typedef struct crk_record {
    crk_counts pass[CRK_MAX_PASSES];
    double mean, deviation, residual, ramp_x, ramp_y, ramp_offset; /* dust and normalisation */
    double fill_mean, fill_deviation; /* a mask that measures; the deviation for noise only */
    uint64_t dust;
    uint32_t flags;
    uint32_t arrivals; /* scratch of the CUDA back end */
} crk_record;

/* Adds the elements first to first + count - 1. */
CRK_INLINE void crk_count_run(crk_counts *tally, crk_zone zone, int64_t first, int64_t count) {
    const uint64_t n = (uint64_t)count;
    const uint64_t triangle = n % 2 == 0 ? n / 2 * (n - 1) : (n - 1) / 2 * n;
    /* Constant subscripts keep a GPU thread's tally in registers. */
    tally->zone[CRK_INSIDE] += zone == CRK_INSIDE ? n : 0;
    tally->zone[CRK_EDGE] += zone == CRK_EDGE ? n : 0;
    tally->zone[CRK_OUTSIDE] += zone == CRK_OUTSIDE ? n : 0;
    tally->checksum += n * (uint64_t)first + triangle;
}

CRK_INLINE void crk_add_counts(crk_counts *into, const crk_counts *from) {
    for (int zone = 0; zone < 3; zone++) {
        into->zone[zone] += from->zone[zone];
    }
    into->checksum += from->checksum;
}

/* What one visit by `pass` adds to an element's word of the visit map. */
CRK_INLINE uint32_t crk_visit(int pass) {
    return 1U << (8 * pass);
}

/* One step's public result, from the records of one image. */
CRK_INLINE crk_result crk_result_of(const crk_record *records, crk_view view) {
    const crk_record *record = &records[view.stage];
    const uint64_t *zone = record->pass[view.pass].zone;
    crk_result result = {{zone[0], zone[1], zone[2]}, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    result.flags = record->flags & CRK_FLAG_NONFINITE;
    if (view.values == CRK_VIEW_ALL_INSIDE) {
        const crk_coverage all = {zone[0] + zone[1] + zone[2], 0, 0};
        result.coverage = all;
    } else if (view.values == CRK_VIEW_FILL) {
        result.mean = record->fill_mean;
        result.deviation = record->fill_deviation;
        result.flags = record->flags & ~(uint32_t)CRK_FLAG_BLANK;
        /* With a given fill, no pass but this one can tell. */
        result.flags |= zone[CRK_EDGE] + zone[CRK_OUTSIDE] == 0 ? CRK_FLAG_NO_BACKGROUND : 0;
    } else if (view.values == CRK_VIEW_RAMP) {
        result.mean = record->mean;
        result.deviation = record->deviation;
        result.residual = record->residual;
        result.ramp_x = record->ramp_x;
        result.ramp_y = record->ramp_y;
        result.ramp_offset = record->ramp_offset;
        result.flags = record->flags;
    }
    if (view.lead_stage >= 0) {
        result.dust = records[view.lead_stage].dust;
        result.flags |= records[view.lead_stage].flags & CRK_FLAG_NONFINITE;
    }
    return result;
}

#endif
