#include "bench/operations.h"

#include "bench/sides.h"

#include <math.h>

enum { EVERYWHERE = ON_IMAGES | ON_MAPS | ON_LARGE_MAPS };

/* Plain cuFFT comes before the low-pass, whose target may depend on it. */
const bench_operation operations[] = {
    {"copy", "the plain copy; from pinned memory, an upload and a download at once", .steps = 0,
     .usual = EVERYWHERE | ON_PINNED, .engine = ENGINE_COPY},
    {"mask", "background value and soft mask, radius 0.4 x box, edge 5 px", STEP_MASK,
     EVERYWHERE | ON_PINNED, .copies = 1.10},
    {"mask-in-place", "the same in place", STEP_MASK, EVERYWHERE, .in_place = true, .copies = 0.65},
    {"normalize", "ramp and deviation of the background beyond 0.4 x box", STEP_NORMALIZE,
     ON_IMAGES, .copies = 1.30},
    {"normalize-mask", "normalize, then mask", STEP_NORMALIZE | STEP_MASK, ON_IMAGES,
     .copies = 1.35},
    {"cufft", "the low-pass by plain cuFFT and a multiply kernel (cuda only)", STEP_LOWPASS,
     ON_IMAGES | ON_SWEEPS, .engine = ENGINE_CUFFT},
    {"fftw", "the low-pass by plain FFTW, an image for each thread (cpu only)", STEP_LOWPASS,
     ON_SWEEPS, .engine = ENGINE_FFTW},
    {"filter", "a high-pass at shell 4, which needs the full band", STEP_HIGHPASS,
     ON_IMAGES | ON_SWEEPS, .copies = 3.0},
    {"lowpass", "a low-pass at half Nyquist", STEP_LOWPASS, ON_IMAGES | ON_SWEEPS, .copies = 2.0},
    {"chain", "lowpass, normalize and mask", STEP_LOWPASS | STEP_NORMALIZE | STEP_MASK,
     ON_IMAGES | ON_PINNED, .copies = 2.3},
    {"crop", "a Fourier crop to half of the box", STEP_CROP, .usual = ON_IMAGES},
    {"crop-quarter", "a Fourier crop to about a quarter of the box", STEP_CROP,
     ON_IMAGES | ON_SWEEPS, .variant = TO_A_QUARTER, .copies = 1.3},
    {"mask-centers", "mask, with a random centre for each image, up to 0.05 x box away", STEP_MASK,
     ON_IMAGES | ON_256_ONLY, .span = SPAN_CHECKED, .variant = WITH_CENTERS, .copies = 1.5},
    {"mask-radii", "the same, with a random radius from 0.35 to 0.4 x box as well", STEP_MASK,
     ON_IMAGES | ON_256_ONLY, .span = SPAN_CHECKED, .variant = WITH_CENTERS | WITH_RADII,
     .copies = 1.5},
    {"normalize-centers", "normalize, with a random centre for each image", STEP_NORMALIZE,
     ON_IMAGES | ON_256_ONLY, .span = SPAN_CHECKED, .variant = WITH_CENTERS},
    {"helical-mask", "mask, with a tube of radius 0.25 x box at a random angle for each image",
     STEP_MASK, ON_IMAGES | ON_256_ONLY, .span = SPAN_CHECKED, .variant = WITH_TUBES,
     .copies = 1.7},
    {"helical-normalize", "normalize, with the background beyond such a tube", STEP_NORMALIZE,
     ON_IMAGES | ON_256_ONLY, .span = SPAN_CHECKED, .variant = WITH_TUBES, .copies = 1.8},
    {"noise-fill", "mask, filled with noise", STEP_MASK, ON_IMAGES | ON_256_ONLY,
     .variant = WITH_NOISE, .copies = 1.7},
    {"normalize-dust", "normalize, replacing a few pixels in 1000 as dust", STEP_NORMALIZE,
     ON_IMAGES | ON_256_ONLY, .variant = WITH_DUST, .copies = 1.9},
    {"make-mask", "threshold at half of the peak, extend 3 px, edge 6 px", STEP_MAKE_MASK,
     .usual = ON_MAPS},
    {"one-image", "mask-in-place of one image, from the call until the stream is idle", STEP_MASK,
     ON_IMAGES | ON_256_ONLY, .span = SPAN_STREAM, .in_place = true},
    {"one-image-finish", "the same until crk_finish has checked the coverage (cuda only)",
     STEP_MASK, ON_IMAGES | ON_256_ONLY, .span = SPAN_FINISH, .in_place = true},
    {"scaling", "the chain on 1, 2, 4... threads (cpu only)",
     STEP_LOWPASS | STEP_NORMALIZE | STEP_MASK, ON_IMAGES | ON_256_ONLY, .scaling = true}};

