/* Adds up the images' spectra by group. The sums are exact, so no order or split can change them.
 */
#include <math.h>
#include <stdlib.h>

#include "host/ops/op.h"

/* A float that is not negative is a whole number of 2^-149, of up to 277 bits. Each digit holds 32
 * bits of it, and has as many again for the carries of 2^32 additions. */
enum { DIGIT_BITS = 32, DIGITS = 9, LOWEST_EXPONENT = -149, FRACTION_BITS = 23 };

struct crk_spectrum_sums {
    const crk_stage *stage;
    int32_t groups;
    int64_t *images;  /* by group */
    uint64_t *digits; /* [group][shell][digit] */
};

static void add_exactly(uint64_t *digits, float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const uint32_t exponent = (bits & INT32_MAX) >> FRACTION_BITS;
    const uint32_t place = exponent - (exponent > 0);
    const uint64_t significand = (bits & INT32_MAX) - (place << FRACTION_BITS);
    const uint64_t shifted = significand << place % DIGIT_BITS;
    digits[place / DIGIT_BITS] += shifted & UINT32_MAX;
    digits[place / DIGIT_BITS + 1] += shifted >> DIGIT_BITS;
}

static double value_of(const uint64_t *digits) {
    double sum = 0;
    for (int digit = 0; digit < DIGITS; digit++) {
        sum += ldexp((double)digits[digit], digit * DIGIT_BITS + LOWEST_EXPONENT);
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
        sums->digits = calloc((size_t)sums->groups * (size_t)stage->table.shells * DIGITS,
                              sizeof *sums->digits);
    }
    return sums != NULL && sums->images != NULL && sums->digits != NULL
               ? CRK_OK
               : CRK_OUT_OF_MEMORY("the sums of the spectra");
}

void crk_close_spectra(crk_spectrum_sums *sums) {
    if (sums != NULL) {
        free(sums->images);
        free(sums->digits);
        free(sums);
    }
}

void crk_add_spectrum(const crk_plan *plan, int64_t slot, const char *records) {
    const crk_spectrum_sums *sums = plan->spectra;
    const crk_record *record = crk_record_at(records, sums->stage->record_offset);
    if (record->flags & CRK_FLAG_NONFINITE) {
        return;
    }
    const int64_t group = sums->stage->takes & CRK_TAKES_GROUP ? plan->settings[slot].group : 0;
    const int32_t shells = sums->stage->table.shells;
    for (int32_t shell = 0; shell < shells; shell++) {
        add_exactly(sums->digits + (group * shells + shell) * DIGITS,
                    crk_spectrum_of(record)[shell]);
    }
    sums->images[group]++;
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
        power[shell] = value_of(sums->digits + ((int64_t)group * shells + shell) * DIGITS) /
                       (double)crk_max(*images, 1);
    }
    return CRK_OK;
}
