/* Turns each coefficient with k >= s by a random angle, which leaves it a uniform phase. */
#include "cpu_ref/transform.h"

bool crk_ref_phases(crk_ref_image *image) {
    const crk_shape shape = image->stage->input;
    const double first = (double)crk_ref_first_random_shell(image);
    double *half = crk_ref_copy_half(image);
    fftw_complex *spectrum = half != NULL ? crk_ref_transform(image, half) : NULL;
    fftw_free(half);
    for (int64_t i = 0; spectrum != NULL && i < crk_pixels(crk_half_spectrum(shape)); i++) {
        const bool turns = crk_ref_shell_of(shape, crk_ref_frequency_of(shape, i)) >= first;
        crk_ref_count(image, CRK_PASS_PHASES, turns ? CRK_OUTSIDE : CRK_INSIDE, i);
        if (turns) {
            const double angle = crk_ref_random_angle(image, i);
            const double real = spectrum[i][0];
            spectrum[i][0] = real * cos(angle) - spectrum[i][1] * sin(angle);
            spectrum[i][1] = real * sin(angle) + spectrum[i][1] * cos(angle);
        }
    }
    fftw_free(image->noise);
    image->noise = crk_ref_transform_back(image, spectrum);
    return image->noise != NULL;
}
