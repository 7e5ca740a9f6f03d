/* What an FSC step's curves say of the resolution and the mask. */
#include "cryokern_maps.h"

#include "common/error.h"
#include "common/sized.h"
#include "host/plan.h"
#include "kernels/shared/fsc.h"

/* The most that the mask alone may correlate the halves at their resolution. */
static const double most_randomized = 0.1;

static crk_mask_verdict judge_mask(const crk_fsc_verdict *found, const float *randomized,
                                   int64_t shells) {
    if (found->randomized_from == shells) {
        return CRK_MASK_UNTESTED;
    }
    if (found->unmasked_shell > found->corrected_shell) {
        return CRK_MASK_HARMFUL;
    }
    if (randomized[found->corrected_shell] <= most_randomized) {
        return CRK_MASK_FINE;
    }
    /* Up to the first random shell, of which half is kept, the true signal still correlates. */
    return found->corrected_shell <= found->randomized_from ? CRK_MASK_UNTESTED
                                                            : CRK_MASK_TOO_TIGHT;
}

crk_status crk_judge_fsc(const crk_plan *plan, const float *curves, crk_fsc_verdict *verdict) {
    if (plan == NULL || curves == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "crk_judge_fsc() was given a NULL pointer");
    }
    if (plan->steps[0].kind != CRK_STEP_FSC) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the plan has no FSC step");
    }
    const crk_stage *stage = &plan->program.stages[0];
    const int64_t shells = crk_half_spectrum(stage->input).nx;
    for (int64_t i = 0; i < CRK_FSC_CURVES * shells; i++) {
        if (!isfinite(curves[i])) {
            return CRK_FAIL(CRK_ERROR_NONFINITE,
                            "the FSC is %g at shell %lld; give the curves of a run that succeeded",
                            curves[i], (long long)(i % shells));
        }
    }
    const float *unmasked = curves + CRK_FSC_UNMASKED * shells;
    crk_fsc_verdict found = {.corrected_shell = crk_last_shell(curves + CRK_FSC_CORRECTED * shells,
                                                               shells, CRK_FSC_THRESHOLD),
                             .unmasked_shell = crk_last_shell(unmasked, shells, CRK_FSC_THRESHOLD)};
    if (stage->fsc.has_mask) {
        found.randomized_from = crk_first_random_shell(stage, unmasked);
        found.mask = judge_mask(&found, curves + CRK_FSC_RANDOMIZED * shells, shells);
    }
    return crk_sized_write(verdict, &found, sizeof found, CRK_SIZE_THROUGH(crk_fsc_verdict, mask),
                           "crk_fsc_verdict");
}
