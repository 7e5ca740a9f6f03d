/* How process turns its flags into steps. */
#include "tests/cli/images.h"

SCRATCH_SUITE(steps);

static const crk_shape square = {32, 32, 1};
static const crk_shape oblong = {33, 31, 1};
static const crk_shape cube = {32, 32, 32};

static images processed(images input, const char *flags) {
    const char *ending = input.shape.nz > 1 ? "mrc" : "mrcs";
    save(text_of("in.%s", ending), input);
    succeeds("process in.%s out.%s --report report.json %s", ending, ending, flags);
    return load(text_of("out.%s", ending));
}

Test(steps, worked_examples) {
    for (int i = 0; i < 2; i++) {
        const char *backend = i == 0 ? "--backend cpu --verify" : "--backend reference";
        const char *mask = text_of("%s --mask-diameter 20px --mask-edge 3", backend);
        const char *tube = text_of("%s --mask-diameter 24px --mask-edge 3 --tube-diameter 10px "
                                   "--tube-psi 30 --tube-tilt 70",
                                   backend);
        expect_near(mean_square(processed(pattern(cube, 1, 1), mask)), 103.359085, 1e-4);
        expect_near(mean_square(processed(pattern(oblong, 1, 1), mask)), 112.501633, 1e-4);
        expect_near(mean_square(processed(pattern(cube, 1, 1), tube)), 101.683482, 1e-4);
        expect_near(mean_square(processed(pattern(oblong, 1, 1), tube)), 110.880019, 1e-4);
    }
    const images odd = pattern(oblong, 1, 1);
    expect_near(*processed(odd, "--normalize --bg-diameter 20px").pixels, -1.609016, 1e-5);
    expect_near(*processed(odd, "--normalize --bg-diameter 21.9px --no-ramp").pixels, -1.742454,
                1e-5);
    const images even = pattern(square, 1, 1);
    expect_near(*pixel_of(processed(even, "--lowpass 4"), 0, 5, 3), 8.945890, 1e-4);
    expect_near(*pixel_of(processed(even, "--highpass 4"), 0, 5, 3), -2.070890, 1e-4);
    expect_near(*pixel_of(processed(even, "--bfactor 200 --angpix 2"), 0, 5, 3), 9.065246, 1e-4);
    expect_near(*pixel_of(processed(even, "--resize 16"), 0, 5, 3), 10.854815, 1e-4);
}

Test(steps, the_order_is_fixed_and_pixels_are_those_of_the_output) {
    crk_step steps[] = {crk_step_lowpass(16, 4),       crk_step_highpass(2, 4),
                        crk_step_of(CRK_STEP_BFACTOR), crk_step_of(CRK_STEP_RESIZE),
                        crk_step_of(CRK_STEP_WINDOW),  crk_step_normalize(10),
                        crk_step_of(CRK_STEP_INVERT),  crk_step_mask(10.5, 2)};
    steps[2].bfactor = -8;
    steps[3].box.nx = 32;
    steps[4].box = (crk_shape){27, 27, 1};
    steps[5].white_dust = 2;
    steps[5].black_dust = 1.5;
    steps[7].fill = CRK_FILL_NOISE;
    const images input = pattern((crk_shape){64, 64, 1}, 3, 1.5);
    const images expected = through(input, steps, sizeof steps / sizeof *steps);
    static const char *const lengths[] = {
        "--mask-diameter 63 --mask-edge 2 --highpass 48 --lowpass 6",
        "--mask-diameter 21px --mask-edge 6A --highpass 16px --lowpass 2px"};
    for (int i = 0; i < 2; i++) {
        const images output = processed(
            input,
            text_of("--mask-fill noise %s --invert --black-dust 1.5 --white-dust 2 --normalize "
                    "--window 27 --resize 32 --bfactor -18 --filter-edge 4 --verify",
                    lengths[i]));
        expect_same(output, expected);
        expect_near(output.pixel_size, 3, 1e-6);
    }
    static const char *const names[] = {"filter",    "resize", "window",
                                        "normalize", "invert", "mask"};
    const char *report = read_text("report.json");
    cr_assert_eq(json_array_size(json_at(report, "steps")), 6);
    for (int i = 0; i < 6; i++) {
        cr_expect_str_eq(string_at(report, text_of("steps.%d.name", i)), names[i]);
        cr_expect(json_is_true(json_at(report, text_of("steps.%d.coverage.complete", i))));
    }
}

Test(steps, the_report_sums_coverage_over_the_images) {
    processed(pattern(oblong, 700, 1), "--mask-diameter 20px --mask-edge 3 --verify --threads 3");
    const char *report = read_text("report.json");
    cr_expect_str_eq(string_at(report, "backend"), "cpu");
    cr_expect_eq(number_at(report, "images"), 700);
    cr_expect_gt(number_at(report, "seconds"), 0);
    cr_expect_eq(number_at(report, "steps.0.coverage.inside"), 700 * 317);
    cr_expect_eq(number_at(report, "steps.0.coverage.edge"), 700 * 200);
    cr_expect_eq(number_at(report, "steps.0.coverage.outside"), 700 * 506);
    cr_expect_eq(number_at(report, "verify.images"), 700);
}

/* 32.5 shells in doubles, but RELION reads 1.3 as a float32. */
Test(steps, a_cutoff_on_a_tie_is_relions) {
    const images input = pattern((crk_shape){200, 200, 1}, 1, 1.3);
    const crk_step by_hand = crk_step_round(CRK_STEP_LOWPASS, 32, 2);
    cr_expect_eq(crk_shell(input.shape, 1.3, 8), 32);
    expect_same(processed(input, "--lowpass 8"), through(input, &by_hand, 1));
    expect_same(processed(input, "--lowpass 8 --angpix 1.3"), through(input, &by_hand, 1));
    /* The limit is the last shell, and not twice the pixel size. */
    expect_words(succeeds("process in.mrcs out.mrcs --lowpass 2.59").out, "shell 100");
    fails("Nyquist", "process in.mrcs out.mrcs --lowpass 2.58");
}

