/* Every pixel is met once, whatever the size, the grid and the block. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/compute/gpu.h"
#include "tests/compute/suite.h"
#include "tests/compute/views.h"

typedef struct launch {
    int32_t blocks, threads;
} launch;

static crk_options forced(crk_options options, launch l) {
    options.grid_blocks = l.blocks;
    options.block_threads = l.threads;
    return options;
}

/* ---- Sizes ---- */

static void check_audit_was_made(const crk_plan *plan, const outcome *o) {
    for (int step = 0; step < o->f->step_count; step++) {
        crk_summary summary = {.size = sizeof summary};
        SUCCEEDS(crk_plan_summary(plan, (size_t)step, &summary));
        const uint64_t counted = summary.total.inside + summary.total.edge + summary.total.outside;
        check(counted > 0 && summary.audited >= counted, o->label,
              "step %d counted %llu elements and audited %llu", step, (unsigned long long)counted,
              (unsigned long long)summary.audited);
    }
}

static void audit_case(const fixture *f, crk_options options) {
    const int size = (int)(pixels_of(f->spec.shape) % 1000);
    run_mode mode = native_mode(options.backend);
    mode.name = "audit";
    mode.input_shift = size % 4;
    mode.output_shift = size / 4 % 4;
    mode.in_place = size % 3 == 0;
    options.audit = 1;
    crk_plan *plan = must_plan(f, options);
    if (plan == NULL) {
        return;
    }
    outcome reference = run_reference(f);
    outcome audited = run_plan(plan, f, mode);
    if (check_close(&audited, &reference)) {
        check_audit_was_made(plan, &audited);
    }
    outcome_free(&audited);
    outcome_free(&reference);
    crk_plan_destroy(plan);
}

static void audit_shape(crk_options options, crk_shape shape) {
    all_cases(&(case_walk){audit_case, options, shape, 2, .core_only = true});
}

/* To past twice the 64 threads of a small grid. */
static void sweep_counts(crk_options options) {
    for (int64_t pixels = 1; pixels <= 135; pixels++) {
        audit_shape(forced(options, (launch){2, 32}), (crk_shape){pixels, 1, 1});
    }
}

static void sweep_sides(crk_options options) {
    options = forced(options, (launch){3, 32});
    for (int64_t side = 2; side <= 20; side++) {
        audit_shape(options, (crk_shape){side, side, 1});
        if (side <= 7) {
            audit_shape(options, (crk_shape){side, side, side});
        }
    }
}

/* At and beside multiples of the vector, the warp, the block and the grid, singly and in vectors.
 */
static void sweep_multiples(crk_options options) {
    const int64_t multiples[] = {256, 384, 512, 1024, 4096, 16384};
    options = forced(options, (launch){128, 128});
    for (size_t i = 0; i < COUNT_OF(multiples); i++) {
        for (int64_t pixels = multiples[i] - 1; pixels <= multiples[i] + 1; pixels++) {
            audit_shape(options, (crk_shape){pixels, 1, 1});
        }
    }
    const crk_shape shapes[] = {{151, 217, 1}, {32, 32, 32},  {99, 331, 1}, /* 2^15 and beside it */
                                {255, 257, 1}, {256, 256, 1}, {64, 64, 64}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        audit_shape(options, shapes[i]);
    }
}

/* The CPU's butterflies of large primes, each in a round that is followed by another. */
static void sweep_large_primes(crk_options options) {
    const crk_shape shapes[] = {
        {17 * 19, 31, 1}, {19 * 23, 29, 1}, {17, 29 * 31, 1}, {31 * 31, 19, 1}};
    walk_shapes((case_walk){audit_case, options, .count = 2}, fourier_cases, shapes,
                COUNT_OF(shapes));
}

ON_CPU(sweep_large_primes, sweep_large_primes(options))
ON_FAST(sweep_counts, sweep_counts(options))
ON_FAST(sweep_sides, sweep_sides(options))
ON_FAST(sweep_multiples, sweep_multiples(options))

/* ---- Grids and blocks ---- */

/* The largest block that all kernels of the case take; 0 if it has none. */
static int32_t block_limit(const fixture *f, crk_options options) {
    crk_plan *plan = must_plan(f, options);
    int32_t limit = 0;
    for (size_t i = 0; i < crk_plan_kernel_count(plan); i++) {
        crk_kernel_info info = {.size = sizeof info};
        SUCCEEDS(crk_plan_kernel(plan, i, &info));
        check(info.registers > 0 && info.block_threads > 0 &&
                  info.block_threads <= info.max_threads && info.max_threads <= 1024 &&
                  info.occupancy > 0 && info.occupancy <= 1,
              f->name, "%s has %d registers, blocks of %d out of %d and occupancy %g", info.name,
              info.registers, info.block_threads, info.max_threads, info.occupancy);
        limit = limit == 0 || info.max_threads < limit ? info.max_threads : limit;
    }
    crk_plan_destroy(plan);
    return limit;
}

