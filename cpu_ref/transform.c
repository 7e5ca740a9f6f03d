#include "cpu_ref/transform.h"

#include "kernels/cpu/runtime/planner_lock.h"

static int64_t signed_frequency(int64_t row, int64_t side) {
    return row <= side / 2 ? row : row - side;
}

crk_ref_frequency crk_ref_frequency_of(crk_shape shape, int64_t i) {
    const int64_t columns = crk_half_spectrum(shape).nx;
    const int64_t row = i / columns;
    return (crk_ref_frequency){i % columns, signed_frequency(row % shape.ny, shape.ny),
                               signed_frequency(row / shape.ny, shape.nz)};
}

int64_t crk_ref_index_of(crk_shape shape, crk_ref_frequency f) {
    const int64_t iy = (f.y + shape.ny) % shape.ny;
    const int64_t iz = (f.z + shape.nz) % shape.nz;
    return (iz * shape.ny + iy) * crk_half_spectrum(shape).nx + f.x;
}

double crk_ref_longest_side(crk_shape shape) {
    return (double)crk_max(shape.nx, crk_max(shape.ny, shape.nz));
}

double crk_ref_shell_of(crk_shape shape, crk_ref_frequency f) {
    const double n = crk_ref_longest_side(shape);
    const double a = ((double)f.x * n) / (double)shape.nx;
    const double b = ((double)f.y * n) / (double)shape.ny;
    const double c = ((double)f.z * n) / (double)shape.nz;
    return sqrt(a * a + (b * b + c * c));
}

double crk_ref_table_at(const crk_ref_image *image, double k) {
    const crk_shell_table *table = &image->stage->table;
    return crk_row_of(table, &image->job,
                      0)[(int64_t)floor((table->by_squared_shell ? k * k : k) + 0.5)];
}

fftw_complex *crk_ref_alloc_spectrum(crk_shape shape) {
    return fftw_malloc((size_t)crk_pixels(crk_half_spectrum(shape)) * sizeof(fftw_complex));
}

fftw_complex *crk_ref_transform(crk_ref_image *image, double *pixels) {
    const crk_shape shape = image->stage->input;
    fftw_complex *spectrum = crk_ref_alloc_spectrum(shape);
    if (spectrum == NULL) {
        return NULL;
    }
    /* One pixel's value goes round the transform, so that a constant image has nothing but its
     * mean. Rounding in the other shells would outlast a high-pass, and then be normalised. */
    const double level = pixels[0];
    for (int64_t i = 0; i < crk_pixels(shape); i++) {
        crk_ref_count(image, CRK_PASS_PIXELS_IN, CRK_INSIDE, i);
        pixels[i] = (crk_ref_checked(image, pixels[i]) - level) / (double)crk_pixels(shape);
    }
    fftw_execute_dft_r2c(image->transforms->forward, pixels, spectrum);
    spectrum[0][0] += level;
    return spectrum;
}

/* G(k) becomes (G(k) + conj G(-k)) / 2 in the plane of `kx`. */
static void symmetrize(crk_shape shape, fftw_complex *spectrum, int64_t kx) {
    for (int64_t z = 0; z < shape.nz; z++) {
        for (int64_t y = 0; y < shape.ny; y++) {
            double *here = spectrum[crk_ref_index_of(shape, (crk_ref_frequency){kx, y, z})];
            double *opposite = spectrum[crk_ref_index_of(shape, (crk_ref_frequency){kx, -y, -z})];
            const double real = (here[0] + opposite[0]) / 2;
            const double imaginary = (here[1] - opposite[1]) / 2;
            here[0] = opposite[0] = real;
            here[1] = imaginary;
            opposite[1] = -imaginary;
        }
    }
}

double *crk_ref_transform_back(crk_ref_image *image, fftw_complex *spectrum) {
    const crk_shape shape = image->stage->output;
    double *pixels = spectrum != NULL ? crk_ref_alloc(crk_pixels(shape)) : NULL;
    if (pixels != NULL) {
        symmetrize(shape, spectrum, 0);
        if (shape.nx % 2 == 0) {
            symmetrize(shape, spectrum, shape.nx / 2);
        }
        fftw_execute_dft_c2r(image->transforms->inverse, spectrum, pixels);
        for (int64_t i = 0; i < crk_pixels(shape); i++) {
            crk_ref_count(image, CRK_PASS_PIXELS_OUT, CRK_INSIDE, i);
            crk_ref_checked(image, pixels[i]);
        }
    }
    fftw_free(spectrum);
    return pixels;
}

bool crk_ref_plan_transforms(const crk_stage *stage, crk_ref_transforms *transforms) {
    /* FFTW_ESTIMATE touches no array: it notes only that these are aligned and apart. */
    double *pixels = crk_ref_alloc(1);
    fftw_complex *spectrum = fftw_malloc(sizeof *spectrum);
    if (pixels != NULL && spectrum != NULL) {
        const crk_shape in = stage->input;
        const crk_shape out = stage->output;
        crk_lock_fftw_planner();
        transforms->forward = fftw_plan_dft_r2c_3d((int)in.nz, (int)in.ny, (int)in.nx, pixels,
                                                   spectrum, FFTW_ESTIMATE);
        transforms->inverse = fftw_plan_dft_c2r_3d((int)out.nz, (int)out.ny, (int)out.nx, spectrum,
                                                   pixels, FFTW_ESTIMATE);
        crk_unlock_fftw_planner();
    }
    fftw_free(pixels);
    fftw_free(spectrum);
    return transforms->forward != NULL && transforms->inverse != NULL;
}
