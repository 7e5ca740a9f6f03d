#include "bench/operations.h"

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
     ON_IMAGES, .engine = ENGINE_CUFFT},
    {"filter", "a high-pass at shell 4, which needs the full band", STEP_HIGHPASS, ON_IMAGES,
     .copies = 3.0},
    {"lowpass", "a low-pass at half Nyquist", STEP_LOWPASS, ON_IMAGES, .copies = 2.0},
    {"chain", "lowpass, normalize and mask", STEP_LOWPASS | STEP_NORMALIZE | STEP_MASK,
     ON_IMAGES | ON_PINNED, .copies = 3.0},
    {"crop", "a Fourier crop to half of the box", STEP_CROP, .usual = ON_IMAGES},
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
    if (op->scaling) {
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

size_t steps_of(const bench_operation *op, crk_shape shape, int64_t crop, double peak,
                crk_step steps[MOST_STEPS]) {
    const double radius = 0.4 * (double)smaller(shape.nx, shape.ny);
    const int64_t side = crop > 0 ? crop : larger(2, shape.nx / 4 * 2);
    crk_step resize = crk_step_of(CRK_STEP_RESIZE);
    resize.box = (crk_shape){side, side, is_map(shape) ? side : 1};
    crk_step make_mask = crk_step_round(CRK_STEP_MAKE_MASK, 0, 6);
    make_mask.threshold = peak / 2;
    make_mask.extend = 3;
    const crk_step all[MOST_STEPS] = {crk_step_highpass(4, 2),
                                      crk_step_lowpass(round((double)longest_side(shape) / 4), 2),
                                      resize,
                                      crk_step_normalize(floor(radius)),
                                      crk_step_mask(radius, 5),
                                      make_mask};
    size_t count = 0;
    for (unsigned i = 0; i < MOST_STEPS; i++) {
        if (op->steps >> i & 1) {
            steps[count++] = all[i];
        }
    }
    return count;
}

static bench_target map_target(const bench_operation *op, int64_t box) {
    if (op->steps == STEP_MAKE_MASK && box == 256) {
        return (bench_target){.seconds = 5e-3};
    }
    return (bench_target){.copies = op->in_place && op->span == SPAN_WORK && box == 512 ? 1.0 : 0};
}

static double fourier_target(const bench_operation *op, int64_t box, double cufft_copies) {
    if (box == 128 || box == 256 || box == 512) {
        return op->copies;
    }
    const bool usual_box =
        box == 64 || box == 200 || box == 255 || box == 360 || box == 384 || box == 440;
    return op->steps == STEP_LOWPASS && usual_box ? cufft_copies / 1.8 : 0;
}

bench_target target_of(const bench_operation *op, const bench_site *site, crk_shape shape,
                       double cufft_copies) {
    const int64_t box = box_of(shape);
    if (op->engine != ENGINE_LIBRARY || site->backend != CRK_BACKEND_CUDA || site->plain_kernels) {
        return (bench_target){0};
    }
    if (site == &pinned_site) {
        /* 80% of the transfer rate, for batches: one image has nothing to overlap with. */
        return (bench_target){.copies = !is_map(shape) && op->span == SPAN_WORK ? 1 / 0.8 : 0};
    }
    if (is_map(shape)) {
        return map_target(op, box);
    }
    if (op->span != SPAN_WORK) {
        return (bench_target){.seconds = box == 256 ? 15e-6 : 0};
    }
    if (op->steps & (STEP_HIGHPASS | STEP_LOWPASS)) {
        return (bench_target){.copies = fourier_target(op, box, cufft_copies)};
    }
    return (bench_target){.copies = box == 256                 ? op->copies
                                    : box >= 128 && box <= 512 ? 1.2 * op->copies
                                                               : 0};
}
