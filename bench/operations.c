#include "bench/operations.h"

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
    {"phase-flip", "a phase flip, with a random CTF for each image", STEP_PHASE_FLIP,
     ON_IMAGES | ON_256_ONLY, .span = SPAN_CHECKED, .copies = 3.2},
    {"premultiply", "a multiplication by such a CTF", STEP_PREMULTIPLY, ON_IMAGES | ON_256_ONLY,
     .span = SPAN_CHECKED, .copies = 3.2},
    {"whiten", "a gain by shell, from the table of each image's group, of 4", STEP_GAIN,
     ON_IMAGES | ON_256_ONLY, .span = SPAN_CHECKED, .variant = WITH_GROUPS, .copies = 2.5},
    {"noise-spectrum", "the spectrum of each image's background, and their sum",
     STEP_NOISE_SPECTRUM, ON_IMAGES | ON_256_ONLY, .span = SPAN_CHECKED, .copies = 2.0},
    {"power-spectrum", "the same of each whole image", STEP_POWER_SPECTRUM, ON_IMAGES | ON_256_ONLY,
     .span = SPAN_CHECKED},
    {"shift", "a random scale for each image, and a shift of up to 0.05 x box", STEP_SHIFT,
     ON_IMAGES | ON_256_ONLY, .span = SPAN_CHECKED},
    {"colored-fill", "mask, filled with colored noise of the background's deviation", STEP_MASK,
     ON_IMAGES | ON_256_ONLY, .variant = WITH_COLORED_NOISE},
    {"refine", "shift, then mask, filled with noise of the given spectrum of each group",
     STEP_SHIFT | STEP_MASK, ON_IMAGES | ON_256_ONLY, .span = SPAN_CHECKED,
     .variant = WITH_GIVEN_NOISE | WITH_GROUPS, .copies = 3.5},
    {"extract", "boxes from a generated 4096 px micrograph, cropped as 360 to 128, normalized",
     STEP_EXTRACT | STEP_CROP | STEP_NORMALIZE, ON_IMAGES | ON_256_ONLY | ON_360_TOO,
     .span = SPAN_CHECKED, .copies = 1.6},
    {"make-mask", "threshold at half of the peak, extend 3 px, edge 6 px", STEP_MAKE_MASK,
     .usual = ON_MAPS},
    {"fsc", "the corrected FSC with a generated partner, masked at 0.4 x box", STEP_FSC,
     .usual = ON_MAPS},
    {"one-image", "mask-in-place of one image, from the call until the stream is idle", STEP_MASK,
     ON_IMAGES | ON_256_ONLY, .span = SPAN_STREAM, .in_place = true},
    {"one-image-finish", "the same until crk_finish has checked the coverage (cuda only)",
     STEP_MASK, ON_IMAGES | ON_256_ONLY, .span = SPAN_FINISH, .in_place = true},
    {"scaling", "the chain on 1, 2, 4... threads (cpu only)",
     STEP_LOWPASS | STEP_NORMALIZE | STEP_MASK, ON_IMAGES | ON_256_ONLY, .scaling = true}};

const size_t operation_count = sizeof operations / sizeof *operations;
_Static_assert(sizeof operations / sizeof *operations <= 64, "a choice has a bit for each");

bool is_possible(const bench_operation *op, const bench_site *site, crk_shape shape) {
    if (op->engine == ENGINE_CUFFT || op->span == SPAN_FINISH) {
        return site == &cuda_site;
    }
    if (op->scaling || op->engine == ENGINE_FFTW) {
        return site == &cpu_site;
    }
    if (is_map(shape) && op->steps & (STEP_EXTRACT | CTF_STEPS)) {
        return false;
    }
    return !(op->steps & (STEP_CROP | SPECTRUM_STEPS | STEP_FSC)) || box_of(shape) > 0;
}

bool is_usual(const bench_operation *op, const bench_site *site, crk_shape shape) {
    if (site == &pinned_site && (is_map(shape) || !(op->usual & ON_PINNED))) {
        return false;
    }
    if (!is_map(shape)) {
        const bool listed =
            box_of(shape) == 256 || (box_of(shape) == 360 && op->usual & ON_360_TOO);
        return op->usual & ON_IMAGES && (listed || !(op->usual & ON_256_ONLY));
    }
    return op->usual & (pixels_of(shape) > 256 * 256 * 256 ? ON_LARGE_MAPS : ON_MAPS);
}
