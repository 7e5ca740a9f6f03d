/* The mean of |F|^2 or of |F| in each shell, of an image v or of its background w (v - b). */
#include <stdlib.h>

#include "cpu_ref/transform.h"

typedef struct shell_sum {
    double power, count;
} shell_sum;

/* Fills in what is to be transformed, and returns the mean square of its weights. */
static double weigh(const crk_ref_image *image, double *weighted) {
    const bool of_noise = image->stage->of_noise;
    const int64_t pixels = crk_pixels(image->stage->input);
    const double b = of_noise ? crk_previous_record_of(&image->job, 0)->fill_mean : 0;
    double squares = 0;
    for (int64_t i = 0; i < pixels; i++) {
        const double w = of_noise ? crk_ref_background_weight(image, i).w : 1;
        weighted[i] = w * (image->pixels[i] - b);
        squares += w * w;
    }
    return squares / (double)pixels;
}

static void sum_shells(crk_ref_image *image, fftw_complex *spectrum, shell_sum *sums) {
    const crk_shape shape = image->stage->input;
    for (int64_t i = 0; i < crk_pixels(crk_half_spectrum(shape)); i++) {
        const crk_ref_frequency f = crk_ref_frequency_of(shape, i);
        const bool left_out = image->stage->shell_sums && f.x == 0 && f.y < 0;
        crk_ref_count(image, CRK_PASS_SHELLS, left_out ? CRK_OUTSIDE : CRK_INSIDE, i);
        if (!left_out) {
            shell_sum *sum = &sums[lround(crk_ref_shell_of(shape, f))];
            const double power = spectrum[i][0] * spectrum[i][0] + spectrum[i][1] * spectrum[i][1];
            sum->power += image->stage->amplitudes ? sqrt(power) : power;
            sum->count++;
        }
    }
}

static void report(crk_ref_image *image, const shell_sum *sums, double mean_square) {
    const crk_stage *stage = image->stage;
    float *power = crk_spectrum_of(image->record);
    for (int32_t shell = 0; shell < stage->table.shells; shell++) {
        const shell_sum sum = sums[stage->of_noise && shell == 0 ? 1 : shell];
        const double divisor = stage->shell_sums ? 1 : fmax(sum.count, 1) * mean_square;
        power[shell] = (float)crk_ref_checked(image, sum.power / divisor);
        if (crk_has_operand(&image->job, CRK_OPERAND_SPECTRA)) {
            crk_floats_of(&image->job, CRK_OPERAND_SPECTRA, 0)[shell] = power[shell];
        }
    }
}

bool crk_ref_spectrum(crk_ref_image *image) {
    double *weighted = crk_ref_alloc(crk_pixels(image->stage->input));
    shell_sum *sums = calloc((size_t)image->stage->table.shells, sizeof *sums);
    fftw_complex *spectrum = NULL;
    if (weighted != NULL && sums != NULL) {
        const double mean_square = weigh(image, weighted);
        spectrum = crk_ref_transform(image, weighted);
        if (spectrum != NULL) {
            sum_shells(image, spectrum, sums);
            report(image, sums, mean_square);
        }
    }
    const bool done = spectrum != NULL;
    fftw_free(spectrum);
    fftw_free(weighted);
    free(sums);
    return done;
}
