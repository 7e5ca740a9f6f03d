/* Noise with a given spectrum: Gaussian coefficients, transformed back. */
#include "cpu_ref/transform.h"

bool crk_ref_noise(crk_ref_image *image) {
    const crk_shape shape = image->stage->output;
    fftw_complex *spectrum = crk_ref_alloc_spectrum(shape);
    for (int64_t i = 0; spectrum != NULL && i < crk_pixels(crk_half_spectrum(shape)); i++) {
        const crk_ref_frequency f = crk_ref_frequency_of(shape, i);
        const double deviation = crk_ref_table_at(image, crk_ref_shell_of(shape, f)) *
                                 (f.x == 0 || 2 * f.x == shape.nx ? image->stage->mirror_gain : 1);
        crk_ref_count(image, CRK_PASS_DRAW, CRK_INSIDE, i);
        crk_ref_normal_coefficient(image, i, spectrum[i]);
        spectrum[i][0] *= deviation;
        spectrum[i][1] *= deviation;
    }
    fftw_free(image->noise);
    image->noise = crk_ref_transform_back(image, spectrum);
    return image->noise != NULL;
}
