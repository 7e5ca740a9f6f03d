/* cryokern: soft masks, background estimation and cosine filters for cryo-EM images and maps.
 *
 * Images are float32 arrays [z][y][x], x fastest, one after another with no padding; crk_options
 * offers float16 too. On an axis of length n, index i has the coordinate i - floor(n/2). Lengths
 * are in pixels, angles in degrees. One edge function serves everywhere:
 *
 *     E(d; R, W) = 0 for d <= R,  1 for d >= R + W,  (1 - cos(pi (d - R) / W)) / 2 between.
 *
 * No function prints, exits or aborts. A failure returns a status and leaves a message for
 * crk_last_error(). Different plans may run from different threads at once; one plan serves one
 * thread, and one stream, at a time. The caller's current CUDA device is left as it was. A program
 * that plans FFTW transforms of its own on other threads must read "FFTW" in library.md.
 *
 * A struct that begins with `size` grows only at its end, and zero means the default in every
 * field that is added. Start from the constructor named beside it, which sets the size.
 */
#ifndef CRK_CRYOKERN_H
#define CRK_CRYOKERN_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define CRK_VERSION_MAJOR 1
#define CRK_VERSION_MINOR 1
#define CRK_VERSION_PATCH 0

#if defined(__GNUC__)
#define CRK_API __attribute__((visibility("default")))
#else
#define CRK_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ---------------------------------------------------------------------------------- */

/* Numbers are never reused. Later releases may add more. */
typedef enum crk_status {
    CRK_OK = 0,
    CRK_ERROR_ARGUMENT = 1,      /* a pointer, size or setting is not valid */
    CRK_ERROR_MEMORY = 2,        /* out of host memory */
    CRK_ERROR_DEVICE_MEMORY = 3, /* out of GPU memory */
    CRK_ERROR_NOT_BUILT = 4,     /* this build leaves that back end out */
    CRK_ERROR_NO_DRIVER = 5,     /* no NVIDIA driver is installed */
    CRK_ERROR_OLD_DRIVER = 6,    /* the driver is older than the CUDA runtime needs */
    CRK_ERROR_NO_DEVICE = 7,     /* no GPU, or none of that number */
    CRK_ERROR_ARCHITECTURE = 8,  /* the build holds no code for this GPU */
    CRK_ERROR_LAUNCH = 9,        /* a forced grid or block is beyond a kernel's limit */
    CRK_ERROR_CUDA = 10,         /* any other failure of CUDA or cuFFT */
    CRK_ERROR_COVERAGE = 11,     /* pixels were missed or met twice: discard the output */
    CRK_ERROR_NONFINITE = 12,    /* an image holds a NaN or infinity; all others are done */
    CRK_ERROR_UNFINISHED = 13,   /* crk_finish() must be called first */
    CRK_ERROR_FILE = 14,         /* a file cannot be opened, read or written */
    CRK_ERROR_FORMAT = 15        /* a file's contents are damaged, ambiguous or unsupported */
} crk_status;

/* The message of this thread's latest failure, valid until its next one. Never NULL. */
CRK_API const char *crk_last_error(void);

/* The system's number for the cause of that failure, such as ENOENT, or 0 if it has none. */
CRK_API int crk_last_errno(void);

/* The enumerator's name, such as "CRK_ERROR_COVERAGE". Never NULL. */
CRK_API const char *crk_status_name(crk_status status);

/* The version of the linked library, such as "1.1.0". */
CRK_API const char *crk_version(void);

/* ---- Shapes ---------------------------------------------------------------------------------- */

/* One image: nz = 1 in 2D. This struct never grows. */
typedef struct crk_shape {
    int64_t nx, ny, nz;
} crk_shape;

#define CRK_MAX_SIDE ((int64_t)1 << 24)
#define CRK_MAX_PIXELS ((int64_t)1 << 40) /* in one image */
#define CRK_MAX_STEPS 32                  /* in one plan */

/* ---- The simple case ------------------------------------------------------------------------- */

/* Fades `count` host images in place, from `radius` to `radius + edge`, to each one's background
 * value. A mask that leaves no background is refused. */
CRK_API crk_status crk_soft_mask(float *images, crk_shape shape, int64_t count, double radius,
                                 double edge);

/* ---- Steps ----------------------------------------------------------------------------------- */

