/* What the host layer hands to a back end: a program of stages, each one step or a few fused ones,
 * already validated and with every default resolved. */
#ifndef CRK_COMMON_STAGE_H
#define CRK_COMMON_STAGE_H

#include "common/operand.h"
#include "common/operations.h"
#include "common/settings.h"

typedef enum crk_zone { CRK_INSIDE, CRK_EDGE, CRK_OUTSIDE } crk_zone;

/* A sphere, a tube or both.
 *
 * So that all back ends put a pixel in the same zone, its distances are defined to the bit. In
 * double precision, with no fused multiply-add, and x = (ix - nx / 2) - center[0] and so on:
 *
 *     r = sqrt(x x + (y y + z z))
 *     d = sqrt(u u + v v),  u = x sin_psi + y cos_psi,
 *                           v = (x cos_psi - y sin_psi) cos_tilt + z sin_tilt
 *
 * A pixel is inside if r <= radius and d <= tube_radius. It is outside if r > radius and
 * r >= radius + edge, or if the same holds of d and tube_radius. */
typedef struct crk_region {
    double center[3];
    double radius;      /* infinite for no sphere */
    double tube_radius; /* infinite for no tube */
    double edge;
    double sin_psi, cos_psi, sin_tilt, cos_tilt; /* in 2D both of the last two are 0 */

    /* Derived for the fast back ends; the reference uses none of what follows. */

    /* The zones in squared distances: inside up to *_inside, outside from *_outside on. */
    double sphere_inside, sphere_outside, tube_inside, tube_outside;
    /* For a ramp: the centroid of the outside pixels from the image's origin, and the
     * pseudo-inverse of their centred second moments. Zeros for no ramp. */
    double centroid_x, centroid_y, inverse_xx, inverse_xy, inverse_yy;
} crk_region;

/* A low-pass or high-pass edge, from shell `low` to shell `high`. */
typedef struct crk_band {
    double low, high;
    bool highpass;
} crk_band;

enum { CRK_MAX_BANDS = 4 };

/* The product of neighbouring filter steps. With N the longest side, the shell is defined to the
 * bit as k = sqrt(a a + (b b + c c)), where a = (kx N) / nx, b = (ky N) / ny and c = (kz N) / nz.
 * A coefficient is outside if it is in any stop band, else inside if it is in every pass band. */
typedef struct crk_filter {
    crk_band bands[CRK_MAX_BANDS];
    int band_count;
    bool has_bfactor; /* the gain is exp(-bfactor (k / N)^2 / 4), and k > N / 2 is a stop band */
    double bfactor;

    /* Derived for the fast back ends. In squared shells, the stop band is up to stop_below and from
     * stop_above on, and the pass band is what is left of pass_from to pass_to. */
    double stop_below, pass_from, pass_to, stop_above;
} crk_filter;

/* A value for each shell round(k), with k as in crk_filter, from 0 out to the corners. */
typedef struct crk_shell_table {
    const float *values; /* [group][shell]; NULL for no table */
    int32_t shells;
    int32_t groups;        /* 0 if one row serves all images */
    bool by_squared_shell; /* a value for each k^2 instead, which `shells` then counts */
} crk_shell_table;

typedef enum crk_ctf_use { CRK_NO_CTF, CRK_FLIP_PHASES, CRK_PREMULTIPLY } crk_ctf_use;

/* What a Fourier stage does with each image's CTF. */
typedef struct crk_ctf_step {
    crk_ctf_use use;
    bool intact_first_peak;
    double step_x, step_y; /* from one coefficient to the next, in 1/A */
} crk_ctf_step;

/* What a window takes from its input. Along each axis its origin lies `center` from the input's, or
 * in a micrograph at the image's own origin. */
typedef struct crk_window {
    int32_t center[3];
    double scale;
    bool repeats_edge; /* beyond the input or the micrograph; otherwise the stage's fill goes there
                        */
    crk_shape micrograph;
} crk_window;

