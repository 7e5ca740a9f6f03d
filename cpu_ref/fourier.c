/* Filters, gains and resizing, between one forward and one inverse transform. */
#include "cpu_ref/transform.h"

/* The gain at shell k of a box of side n; the pass band is inside and the stop band outside. */
static crk_ref_weight gain_at(const crk_filter *filter, double k, double n) {
    const crk_ref_weight stopped = {CRK_OUTSIDE, 0};
    crk_ref_weight gain = {CRK_INSIDE, 1};
    for (int i = 0; i < filter->band_count; i++) {
        const crk_band *band = &filter->bands[i];
        const crk_ref_weight edge = crk_ref_edge(k, band->low, band->high - band->low);
        if (edge.zone == (band->highpass ? CRK_INSIDE : CRK_OUTSIDE)) {
            return stopped;
        }
        if (edge.zone == CRK_EDGE) {
            gain.zone = CRK_EDGE;
            gain.w *= band->highpass ? edge.w : 1 - edge.w;
        }
    }
    if (filter->has_bfactor) {
        if (k > n / 2) {
            return stopped;
        }
        gain.w *= exp(-filter->bfactor * (k / n) * (k / n) / 4);
    }
    return gain;
}

static void filter(crk_ref_image *image, fftw_complex *spectrum) {
    const crk_stage *stage = image->stage;
    for (int64_t i = 0; i < crk_pixels(crk_half_spectrum(stage->input)); i++) {
        const crk_ref_frequency f = crk_ref_frequency_of(stage->input, i);
        const double k = crk_ref_shell_of(stage->input, f);
        crk_ref_weight gain = gain_at(&stage->filter, k, crk_ref_longest_side(stage->input));
        gain.w *= stage->table.values != NULL ? crk_ref_table_at(image, k) : 1;
        gain.w *= stage->ctf.use != CRK_NO_CTF ? crk_ref_ctf_gain(image, f) : 1;
        crk_ref_count(image, CRK_PASS_FILTER, gain.zone, i);
        spectrum[i][0] *= gain.w;
        spectrum[i][1] *= gain.w;
    }
}

/* An even side has Nyquist only as a positive frequency. */
static bool has_frequency(int64_t side, int64_t f) {
    return -side < 2 * f && 2 * f <= side;
}

/* An enlarged square or cube takes only what the old one has within its Nyquist sphere. */
static bool is_copied(crk_shape from, crk_shape to, crk_ref_frequency f) {
    const int64_t nyquist = from.nx / 2;
    const bool sphere =
        to.nx > from.nx && from.ny == from.nx && (from.nz == 1 || from.nz == from.nx);
    return sphere && f.x * f.x + f.y * f.y + f.z * f.z > nyquist * nyquist
               ? false
               : has_frequency(from.nx, f.x) && has_frequency(from.ny, f.y) &&
                     has_frequency(from.nz, f.z);
}

/* Frees `spectrum` and returns the resized one, or NULL. */
static fftw_complex *resize(crk_ref_image *image, fftw_complex *spectrum) {
    const crk_shape from = image->stage->input;
    const crk_shape to = image->stage->output;
    fftw_complex *resized = crk_ref_alloc_spectrum(to);
    for (int64_t i = 0; resized != NULL && i < crk_pixels(crk_half_spectrum(to)); i++) {
        const crk_ref_frequency f = crk_ref_frequency_of(to, i);
        const bool copied = is_copied(from, to, f);
        crk_ref_count(image, CRK_PASS_RESIZE, copied ? CRK_INSIDE : CRK_OUTSIDE, i);
        resized[i][0] = copied ? spectrum[crk_ref_index_of(from, f)][0] : 0;
        resized[i][1] = copied ? spectrum[crk_ref_index_of(from, f)][1] : 0;
    }
    fftw_free(spectrum);
    return resized;
}

bool crk_ref_fourier(crk_ref_image *image) {
    fftw_complex *spectrum = crk_ref_transform(image, image->pixels);
    if (spectrum == NULL) {
        return false;
    }
    if (image->stage->filters) {
        filter(image, spectrum);
    }
    if (image->stage->resizes) {
        spectrum = resize(image, spectrum);
    }
    crk_ref_replace_pixels(image, crk_ref_transform_back(image, spectrum));
    return image->pixels != NULL;
}