typedef enum crk_step_kind {
    /* Measures b = sum(w v) / sum(w) with the weight w of CRK_STEP_MASK. Changes no pixel. */
    CRK_STEP_BACKGROUND = 1,
    /* v becomes (1 - w) v + w fill, with w = E(r; radius, edge); radius < 0 means nx / 2.
     * With a tube, w = max(w, E(d; tube_radius, edge)) at distance d from the helical axis, and the
     * background is measured with the tube's weight alone. With `weights`, w = 1 - weights. */
    CRK_STEP_MASK = 2,
    /* Fourier gain 1 - E(k; lo, hi - lo) at shell k, with h = floor(edge / 2),
     * lo = max(0, radius - h) and hi = radius + h. See crk_shell(). */
    CRK_STEP_LOWPASS = 3,
    /* Fourier gain E(k; lo, hi - lo). Next to a low-pass it makes a band-pass. */
    CRK_STEP_HIGHPASS = 4,
    /* Fourier gain exp(-bfactor f^2 / 4) at f cycles per pixel, and 0 beyond f = 1/2. */
    CRK_STEP_BFACTOR = 5,
    /* Fourier crop or pad of a square or cube to the even side box.nx, or of an oblong image to the
     * `box` that crk_resized_box() gives. */
    CRK_STEP_RESIZE = 6,
    /* Crop, or pad with zeros, to `box`. The pixel at `center`, which must be a whole one, becomes
     * the origin. */
    CRK_STEP_WINDOW = 7,
    /* Measures what CRK_STEP_NORMALIZE would, without its dust removal. Changes no pixel. */
    CRK_STEP_STATISTICS = 8,
    /* The background is r > radius, or with a tube d > tube_radius. Replaces dust, subtracts the
     * plane fitted to the background (in 3D, its mean) and divides by the deviation left. */
    CRK_STEP_NORMALIZE = 9,
    /* v becomes -v. */
    CRK_STEP_INVERT = 10,
    /* Makes the set v >= threshold, grows it by `extend` (shrinks it if negative) and writes
     * 1 - E(d; 0, edge) at distance d from it. */
    CRK_STEP_MAKE_MASK = 11,
    /* Fourier gain table[round(k)] at shell k. */
    CRK_STEP_GAIN = 12,
    /* Fourier gain -1 where sin(chi) of the 2D image's crk_geometry.ctf is negative, else 1. */
    CRK_STEP_PHASE_FLIP = 13,
    /* Fourier gain equal to that CTF. Both steps need `pixel_size`, that of the images they get. */
    CRK_STEP_PREMULTIPLY_CTF = 14,
    /* out(x) = scale in(x - shift), by whole pixels. Zeros enter and nothing wraps. */
    CRK_STEP_SHIFT = 15,
    /* Only as the first step. The plan's shape is then a micrograph's, a batch's input is that one
     * micrograph, and its images are boxes of the shape `box`, each about the pixel
     * trunc(crk_geometry.coordinate). Beyond the micrograph a box repeats the nearest pixel, unless
     * `fill` is CRK_FILL_CONSTANT or CRK_FILL_VALUES. A box that is wholly beyond it is refused. */
    CRK_STEP_EXTRACT = 16,
    /* After an extraction, and steps that keep its shape: crops to `box`, in which each pixel that
     * lay beyond the micrograph becomes the nearest one that lay within it. */
    CRK_STEP_REPEAT_EDGE = 17,
    /* Measures the mean of |F|^2 in each shell round(k) of a square or cube, where F is its half
     * transform over its number of pixels. See crk_batch.spectra and crk_plan_spectrum(). Changes
     * no pixel. A plan takes one step of this kind or the next two. */
    CRK_STEP_POWER_SPECTRUM = 18,
    /* The same for w (v - b), over the mean of w^2, with w and b as in CRK_STEP_BACKGROUND and one
     * geometry for all images. Shell 0 repeats shell 1. */
    CRK_STEP_NOISE_SPECTRUM = 19,
    /* The same as a power spectrum, for the mean of |F|. */
    CRK_STEP_AMPLITUDE_SPECTRUM = 20,
    /* Only as a plan's one step. Measures the Fourier shell correlation of each square or cube with
     * its crk_batch.partners, and writes the crk_fsc_curve set to crk_batch.curves. The mask m is
     * `weights`, or 1 - w of CRK_STEP_MASK's sphere or tube; with radius 0 and no weights there is
     * none. crk_judge_fsc() of cryokern_maps.h reads the curves. */
    CRK_STEP_FSC = 21,
    /* Measures the mean and deviation of the pixels that CRK_STEP_STATISTICS leaves out, which are
     * 0 if there is none, and the least and greatest pixel of the whole image. Changes no pixel. */
    CRK_STEP_PARTICLE_STATISTICS = 22
} crk_step_kind;

