/* Adds up the images' spectra by group, exactly, so that no order or split changes the sums. */
#include <math.h>
#include <stdlib.h>

#include "host/ops/op.h"

/* A float that is not negative is its significand of 24 bits, moved by up to 253 places, times
 * 2^-149. A bin takes the floats of eight neighbouring places, and has room for 2^33 of them. */
enum { BIN_PLACES = 8, BINS = 32, LOWEST_EXPONENT = -149, FRACTION_BITS = 23 };

/* Each thread takes a block of shells, so that no two add to one sum. */
enum { BLOCK_SHELLS = 16 };

struct crk_spectrum_sums {
    const crk_stage *stage;
    int32_t groups;
    int64_t *images; /* by group */
    uint64_t *bins;  /* [block][bin][group][shell], so that unused bins are never touched */
};

static int64_t bin_length(const crk_spectrum_sums *sums) {
    return (int64_t)sums->groups * BLOCK_SHELLS;
}

static uint64_t *bins_of(const crk_spectrum_sums *sums, int64_t group, int32_t shell) {
    const int64_t block = shell / BLOCK_SHELLS;
    return sums->bins + block * BINS * bin_length(sums) + group * BLOCK_SHELLS +
           shell % BLOCK_SHELLS;
}

static void add_exactly(uint64_t *bins, int64_t length, float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const uint32_t exponent = (bits & INT32_MAX) >> FRACTION_BITS;
    const uint32_t place = exponent - (exponent > 0);
    const uint32_t significand = (bits & INT32_MAX) - (place << FRACTION_BITS);
    bins[place / BIN_PLACES * length] += significand << place % BIN_PLACES;
}

static double value_of(const uint64_t *bins, int64_t length) {
    double sum = 0;
    for (int bin = 0; bin < BINS; bin++) {
        sum += ldexp((double)bins[bin * length], bin * BIN_PLACES + LOWEST_EXPONENT);
    }
    return sum;
}

crk_status crk_open_spectra(crk_plan *plan) {
    const crk_stage *stage = crk_spectrum_stage(&plan->program);
    if (stage == NULL) {
        return CRK_OK;
    }
    crk_spectrum_sums *sums = plan->spectra = calloc(1, sizeof *sums);
    if (sums != NULL) {
        const int step = plan->step_of_stage[stage - plan->program.stages];
        sums->stage = stage;
        sums->groups = (int32_t)crk_max(plan->steps[step].groups, 1);
        sums->images = calloc((size_t)sums->groups, sizeof *sums->images);
        const int64_t blocks = crk_ceil_div(stage->table.shells, BLOCK_SHELLS);
        sums->bins = calloc((size_t)(blocks * BINS * bin_length(sums)), sizeof *sums->bins);
    }
    return sums != NULL && sums->images != NULL && sums->bins != NULL
               ? CRK_OK
               : CRK_OUT_OF_MEMORY("the sums of the spectra");
}

void crk_close_spectra(crk_spectrum_sums *sums) {
    if (sums != NULL) {
        free(sums->images);
        free(sums->bins);
        free(sums);
    }
}

/* Records from a GPU are in no cache yet. */
enum { IMAGES_AHEAD = 8 };
static const double SECONDS_PER_SHELL = 1.5e-9;

static void add_block(const crk_plan *plan, const crk_claim *claim, const char *records,
                      int32_t first) {
    const crk_spectrum_sums *sums = plan->spectra;
    const int32_t end = (int32_t)crk_min(first + BLOCK_SHELLS, sums->stage->table.shells);
    const int64_t length = bin_length(sums);
    const int64_t stride = plan->program.strides[CRK_OPERAND_RECORDS];
    for (int64_t i = 0; i < claim->count; i++) {
        const crk_record *record = crk_record_at(records + i * stride, sums->stage->record_offset);
        if (i + IMAGES_AHEAD < claim->count) {
            const crk_record *later = crk_record_at((const char *)record, IMAGES_AHEAD * stride);
            __builtin_prefetch(&later->flags);
            __builtin_prefetch(crk_spectrum_of(later) + first);
            __builtin_prefetch(crk_spectrum_of(later) + end - 1);
        }
        if (record->flags & CRK_FLAG_NONFINITE) {
            continue;
        }
        const int64_t group = sums->stage->takes & CRK_TAKES_GROUP
                                  ? crk_settings_at(plan, claim->slot + i)->group
                                  : 0;
        uint64_t *bins = bins_of(sums, group, first);
        for (int32_t shell = first; shell < end; shell++) {
            add_exactly(bins++, length, crk_spectrum_of(record)[shell]);
        }
        if (first == 0) {
            sums->images[group]++;
        }
    }
}

void crk_add_spectra(const crk_plan *plan, const crk_claim *claim, const char *records) {
    if (plan->spectra == NULL) {
        return;
    }
    const int32_t shells = plan->spectra->stage->table.shells;
    const bool slow = (double)(claim->count * shells) * SECONDS_PER_SHELL > CRK_WAKING_SECONDS;
#pragma omp parallel for num_threads(plan->program.options.threads) if (slow)
    for (int32_t first = 0; first < shells; first += BLOCK_SHELLS) {
        add_block(plan, claim, records, first);
    }
}

crk_status crk_plan_spectrum(const crk_plan *plan, int32_t group, double *power, int32_t shells,
                             int64_t *images) {
    if (plan == NULL || power == NULL || images == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "crk_plan_spectrum() was given a NULL pointer");
    }
    const crk_spectrum_sums *sums = plan->spectra;
    if (sums == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the plan has no step that measures a spectrum");
    }
    if (group < 0 || group >= sums->groups) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "there is no group %d; the plan's run from 0 to %d",
                        group, sums->groups - 1);
    }
    if (shells != sums->stage->table.shells) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "there is room for %d shells, but the spectrum has %d",
                        shells, sums->stage->table.shells);
    }
    *images = sums->images[group];
    for (int32_t shell = 0; shell < shells; shell++) {
        power[shell] =
            value_of(bins_of(sums, group, shell), bin_length(sums)) / (double)crk_max(*images, 1);
    }
    return CRK_OK;
}
