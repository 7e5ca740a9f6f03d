/* The contrast transfer function. */
#include "cpu_ref/transform.h"

static double radians(double degrees) {
    return degrees * M_PI / 180;
}

/* At a frequency of length f in 1/A, in the direction `beta`. */
static double chi_of(const crk_ctf *ctf, double f, double beta) {
    const double volts = ctf->voltage * 1e3;
    const double aberration = ctf->spherical_aberration * 1e7;
    const double wavelength = 12.2643247 / sqrt(volts * (1 + 0.978466e-6 * volts));
    const double from_u = beta - radians(ctf->defocus_angle);
    const double defocus =
        ctf->defocus_u * pow(cos(from_u), 2) + ctf->defocus_v * pow(sin(from_u), 2);
    return M_PI * wavelength * defocus * f * f -
           M_PI / 2 * aberration * pow(wavelength, 3) * pow(f, 4) + radians(ctf->phase_shift) +
           asin(ctf->amplitude_contrast);
}

double crk_ref_ctf_gain(const crk_ref_image *image, crk_ref_frequency f) {
    const crk_ctf_step *step = &image->stage->ctf;
    const crk_ctf *ctf = &crk_settings_of(&image->job, 0)->ctf;
    const double u = (double)f.x * step->step_x;
    const double v = (double)f.y * step->step_y;
    const double chi = chi_of(ctf, hypot(u, v), atan2(v, u));
    const double sine = step->intact_first_peak && fabs(chi) < M_PI / 2 ? 1 : sin(chi);
    if (step->use == CRK_FLIP_PHASES) {
        return sine < 0 ? -1 : 1;
    }
    return ctf->scale * exp(-ctf->bfactor * (u * u + v * v) / 4) * sine;
}