/* What a mask fades to. */
typedef enum crk_fill {
    CRK_FILL_BACKGROUND = 0, /* the image's own background value */
    CRK_FILL_CONSTANT = 1,   /* crk_step.fill_value */
    CRK_FILL_VALUES = 2,     /* crk_batch.fill_values, one for each image */
    CRK_FILL_IMAGES = 3,     /* the same pixel of crk_batch.fill_images */
    CRK_FILL_NOISE = 4,      /* Gaussian, with the background's weighted mean and deviation */
    /* The same, with a power spectrum in proportion to crk_step.table. */
    CRK_FILL_COLORED = 5,
    /* RELION's noise, about 0: crk_step.table is the variance of the real and of the imaginary part
     * of F in each shell, as in _rlnSigma2Noise. */
    CRK_FILL_SPECTRUM = 6
} crk_fill;

/* How a mask's weight rises across its edge. */
typedef enum crk_profile {
    CRK_PROFILE_COSINE = 0, /* E(d; R, W) */
    CRK_PROFILE_LINEAR = 1  /* (d - R) / W; for a circle or sphere that all images share */
} crk_profile;

/* The curves of an FSC step, each with nx / 2 + 1 shells. Shell 0 is 1, and a shell without power
 * is 0. With no mask, the randomised curve is 0 from shell 1 on and the other three are equal. */
typedef enum crk_fsc_curve {
    CRK_FSC_UNMASKED = 0, /* U */
    CRK_FSC_MASKED = 1,   /* M, of the two images times m */
    /* Q, the same once each coefficient with k >= s has a random phase. The shell s is
     * crk_step.randomize_from, or else the first in which U < 0.8, or else nx / 2 + 1. */
    CRK_FSC_RANDOMIZED = 2,
    CRK_FSC_CORRECTED = 3, /* M below shell s + 2, and (M - Q) / (1 - Q) from there on */
    CRK_FSC_CURVES = 4
} crk_fsc_curve;

/* Bits of crk_step.per_image: the settings that a step takes from crk_batch.geometry. */
enum {
    CRK_PER_IMAGE_CENTER = 1,
    CRK_PER_IMAGE_RADIUS = 2,
    CRK_PER_IMAGE_ANGLES = 4,
    CRK_PER_IMAGE_SHIFT = 8,
    CRK_PER_IMAGE_SCALE = 16
};

/* One step of a plan. Leave at zero the fields that its kind does not name, as a later release may
 * give them a meaning. Start from crk_step_of() or one of the constructors after it. */
typedef struct crk_step {
    size_t size;
    crk_step_kind kind;
    uint32_t per_image; /* CRK_PER_IMAGE_* bits */

    double radius;      /* pixels, or a filter's cut-off shell */
    double edge;        /* pixels, or shells */
    double center[3];   /* x, y, z from the origin, of a circle, sphere, tube or window */
    double tube_radius; /* 0 for no tube */
    double psi, tilt;   /* the helical axis: psi = 0 along x in 2D, tilt = 0 along z in 3D */

    const float *weights; /* a mask in [0, 1] of the step's shape, in host memory; it is copied */
    int32_t invert;       /* take one minus `weights`, or one minus the mask that is made */
    crk_fill fill;
    double fill_value;

    double bfactor; /* square pixels: B in square Angstrom over the pixel size squared */
    crk_shape box;

    double white_dust, black_dust; /* deviations from the background mean; 0 for none */
    double threshold, extend;
    int32_t no_ramp; /* subtract the background's mean instead of a plane */
    int32_t reserved;

    /* Of a gain or a fill: `shells` values from shell 0 on, for each group in turn. Shells beyond
     * them have 0, and more than crk_shell_count() are refused. In host memory; it is copied. */
    const float *table;
    int32_t shells;
    /* Of a table, or of the sums of a spectrum. With 0 there is one for all images, and otherwise
     * each image names its own in crk_geometry.group. */
    int32_t groups;

    double shift[3]; /* x, y, z */
    double scale;    /* 0 for 1 */

    double pixel_size;         /* in Angstrom, for a CTF */
    int32_t intact_first_peak; /* take sin(chi) as 1 wherever |chi| < pi / 2 */

    /* A power spectrum is each shell's sum instead of its mean, without the coefficients that have
     * kx = 0 and ky < 0, as in relion_refine. */
    int32_t shell_sums;

    crk_profile profile; /* of a mask, a background value, a noise spectrum or an FSC's mask */
    /* The `table` of a gain has a value for each whole k^2 of a square or cube, up to that of its
     * corners, in place of one for each round(k). It can then hold any function of k. */
    int32_t by_squared_shell;
    int32_t randomize_from; /* of an FSC: a shell from 1 to nx / 2, or 0 to choose it */
    int32_t reserved_2;
} crk_step;

