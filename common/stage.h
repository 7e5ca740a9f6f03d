/* What the host layer hands to a back end: a program of stages, each one step or a few fused ones,
 * already validated and with every default resolved. */
#ifndef CRK_COMMON_STAGE_H
#define CRK_COMMON_STAGE_H

#include <stdbool.h>

#include "cryokern.h"

#ifdef __CUDACC__
#define CRK_INLINE static inline __host__ __device__
#else
#define CRK_INLINE static inline
#endif

CRK_INLINE int64_t crk_pixels(crk_shape shape) {
    return shape.nx * shape.ny * shape.nz;
}

/* The stored half of an image's transform. */
CRK_INLINE crk_shape crk_half_spectrum(crk_shape shape) {
    shape.nx = shape.nx / 2 + 1;
    return shape;
}

CRK_INLINE int64_t crk_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

CRK_INLINE int64_t crk_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

CRK_INLINE int64_t crk_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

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

typedef enum crk_stage_kind {
    CRK_STAGE_MASK,           /* background value, blend, or both */
    CRK_STAGE_DUST,           /* measure without a ramp, replace outliers */
    CRK_STAGE_NORMALIZE,      /* measure, then subtract, divide and perhaps negate */
    CRK_STAGE_NORMALIZE_MASK, /* both in two passes; the reference never gets this one */
    CRK_STAGE_FOURIER,        /* one transform each way around a filter, a resize or both */
    CRK_STAGE_WINDOW,
    CRK_STAGE_INVERT,
    CRK_STAGE_EXTEND, /* threshold, then grow or shrink: writes 0 or 1 */
    CRK_STAGE_SOFTEN, /* threshold, then the cosine edge */
    CRK_STAGE_KINDS
} crk_stage_kind;

/* The passes of a stage. Each has its own tally, and its own byte in the visit map. */
enum {
    /* Masks, dust and normalisation, over the pixels. A mask measures in the zones of its tube
     * alone if it has one, and otherwise both passes count in the same zones. */
    CRK_PASS_MEASURE = 0,
    CRK_PASS_APPLY = 1,        /* also the only pass of a window (over its output) or an invert */
    CRK_PASS_MEASURE_MASK = 2, /* the mask's background, in a fused normalise and mask */

    /* Fourier stages. The first two are over the input's and the output's half spectrum. The other
     * two, over the input's and the output's pixels and all inside, are made by the back ends that
     * say so in `tallies_forward` and `tallies_inverse`. */
    CRK_PASS_FILTER = 0,
    CRK_PASS_RESIZE = 1,
    CRK_PASS_FORWARD = 2,
    CRK_PASS_INVERSE = 3,

    /* Distance transforms, over the pixels: the first two all inside, the last by what it writes
     * (before any inversion: the solid set, the edge, the rest). All three run in 2D as well. */
    CRK_PASS_ALONG_X = 0,
    CRK_PASS_ALONG_Y = 1,
    CRK_PASS_ALONG_Z = 2,

    CRK_MAX_PASSES = 4
};

typedef struct crk_stage {
    crk_stage_kind kind;
    crk_shape input, output;
    bool measures; /* makes CRK_PASS_MEASURE */
    bool writes;   /* false for a stage that only measures, and makes no CRK_PASS_APPLY */

    /* The mask, or the particle of a normalisation, whose edge is 0. Unless `per_image` is
     * negative, image i uses job.regions[i * program.regions_per_image + per_image] instead. */
    crk_region region;
    int per_image;

    /* Masks */
    const float *weights; /* if not NULL, w for each pixel, instead of the region */
    crk_fill fill;
    double fill_value;

    /* Dust and normalisation */
    bool ramp;
    bool negate; /* also: a softened mask is taken from one */
    double white_dust, black_dust;
    crk_region fused_mask;                     /* the mask of CRK_STAGE_NORMALIZE_MASK */
    double fused_centroid_x, fused_centroid_y; /* and the centroid of its background weight */

    /* Fourier stages */
    bool filters, resizes;
    crk_filter filter;
    bool tallies_forward, tallies_inverse; /* the only fields that a back end sets */

    /* Distance transforms */
    double threshold;
    double distance; /* how far to extend, or the width of the edge */

    /* Where this stage's entries start in an image's visit map. */
    int64_t visit_offset;
} crk_stage;

/* A background is blank if its deviation is at most this fraction of its root mean square: a few
 * float32 roundings, such as a filter leaves in a constant image. */
#define CRK_BLANK_FRACTION 1e-6

/* Random numbers are Philox4x32-10 with the key (seed low, seed high) and the counter
 * (group low, group high + (stream << 24), image low, image high), where group = pixel / 4. Words
 * 0 and 1 serve the group's first two pixels, words 2 and 3 the others: with
 * a = ((first >> 8) + 1) / 2^24 and b = (second >> 8) / 2^24, the even pixel draws
 * sqrt(-2 ln a) cos(2 pi b) and the odd one sqrt(-2 ln a) sin(2 pi b). */
enum { CRK_STREAM_FILL = 0, CRK_STREAM_WHITE_DUST = 1, CRK_STREAM_BLACK_DUST = 2 };

/* A step makes at most two stages. */
enum { CRK_MAX_STAGES = 2 * CRK_MAX_STEPS };

/* Which of a record's values a step reports. */
typedef enum crk_view_values {
    CRK_VIEW_COVERAGE,
    CRK_VIEW_ALL_INSIDE, /* a step that has no zones, in a pass that has */
    CRK_VIEW_FILL,
    CRK_VIEW_RAMP
} crk_view_values;

/* Where a step's result lies among an image's records. */
typedef struct crk_view {
    int stage;
    int pass;
    int lead_stage; /* an earlier stage of the same step, or -1 */
    crk_view_values values;
} crk_view;

typedef struct crk_program {
    crk_options options; /* with `threads` and `max_pending` resolved */
    crk_shape input, output;
    int stage_count, step_count;
    int regions_per_image;
    int64_t visits_per_image;
    int64_t fill_pixels; /* in one of the caller's fill images; 0 if no mask takes them */
    crk_stage stages[CRK_MAX_STAGES];
    crk_view views[CRK_MAX_STEPS];
} crk_program;

#endif
