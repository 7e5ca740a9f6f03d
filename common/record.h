/* What a back end hands back. For each image, the stages' records lie one after another, and each
 * is followed by the counts of its passes, and then by any spectrum. All is zero before the run, so
 * a stage that never ran reads as no coverage. */
#ifndef CRK_COMMON_RECORD_H
#define CRK_COMMON_RECORD_H

#include <assert.h>

#include "common/stage.h"

/* The elements that one pass loaded, stored or had no need to, by zone, and the sum of their
 * indices, so that one missed and one doubled element do not cancel. */
typedef struct crk_counts {
    uint64_t zone[3];
    uint64_t checksum;
} crk_counts;

typedef struct crk_record {
    double mean, deviation, residual, ramp_x, ramp_y, ramp_offset; /* all but masks */
    double fill_mean, fill_deviation; /* a mask that measures; the deviation for noise only */
    /* By pass, the sum of weights that the background's sums were divided by. It has come through
     * the same additions as they have, so it shows a partial sum that was lost on the way. */
    double weight[CRK_BACKGROUND_PASSES];
    double level;           /* that the stage kept off its output; see crk_stage.withholds_level */
    float minimum, maximum; /* of a particle's image */
    uint64_t dust;
    uint64_t poison_left; /* pixels of the output, in an audit */
    uint32_t flags;
    uint32_t arrivals; /* scratch of the CUDA back end */
} crk_record;

static_assert(sizeof(crk_record) % 32 == 0,
              "each pass's counts should lie within one 32-byte sector of a GPU's memory");

CRK_INLINE crk_counts *crk_counts_of(const crk_record *record, int pass) {
    return (crk_counts *)(record + 1) + pass;
}

CRK_INLINE float *crk_spectrum_of(const crk_record *record) {
    return (float *)crk_counts_of(record, CRK_SPECTRUM_PASSES);
}

CRK_INLINE uint64_t crk_counted(const crk_counts *counts) {
    return counts->zone[CRK_INSIDE] + counts->zone[CRK_EDGE] + counts->zone[CRK_OUTSIDE];
}

CRK_INLINE void crk_add_counts(crk_counts *into, const crk_counts *from) {
    for (int zone = 0; zone < 3; zone++) {
        into->zone[zone] += from->zone[zone];
    }
    into->checksum += from->checksum;
}

/* A stage's record among those of one image. */
CRK_INLINE const crk_record *crk_record_at(const char *records, int64_t offset) {
    return (const crk_record *)(records + offset);
}

/* One step's public result, from the records of one image. */
CRK_INLINE crk_result crk_result_of(const char *records, crk_view view) {
    const crk_record *record = crk_record_at(records, view.record_offset);
    const uint64_t *zone = crk_counts_of(record, view.pass)->zone;
    crk_result result = {{zone[0], zone[1], zone[2]}, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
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
    } else if (view.values == CRK_VIEW_STATISTICS) {
        result.mean = record->mean;
        result.deviation = record->deviation;
        result.residual = record->residual;
        result.ramp_x = record->ramp_x;
        result.ramp_y = record->ramp_y;
        result.ramp_offset = record->ramp_offset;
        result.minimum = record->minimum;
        result.maximum = record->maximum;
        result.flags = record->flags;
    }
    if (view.lead_stage >= 0) {
        const crk_record *lead = crk_record_at(records, view.lead_offset);
        result.mean = view.values == CRK_VIEW_LEAD_FILL ? lead->fill_mean : result.mean;
        result.dust = lead->dust;
        result.flags |= lead->flags & CRK_FLAG_NONFINITE;
    }
    if (view.float16_offset > 0) {
        result.flags |= crk_record_at(records, view.float16_offset)->flags;
    }
    return result;
}

#endif
