/* Our own Fourier filter, for square 2D boxes of common sizes.
 *
 * A filter through cuFFT crosses the memory bus five times: rows, columns, gain, columns, rows.
 * Here the middle three are one step, the columns beyond the cut-off are never stored, and what
 * lies between the steps stays in the L2 cache, because one kernel works on all three steps at
 * once, each a few images behind the one before:
 *
 *     rows            two rows of an image, about n/2 apart, as one complex line
 *     columns         parts the two again, transforms, applies the gain, transforms back, joins
 *     inverse rows
 *
 * A Fourier crop is the first half of this at the old size and the second half at the new one. */
#ifndef CRK_KERNELS_CUDA_FFT_FFT_CUH
#define CRK_KERNELS_CUDA_FFT_FFT_CUH

#include "kernels/cuda/runtime/operation.cuh"
#include "kernels/shared/fft_sizes.h"

enum crk_role { CRK_ROWS, CRK_COLUMNS, CRK_INVERSE_ROWS, CRK_ROLES };

/* Columns are stored and transformed in bundles of this many. */
enum { CRK_BUNDLE = 8 };

/* The zones of the coefficients that one thread holds of a column, a bit for each. */
struct alignas(8) crk_column_zones {
    uint32_t inside;
    uint32_t live; /* inside or edge */
};

struct crk_fft_arguments {
    crk_job job;
    const float2 *turns; /* [r1][r2] */
    int lines;           /* pairs of rows, or columns, in one task; whole bundles */

    /* The schedule. Tasks are handed out in the order of their tickets. Each round of tickets has
     * tasks[role] tasks of each role, for the image delay[role] behind the round's number. */
    int tasks[CRK_ROLES], delay[CRK_ROLES];
    int tasks_per_image;
    unsigned tickets;
    unsigned *counters; /* the next ticket, then the finished tasks of each slot, a sector apart */

    /* Image i lies between the steps in slot i % slots, as [bundle][kx or -kx][pair][column]. */
    float2 *ring;
    int slots;
    int slot_length;
    int columns; /* those that are not all stop band or cropped away */

    int zoned_pass;                /* that counts the half spectrum, or -1 */
    int uncropped_columns;         /* any of these that is left out must be all stop band */
    const crk_column_zones *zones; /* [kx][r1] */
    const float *gains;            /* [ky][kx] */
    uint32_t inside_varies;        /* all ones if the pass band's gain is not just `scale` */
    float scale;
    bool subtracts_level, withholds_level; /* see crk_subtracts_level() and crk_stage */

    /* Between the halves of a crop: [image][bundle][ky][column]. */
    float2 *cropped;
    int cropped_length; /* of one image */
    int cropped_side;
};

enum { CRK_COUNTER_STRIDE = 8 };

/* The distance between two threads' points in the exchange. It is odd, so that neither half of a
 * transform meets a bank conflict. */
static inline __host__ __device__ constexpr int crk_pitch_of(int r2) {
    return r2 | 1;
}

/* A box of side r1 r2. */
struct crk_fft_size {
    int r1, r2;
    int lines, block;
    void (*function)(crk_fft_arguments);
    const char *name;
};

/* NULL for a side that has no kernel. */
const crk_fft_size *crk_fft_size_for(int64_t side);

#endif
