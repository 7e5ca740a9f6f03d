/* workload tuned|plain|audit
 *
 * A short run through every CUDA kernel, for compute-sanitizer to watch. Its buffers have no guard
 * bands and its outputs start uninitialised, so that the tools see each stray access. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/compute/cases.h"

static void run(const fixture *f, crk_options options) {
    const run_mode modes[] = {
        {"device", CRK_MEMORY_DEVICE, .bare = true, .device_results = true},
        {"in place, unaligned", CRK_MEMORY_DEVICE, .bare = true, .in_place = true,
         .input_shift = 1},
        {"host", CRK_MEMORY_HOST, .bare = true},
    };
    /* The tools are slow, so only the smallest cases are run in every way. */
    const bool small = f->spec.count * pixels_of(f->spec.shape) < 4096;
    crk_plan *plan = must_plan(f, options);
    outcome reference = run_reference(f);
    for (size_t i = 0; plan != NULL && i < (small ? COUNT_OF(modes) : 1); i++) {
        outcome o = run_plan(plan, f, modes[i]);
        check_close(&o, &reference);
        outcome_free(&o);
    }
    outcome_free(&reference);
    crk_plan_destroy(plan);
}

static void show_progress(const char *part) {
    printf("%s: %d of %d checks failed\n", part, checks_failed(), checks_made());
    (void)fflush(stdout);
}

static void run_small_boxes(crk_options options) {
    all_cases(&(case_walk){run, options, {21, 21, 1}, 2, .core_only = options.audit});
    all_cases(&(case_walk){run, options, {34, 34, 34}, 1, .core_only = true});
    visit_case(
        &(case_walk){run, options, {21, 21, 1}, 3, false},
        (test_case){"float16", .steps = {INVERT}, .float16_input = true, .float16_output = true});
    show_progress("small boxes");
}

static void run_many_images(crk_options options) {
    mask_cases(&(case_walk){run, options, {8, 8, 1}, 610, .core_only = true});
    normalize_cases(&(case_walk){run, options, {8, 8, 1}, 610, .core_only = true});
    chain_cases(&(case_walk){run, options, {8, 8, 1}, 610, .core_only = true});
    show_progress("many images");
}

/* Every `step`th of the boxes that have a transform of their own. */
static void run_fast_boxes(crk_options options, int step) {
    for (int i = 0; i < FAST_BOX_COUNT; i += step) {
        const int64_t side = fast_boxes[i];
        const case_walk walk = {run, options, {side, side, 1}, 1, false};
        visit_case(&walk, (test_case){"lowpass", .steps = {LOWPASS((double)side / 4, .edge = 2)}});
        const int64_t smaller = fast_boxes[i > 0 ? i - 1 : 0] / 2 * 2;
        visit_case(&walk, (test_case){"crop", .steps = {HIGHPASS(3), RESIZE(smaller)}});
    }
    particle_cases(&(case_walk){run, options, {128, 128, 1}, 3, .core_only = true});
    show_progress("fused transforms");
}

/* Each size of the general kernel, and a map's four launches. */
static void run_other_sides(crk_options options) {
    const crk_shape shapes[] = {
        {77, 77, 1}, {104, 104, 1}, {69, 69, 1}, {124, 124, 1}, {35, 35, 35}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const case_walk walk = {run, options, shapes[i], 2, false};
        visit_case(&walk, (test_case){"lowpass", .steps = {LOWPASS(9, .edge = 2), NORMALIZE(12)}});
        visit_case(&walk, (test_case){"crop", .steps = {HIGHPASS(3), RESIZE(18)}});
    }
    particle_cases(&(case_walk){run, options, {69, 69, 1}, 3, .core_only = true});
    show_progress("general transforms");
}

static void run_large_boxes(crk_options options) {
    const crk_shape large[] = {{520, 520, 1}, {521, 520, 1}};
    for (size_t i = 0; i < COUNT_OF(large); i++) {
        const case_walk walk = {run, options, large[i], 1, false};
        visit_case(&walk, (test_case){"large", .steps = {NORMALIZE(200), MASK(240, .edge = 5),
                                                         MASK(230, .edge = 5), NORMALIZE(200)}});
    }
    show_progress("large boxes");
}

/* Blocks that end in part of a warp, where a shuffle's mask is easily wrong. */
static void run_odd_blocks(crk_options options) {
    options.grid_blocks = 3;
    options.block_threads = 45;
    all_cases(&(case_walk){run, options, {64, 64, 1}, 1, .core_only = true});
    show_progress("odd blocks");
}

/* Several turns of clusters whose last block is not full, and then one image for each. A grid too
 * small for a cluster takes the kernel of both passes. */
static void run_clusters(crk_options options) {
    const int32_t grids[] = {18, 0};
    for (size_t i = 0; i < COUNT_OF(grids); i++) {
        options.grid_blocks = grids[i];
        const case_walk walk = {run, options, {140, 140, 1}, 25, false};
        visit_case(&walk, (test_case){"clusters/mask", .steps = {MASK(50, .edge = 5)}});
        visit_case(&walk, (test_case){"clusters/normalize", .steps = {NORMALIZE(50)}});
        visit_case(&walk, (test_case){"clusters/dust", .data = DATA_DETECTOR,
                                      .steps = {NORMALIZE(50, .white_dust = 2)}});
    }
    options.grid_blocks = 1;
    visit_case(&(case_walk){run, options, {260, 260, 1}, 2, false},
               (test_case){"clusters/none", .steps = {MASK(100, .edge = 5)}});
    show_progress("clusters");
}

int main(int argc, char **argv) {
    int32_t devices = 0;
    if (argc != 2 || crk_device_count(&devices) != CRK_OK) {
        (void)fprintf(stderr, "%s\n", argc != 2 ? "give tuned, plain or audit" : crk_last_error());
        return EXIT_FAILURE;
    }
    crk_options options = options_for(CRK_BACKEND_CUDA);
    options.plain_kernels = strcmp(argv[1], "plain") == 0;
    options.audit = strcmp(argv[1], "audit") == 0;
    run_small_boxes(options);
    run_large_boxes(options);
    if (options.audit) {
        run_fast_boxes(options, FAST_BOX_COUNT / 2);
        options.plain_kernels = 1;
        run_small_boxes(options);
    } else {
        run_many_images(options);
        run_odd_blocks(options);
        oblong_resize_cases(&(case_walk){run, options, .count = 2, .core_only = true});
    }
    if (strcmp(argv[1], "tuned") == 0) {
        run_fast_boxes(options, 1);
        run_other_sides(options);
        run_clusters(options);
    }
    return checks_failed() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
