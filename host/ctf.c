#include "host/ctf.h"

#include <math.h>

#include "common/error.h"

static const double angstroms_per_mm = 1e7;

/* Of an electron, in Angstrom, with its relativistic mass. */
static double wavelength_at(double kilovolts) {
    const double volts = 1e3 * kilovolts;
    return 12.2643247 / sqrt(volts * (1 + 0.978466e-6 * volts));
}

static crk_status check_numbers(const crk_ctf *ctf) {
    const struct {
        const char *name;
        double value;
        bool in_range;
        const char *range;
    } numbers[] = {{"voltage", ctf->voltage, ctf->voltage > 0 && ctf->voltage <= 5000,
                    " above 0 and up to 5000, in kV"},
                   {"spherical_aberration", ctf->spherical_aberration, true, ""},
                   {"amplitude_contrast", ctf->amplitude_contrast,
                    ctf->amplitude_contrast >= 0 && ctf->amplitude_contrast <= 1, " from 0 to 1"},
                   {"defocus_u", ctf->defocus_u, true, ""},
                   {"defocus_v", ctf->defocus_v, true, ""},
                   {"defocus_angle", ctf->defocus_angle, true, ""},
                   {"phase_shift", ctf->phase_shift, true, ""},
                   {"bfactor", ctf->bfactor, true, ""},
                   {"scale", ctf->scale, true, ""}};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (!isfinite((float)numbers[i].value) || !numbers[i].in_range) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT, "its CTF's %s is %g; give a finite number%s",
                            numbers[i].name, numbers[i].value, numbers[i].range);
        }
    }
    return CRK_OK;
}

/* At the direction b, the defocus is (U + V) / 2 + (U - V) cos(2 b - 2 angle) / 2. */
static crk_ctf_terms terms_of(const crk_ctf *ctf) {
    const double wavelength = wavelength_at(ctf->voltage);
    const double mean = wavelength * (ctf->defocus_u + ctf->defocus_v) / 4;
    const double spread = wavelength * (ctf->defocus_u - ctf->defocus_v) / 4;
    const double twice_the_angle = ctf->defocus_angle * (M_PI / 90);
    const double along_x = spread * cos(twice_the_angle);
    const double constant = ctf->phase_shift / 360 + asin(ctf->amplitude_contrast) / (2 * M_PI);
    return (crk_ctf_terms){.constant = constant,
                           .uu = mean + along_x,
                           .uv = 2 * spread * sin(twice_the_angle),
                           .vv = mean - along_x,
                           .quartic = -ctf->spherical_aberration * angstroms_per_mm * wavelength *
                                      wavelength * wavelength / 4,
                           .sine_at_zero = sin(2 * M_PI * constant),
                           .envelope = (float)(-ctf->bfactor / 4),
                           .scale = (float)ctf->scale};
}

crk_status crk_read_ctf(const crk_stage *stage, const crk_ctf *ctf, crk_settings *settings) {
    CRK_TRY(check_numbers(ctf));
    settings->ctf = *ctf;
    settings->ctf.scale = ctf->scale == 0 ? 1 : ctf->scale;
    const crk_ctf_terms terms = settings->terms = terms_of(&settings->ctf);
    const double nyquist = stage->ctf.step_x * (double)stage->input.nx / 2;
    const double squared = nyquist * nyquist;
    const double most = fabs(terms.constant) +
                        (fabs(terms.uu) + fabs(terms.uv) + fabs(terms.vv)) * squared +
                        4 * fabs(terms.quartic) * squared * squared;
    if (!(most < CRK_MOST_TURNS)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "its CTF's phase may reach %.3g turns, and the limit is %.0f; give the "
                        "defocus and pixel size in A, the voltage in kV and the aberration in mm",
                        most, CRK_MOST_TURNS);
    }
    return CRK_OK;
}
