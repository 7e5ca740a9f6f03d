/* cryokern: the rules that choose a map's mask, judge it and sharpen the map.
 *
 * These functions work on host memory, and share the conventions of cryokern.h. They give the
 * settings and tables of its steps, or read those steps' results. docs/postprocess.md and
 * docs/masks.md have the formulas.
 */
#ifndef CRK_CRYOKERN_MAPS_H
#define CRK_CRYOKERN_MAPS_H

#include "cryokern.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Choosing a mask ------------------------------------------------------------------------- */

/* The low-pass, in Angstrom, that a map gets before its mask is chosen. */
#define CRK_AUTO_MASK_RESOLUTION 15.0

/* The settings of a CRK_STEP_MAKE_MASK. Each is a float32's value, so that it can be printed and
 * given again. The caller sets `size`. */
typedef struct crk_auto_mask {
    size_t size;
    double threshold;
    double extend, edge; /* pixels */
    int32_t no_solvent;  /* noise set the threshold at its ceiling, so the mask is in doubt */
    int32_t negative;    /* the map falls over twice as far below its median as it rises above */
    double resolution;   /* of the low-pass, in Angstrom: the one above, or Nyquist if coarser */
} crk_auto_mask;

/* Chooses those that follow from the pixel size alone, which leaves the threshold at 0. */
CRK_API crk_status crk_auto_mask_lengths(double pixel_size, crk_auto_mask *chosen);

/* Chooses them all, from the values of a low-passed map whose density is positive. It refuses a map
 * that is flat or not finite. */
CRK_API crk_status crk_choose_mask(const float *map, crk_shape shape, double pixel_size,
                                   crk_auto_mask *chosen);

/* A map's solid is its voxels of a threshold or more. A piece of it is joined through the voxels'
 * faces, so each has 6 neighbours, or 4 in 2D. The caller sets `size`. */
typedef struct crk_solid {
    size_t size;
    int64_t voxels, pieces;
    int64_t kept_voxels, kept_pieces;
} crk_solid;

/* Counts the solid, and keeps the pieces that have at least `least_share`, from 0 to 1, of the
 * largest one's voxels. A NaN is not solid. `kept` is NULL, or gets 1 in the kept pieces and 0
 * elsewhere; it is `map` or does not overlap it. */
CRK_API crk_status crk_find_solid(const float *map, crk_shape shape, double threshold,
                                  double least_share, float *kept, crk_solid *solid);

/* The values of a finished mask. The faces are the first and last voxels along each axis that has
 * more than one. The caller sets `size`. */
typedef struct crk_mask_values {
    size_t size;
    double lowest, highest;
    double lowest_on_faces, highest_on_faces;
    int64_t soft_voxels; /* between 0.01 and 0.99 */
} crk_mask_values;

/* It refuses a mask that is not finite. */
CRK_API crk_status crk_inspect_mask(const float *mask, crk_shape shape, crk_mask_values *values);

/* ---- Judging it ------------------------------------------------------------------------------ */

/* The FSC at which the resolution is read. */
#define CRK_FSC_THRESHOLD 0.143

typedef enum crk_mask_verdict {
    CRK_MASK_ABSENT = 0,
    CRK_MASK_FINE = 1,
    CRK_MASK_TOO_TIGHT = 2, /* the randomised FSC is over 0.1 at the resolution */
    CRK_MASK_HARMFUL = 3,   /* the unmasked FSC reaches further than the corrected one */
    CRK_MASK_UNTESTED = 4   /* the random phases begin at the resolution or beyond, or nowhere */
} crk_mask_verdict;

/* A resolution is the last shell before a curve first falls below CRK_FSC_THRESHOLD: 0 if nothing
 * is resolved, and nx / 2 if it never falls. In Angstrom it is nx pixel_size / shell. The caller
 * sets `size`. */
typedef struct crk_fsc_verdict {
    size_t size;
    int32_t corrected_shell, unmasked_shell;
    int32_t randomized_from; /* the shell s of CRK_FSC_RANDOMIZED; 0 without a mask */
    crk_mask_verdict mask;
} crk_fsc_verdict;

/* Reads one image's crk_batch.curves, which a run of `plan` wrote. It refuses any that are not
 * finite. */
CRK_API crk_status crk_judge_fsc(const crk_plan *plan, const float *curves,
                                 crk_fsc_verdict *verdict);

/* ---- Sharpening ------------------------------------------------------------------------------ */

/* The table of a CRK_STEP_GAIN that weights the mean of two halves by their FSC C:
 * sqrt(2 C / (1 + C)) until C first falls below 1e-4, and 0 from there on. Both have `shells`
 * values. */
CRK_API crk_status crk_fsc_weights(const float *fsc, int32_t shells, float *weights);

/* The table of a CRK_STEP_GAIN with `by_squared_shell` that divides a box of `side` pixels by a
 * detector's MTF where k < side / 2, and is 1 beyond. `rows` holds `count` pairs of a frequency, in
 * cycles per detector pixel, and the MTF there, which is interpolated linearly and held beyond the
 * ends. `pixel_ratio` is the detector's pixel size over the box's. It refuses frequencies that do
 * not rise, and an MTF under 1e-10. */
CRK_API crk_status crk_mtf_gain(const double *rows, int64_t count, int64_t side, double pixel_ratio,
                                float *gain, int32_t values);

/* The line ln(amplitude) = intercept + bfactor f^2 / 4 at f cycles per pixel, so that a
 * CRK_STEP_BFACTOR with this B-factor flattens the amplitudes. The caller sets `size`. */
typedef struct crk_guinier_fit {
    size_t size;
    double bfactor; /* square pixels */
    double intercept;
    int32_t first, last; /* the lowest and the highest shell that were used */
} crk_guinier_fit;

/* Fits it by least squares to the shells `first` to `last` of the CRK_STEP_AMPLITUDE_SPECTRUM of a
 * box of `side` pixels, leaving out those that are 0. It refuses fewer than three. */
CRK_API crk_status crk_fit_bfactor(const float *amplitudes, int64_t side, int32_t first,
                                   int32_t last, crk_guinier_fit *fit);

#ifdef __cplusplus
}
#endif

#endif
