/* Our own Fourier filter, for squares and cubes whose side is a product of two small factors.
 *
 * A filter through cuFFT crosses the memory bus five times: rows, columns, gain, columns, rows.
 * Here the middle three are one step, the columns beyond the cut-off are never stored, and what
 * lies between the steps stays in the L2 cache, because one kernel works on all three steps at
 * once, each a few images behind the one before:
 *
 *     rows            two rows of an image as one complex line
 *     columns         parts the two again, transforms, applies the gain, transforms back, joins
 *     inverse rows
 *
 * Every transform runs forwards. The gain also conjugates, after which a forward transform gives
 * the conjugate of the inverse one, and an image is its own conjugate.
 *
 * A launch can also end or begin in the middle of the columns, with the frequencies that are kept
 * in an array called the band. A crop is the first half at the old size and the second half at the
 * new one. A map is those two halves for each of its slices, and between them the columns alone,
 * along z through the band.
 *
 * The spectrum of a 2D image is the first half, which stores powers in place of the band. Noise is
 * the second half, which draws its coefficients in place of loading them. */
#ifndef CRK_KERNELS_CUDA_FFT_FFT_CUH
#define CRK_KERNELS_CUDA_FFT_FFT_CUH

#include "kernels/cuda/runtime/divide.cuh"
#include "kernels/cuda/runtime/operation.cuh"
#include "kernels/shared/fft_sizes.h"

enum crk_role { CRK_ROWS, CRK_COLUMNS, CRK_INVERSE_ROWS, CRK_ROLES };

/* Columns are transformed in bundles of this many. */
enum { CRK_BUNDLE = 8 };

/* The distance between two threads' points in the exchange. It is odd, so that neither half of a
 * transform meets a bank conflict. */
static inline __host__ __device__ constexpr int crk_pitch_of(int r2) {
    return r2 | 1;
}

/* Where a thread finds its points, or leaves them. */
enum crk_points_place {
    CRK_IN_EXCHANGE, /* between the two halves of a transform: see points.cuh */
    CRK_IN_PIXELS,
    CRK_IN_ROW_OF_SLOT,
    CRK_IN_COLUMN_OF_SLOT,
    CRK_IN_SLICES,
    CRK_IN_BAND
};

/* A step takes its lines from space to frequency, or back, or both. Its threads work in one or the
 * other on each leg of that way, and a barrier lies between two legs. */
enum crk_leg { CRK_FROM_SPACE, CRK_IN_FREQUENCY, CRK_TO_SPACE, CRK_LEGS };

/* What the threads do on one leg. */
struct crk_leg_plan {
    crk_points_place from, to;
    bool applies_gain;
    int pass;                  /* that counts its loads or stores, if it has either */
    int factor;                /* the points of a thread */
    crk_small_divisor threads; /* of a line */
    int bundle_log2;           /* of the lines that neighbouring threads take */
    int first, step;           /* thread i has point j at first i + step j of a line's exchange */
};

/* The bit that stands for a thread's point j of r: see points.cuh. */
enum { CRK_MIDDLE_BIT = 15 };
static inline int crk_bit_of_point(int j, int r) {
    return 2 * j + 1 == r ? CRK_MIDDLE_BIT : 2 * j < r ? j : 32 - r + j;
}

static inline __device__ uint32_t crk_bits_of_points(int r) {
    const uint32_t low = (1U << r / 2) - 1;
    return low | __brev(low) | (uint32_t)(r % 2) << CRK_MIDDLE_BIT;
}

/* The zones of the coefficients that one thread holds of a column, a bit for each. */
struct alignas(8) crk_column_zones {
    uint32_t inside;
    uint32_t live; /* inside or edge */
};

/* A filter, as tables. */
struct crk_fft_gains {
    const crk_column_zones *zones; /* [kx][r1], or along z [|ky|][kx][r1] */
    const float *gains;            /* [ky][kx], or along z [kx^2 + ky^2 + kz^2] */
    uint32_t inside_varies;        /* all ones if the pass band's gain is not just `scale` */
    float scale;
};

/* Spectra between launches, as [image][slice][bundle][ky][column]. Along y, and along z between the
 * halves of a crop, the frequencies lie as in a transform of just so many points. */
struct crk_fft_band {
    float2 *spectra;
    crk_small_divisor rows; /* along y */
    int slice_length;
    int64_t image_length;
    int kept; /* frequencies that this launch's columns store or load */
};

/* What a launch may do beyond a filter or crop. Their code slows a kernel that does not run it too,
 * by 1 to 4% for most and by much more for short lines, so some kernels are built without. */
enum { CRK_EXTRACTS = 1, CRK_OWN_GAINS = 2, CRK_POWERS = 4, CRK_DRAWS = 8 };

/* What a launch does. */
struct crk_fft_work {
    bool forward, inverse; /* the columns start in space, and end there */
    bool along_z;
    bool applies_gain;
    int band_pass; /* that counts the columns' stores to the band, or their loads */
    unsigned extras;
};

