/* An image's CTF as a gain, a column of the half spectrum at a time.
 *
 * The phase reaches thousands of radians, where a float would be off by 1e-3 and flip the wrong
 * coefficients. So it is worked out in doubles and reduced to one turn, which a float can hold. */
#ifndef CRK_KERNELS_SHARED_CTF_H
#define CRK_KERNELS_SHARED_CTF_H

#include <math.h>

#include "common/job.h"

/* At the frequency v along y, the phase is c0 + c1 v + c2 v^2 + c4 v^4 turns. */
typedef struct crk_ctf_column {
    double c0, c1, c2, c4;
    float envelope, scale; /* the factor of the sine is scale exp(envelope v^2) */
} crk_ctf_column;

CRK_INLINE crk_ctf_column crk_ctf_column_at(const crk_ctf_step *step, const crk_ctf_terms *terms,
                                            int kx) {
    const double u = kx * step->step_x;
    const double uu = u * u;
    const crk_ctf_column column = {terms->constant + (terms->uu + terms->quartic * uu) * uu,
                                   terms->uv * u,
                                   terms->vv + 2 * terms->quartic * uu,
                                   terms->quartic,
                                   terms->envelope,
                                   terms->scale * expf(terms->envelope * (float)uu)};
    return column;
}

CRK_INLINE bool crk_is_first_peak(const crk_ctf_step *step, double turns) {
    return step->intact_first_peak && fabs(turns) < 0.25;
}

/* What a stage's table and CTF multiply an image's mean by. */
CRK_INLINE double crk_gain_of_mean(const crk_shell_table *table, const crk_ctf_step *ctf,
                                   const crk_job *job, int64_t image) {
    const double gain = table->values != NULL ? crk_row_of(table, job, image)[0] : 1;
    if (ctf->use == CRK_NO_CTF) {
        return gain;
    }
    const crk_settings *own = crk_settings_of(job, image);
    const double sine = crk_is_first_peak(ctf, own->terms.constant) ? 1 : own->terms.sine_at_zero;
    return gain * (ctf->use == CRK_PREMULTIPLY ? own->ctf.scale * sine : sine < 0 ? -1 : 1);
}

#endif
