#include "bench/targets.h"

#include "bench/sides.h"

/* For a batch of large images or small maps. */
static double large_target(const bench_operation *op) {
    if (op->variant != 0 || op->in_place) {
        return 0;
    }
    return op->steps == STEP_MASK ? 1.25 : op->steps == STEP_NORMALIZE ? 1.4 : 0;
}

static bench_target map_target(const bench_operation *op, int64_t box, int64_t count) {
    if ((op->steps == STEP_MAKE_MASK || correlates(op)) && box == 256 && count == 1) {
        return (bench_target){.seconds = 5e-3};
    }
    if (op->in_place && op->span == SPAN_WORK && box == 512) {
        return (bench_target){.copies = 1.0};
    }
    if (count == 1) {
        return (bench_target){0};
    }
    if (op->steps == STEP_LOWPASS || op->steps == STEP_HIGHPASS) {
        const double copies = op->steps == STEP_LOWPASS ? 3.5 : 5;
        return (bench_target){.copies =
                                  is_two_factor_side(box) && box <= MOST_CUBE_SIDE ? copies : 0};
    }
    return (bench_target){.copies = box >= 64 && box <= 128 ? large_target(op) : 0};
}

static double filter_target(const bench_operation *op, crk_shape shape, double cufft_copies) {
    const int64_t box = box_of(shape);
    if (box == 128 || box == 256 || box == 512) {
        return op->copies;
    }
    if (!is_two_factor_side(box)) {
        return shape.nx % 2 == 0 && shape.ny % 2 == 0 ? 1.1 * cufft_copies : 0;
    }
    if (op->steps == STEP_HIGHPASS) {
        return has_large_prime(box) ? 4.2 : 3.4;
    }
    return has_large_prime(box) ? 3.3 : 2.6;
}

static double image_target(const bench_operation *op, crk_shape shape, double cufft_copies) {
    const int64_t box = box_of(shape);
    if (op->steps == STEP_LOWPASS || op->steps == STEP_HIGHPASS) {
        return filter_target(op, shape, cufft_copies);
    }
    if (op->steps == STEP_CROP) {
        return is_two_factor_side(box) ? op->copies : 0;
    }
    if (extracts(op)) {
        return box == 360 ? op->copies : 0;
    }
    if (box == 256) {
        return op->copies;
    }
    if (op->steps & STEP_LOWPASS) {
        return box == 128 || box == 512 ? 3.0 : 0;
    }
    if (box >= 128 && box <= 512) {
        return op->variant == 0 && op->span == SPAN_WORK ? 1.2 * op->copies : 0;
    }
    return box >= 600 && box <= 800 ? large_target(op) : 0;
}

bench_target target_of(const bench_operation *op, const bench_site *site, crk_shape shape,
                       int64_t count, double cufft_copies) {
    if (op->engine != ENGINE_LIBRARY || site->backend != CRK_BACKEND_CUDA || site->plain_kernels) {
        return (bench_target){0};
    }
    if (site == &pinned_site) {
        /* 80% of the transfer rate, for batches: one image has nothing to overlap with. */
        return (bench_target){.copies = !is_map(shape) && !takes_one_image(op) ? 1 / 0.8 : 0};
    }
    if (is_map(shape)) {
        return map_target(op, box_of(shape), count);
    }
    if (takes_one_image(op)) {
        return (bench_target){.seconds = box_of(shape) == 256 ? 15e-6 : 0};
    }
    return (bench_target){.copies = image_target(op, shape, cufft_copies)};
}