static __host__ __device__ __forceinline__ constexpr crk_leg_plan
crk_plan_leg(crk_fft_work work, crk_factors factors, int role, int leg) {
    const bool columns = role == CRK_COLUMNS;
    const bool in_space = leg != CRK_IN_FREQUENCY;
    const int pitch = crk_pitch_of(factors.r2);
    crk_leg_plan plan = {CRK_IN_EXCHANGE,
                         CRK_IN_EXCHANGE,
                         columns && !in_space && work.applies_gain,
                         work.band_pass,
                         in_space ? factors.r1 : factors.r2,
                         crk_small_divisor::of(in_space ? factors.r2 : factors.r1),
                         columns ? 3 : 0,
                         in_space ? 1 : pitch,
                         in_space ? pitch : 1};
    const crk_points_place space = !columns       ? CRK_IN_PIXELS
                                   : work.along_z ? CRK_IN_SLICES
                                                  : CRK_IN_COLUMN_OF_SLOT;
    if (leg == CRK_FROM_SPACE) {
        plan.from = space;
        plan.pass = !columns       ? CRK_PASS_PIXELS_IN
                    : work.along_z ? CRK_PASS_SLICES_IN
                                   : CRK_PASS_COLUMNS_IN;
    } else if (leg == CRK_TO_SPACE) {
        plan.to = space;
        plan.pass = !columns       ? CRK_PASS_PIXELS_OUT
                    : work.along_z ? CRK_PASS_SLICES_OUT
                                   : CRK_PASS_COLUMNS_OUT;
    } else if (columns) {
        plan.from = work.forward ? CRK_IN_EXCHANGE : CRK_IN_BAND;
        plan.to = work.inverse ? CRK_IN_EXCHANGE : CRK_IN_BAND;
    } else if (role == CRK_ROWS) {
        plan.to = CRK_IN_ROW_OF_SLOT;
        plan.pass = CRK_PASS_ROWS_OUT;
    } else {
        plan.from = CRK_IN_ROW_OF_SLOT;
        plan.pass = CRK_PASS_INVERSE_ROWS_IN;
    }
    return plan;
}

/* One of a launch's steps. */
struct crk_fft_step {
    int lines; /* in a plane: pairs of rows, or columns in whole bundles */
    int lines_per_task;
    int tasks;
    int delay;
    int first_leg; /* among the launch's */
};

struct crk_fft_arguments : crk_fft_work {
    crk_job job;
    crk_small_divisor r1, r2, stored_columns;
    int pairs;
    const float2 *turns; /* [r1][pitch] */
    int line_length;     /* in the exchange */

    bool subtracts_level, records_mean; /* see kernels/shared/fft_sizes.h */
    double half_per_pixel;              /* 0.5 over the image's pixels */

    /* The schedule. A plane is an image or, if it has `slices`, one of those. Tasks are handed out
     * in the order of their tickets. Each round of tickets has every step's tasks, for the plane
     * that is its delay behind the round's number. */
    crk_fft_step steps[CRK_ROLES];
    crk_leg_plan legs[CRK_ROLES * CRK_LEGS];
    crk_divisor slices, tasks_per_plane;
    unsigned planes;
    unsigned tickets;
    unsigned *counters; /* the next ticket, then the finished tasks of each slot, a sector apart */

    /* Plane i lies between the steps in slot i % slots. */
    float2 *ring;
    crk_divisor slots;
    int slot_length;
    int columns;     /* the kx that are not all stop band or cropped away */
    int last_bundle; /* the first line of the last bundle of those, which may not be full */

    int zoned_pass;   /* that counts the half spectrum, or -1 */
    int cropped_side; /* a column within it that is left out must be all stop band */
    crk_fft_gains filter;
    crk_fft_band band;

    /* What only some stages have, as in crk_stage. Its pointers are to device memory. */
    crk_window window;
    crk_fill fill;
    float fill_value, mirror_gain;
    const float *pixel_weights;
    crk_shell_table table;
    crk_ctf_step ctf;
};

enum { CRK_COUNTER_STRIDE = 8 };

/* A kernel that serves a side. */
struct crk_fft_form {
    void (*function)(crk_fft_arguments);
    const char *name;
    int longest_line; /* for which it has room for turns */
    int most_threads; /* that a multiprocessor has the registers for */
    int lines, block; /* of a fixed kernel's tasks, as measured */
};

/* general.cu: for any factors and extras. */
crk_fft_form crk_general_fft_form(crk_factors factors);

/* hopper.cu: one with the side's factors as constants, for 2D images; and a general one with fewer
 * registers or instructions than general.cu's. Either has no function if there is none. */
crk_fft_form crk_fixed_fft_form(crk_factors factors);
crk_fft_form crk_lean_fft_form(crk_factors factors);

/* hopper_extras.cu: the same with the extras, for fewer sides. */
crk_fft_form crk_fixed_fft_form_with_extras(crk_factors factors);
crk_fft_form crk_lean_fft_form_with_extras(crk_factors factors);

/* tables.cu */
crk_status crk_make_turns(crk_context *context, crk_factors factors, const float2 **table);
crk_status crk_make_gains(crk_context *context, const crk_stage *stage, crk_fft_gains *tables);

#endif