static inline crk_step crk_step_of(crk_step_kind kind) {
    crk_step step;
    memset(&step, 0, sizeof step);
    step.size = sizeof step;
    step.kind = kind;
    return step;
}

static inline crk_step crk_step_round(crk_step_kind kind, double radius, double edge) {
    crk_step step = crk_step_of(kind);
    step.radius = radius;
    step.edge = edge;
    return step;
}

static inline crk_step crk_step_background(double radius, double edge) {
    return crk_step_round(CRK_STEP_BACKGROUND, radius, edge);
}

static inline crk_step crk_step_mask(double radius, double edge) {
    return crk_step_round(CRK_STEP_MASK, radius, edge);
}

static inline crk_step crk_step_lowpass(double shell, double edge) {
    return crk_step_round(CRK_STEP_LOWPASS, shell, edge);
}

static inline crk_step crk_step_highpass(double shell, double edge) {
    return crk_step_round(CRK_STEP_HIGHPASS, shell, edge);
}

static inline crk_step crk_step_normalize(double radius) {
    return crk_step_round(CRK_STEP_NORMALIZE, radius, 0);
}

/* RELION's cut-off shell, round(N pixel_size / resolution) for the longest side N, with both
 * lengths in Angstrom and first rounded to float32, as RELION reads them. NaN, which a plan
 * refuses, unless both are positive and finite. */
CRK_API double crk_shell(crk_shape shape, double pixel_size, double resolution);

/* The same shell, for lengths that a user gave. It refuses those that give NaN, and a shell beyond
 * round(N / 2), that of the Nyquist limit. */
CRK_API crk_status crk_cutoff(crk_shape shape, double pixel_size, double resolution, double *shell);

/* The box of a resize that makes `side` the longest side. It refuses an odd side for a square or
 * cube. For an oblong image it refuses one that would leave the pixels over 0.1% from square, and
 * names the nearest that do not. */
CRK_API crk_status crk_resized_box(crk_shape shape, int64_t side, crk_shape *box);

/* The shells round(k) of a shape, from 0 out to its corners; 0 for a shape that a plan refuses. */
CRK_API int32_t crk_shell_count(crk_shape shape);

/* The table of a CRK_STEP_GAIN that makes noise of the spectrum `power` white, with unit variance.
 * Both have crk_shell_count() values. The gain is 0 at shell 0, unless there is no power at all:
 * then it is 1 everywhere. */
CRK_API crk_status crk_whitening_gain(crk_shape shape, const double *power, float *gain);

/* ---- Plans ----------------------------------------------------------------------------------- */

typedef enum crk_backend {
    CRK_BACKEND_AUTO = 0, /* CUDA or CPU, whichever is expected to finish first */
    CRK_BACKEND_CUDA = 1, /* never falls back */
    CRK_BACKEND_CPU = 2,
    CRK_BACKEND_REFERENCE = 3 /* plain double precision, for checking */
} crk_backend;

/* "auto", "cuda", "cpu" or "reference". Never NULL. */
CRK_API const char *crk_backend_name(crk_backend backend);

