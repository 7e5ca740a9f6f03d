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
 * along z through the band. */
#ifndef CRK_KERNELS_CUDA_FFT_FFT_CUH
#define CRK_KERNELS_CUDA_FFT_FFT_CUH

#include "kernels/cuda/runtime/operation.cuh"
#include "kernels/shared/fft_sizes.h"

enum crk_role { CRK_ROWS, CRK_COLUMNS, CRK_INVERSE_ROWS, CRK_ROLES };

/* Columns are transformed in bundles of this many. */
enum { CRK_BUNDLE = 8 };

/* A number from 2 to 1024 that a kernel divides by. */
struct crk_divisor {
    int value;
    unsigned reciprocal;

    static crk_divisor of(int value) {
        return {value, UINT32_MAX / value + 1};
    }
    /* Exact while the product of the two has 32 bits. */
    __device__ unsigned divide(unsigned number) const {
        return __umulhi(number, reciprocal);
    }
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
    crk_divisor rows; /* along y */
    int slice_length;
    int64_t image_length;
    int kept; /* frequencies that this launch's columns store or load */
    int pass; /* that counts those */
};

struct crk_fft_arguments {
    crk_job job;
    crk_divisor r1, r2, stored_columns;
 int pairs;
    const float2 *turns; /* [r1][pitch] */
    int lines;           /* pairs of rows, or columns, in one task; whole bundles */

    bool forward, inverse; /* the columns start in space, and end there */
    bool along_z;
    bool applies_gain;
    bool subtracts_level, withholds_level; /* see crk_subtracts_level() and crk_stage */
    double half_per_pixel;                 /* 0.5 over the image's pixels */

    /* The schedule. A plane is an image or, if it has `slices`, one of those. Tasks are handed out
     * in the order of their tickets. Each round of tickets has tasks[role] tasks of each role, for
     * the plane delay[role] behind the round's number. */
    int slices;
    unsigned planes;
    int tasks[CRK_ROLES], delay[CRK_ROLES];
    int tasks_per_plane;
    unsigned tickets;
    unsigned *counters; /* the next ticket, then the finished tasks of each slot, a sector apart */

    /* Plane i lies between the steps in slot i % slots. */
    float2 *ring;
    int slots;
    int slot_length;
    int columns; /* the kx that are not all stop band or cropped away */

    int zoned_pass;   /* that counts the half spectrum, or -1 */
    int cropped_side; /* a column within it that is left out must be all stop band */
    crk_fft_gains filter;
    crk_fft_band band;
};

enum { CRK_COUNTER_STRIDE = 8 };

/* The distance between two threads' points in the exchange. It is odd, so that neither half of a
 * transform meets a bank conflict. */
static inline __host__ __device__ constexpr int crk_pitch_of(int r2) {
    return r2 | 1;
}

/* Shared memory holds the turns, as long as one line, and from here on the exchange. */
static inline __host__ __device__ constexpr int crk_exchange_start(int line_length) {
    return (line_length + 15) & -16;
}

/* A kernel for one side, and the shape of its tasks. */
struct crk_fft_form {
    void (*function)(crk_fft_arguments);
    const char *name;
    int lines, block;
};

/* fixed.cu: for 2D images on the H100. It has no function if the side is not in its list. */
crk_fft_form crk_fixed_fft_form(crk_factors factors);

/* general.cu: for any factors. */
crk_fft_form crk_general_fft_form(crk_factors factors);

/* tables.cu */
crk_status crk_make_turns(crk_context *context, crk_factors factors, const float2 **table);
crk_status crk_make_gains(crk_context *context, const crk_stage *stage, crk_fft_gains *tables);

#endif