/* A launch gives the usual bits, or if it is beyond the limit it may be refused in so many words.
 */
static bool check_launch(const outcome *usual, crk_options options, launch l, int32_t limit) {
    char name[64];
    (void)snprintf(name, sizeof name, "%d blocks of %d", l.blocks, l.threads);
    outcome o = run_case(usual->f, forced(options, l),
                         (run_mode){name, CRK_MEMORY_DEVICE, .input_shift = l.threads % 4});
    bool good = true;
    if (limit > 0 && (l.threads > 1024 || (l.threads > limit && o.status != CRK_OK))) {
        good = check_status(&o, CRK_ERROR_LAUNCH) &&
               check(strstr(o.message, "thread") != NULL && strpbrk(o.message, "123456789") != NULL,
                     o.label, "no limit is named in: %s", o.message);
    } else if (limit > 0) {
        /* The order of a plain kernel's sums follows its grid. */
        good = options.plain_kernels ? check_close(&o, usual) : check_same(&o, usual);
    }
    outcome_free(&o);
    return good;
}

static void check_grids(const fixture *f, crk_options options) {
    const launch launches[] = {{1, 1},    {5, 1},    {1, 32},       {3, 33},
                               {7, 96},   {0, 250},  {1000, 0},     {70000, 32},
                               {2, 1024}, {1, 1025}, {1, INT32_MAX}};
    outcome usual = run_case(f, options, native_mode(options.backend));
    options.audit = 1;
    const int32_t limit = block_limit(f, options);
    bool good = true;
    for (size_t i = 0; good && i < COUNT_OF(launches); i++) {
        good = check_launch(&usual, options, launches[i], limit);
    }
    outcome_free(&usual);
}

static void sweep_grids(crk_options options) {
    const crk_shape shapes[] = {{33, 31, 1}, {64, 64, 1}, {11, 11, 11}};
    walk_shapes((case_walk){check_grids, options, .count = 3, .core_only = true}, all_cases, shapes,
                COUNT_OF(shapes));
    const crk_shape general[] = {{69, 69, 1}, {35, 35, 35}};
    walk_shapes((case_walk){check_grids, options, .count = 2, .core_only = true}, fourier_cases,
                general, COUNT_OF(general));
    crop_cases(&(case_walk){check_grids, options, {200, 200, 1}, 2, .core_only = true});
}

static void check_blocks(const fixture *f, crk_options options) {
    const int32_t limit = block_limit(f, options);
    outcome usual = run_case(f, options, native_mode(options.backend));
    int failures = 0;
    for (int32_t threads = 1; failures < 5 && threads <= 1056; threads++) {
        failures += !check_launch(&usual, options, (launch){threads % 4, threads}, limit);
    }
    outcome_free(&usual);
}

static void sweep_blocks(crk_options options) {
    visit_case(&(case_walk){check_blocks, options, {30, 30, 1}, 2, false},
               (test_case){"every-kind", .data = DATA_BLOBS,
                           .steps = {MAKE_MASK(1, .extend = 2, .edge = 30),
                                     MASK(11, .edge = 3, .fill = CRK_FILL_NOISE),
                                     HIGHPASS(2, .edge = 2), RESIZE(24), WINDOW(27, 23, 1), INVERT,
                                     NORMALIZE(8, .white_dust = 2), MASK(9, .edge = 2)}});
}

static void sweep_transform_blocks(crk_options options) {
    visit_case(&(case_walk){check_blocks, options, {64, 64, 1}, 2, false},
               (test_case){"lowpass", .steps = {LOWPASS(16, .edge = 2)}});
}

/* ---- Clusters of blocks, which hold an image between them on the H100 ---- */

static bool has_clusters(void) {
#if defined CUDART_VERSION && CUDART_VERSION >= 12080
    crk_device_info info = {.size = sizeof info};
    SUCCEEDS(crk_device_query(0, &info));
    return current_view() == NULL && info.major == 9 && strstr(crk_built_for(), "_90") != NULL;
#else
    return false;
#endif
}

