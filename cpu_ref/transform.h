/* Half spectra, and the transforms to and from them. */
#ifndef CRK_CPU_REF_TRANSFORM_H
#define CRK_CPU_REF_TRANSFORM_H

#include "cpu_ref/reference.h"

/* Nyquist is positive. */
typedef struct crk_ref_frequency {
    int64_t x, y, z;
} crk_ref_frequency;

crk_ref_frequency crk_ref_frequency_of(crk_shape shape, int64_t i);

/* Frequencies along y and z wrap round. */
int64_t crk_ref_index_of(crk_shape shape, crk_ref_frequency f);

double crk_ref_longest_side(crk_shape shape);

/* k, which is not rounded. */
double crk_ref_shell_of(crk_shape shape, crk_ref_frequency f);

/* The value that the stage's table has for this image at round(k), or at k^2. */
double crk_ref_table_at(const crk_ref_image *image, double k);

/* ctf.c: the gain of the stage's CTF step. */
double crk_ref_ctf_gain(const crk_ref_image *image, crk_ref_frequency f);

bool crk_ref_plan_transforms(const crk_stage *stage, crk_ref_transforms *transforms);

/* For fftw_free(). These three give NULL without memory. */
fftw_complex *crk_ref_alloc_spectrum(crk_shape shape);

/* The half spectrum F, which is divided by the number of pixels. It overwrites `pixels`. */
fftw_complex *crk_ref_transform(crk_ref_image *image, double *pixels);

/* The image of the stage's output shape, once the planes kx = 0 and kx = nx / 2 have been made
 * Hermitian. It frees `spectrum`, which may be NULL. */
double *crk_ref_transform_back(crk_ref_image *image, fftw_complex *spectrum);

#endif
