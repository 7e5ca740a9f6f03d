/* How the GPU does a Fourier stage of a given size. The host reads this too, to know which passes
 * to expect. */
#ifndef CRK_KERNELS_SHARED_FFT_SIZES_H
#define CRK_KERNELS_SHARED_FFT_SIZES_H

#include "common/stage.h"

/* ---- Our fused transform (kernels/cuda/fft) -------------------------------------------------- */

/* The sides that have a kernel of their own on the H100. Each has its two factors, the lines in one
 * task, the threads in a block, and the launch bound, which sets the registers. The commonest boxes
 * of particles come first, and have a second kernel, for the extras of kernels/cuda/fft/fft.cuh. */
#define CRK_FOR_EACH_PARTICLE_SIDE(X)                                                              \
    X(128, 8, 16, 16, 128, 768)                                                                    \
    X(192, 12, 16, 16, 192, 768)                                                                   \
    X(256, 16, 16, 16, 256, 768)                                                                   \
    X(360, 18, 20, 8, 160, 640)                                                                    \
    X(384, 16, 24, 16, 320, 640)                                                                   \
    X(400, 20, 20, 8, 160, 640)                                                                    \
    X(512, 16, 32, 16, 256, 512)

#define CRK_FOR_EACH_FIXED_SIDE(X)                                                                 \
    CRK_FOR_EACH_PARTICLE_SIDE(X)                                                                  \
    X(64, 8, 8, 40, 160, 768)                                                                      \
    X(96, 8, 12, 16, 128, 768)                                                                     \
    X(100, 10, 10, 32, 160, 768)                                                                   \
    X(160, 10, 16, 32, 256, 768)                                                                   \
    X(180, 10, 18, 16, 160, 768)                                                                   \
    X(200, 10, 20, 16, 160, 768)                                                                   \
    X(220, 11, 20, 16, 192, 640)                                                                   \
    X(240, 12, 20, 16, 192, 768)                                                                   \
    X(255, 17, 15, 24, 256, 768)                                                                   \
    X(300, 20, 15, 16, 256, 768)                                                                   \
    X(320, 16, 20, 16, 256, 768)                                                                   \
    X(440, 22, 20, 16, 320, 640)                                                                   \
    X(480, 24, 20, 8, 192, 640)

enum { CRK_LARGEST_FACTOR = 32 };

/* A side is r1 r2. Both are 0 if it is no such product. */
typedef struct crk_factors {
    int r1, r2;
} crk_factors;

/* The factors that are nearest each other. The smaller is r1, unless only the larger is even. */
static inline crk_factors crk_factors_of(int64_t side) {
#define CRK_ROW(n, r1, r2, ...) {r1, r2},
    static const crk_factors fixed[] = {CRK_FOR_EACH_FIXED_SIDE(CRK_ROW)};
#undef CRK_ROW
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++) {
        if (fixed[i].r1 * fixed[i].r2 == side) {
            return fixed[i];
        }
    }
    crk_factors factors = {0, 0};
    for (int small = 2; small <= CRK_LARGEST_FACTOR && small * small <= side; small++) {
        if (side % small == 0 && side / small <= CRK_LARGEST_FACTOR) {
            const int large = (int)side / small;
            factors.r1 = small % 2 == 1 && large % 2 == 0 ? large : small;
            factors.r2 = (int)side / factors.r1;
        }
    }
    return factors;
}

/* Two rows of an image make one complex line. If r1 is odd, r2 of the lines have only one row. */
#define CRK_PAIRS_OF(r1, r2) (((r1) + 1) / 2 * (r2))

static inline int64_t crk_fft_pairs(int64_t side) {
    const crk_factors factors = crk_factors_of(side);
    return CRK_PAIRS_OF(factors.r1, factors.r2);
}

/* The frequencies along y that are kept between two launches: for a crop all of the new side's. */
static inline int64_t crk_band_rows(const crk_stage *stage) {
    return stage->resizes ? stage->output.ny
                          : crk_min(crk_max(2 * stage->columns - 1, 2), stage->input.ny);
}

/* ---- Sums by shell (kernels/cuda/plain/shells.cu) -------------------------------------------- */

/* The powers of a half spectrum lie in rows of this length, which each start on a 32-byte sector.
 */
CRK_INLINE int crk_power_pitch(int64_t side) {
    return ((int)side / 2 + 8) & -8;
}

/* A slab is this many neighbouring |ky| of one slice of a half spectrum. */
enum { CRK_SLAB_ROWS = 16 };

CRK_INLINE int64_t crk_slabs_of(crk_shape shape) {
    return crk_ceil_div(shape.ny / 2 + 1, CRK_SLAB_ROWS) * shape.nz;
}

/* A slab of an FSC (kernels/cuda/plain/fsc.cu) is this many neighbouring |ky| at one |kz|. */
enum { CRK_FSC_SLAB_ROWS = 24 };

CRK_INLINE int64_t crk_fsc_slabs_of(crk_shape shape) {
    return crk_ceil_div(shape.ny / 2 + 1, CRK_FSC_SLAB_ROWS) * (shape.nz / 2 + 1);
}

/* ---- cuFFT (kernels/cuda/plain/cufft.cu) ----------------------------------------------------- */

typedef struct crk_cufft_route {
    int64_t batch; /* images in each transform */
    /* For an odd nx, cuFFT's real transforms pack two images into one complex array, so that each
     * gets the other's rounding errors and NaNs. A batch of those takes complex transforms. */
    bool complex_forward, complex_inverse;
    bool loads_pixels; /* a kernel of ours does, rather than cuFFT itself */
} crk_cufft_route;

/* Whether the mean is taken out of the spectrum and left in the stage's record, as its level. A
 * power spectrum gets its shell 0 from there. */
CRK_INLINE bool crk_records_mean(const crk_stage *stage) {
    return stage->withholds_level || (stage->kind == CRK_OP_SPECTRUM && !stage->of_noise);
}

/* A float transform's rounding errors are in proportion to the image's mean. Where that mean does
 * not stay in the output they would stand out, so a level is first taken off the pixels. */
CRK_INLINE bool crk_subtracts_level(const crk_stage *stage) {
    return stage->removes_mean || crk_records_mean(stage);
}

static inline crk_cufft_route crk_cufft_route_of(const crk_stage *stage) {
    /* 32 MB of images keep the GPU busy. A multiple of four keeps the next batch aligned. */
    const int64_t largest = crk_max(crk_pixels(stage->input), crk_pixels(stage->output));
    /* A resize leaves half spectra, so at an odd side its images take the real inverse alone. Half
     * maps come one pair at a time. */
    const bool half_map =
        (stage->kind == CRK_OP_FSC || stage->kind == CRK_OP_PHASES) && stage->input.nz > 1;
    const int64_t images = half_map || (stage->resizes && stage->output.nx % 2 == 1)
                               ? 1
                               : crk_min(crk_max((8 << 20) / largest, 1), 4096);
    const bool odd = stage->input.nx % 2 == 1 && images > 1;
    const crk_cufft_route route = {
        images > 4 ? images - images % 4 : images, odd, odd && !stage->resizes,
        odd || crk_subtracts_level(stage) || stage->pixel_weights != NULL};
    return route;
}

#endif