/* A stage's part in an FSC step. Each curve takes two FSC stages: the first keeps the transform of
 * the batch's input, and the second correlates that of the partner with it. For the randomised
 * curve each of the two follows a phases stage, and takes that one's image instead. */
typedef struct crk_fsc_part {
    crk_fsc_curve curve;
    bool of_partner;
    bool has_mask;          /* the step does; if not, the unmasked curve is its only one */
    int32_t randomize_from; /* as in crk_step */
} crk_fsc_part;

/* The passes of a stage: its loops over pixels or coefficients. Each has counts of its own, and
 * the operation's file in host/ops says what they must come to. */
enum {
    /* The only pass of an operation that has just one, over its output. */
    CRK_PASS_WRITE = 0,

    /* Masks, dust and normalisation, over the pixels. A mask measures in the zones of its tube
     * alone if it has one, and otherwise both passes count in the same zones. */
    CRK_PASS_MEASURE = 0,
    CRK_PASS_APPLY = 1,
    CRK_PASS_MEASURE_MASK = 2, /* the mask's background, in a fused normalise and mask */
    CRK_BACKGROUND_PASSES = 3,

    /* Fourier stages. One that cuts its own boxes does a window's pass as it loads them. */
    CRK_PASS_PIXELS_IN = CRK_PASS_WRITE,
    CRK_PASS_FILTER = 1, /* over the input's half spectrum, by zone */
    CRK_PASS_RESIZE = 2, /* and over the output's */
    CRK_PASS_PIXELS_OUT = 3,
    /* The loads and stores inside our own transforms, of the columns that the stage keeps. */
    CRK_PASS_ROWS_OUT = 4,
    CRK_PASS_COLUMNS_IN = 5,
    CRK_PASS_COLUMNS_OUT = 6,
    CRK_PASS_INVERSE_ROWS_IN = 7,
    CRK_PASS_FORWARD_Y = 8, /* in a map, whose columns run along z */
    CRK_PASS_INVERSE_Y = 9,
    CRK_PASS_CROPPED_OUT = 10, /* between the two halves of a crop on the GPU */
    CRK_PASS_SLICES_IN = 11,   /* a map's columns along z, on the GPU */
    CRK_PASS_SLICES_OUT = 12,

    /* Spectra and noise have one half of those, and these in place of others. */
    CRK_PASS_POWERS = 1,    /* on the GPU, stores |F|^2 */
    CRK_PASS_SHELLS = 2,    /* adds them up */
    CRK_PASS_SLAB_SUMS = 3, /* on the GPU, adds up the partial sums of each shell */
    CRK_SPECTRUM_PASSES = 9,
    CRK_PASS_DRAW = 1,

    /* So has an FSC stage, and a phases stage has both halves. */
    CRK_PASS_KEEP = 1,   /* stores the first half's transform */
    CRK_PASS_CURVE = 6,  /* writes each shell's correlation */
    CRK_PASS_PHASES = 1, /* over the half spectrum: inside where it keeps its phase */

    /* Distance transforms, over the pixels: the first two all inside, the last by what it writes
     * (before any inversion: the solid set, the edge, the rest). All three run in 2D as well. */
    CRK_PASS_ALONG_X = 0,
    CRK_PASS_ALONG_Y = 1,
    CRK_PASS_ALONG_Z = 2,

    CRK_MAX_PASSES = 13
};

/* Which code does a stage. The host chooses it, and so knows which passes to expect. */
typedef enum crk_method {
    CRK_BY_REFERENCE,
    CRK_CPU_VECTORS,
    CRK_CUDA_PLAIN,
    CRK_CUDA_TUNED
} crk_method;

/* The earlier stage whose level is missing from a stage's input. */
typedef struct crk_level_source {
    int64_t bytes_back; /* from the stage's own record to that one's */
    double sign;        /* -1 after an inversion, and 0 if nothing is missing */
} crk_level_source;