typedef enum crk_memory {
    CRK_MEMORY_HOST = 0,
    CRK_MEMORY_PINNED = 1, /* page-locked host memory, as from crk_pinned_alloc() */
    CRK_MEMORY_DEVICE = 2  /* memory of the plan's GPU */
} crk_memory;

/* Start from crk_default_options(). */
typedef struct crk_options {
    size_t size;
    crk_backend backend;
    int32_t device;  /* the GPU's number; calls leave the thread's current device as it was */
    int32_t threads; /* CPU threads; 0 for OpenMP's default */

    /* What CRK_BACKEND_AUTO goes by: where the images will be, and how many in all (0: many).
     * A plan for a few images also takes less GPU memory. */
    crk_memory expected_memory;
    int64_t expected_images;

    /* The most images that runs on device memory take between two calls of crk_finish();
     * 0 for 65536. Runs on host memory have no limit. It also bounds the images with per-image
     * geometry that are captured in graphs over the plan's life, since each graph keeps its own. */
    int64_t max_pending;

    uint64_t seed; /* of noise fill, dust replacement and randomised phases */

    /* A mask skips the pixels that it has no use for: its inside when it runs in place, and its
     * outside when the fill is given. This makes it read them too, to flag a NaN there. */
    int32_t scan_all;

    /* Trust no counter: run each batch twice over poisoned outputs and scratch, and its first and
     * last image alone too. Fail if poison is left, if the runs differ, or if a pass did not visit
     * each element exactly once. Slow: such a run allocates copies of the images and waits, on
     * device memory too. */
    int32_t audit;

    /* Force the launch of every CUDA kernel; 0 leaves it to the occupancy calculator. */
    int32_t grid_blocks, block_threads;

    /* Leave every GPU transform to cuFFT, to cross-check the library's own. */
    int32_t cufft_only;
    int32_t reserved;

    /* On a GPU, use only the plain grid-stride kernels and cuFFT. They are slower than the tuned
     * ones and differ from them in the last bits, and their sums depend on a forced launch. The
     * other back ends ignore this. */
    int32_t plain_kernels;
    int32_t reserved_2;

    /* The images come, or go, as IEEE float16 in the crk_batch arrays of these names. The back end
     * converts them, so half as many bytes cross a GPU's bus, and the steps still work in float32.
     * An output is rounded to nearest, and one that would be beyond 65504 counts as not finite in
     * the last step. The micrograph of an extraction and the halves of an FSC must be float32. */
    int32_t float16_input, float16_output;
} crk_options;

static inline crk_options crk_default_options(void) {
    crk_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    return options;
}

/* An image shape, a back end and a list of steps, with the tables and scratch that they need. */
typedef struct crk_plan crk_plan;

/* Plans `step_count` steps, in the order given, for images of `shape`. With no step the plan
 * copies. `options` may be NULL. On failure *plan is NULL. */
CRK_API crk_status crk_plan_create(crk_plan **plan, crk_shape shape, const crk_step *steps,
                                   size_t step_count, const crk_options *options);

/* Waits for the plan's work on the GPU and frees it. Runs that crk_finish() has not checked stay
 * unchecked. NULL is allowed. Like cudaMalloc() and cudaFree(), making or destroying a CUDA plan
 * must not meet a graph capture on any thread. */
CRK_API void crk_plan_destroy(crk_plan *plan);

/* The back end in use, which is CRK_BACKEND_AUTO only for a NULL plan. */
CRK_API crk_backend crk_plan_backend(const crk_plan *plan);

/* The shape of an output image; zeros for a NULL plan. */
CRK_API crk_shape crk_plan_output_shape(const crk_plan *plan);

/* Lines for people on what the plan chose and fused. The plan owns the text; do not parse it. */
CRK_API const char *crk_plan_describe(const crk_plan *plan);

/* ---- Runs ------------------------------------------------------------------------------------ */

/* What a step counted where it loaded, stored or skipped its elements. This struct never grows.
 *
 *     mask, background       r <= radius      between     r >= radius + edge, r > radius
 *     normalize, statistics  the particle     none        the background
 *     filters                the pass band    between     the stop band
 *     resize, window, shift  copied           none        set to zero
 *     extract, repeat edge   the micrograph   none        beyond it
 *     spectra, FSC           summed           none        left out
 *     invert                 all              none        none
 *     make mask              the solid set    between     at `edge` or more from it
 *
 * Filters, spectra and the FSC count the stored coefficients of their input's half transform, and a
 * resize those of its output's. A gain or CTF is a filter that is all pass band. Neighbouring
 * filters act as one, and each reports the coverage of their product. */
