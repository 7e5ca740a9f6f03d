/* Every case agrees with the reference, and gives the same bits however it is run. */
#include "tests/compute/suite.h"

static const crk_shape shapes[] = {
    {32, 32, 1}, {33, 31, 1}, {37, 37, 1}, {64, 64, 1}, {150, 70, 1}, {1, 1, 1},    {2, 2, 1},
    {41, 1, 1},  {1, 40, 1},  {1, 1, 29},  {5, 3, 2},   {16, 16, 16}, {17, 17, 17}, {13, 22, 9},
};

static const run_mode host_modes[] = {
    {.name = "host"},
    {.name = "host, in place", .in_place = true},
    {.name = "host, unaligned, one by one", .input_shift = 1, .output_shift = 3, .split = 1},
    {.name = "host, no output, in twos", .no_output = true, .output_shift = 2, .split = 2},
};

static const run_mode gpu_modes[] = {
    {.name = "device", .memory = CRK_MEMORY_DEVICE},
    {.name = "device, in place",
     .memory = CRK_MEMORY_DEVICE,
     .in_place = true,
     .device_results = true},
    {.name = "device, unaligned, in twos",
     .memory = CRK_MEMORY_DEVICE,
     .input_shift = 1,
     .output_shift = 3,
     .split = 2,
     .device_results = true},
    {.name = "host, no output", .no_output = true},
};

/* Stops at a case's first failure, since the rest would only repeat it. */
static bool check_modes(crk_plan *plan, const outcome *first, const run_mode *modes, size_t count) {
    bool good = true;
    for (size_t i = 0; good && i < count; i++) {
        outcome again = run_plan(plan, first->f, modes[i]);
        good = check_same(&again, first);
        outcome_free(&again);
    }
    return good;
}

static bool check_variant(const outcome *first, crk_options options, const char *name) {
    run_mode mode = native_mode(options.backend);
    mode.name = name;
    outcome again = run_case(first->f, options, mode);
    const bool good = check_same(&again, first);
    outcome_free(&again);
    return good;
}

static void check_variants(const outcome *first, crk_options options) {
    crk_options audited = options;
    audited.audit = 1;
    audited.scan_all = 1;
    if (check_variant(first, audited, "audit, scan_all") && options.backend != CRK_BACKEND_CUDA) {
        options.threads = 3;
        check_variant(first, options, "3 threads");
    }
}

static void check_case(const fixture *f, crk_options options) {
    const run_mode *modes = options.backend == CRK_BACKEND_CUDA ? gpu_modes : host_modes;
    crk_plan *plan = must_plan(f, options);
    if (plan == NULL) {
        return;
    }
    outcome reference = run_reference(f);
    outcome first = run_plan(plan, f, modes[0]);
    if (check_close(&first, &reference) &&
        check_modes(plan, &first, modes + 1, COUNT_OF(host_modes) - 1)) {
        check_variants(&first, options);
    }
    outcome_free(&first);
    outcome_free(&reference);
    crk_plan_destroy(plan);
}

static void check_family(case_family *family, crk_options options) {
    const case_walk walk = {.visit = check_case, .options = options, .count = 3};
    walk_shapes(walk, family, shapes, COUNT_OF(shapes));
}

ON_FAST(masks, check_family(mask_cases, options))
ON_FAST(normalization, check_family(normalize_cases, options))
ON_FAST(fourier, check_family(fourier_cases, options))
ON_FAST(distances, check_family(distance_cases, options))
ON_FAST(chains, check_family(chain_cases, options))
ON_FAST(gains, check_family(gain_cases, options))
ON_FAST(spectra, check_family(spectrum_cases, options))
ON_FAST(fsc, check_family(fsc_cases, options))
ON_FAST(colored_fills, check_family(colored_cases, options))
ON_FAST(shifts, check_family(shift_cases, options))
ON_FAST(extraction, check_family(extract_cases, options))

static void check_core(crk_options options, crk_shape shape, int64_t count) {
    all_cases(&(case_walk){check_case, options, shape, count, .core_only = true});
}

ON_REFERENCE(repeats, check_core(options, (crk_shape){21, 21, 1}, 3))

/* The host hands a back end at most 4096 images at a time. */
ON_FAST(more_images_than_a_job, check_core(options, (crk_shape){8, 8, 1}, 4100))
/* Every kind of step, and raw counts, through the GPU's general transform and its maps. */
static void check_general_transforms(case_family *family, crk_options options) {
    const crk_shape general[] = {{69, 69, 1}, {104, 104, 1}, {36, 36, 36}, {35, 35, 35}};
    walk_shapes((case_walk){check_case, options, .count = 3}, family, general, COUNT_OF(general));
}

ON_CUDA(general_fourier, check_general_transforms(fourier_cases, options))
ON_CUDA(general_chains, check_general_transforms(chain_cases, options))
ON_CUDA(general_particles, check_general_transforms(particle_cases, options))
ON_FAST(one_volume, check_core(options, (crk_shape){50, 50, 50}, 1))
ON_FAST(one_micrograph, check_core(options, (crk_shape){601, 420, 1}, 1))

/* ---- The boxes that the GPU transforms with kernels of its own ---- */

static void check_against_cufft(const fixture *f, crk_options options) {
    check_case(f, options);
    if (options.backend == CRK_BACKEND_CUDA) {
        const run_mode mode = {.name = "own transform against cuFFT", .memory = CRK_MEMORY_DEVICE};
        outcome own = run_case(f, options, mode);
        options.cufft_only = 1;
        outcome cufft = run_case(f, options, native_mode(options.backend));
        check_close(&own, &cufft);
        outcome_free(&own);
        outcome_free(&cufft);
    }
}

static void check_own_kernel(const fixture *f, crk_options options) {
    crk_plan *plan = must_plan(f, options);
    const char *how = crk_plan_describe(plan);
    check(strstr(how, "our own transforms") != NULL, f->name, "it is planned as %s", how);
    crk_plan_destroy(plan);
}

static void check_fast_boxes(crk_options options) {
    case_walk walk = {check_against_cufft, options, .count = 3,
                      .core_only = options.backend != CRK_BACKEND_CUDA};
    for (int i = 0; i < FAST_BOX_COUNT; i++) {
        walk.shape = (crk_shape){fast_boxes[i], fast_boxes[i], 1};
        fourier_cases(&walk);
    }
}

static void check_fast_crops(crk_options options) {
    case_walk walk = {check_against_cufft, options, .count = 3};
    for (int i = 0; i < FAST_BOX_COUNT; i++) {
        walk.shape = (crk_shape){fast_boxes[i], fast_boxes[i], 1};
        crop_cases(&walk);
        visit_case(&(case_walk){check_own_kernel, options, walk.shape, 1, false},
                   (test_case){"lowpass", .steps = {LOWPASS(9)}});
    }
}

static void check_fast_particles(crk_options options) {
    for (int i = 0; i < FAST_BOX_COUNT; i++) {
        particle_cases(&(case_walk){check_case,
                                    options,
                                    {fast_boxes[i], fast_boxes[i], 1},
                                    3,
                                    .core_only = fast_boxes[i] != 256});
    }
}

ON_FAST(oblong_resizes, oblong_resize_cases(&(case_walk){check_case, options, .count = 3}))
ON_CPU(fast_boxes, check_fast_boxes(options))
ON_CUDA(fast_boxes, check_fast_boxes(options))
ON_CUDA(fast_particles, check_fast_particles(options))
ON_CUDA(fast_crops, check_fast_crops(options))