/* A back end has two arrays for images between stages, one for those of a noise or phases stage,
 * and one for the transform that an FSC stage keeps. */
enum { CRK_NO_SCRATCH = -1, CRK_NOISE_SCRATCH = 2, CRK_TRANSFORM_SCRATCH = 3, CRK_SCRATCH_ARRAYS };

typedef struct crk_stage {
    crk_op_kind kind;
    crk_method method;
    crk_shape input, output;
    bool writes;    /* false for a stage that leaves the images as they are */
    bool moves;     /* pixels to other places, so it cannot work in place whatever the shapes */
    bool extracts;  /* its input is the micrograph, and `input` is the shape of a box */
    uint32_t takes; /* CRK_TAKES_* bits */

    /* A stage that leaves the images as they are may instead fill one of the last two scratch
     * arrays for the next stage, with so many floats for each image. */
    int side_array;
    int64_t side_floats;

    /* The mask, or the particle of a normalisation, whose edge is 0. Unless `per_image` is
     * negative, each image has its own instead, at that place among its CRK_OPERAND_REGIONS. */
    crk_region region;
    int per_image;

    /* Float32 holds raw counts of 32768 only to 0.002, which is too coarse for a filtered image
     * that is then normalised. So where a later stage will remove the mean anyway, this one may
     * write its pixels less a constant, the level, and leave that in its record. */
    bool withholds_level;

    /* Masks */
    bool measures;        /* makes CRK_PASS_MEASURE; also set for dust and all statistics */
    const float *weights; /* if not NULL, w for each pixel, instead of the region */
    crk_fill fill;        /* also of a window; CRK_FILL_SPECTRUM becomes CRK_FILL_IMAGES */
    double fill_value;
    bool follows_noise; /* whose images stand in for the batch's fill_images */
    bool serves_next;   /* it measures for a spectrum, and not for the batch's background_values */

    crk_window window;

    /* Dust and normalisation */
    bool ramp;
    bool negate; /* also: a softened mask is taken from one */
    double white_dust, black_dust;
    bool fused; /* with the mask that follows; never for the reference or the plain kernels */
    crk_region fused_mask;
    double fused_centroid_x, fused_centroid_y; /* of that mask's background weight */

    /* Fourier stages */
    bool filters, resizes;
    bool removes_mean; /* as any high-pass does */
    crk_filter filter;
    int64_t columns; /* of the half spectrum, up to the cut-off or crop; 0 only with no transform */
    crk_ctf_step ctf;
    /* A gain, or the deviation of each part of a coefficient of noise. For a spectrum it is derived
     * for the fast back ends: one row, of what each shell's sum is multiplied by. */
    crk_shell_table table;

    /* Noise. Making the planes kx = 0 and kx = nx / 2 Hermitian halves their power. */
    float mirror_gain; /* of their deviations */

    /* Spectra. That of the noise follows a stage that measures b, and has its region and weights.
     */
    bool of_noise, shell_sums, amplitudes;
    /* What each pixel is multiplied by on its way into a transform, or NULL: an FSC's mask, or the
     * w of a noise spectrum, which is derived for the fast back ends. */
    const float *pixel_weights;

    crk_fsc_part fsc;

    /* Float16. The stage that makes the batch's float16_output leaves the images as they are. */
    bool to_float16;

    /* Distance transforms */
    bool softens; /* rather than extends, which writes 0 or 1 */
    double threshold;
    double distance; /* how far to extend, or the width of the edge */

    /* The layout, which is known only after all stages are prepared. */
    int scratch, scratch_apart; /* where it writes: see crk_routed_job() */
    int64_t record_offset;      /* in bytes, among an image's records */
    int64_t previous_record;    /* the bytes back from there to that of the stage before */
    int64_t visit_offset, visits_per_pass;
    crk_level_source level;
} crk_stage;