typedef struct crk_coverage {
    uint64_t inside, edge, outside;
} crk_coverage;

/* Bits of crk_result.flags. */
enum {
    CRK_FLAG_NONFINITE = 1,    /* a NaN or infinity was read or made */
    CRK_FLAG_BLANK = 2,        /* the background has no deviation, so nothing was divided */
    CRK_FLAG_NO_BACKGROUND = 4 /* no pixel is background, so the image is unchanged */
};

/* One step's result for one image; 0 in the fields that the step does not measure. It grows only
 * at its end, and its size travels in crk_batch.result_size. */
typedef struct crk_result {
    crk_coverage coverage;
    double mean;      /* of the background: for a mask, its background value */
    double deviation; /* of the background about its mean: normalize, statistics, noise fill */
    double residual;  /* the deviation left about the ramp, which normalize divides by */
    double ramp_x, ramp_y, ramp_offset; /* the plane ramp_x x + ramp_y y + ramp_offset */
    uint64_t dust;                      /* pixels replaced */
    uint32_t flags;
    uint32_t reserved;

    /* Of the image, from CRK_STEP_PARTICLE_STATISTICS, whose mean and deviation are the particle's.
     */
    double minimum, maximum;
} crk_result;

/* A contrast transfer function, in the units of RELION's tables. This struct never grows. */
typedef struct crk_ctf {
    double voltage;              /* kV */
    double spherical_aberration; /* mm */
    double amplitude_contrast;   /* from 0 to 1 */
    double defocus_u, defocus_v; /* Angstrom; positive is underfocus */
    double defocus_angle;        /* of u, from x towards y */
    double phase_shift;
    double bfactor; /* square Angstrom */
    double scale;   /* 0 for 1 */
} crk_ctf;

/* One image's own settings. A step reads only those that it asks for, by its kind, its `groups` or
 * its `per_image`. It grows only at its end, and its size travels in crk_batch.geometry_size. */
typedef struct crk_geometry {
    double center[3];
    double radius;
    double psi, tilt;

    double shift[3];
    double scale;         /* here 0 is 0 */
    double coordinate[3]; /* of a box's origin, as indices x, y, z in the micrograph */
    int64_t group;        /* from 0 */
    crk_ctf ctf;
} crk_geometry;

/* Start from crk_batch_of(). */
typedef struct crk_batch {
    size_t size, geometry_size, result_size;

    /* `output` is `input` (in place, if the plan keeps the shape and extracts no boxes) or does not
     * overlap it. It may be NULL if every step only measures. Both need only the alignment of a
     * float. */
    const float *input;
    float *output;
    int64_t count;

    /* The number of the batch's first image in the whole job. It keys the random numbers, so that
     * they do not depend on how a stack is split, and it numbers images in messages. */
    int64_t first_image;

    void *stream; /* for device memory, the cudaStream_t to work on */

    /* In the same memory as the images. With one array as fill_values and background_values, a
     * background step feeds a later mask. */
    const float *fill_values; /* count, for CRK_FILL_VALUES */
    const float *fill_images; /* count images of the step's shape, for CRK_FILL_IMAGES */
    float *background_values; /* optional: count, from the last CRK_STEP_BACKGROUND */

    /* Always in host memory. On device memory, `results` is filled by crk_finish(). */
    const crk_geometry *geometry; /* count; read before crk_run() returns */
    crk_result *results;          /* optional: [image][step] */

    crk_result *device_results; /* optional, for device memory: the same, left on the device */

    crk_memory memory;
    int32_t reserved;

    /* Optional, and in the same memory as the images. */
    const uint64_t *keys; /* count: key the random numbers, in place of the images' numbers */
    float *spectra;       /* [image][shell]: the crk_shell_count() values of a spectrum step */

    /* For an FSC step, and in the same memory as the images. */
    const float *partners; /* count images, each to be correlated with its input */
    float *curves;         /* [image][crk_fsc_curve][shell] */

    /* For a plan with the options of these names, in place of `input` and `output`. The two may be
     * one array if the plan keeps the shape, and need only the alignment of a uint16_t. */
    const uint16_t *float16_input;
    uint16_t *float16_output;

    /* Optional, in host memory: replaces crk_options.seed for this run. */
    const uint64_t *seed;
} crk_batch;

