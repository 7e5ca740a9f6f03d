/* From a resolution to a cut-off shell: the one rule for the tool, Python and callers in C. */
#include <math.h>

#include "common/error.h"
#include "kernels/shared/gain.h"

/* RELION parses its options as float32, and headers hold pixel sizes in it. That decides a tie:
 * 200 px of 1.3 A at 8 A are 32.5 shells, but with 1.3 as a float32 just under. */
static double as_float32(double value) {
    return (float)value;
}

static bool is_length(double value) {
    return isfinite(as_float32(value)) && as_float32(value) > 0;
}

double crk_shell(crk_shape shape, double pixel_size, double resolution) {
    if (!is_length(pixel_size) || !is_length(resolution)) {
        return NAN;
    }
    return floor(crk_longest_side(shape) * as_float32(pixel_size) / as_float32(resolution) + 0.5);
}

crk_status crk_cutoff(crk_shape shape, double pixel_size, double resolution, double *shell) {
    if (shell == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the pointer that is to receive the shell is NULL");
    }
    *shell = crk_shell(shape, pixel_size, resolution);
    if (isnan(*shell)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the pixel size is %g and the resolution %g; give positive, finite ones",
                        pixel_size, resolution);
    }
    if (*shell > crk_shell(shape, 1, 2)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "a resolution of %g A is finer than Nyquist, which is %g A at %g A per "
                        "pixel; give a coarser one, or check the pixel size",
                        resolution, 2 * pixel_size, pixel_size);
    }
    return CRK_OK;
}
