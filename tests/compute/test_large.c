/* Batches and volumes large enough for the GPU to take its fast paths. */
#include "tests/compute/suite.h"

/* Past the count at which each block takes whole images. */
enum { MANY = 610 };

/* The small batches take another path, which must give the same bits. */
static void check_large(const fixture *f, crk_options options) {
    const run_mode modes[] = {
        {.name = "in place, unaligned",
         .memory = CRK_MEMORY_DEVICE,
         .in_place = true,
         .input_shift = 1,
         .device_results = true},
        {.name = "in place", .memory = CRK_MEMORY_DEVICE, .in_place = true},
        {.name = "in small batches", .memory = CRK_MEMORY_DEVICE, .split = 50},
    };
    outcome reference = run_reference(f);
    outcome first = run_case(f, options, native_mode(options.backend));
    bool good = check_close(&first, &reference);
    outcome_free(&reference);
    for (size_t i = 0; good && i < (f->spec.count > 1 ? COUNT_OF(modes) : 1); i++) {
        outcome again = run_case(f, options, modes[i]);
        good = check_same(&again, &first);
        outcome_free(&again);
    }
    if (good && f->spec.count * pixels_of(f->spec.shape) < 1 << 24) {
        options.audit = 1;
        outcome audited =
            run_case(f, options, (run_mode){"audit", CRK_MEMORY_DEVICE, .in_place = true});
        check_same(&audited, &first);
        outcome_free(&audited);
    }
    outcome_free(&first);
}

static void check_list(crk_options options, crk_shape shape, int64_t count, bool core_only) {
    all_cases(&(case_walk){check_large, options, shape, count, core_only});
}

ON_CUDA(large_batch_all_cases, check_list(options, (crk_shape){32, 32, 1}, MANY, false))
ON_GPU(large_batch_odd, check_list(options, (crk_shape){67, 45, 1}, MANY, true))
ON_CUDA(large_batch_64, check_list(options, (crk_shape){64, 64, 1}, MANY, true))
ON_CUDA(large_batch_3d, check_list(options, (crk_shape){12, 13, 14}, MANY, true))
ON_CUDA(large_volume, check_list(options, (crk_shape){128, 128, 128}, 1, true))
ON_GPU(large_volumes_odd, check_list(options, (crk_shape){131, 97, 110}, 2, true))

/* The main job, in the boxes that users have. */
static void check_main_job(crk_options options, crk_shape shape, int64_t count) {
    const case_walk walk = {check_large, options, shape, count, false};
    const double r = 0.375 * (double)shape.nx;
    visit_case(&walk, (test_case){"mask", .steps = {MASK(r, .edge = 5)}});
    visit_case(&walk, (test_case){"normalize", .steps = {NORMALIZE(r)}});
    visit_case(&walk, (test_case){"prepare", .data = DATA_COUNTS,
                                  .steps = {LOWPASS(r, .edge = 2), NORMALIZE(r), INVERT,
                                            MASK(r, .edge = 5)}});
}

ON_CUDA(large_batch_128, check_main_job(options, (crk_shape){128, 128, 1}, MANY))
ON_CUDA(large_batch_201, check_main_job(options, (crk_shape){201, 201, 1}, MANY))
ON_CUDA(large_batch_256, check_main_job(options, (crk_shape){256, 256, 1}, MANY))
ON_CUDA(large_batch_360, check_main_job(options, (crk_shape){360, 360, 1}, MANY))
ON_CUDA(large_batch_512, check_main_job(options, (crk_shape){512, 512, 1}, MANY / 4))
ON_CUDA(large_volume_256, check_main_job(options, (crk_shape){256, 256, 256}, 1))

/* cuFFT treats odd rows beyond 127 px differently, and must still keep the images apart. */
static void check_odd_rows(const fixture *f, crk_options options) {
    outcome reference = run_reference(f);
    outcome whole = run_case(f, options, native_mode(options.backend));
    outcome split =
        run_case(f, options, (run_mode){"in threes", .memory = CRK_MEMORY_DEVICE, .split = 3});
    check_close(&whole, &reference);
    check_same(&split, &whole);
    outcome_free(&reference);
    outcome_free(&whole);
    outcome_free(&split);
}

static void check_odd_boxes(crk_options options) {
    const int64_t sides[] = {131, 201, 255};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const case_walk walk = {check_odd_rows, options, {sides[i], sides[i], 1}, 8, false};
        visit_case(&walk, (test_case){"odd/filter", .steps = {LOWPASS(40, .edge = 2)}});
        visit_case(&walk, (test_case){"odd/resize", .steps = {RESIZE(96)}});
        visit_case(&walk, (test_case){"odd/both", .steps = {LOWPASS(40, .edge = 2), RESIZE(260)}});
    }
}

ON_CUDA(odd_boxes_keep_images_apart, check_odd_boxes(options))

/* Host memory crosses the bus in chunks, and each array must go with its own images. */
static void check_transfers(const fixture *f, crk_options options) {
    const run_mode modes[] = {
        {.name = "host", .input_shift = 1},
        {.name = "pinned", .memory = CRK_MEMORY_PINNED, .output_shift = 3},
        {.name = "pinned, in place", .memory = CRK_MEMORY_PINNED, .in_place = true},
    };
    outcome resident = run_case(f, options, native_mode(options.backend));
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        outcome moved = run_case(f, options, modes[i]);
        check_same(&moved, &resident);
        outcome_free(&moved);
    }
    outcome_free(&resident);
}

static void check_chunks(crk_options options) {
    const case_walk walk = {check_transfers, options, {128, 128, 1}, 2500, false};
    visit_case(&walk, (test_case){"transfers/own",
                                  .steps = {BACKGROUND(50, .per_image = CRK_PER_IMAGE_CENTER),
                                            MASK(55, .edge = 3, .fill = CRK_FILL_IMAGES),
                                            MASK(58, .edge = 3, .fill = CRK_FILL_VALUES),
                                            MASK(60, .edge = 3, .fill = CRK_FILL_NOISE)}});
    visit_case(&walk, (test_case){"transfers/resize", .steps = {RESIZE(64), WINDOW(70, 60, 1)}});
}

ON_CUDA(large_transfers, check_chunks(options))