/* A background is blank if its deviation is at most this fraction of its root mean square: a few
 * float32 roundings, such as a filter leaves in a constant image. */
#define CRK_BLANK_FRACTION 1e-6

/* Random numbers are Philox4x32-10 with the key (seed low, seed high) and the counter
 * (group low, group high + (stream << 24), image low, image high), where group = pixel / 4. Words
 * 0 and 1 serve the group's first two pixels, words 2 and 3 the others: with
 * a = ((first >> 8) + 1) / 2^24 and b = (second >> 8) / 2^24, the even pixel draws
 * sqrt(-2 ln a) cos(2 pi b) and the odd one sqrt(-2 ln a) sin(2 pi b). An image with a key of its
 * own has that in place of its number.
 *
 * A thread seldom holds neighbouring Fourier coefficients, so those are drawn one by one. With w0
 * to w2 the words of group 0 in their stream, number i of the half spectrum takes Philox2x32-10
 * with the key w0 and the counter (w1 + i low, w2 + i high). Its two words give the real and the
 * imaginary part as they would an even and an odd pixel. A phases stage turns the coefficient by
 * b whole turns instead, in a stream for each half. */
enum {
    CRK_STREAM_FILL = 0,
    CRK_STREAM_WHITE_DUST = 1,
    CRK_STREAM_BLACK_DUST = 2,
    CRK_STREAM_COEFFICIENTS = 3,
    CRK_STREAM_PHASES = 4,
    CRK_STREAM_PARTNER_PHASES = 5
};

/* The real and imaginary parts of a half spectrum. */
CRK_INLINE int64_t crk_transform_floats(crk_shape shape) {
    return 2 * crk_pixels(crk_half_spectrum(shape));
}

/* Whether a fill takes the background's deviation as well as its mean. */
CRK_INLINE bool crk_fill_spreads(crk_fill fill) {
    return fill == CRK_FILL_NOISE || fill == CRK_FILL_COLORED;
}

/* Whether it has an image, from the caller or from a noise stage. */
CRK_INLINE bool crk_fill_has_image(crk_fill fill) {
    return fill == CRK_FILL_IMAGES || fill == CRK_FILL_COLORED;
}

/* A step makes at most two stages, but for an FSC, which is alone and makes eight. Two more may
 * convert from and to float16. */
enum { CRK_MAX_STAGES = 2 * CRK_MAX_STEPS + 2 };

/* Which of a record's values a step reports. */
typedef enum crk_view_values {
    CRK_VIEW_COVERAGE,
    CRK_VIEW_ALL_INSIDE, /* a step that has no zones, in a pass that has */
    CRK_VIEW_FILL,
    CRK_VIEW_STATISTICS,
    CRK_VIEW_LEAD_FILL /* the background value of its lead stage */
} crk_view_values;

/* Where a step's result lies among an image's records. */
typedef struct crk_view {
    int stage;
    int pass;
    int lead_stage; /* an earlier stage of the same step, or -1 */
    crk_view_values values;
    int64_t record_offset, lead_offset; /* of those two stages */
    int64_t float16_offset; /* for the last step, that of a conversion after it; otherwise 0 */
} crk_view;

typedef struct crk_program {
    crk_options options;     /* with `threads` and `max_pending` resolved */
    crk_shape input, output; /* the first is that of a box, if there is a micrograph */
    crk_shape micrograph;    /* zeros unless the plan extracts */
    int stage_count, step_count;
    int64_t strides[CRK_OPERANDS]; /* bytes for each image; 0 for an operand that is not used */
    int64_t scratch_pixels[CRK_SCRATCH_ARRAYS]; /* of one image; 0 for an array that is not used */
    bool scratch_only_in_place;                 /* no other run uses any */
    crk_stage stages[CRK_MAX_STAGES];
    crk_view views[CRK_MAX_STEPS];
} crk_program;

#endif