static bool holds_images(const fixture *f, crk_options options) {
    crk_plan *plan = must_plan(f, options);
    bool found = false;
    for (size_t i = 0; i < crk_plan_kernel_count(plan); i++) {
        crk_kernel_info info = {.size = sizeof info};
        SUCCEEDS(crk_plan_kernel(plan, i, &info));
        found |= strstr(info.name, "<cluster>") != NULL;
    }
    crk_plan_destroy(plan);
    return found;
}

/* Clusters of 1 to 16 blocks, on grids from one cluster to more than there are images. Each must
 * give the bits of the kernel without clusters, which a block of 33 threads forces. */
static void check_clusters(const fixture *f, crk_options options) {
    const int32_t spans = (int32_t)((pixels_of(f->spec.shape) + 1023) / 1024);
    const int32_t clusters[] = {0, 1, 2, 9};
    const int32_t limit = block_limit(f, options);
    const bool usually = has_clusters();
    const crk_options unclustered = forced(options, (launch){0, 33});
    check(!holds_images(f, unclustered), f->name, "part of a warp holds a span");
    outcome alone = run_case(f, unclustered, native_mode(options.backend));
    for (int32_t warps = (spans + 15) / 16; 32 * warps <= limit; warps++) {
        for (size_t i = 0; i < COUNT_OF(clusters); i++) {
            const launch l = {clusters[i] * ((spans + warps - 1) / warps), 32 * warps};
            options.audit = (warps + (int32_t)i) % 2;
            check(holds_images(f, forced(options, l)) == usually, f->name,
                  "%d blocks of %d take another kernel", l.blocks, l.threads);
            check_launch(&alone, options, l, limit);
        }
    }
    outcome_free(&alone);
}

static void sweep_clusters(crk_options options) {
    const case_walk walk = {check_clusters, options, {128, 127, 1}, 7, false};
    visit_case(&walk, (test_case){"mask", .steps = {MASK(70, .edge = 5)}});
    visit_case(&walk, (test_case){"normalize/own",
                                  .steps = {NORMALIZE(60, .per_image = CRK_PER_IMAGE_CENTER |
                                                                       CRK_PER_IMAGE_RADIUS)}});
    visit_case(&walk, (test_case){"normalize/dust", .data = DATA_DETECTOR,
                                  .steps = {NORMALIZE(60, .white_dust = 0.5, .black_dust = 0.5)}});
}

ON_GPU(sweep_grids, sweep_grids(options))
ON_CUDA(sweep_clusters, sweep_clusters(options))
ON_GPU(sweep_blocks, sweep_blocks(options))
ON_CUDA(sweep_transform_blocks, sweep_transform_blocks(options))

/* ---- CPU threads, which share out a few large images in parts ---- */

static void check_threads(const fixture *f, crk_options options) {
    const int32_t counts[] = {2, 5, 16};
    outcome alone = run_case(f, options, native_mode(options.backend));
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        options.threads = counts[i];
        options.audit = counts[i] == 5;
        outcome shared = run_case(f, options, (run_mode){.name = "several threads"});
        check_same(&shared, &alone);
        outcome_free(&shared);
    }
    outcome_free(&alone);
}

static void sweep_threads(crk_options options) {
    all_cases(&(case_walk){check_threads, options, {90, 90, 90}, 1, .core_only = true});
    all_cases(&(case_walk){check_threads, options, {301, 260, 1}, 3, .core_only = true});
}

ON_CPU(sweep_threads, sweep_threads(options))

/* ---- CPU vector widths, of which a processor takes the widest that it has up to the cap ---- */

static void check_widths(const fixture *f, crk_options options) {
    const char *const caps[] = {"baseline", "avx2"};
    unsetenv("CRYOKERN_CPU_VECTORS");
    outcome widest = run_case(f, options, native_mode(options.backend));
    for (size_t i = 0; i < COUNT_OF(caps); i++) {
        setenv("CRYOKERN_CPU_VECTORS", caps[i], 1);
        outcome capped = run_case(f, options, (run_mode){.name = caps[i]});
        check_same(&capped, &widest);
        outcome_free(&capped);
    }
    outcome_free(&widest);
}

static void sweep_widths(crk_options options) {
    const crk_shape shapes[] = {
        {64, 64, 1}, {75, 37, 1}, {18, 18, 18}, {17 * 19, 29, 1}, {31, 31, 1}};
    walk_shapes((case_walk){check_widths, options, .count = 3}, all_cases, shapes,
                COUNT_OF(shapes));
}

ON_CPU(sweep_vector_widths, sweep_widths(options))
