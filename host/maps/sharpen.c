/* The weights and the B-factor that sharpen the mean of two halves. */
#include "cryokern_maps.h"

#include "common/error.h"
#include "common/sized.h"
#include "kernels/shared/fsc.h"

/* The FSC below which a shell, and all beyond it, is left out of the map. */
static const double least_fsc = 1e-4;

enum { FEWEST_SHELLS = 3 };

crk_status crk_fsc_weights(const float *fsc, int32_t shells, float *weights) {
    if (fsc == NULL || weights == NULL || shells < 1) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "crk_fsc_weights() was given a NULL pointer or no shell");
    }
    for (int32_t shell = 0; shell < shells; shell++) {
        if (!isfinite(fsc[shell]) || fsc[0] < 0) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "the FSC is %g at shell %d; give a curve of an FSC step", fsc[shell],
                            shell);
        }
    }
    const int32_t last = crk_last_shell(fsc, shells, least_fsc);
    for (int32_t shell = 0; shell < shells; shell++) {
        const double c = fsc[shell];
        weights[shell] = shell <= last ? (float)sqrt(2 * c / (1 + c)) : 0;
    }
    return CRK_OK;
}

/* Sums for the least-squares line through points (x, y). */
typedef struct line_sums {
    double count, x, y, xx, xy;
} line_sums;

crk_status crk_fit_bfactor(const float *amplitudes, int64_t side, int32_t first, int32_t last,
                           crk_guinier_fit *fit) {
    if (amplitudes == NULL || first < 0 || side < 2 || last > side / 2) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "crk_fit_bfactor() needs amplitudes, and shells from 0 to half the side; "
                        "it was given %d to %d in a box of %lld px",
                        first, last, (long long)side);
    }
    crk_guinier_fit found = {0};
    line_sums sums = {0};
    for (int32_t shell = first; shell <= last; shell++) {
        if (!(isfinite(amplitudes[shell]) && amplitudes[shell] >= 0)) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "the amplitude at shell %d is %g; give finite values of 0 or more",
                            shell, amplitudes[shell]);
        }
        if (amplitudes[shell] > 0) {
            const double x = pow(shell / (double)side, 2);
            const double y = log((double)amplitudes[shell]);
            found.first = sums.count == 0 ? shell : found.first;
            found.last = shell;
            sums = (line_sums){sums.count + 1, sums.x + x, sums.y + y, sums.xx + x * x,
                               sums.xy + x * y};
        }
    }
    if (sums.count < FEWEST_SHELLS) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "a B-factor needs %d shells with signal, and shells %d to %d have %g; "
                        "widen the range, or give the B-factor",
                        FEWEST_SHELLS, first, last, sums.count);
    }
    const double slope =
        (sums.count * sums.xy - sums.x * sums.y) / (sums.count * sums.xx - sums.x * sums.x);
    found.bfactor = 4 * slope;
    found.intercept = (sums.y - slope * sums.x) / sums.count;
    return crk_sized_write(fit, &found, sizeof found, CRK_SIZE_THROUGH(crk_guinier_fit, last),
                           "crk_guinier_fit");
}