static inline crk_batch crk_batch_of(const float *input, float *output, int64_t count) {
    crk_batch batch;
    memset(&batch, 0, sizeof batch);
    batch.size = sizeof batch;
    batch.geometry_size = sizeof(crk_geometry);
    batch.result_size = sizeof(crk_result);
    batch.input = input;
    batch.output = output;
    batch.count = count;
    return batch;
}

/* Runs the plan over a batch. On host memory it returns when the output is there and its coverage
 * has been checked. On device memory it only queues the work, without allocating or waiting, so it
 * can be captured in a CUDA graph; crk_finish() then makes the check. */
CRK_API crk_status crk_run(crk_plan *plan, const crk_batch *batch);

/* Waits for every run on device memory since the last call, checks their coverage and fills their
 * `results`. Runs that were captured in a graph are checked again by each call, until the plan's
 * next run: call it once after a replay, with `stream` the stream of that replay; a call with no
 * replay before it finds no coverage. Otherwise `stream` is that of the runs, and with nothing to
 * wait for it returns CRK_OK. */
CRK_API crk_status crk_finish(crk_plan *plan, void *stream);

/* A step over all the checked runs of its plan. The caller sets `size`. */
typedef struct crk_summary {
    size_t size;
    crk_shape input, output;
    crk_coverage expected; /* for one image; zeros where it depends on the image */
    crk_coverage total;
    int64_t images;
    uint64_t audited;      /* entries of the visit map that were checked */
    int64_t first_flagged; /* the number of the first image with a flag, or -1 */
    uint32_t flags;        /* those of all images together */
    uint32_t reserved;
} crk_summary;

CRK_API crk_status crk_plan_summary(const crk_plan *plan, size_t step, crk_summary *summary);

/* The mean of the spectra that the plan's spectrum step has measured in one group, over all its
 * checked runs, and the number of those images. Images that are not finite are left out, and with
 * none the mean is 0. `power` has room for `shells` values, which must be the crk_shell_count() of
 * the step's images. The sum is exact, so the order of the images does not matter. */
CRK_API crk_status crk_plan_spectrum(const crk_plan *plan, int32_t group, double *power,
                                     int32_t shells, int64_t *images);

/* ---- Devices --------------------------------------------------------------------------------- */

/* The GPU code in this build, such as "sm_80 sm_90 compute_75"; empty without CUDA. */
CRK_API const char *crk_built_for(void);

/* Counts the GPUs. With none, *count is 0 and the status and message say why. */
CRK_API crk_status crk_device_count(int32_t *count);

/* The caller sets `size`. */
typedef struct crk_device_info {
    size_t size;
    char name[256];
    int32_t major, minor; /* compute capability */
    int32_t multiprocessors;
    int32_t driver_version; /* 1000 major + 10 minor, of the newest CUDA that the driver runs */
    uint64_t memory_bytes, l2_bytes;
} crk_device_info;

CRK_API crk_status crk_device_query(int32_t device, crk_device_info *info);

/* One CUDA kernel of a plan, as compiled for its device. The caller sets `size`. */
typedef struct crk_kernel_info {
    size_t size;
    const char *name;
    int32_t registers;     /* per thread */
    int32_t max_threads;   /* the largest block that it can be launched with */
    int32_t block_threads; /* the block that the plan uses */
    int32_t shared_bytes;  /* per block */
    double occupancy;      /* resident threads over the most that a multiprocessor holds */
} crk_kernel_info;

/* 0 for a plan on another back end. */
CRK_API size_t crk_plan_kernel_count(const crk_plan *plan);
CRK_API crk_status crk_plan_kernel(const crk_plan *plan, size_t index, crk_kernel_info *info);

/* Page-locked host memory, which GPUs read and write at the full speed of the bus. It is allocated
 * through `device` and serves every GPU. crk_pinned_free() allows NULL. */
CRK_API crk_status crk_pinned_alloc(void **memory, size_t bytes, int32_t device);
CRK_API void crk_pinned_free(void *memory);

#ifdef __cplusplus
}
#endif

#endif
