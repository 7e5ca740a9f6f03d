/* FSC = sum Re(conj(A) B) / sqrt(sum |A|^2 sum |B|^2) in each shell, for the half spectra A and B.
 */
#include <stdlib.h>

#include "cpu_ref/transform.h"

typedef struct shell_sum {
    double cross, first, second;
} shell_sum;

static float *curve(const crk_ref_image *image, crk_fsc_curve which) {
    return crk_curve_of(&image->job, 0, image->stage->input, which);
}

int64_t crk_ref_first_random_shell(const crk_ref_image *image) {
    if (image->stage->fsc.randomize_from > 0) {
        return image->stage->fsc.randomize_from;
    }
    int64_t shell = 1;
    while (shell <= image->stage->input.nx / 2 && curve(image, CRK_FSC_UNMASKED)[shell] >= 0.8) {
        shell++;
    }
    return shell;
}

double *crk_ref_copy_half(const crk_ref_image *image) {
    const crk_stage *stage = image->stage;
    const bool randomized = stage->kind == CRK_OP_FSC && stage->fsc.curve == CRK_FSC_RANDOMIZED;
    const float *partner = crk_floats_of(&image->job, CRK_OPERAND_PARTNERS, 0);
    double *half = crk_ref_alloc(crk_pixels(stage->input));
    for (int64_t i = 0; half != NULL && i < crk_pixels(stage->input); i++) {
        half[i] = randomized              ? image->noise[i]
                  : stage->fsc.of_partner ? partner[i]
                                          : image->pixels[i];
        half[i] *= stage->pixel_weights != NULL ? stage->pixel_weights[i] : 1;
    }
    return half;
}

static void sum_shells(crk_ref_image *image, fftw_complex *spectrum, shell_sum *sums) {
    const crk_shape shape = image->stage->input;
    for (int64_t i = 0; i < crk_pixels(crk_half_spectrum(shape)); i++) {
        const double *a = image->kept[i];
        const double *b = spectrum[i];
        shell_sum *sum = &sums[lround(crk_ref_shell_of(shape, crk_ref_frequency_of(shape, i)))];
        crk_ref_count(image, CRK_PASS_SHELLS, CRK_INSIDE, i);
        sum->cross += a[0] * b[0] + a[1] * b[1];
        sum->first += a[0] * a[0] + a[1] * a[1];
        sum->second += b[0] * b[0] + b[1] * b[1];
    }
}

static double corrected(const crk_ref_image *image, int64_t shell) {
    const double m = curve(image, CRK_FSC_MASKED)[shell];
    const double q = curve(image, CRK_FSC_RANDOMIZED)[shell];
    if (shell < crk_ref_first_random_shell(image) + 2) {
        return m;
    }
    return q == 1 ? 0 : (m - q) / (1 - q);
}

static void write_curves(crk_ref_image *image, const shell_sum *sums) {
    const crk_fsc_part part = image->stage->fsc;
    for (int64_t shell = 0; shell <= image->stage->input.nx / 2; shell++) {
        const double power = sums[shell].first * sums[shell].second;
        const double fsc = crk_ref_checked(image, power == 0 ? 0 : sums[shell].cross / sqrt(power));
        const float value = shell == 0 ? 1 : (float)fsc;
        crk_ref_count(image, CRK_PASS_CURVE, CRK_INSIDE, shell);
        curve(image, part.curve)[shell] = value;
        if (!part.has_mask) {
            curve(image, CRK_FSC_MASKED)[shell] = curve(image, CRK_FSC_CORRECTED)[shell] = value;
            curve(image, CRK_FSC_RANDOMIZED)[shell] = (float)(shell == 0);
        } else if (part.curve == CRK_FSC_RANDOMIZED) {
            curve(image, CRK_FSC_CORRECTED)[shell] = (float)corrected(image, shell);
        }
    }
}

static bool correlate(crk_ref_image *image, fftw_complex *spectrum) {
    shell_sum *sums = calloc((size_t)image->stage->table.shells, sizeof *sums);
    if (sums == NULL) {
        return false;
    }
    sum_shells(image, spectrum, sums);
    write_curves(image, sums);
    free(sums);
    return true;
}

bool crk_ref_fsc(crk_ref_image *image) {
    double *half = crk_ref_copy_half(image);
    fftw_complex *spectrum = half != NULL ? crk_ref_transform(image, half) : NULL;
    fftw_free(half);
    if (spectrum == NULL) {
        return false;
    }
    if (image->stage->fsc.of_partner) {
        const bool done = correlate(image, spectrum);
        fftw_free(spectrum);
        return done;
    }
    for (int64_t i = 0; i < crk_pixels(crk_half_spectrum(image->stage->input)); i++) {
        crk_ref_count(image, CRK_PASS_KEEP, CRK_INSIDE, i);
    }
    fftw_free(image->kept);
    image->kept = spectrum;
    return true;
}
