/* From the sums of a shell to an FSC step's curves, for the CPU and CUDA back ends alike. */
#ifndef CRK_KERNELS_SHARED_FSC_H
#define CRK_KERNELS_SHARED_FSC_H

#include <math.h>

#include "common/job.h"

/* Of Re(conj(A) B), |A|^2 and |B|^2 over the coefficients A and B of two halves. */
typedef struct crk_fsc_sums {
    double cross, first, second;
} crk_fsc_sums;

CRK_INLINE void crk_add_fsc_sums(crk_fsc_sums *into, crk_fsc_sums from) {
    into->cross += from.cross;
    into->first += from.first;
    into->second += from.second;
}

/* The shell before the first, from 1 on, that is below `threshold`; or else the last. */
CRK_INLINE int32_t crk_last_shell(const float *curve, int64_t shells, double threshold) {
    int32_t shell = 1;
    while (shell < shells && curve[shell] >= threshold) {
        shell++;
    }
    return shell - 1;
}

/* The shell s of CRK_FSC_RANDOMIZED. */
CRK_INLINE int32_t crk_first_random_shell(const crk_stage *stage, const float *unmasked) {
    return stage->fsc.randomize_from > 0
               ? stage->fsc.randomize_from
               : crk_last_shell(unmasked, crk_half_spectrum(stage->input).nx, 0.8) + 1;
}

CRK_INLINE uint32_t crk_phase_stream(const crk_stage *stage) {
    return stage->fsc.of_partner ? CRK_STREAM_PARTNER_PHASES : CRK_STREAM_PHASES;
}

/* A NaN or infinity in either half makes it NaN. */
CRK_INLINE float crk_correlation(crk_fsc_sums sums, int64_t shell) {
    const double power = sums.first * sums.second;
    return power == 0   ? (float)(shell == 0)
           : shell == 0 ? (float)(power / power)
                        : (float)(sums.cross / sqrt(power));
}

/* The last stage of an FSC step has this fill in the curves that follow from the measured ones, at
 * one shell. It returns the corrected FSC, or NaN if any curve is not finite there. */
CRK_INLINE float crk_derive_curves(const crk_stage *stage, float *curves, int64_t shell) {
    const int64_t shells = crk_half_spectrum(stage->input).nx;
    float *at = curves + shell;
    const float unmasked = at[CRK_FSC_UNMASKED * shells];
    if (!stage->fsc.has_mask) {
        at[CRK_FSC_MASKED * shells] = unmasked;
        at[CRK_FSC_RANDOMIZED * shells] = (float)(shell == 0);
    }
    const double masked = at[CRK_FSC_MASKED * shells];
    const double randomized = at[CRK_FSC_RANDOMIZED * shells];
    double corrected = masked;
    if (stage->fsc.has_mask && shell >= crk_first_random_shell(stage, curves) + 2) {
        corrected = randomized == 1 ? 0 : (masked - randomized) / (1 - randomized);
    }
    at[CRK_FSC_CORRECTED * shells] = (float)corrected;
    return (float)(corrected + 0 * (unmasked + masked + randomized));
}

CRK_INLINE bool crk_ends_fsc(const crk_stage *stage) {
    return !stage->fsc.has_mask || stage->fsc.curve == CRK_FSC_RANDOMIZED;
}

#endif