Test(steps, defaults) {
    const images input = pattern(square, 2, 1.1);
    const crk_step mask = crk_step_mask(10, 5);
    const crk_step three_quarters = crk_step_normalize(12);
    const crk_step both[] = {crk_step_normalize(10), mask};
    expect_same(processed(input, "--mask-diameter 20px"), through(input, &mask, 1));
    expect_same(processed(input, "--normalize"), through(input, &three_quarters, 1));
    /* In float32, 22 / 1.1 falls just short of 20. */
    expect_same(processed(input, "--normalize --mask-diameter 22A"), through(input, both, 2));
    const images map = pattern(cube, 1, 1);
    expect_same(processed(map, "--normalize"), through(map, &three_quarters, 1));
}

Test(steps, a_tube_is_the_background_of_normalising_too) {
    crk_step steps[] = {crk_step_normalize(0), crk_step_mask(15, 5)};
    steps[0].tube_radius = steps[1].tube_radius = 5.5;
    const images input = pattern(square, 2, 2);
    expect_same(processed(input, "--normalize --tube-diameter 22"), through(input, steps, 2));
    expect_same(processed(input, "--normalize --bg-tube-diameter 22"), through(input, steps, 1));
    steps[1].tube_radius = 4;
    expect_same(processed(input, "--normalize --bg-tube-diameter 22 --tube-diameter 16"),
                through(input, steps, 2));
}

Test(steps, an_odd_resize_is_raised) {
    save("in.mrcs", pattern(square, 2, 1));
    expect_words(succeeds("process in.mrcs out.mrcs --resize 15").err, "warning|raised to 16");
    cr_expect_eq(load("out.mrcs").shape.nx, 16);
}

Test(steps, a_mask_file_and_a_constant_fill) {
    const images input = pattern(square, 2, 1);
    const images mask = pattern(square, 1, 1);
    for (int64_t i = 0; i < pixel_count(mask); i++) {
        mask.pixels[i] = (float)(i % 3) / 2;
    }
    save("mask.mrc", mask);
    const images output = processed(input, "--mask mask.mrc --mask-fill -2 --verify");
    cr_expect_eq(*pixel_of(output, 1, 0, 0), -2);
    expect_near(*pixel_of(output, 1, 1, 0), (*pixel_of(input, 1, 1, 0) - 2) / 2, 1e-6);
    cr_expect_eq(*pixel_of(output, 1, 2, 0), *pixel_of(input, 1, 2, 0));
}

Test(steps, threads_change_no_byte_and_the_seed_does) {
    succeeds("simulate in.mrcs --count 300 --box 64");
    succeeds("process in.mrcs a.mrcs --threads 1 " RANDOM_STEPS);
    succeeds("process in.mrcs b.mrcs --threads 7 " RANDOM_STEPS);
    cr_expect_eq(shell("cmp a.mrcs b.mrcs").status, 0);
    succeeds("process in.mrcs a.mrcs --mask-diameter 40 --mask-fill noise --seed 1");
    succeeds("process in.mrcs b.mrcs --mask-diameter 40 --mask-fill noise --seed 2");
    cr_expect_not(same_pixels(load("a.mrcs"), load("b.mrcs")));
}

Test(steps, a_blank_image_keeps_its_place_and_is_listed) {
    const images input = pattern(square, 300, 1);
    for (int i = 100; i < 250; i++) {
        memset(image_of(input, i).pixels, 0, sizeof(float) * 32 * 32);
    }
    save("in.mrcs", input);
    const ran run =
        succeeds("process in.mrcs out.mrcs --normalize --verify --report r.json --threads 3");
    expect_words(run.out, "blank      image 101 of in.mrcs|image 110 of|and 140 more");
    expect_words(run.err, "warning: blank");
    cr_expect_eq(mean_square(image_of(load("out.mrcs"), 100)), 0);
    cr_expect_eq(number_at(read_text("r.json"), "blank.count"), 150);
    cr_expect_eq(number_at(read_text("r.json"), "blank.first.99.image"), 200);
}

Test(steps, no_step_converts) {
    const images input = pattern(oblong, 3, 1.25);
    save("in.mrcs", input);
    const ran quiet = succeeds("process in.mrcs a.tif --quiet");
    cr_expect_str_empty(quiet.out);
    cr_expect_str_empty(quiet.err);
    succeeds("process a.tif b.mrcs --verify");
    expect_same(load("b.mrcs"), input);
    expect_near(load("b.mrcs").pixel_size, 1.25, 1e-5);
    succeeds("process a.tif c.mrcs --no-flip");
    cr_expect_eq(*pixel_of(load("c.mrcs"), 2, 4, 0), *pixel_of(input, 2, 4, 30));
    succeeds("process 2@in.mrcs d.mrcs");
    expect_same(load("d.mrcs"), image_of(input, 1));
}

Test(steps, float16_counts_what_it_clamps) {
    const images input = pattern(square, 2, 1);
    *pixel_of(input, 0, 1, 1) = 1e5F;
    *pixel_of(input, 1, 1, 1) = -7e4F;
    cr_expect_eq(*pixel_of(processed(input, "--float16"), 1, 1, 1), -65504);
    cr_expect_eq(number_at(read_text("report.json"), "clamped"), 2);
    cr_expect_eq(number_at(succeeds("info out.mrcs --json").out, "mode"), 12);
}