const size_t operation_count = sizeof operations / sizeof *operations;

bool is_possible(const bench_operation *op, const bench_site *site, crk_shape shape) {
    if (op->engine == ENGINE_CUFFT || op->span == SPAN_FINISH) {
        return site == &cuda_site;
    }
    if (op->scaling || op->engine == ENGINE_FFTW) {
        return site == &cpu_site;
    }
    return !(op->steps & STEP_CROP) || box_of(shape) > 0;
}

bool is_usual(const bench_operation *op, const bench_site *site, crk_shape shape) {
    if (site == &pinned_site && (is_map(shape) || !(op->usual & ON_PINNED))) {
        return false;
    }
    if (!is_map(shape)) {
        return op->usual & ON_IMAGES && (box_of(shape) == 256 || !(op->usual & ON_256_ONLY));
    }
    return op->usual & (pixels_of(shape) > 256 * 256 * 256 ? ON_LARGE_MAPS : ON_MAPS);
}

static double radius_of(crk_shape shape) {
    return 0.4 * (double)smaller(shape.nx, shape.ny);
}

static crk_step round_step(crk_step step, unsigned variant, crk_shape shape) {
    step.per_image = (variant & WITH_CENTERS ? CRK_PER_IMAGE_CENTER : 0) |
                     (variant & WITH_RADII ? CRK_PER_IMAGE_RADIUS : 0) |
                     (variant & WITH_TUBES ? CRK_PER_IMAGE_ANGLES : 0);
    step.tube_radius = variant & WITH_TUBES ? 0.25 * (double)smaller(shape.nx, shape.ny) : 0;
    return step;
}

size_t steps_of(const bench_operation *op, crk_shape shape, int64_t crop, bench_levels levels,
                crk_step steps[MOST_STEPS]) {
    crk_step normalize =
        round_step(crk_step_normalize(floor(radius_of(shape))), op->variant, shape);
    if (op->variant & WITH_DUST) {
        normalize.white_dust = levels.white_dust;
        normalize.black_dust = levels.black_dust;
    }
    crk_step mask = round_step(crk_step_mask(radius_of(shape), 5), op->variant, shape);
    mask.fill = op->variant & WITH_NOISE ? CRK_FILL_NOISE : CRK_FILL_BACKGROUND;
    const int64_t side = op->variant & TO_A_QUARTER ? quarter_of(shape.nx)
                         : crop > 0                 ? crop
                                                    : larger(2, shape.nx / 4 * 2);
    crk_step resize = crk_step_of(CRK_STEP_RESIZE);
    resize.box = (crk_shape){side, side, is_map(shape) ? side : 1};
    crk_step make_mask = crk_step_round(CRK_STEP_MAKE_MASK, 0, 6);
    make_mask.threshold = levels.peak / 2;
    make_mask.extend = 3;
    const crk_step all[MOST_STEPS] = {crk_step_highpass(4, 2),
                                      crk_step_lowpass(round((double)longest_side(shape) / 4), 2),
                                      resize,
                                      normalize,
                                      mask,
                                      make_mask};
    size_t count = 0;
    for (unsigned i = 0; i < MOST_STEPS; i++) {
        if (op->steps >> i & 1) {
            steps[count++] = all[i];
        }
    }
    return count;
}

crk_geometry geometry_of(crk_shape shape, int64_t image) {
    enum { DRAWS = 6 };
    double draws[DRAWS];
    for (int i = 0; i < DRAWS; i++) {
        draws[i] = pattern_noise((uint64_t)(DRAWS * image + i));
    }
    return (crk_geometry){.center = {0.1 * (draws[0] - 0.5) * (double)shape.nx,
                                     0.1 * (draws[1] - 0.5) * (double)shape.ny,
                                     is_map(shape) ? 0.1 * (draws[2] - 0.5) * (double)shape.nz : 0},
                          .radius = radius_of(shape) * (1 - draws[3] / 8),
                          .psi = 360 * draws[4] - 180,
                          .tilt = is_map(shape) ? 180 * draws[5] : 0};
}
