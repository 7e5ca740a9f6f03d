/* cryokern-bench: its rows, its sweep, and that it times no wrong answer. */
#include <math.h>

#include "tests/cli/tool.h"

SCRATCH_SUITE(bench);

#define SMALL "--backend cpu --threads 2 --bytes 1M --repeats 1"

static const char *bench(const char *flags) {
    const ran run = shell("\"$CRYOKERN_BENCH\" " SMALL " %s", flags);
    cr_assert_eq(run.status, 0, "`%s` gave %d: %s", flags, run.status, run.err);
    return run.out;
}

static double in_row(const char *report, int row, const char *path) {
    return number_at(report, text_of("rows.%d.%s", row, path));
}

Test(bench, every_variant_agrees_with_the_reference) {
    static const char *const names[] = {"mask-centers",  "mask-radii",        "normalize-centers",
                                        "helical-mask",  "helical-normalize", "noise-fill",
                                        "normalize-dust"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *report =
            bench(text_of("--ops %s --boxes 64,24^3 --batch-maps --json", names[i]));
        for (int row = 1; row < 4; row += 2) {
            cr_expect_str_eq(string_at(report, text_of("rows.%d.operation", row)), names[i]);
            cr_expect_gt(in_row(report, row, "images"), 3);
            cr_expect_leq(in_row(report, row, "error"), 1e-5);
        }
    }
}

Test(bench, the_steps_for_particles_agree_with_the_reference) {
    const char *report = bench("--ops phase-flip,premultiply,whiten,noise-spectrum,power-spectrum,"
                               "shift,colored-fill,refine,extract --boxes 90,24^3,50x36 --json "
                               "--threads 1 --bytes 256K");
    /* Beside each copy: a map has no CTF, an oblong image no spectrum, and neither is extracted. */
    cr_assert_eq(json_array_size(json_at(report, "rows")), 10 + 7 + 7);
    for (int row = 0; row < 24; row++) {
        cr_expect(row == 0 || row == 10 || row == 17 || in_row(report, row, "error") <= 1e-5);
    }
    cr_expect_str_eq(string_at(report, "rows.9.operation"), "extract");
    cr_expect_gt(in_row(report, 9, "steps.0.coverage.outside"), 0, "no box crosses the border");
    cr_expect_eq(in_row(report, 9, "steps.1.coverage.inside"),
                 in_row(report, 9, "images_covered") * 32 * 17);
}

Test(bench, the_fsc_agrees_with_the_reference) {
    const char *report = bench("--ops fsc --boxes 32^3,21^3,64,50x36 --batch-maps --json");
    cr_assert_eq(json_array_size(json_at(report, "rows")), 6, "an oblong image has no FSC");
    for (int row = 1; row < 6; row += 2) {
        cr_expect_str_eq(string_at(report, text_of("rows.%d.steps.0.name", row)), "fsc");
        cr_expect(in_row(report, row, "error") > 0 && in_row(report, row, "error") <= 1e-5);
    }
}

/* With one geometry for all, each zone's total would be a multiple of the image count. */
Test(bench, each_image_has_a_geometry_of_its_own) {
    const char *report = bench("--ops mask,mask-centers,mask-radii,helical-mask --boxes 64 --json");
    for (int row = 1; row <= 4; row++) {
        const double each =
            in_row(report, row, "steps.0.coverage.inside") / in_row(report, row, "images_covered");
        cr_expect_eq(each == floor(each), row == 1, "row %d has %g pixels inside", row, each);
    }
}

Test(bench, the_quarter_crop_rounds_down_to_even) {
    const char *report = bench("--ops crop-quarter --boxes 360,100 --json");
    const double sides[] = {90, 24};
    for (int i = 0; i < 2; i++) {
        cr_expect_eq(in_row(report, 2 * i + 1, "steps.0.coverage.inside"),
                     in_row(report, 2 * i + 1, "images_covered") * sides[i] * (sides[i] / 2 + 1));
    }
}

Test(bench, maps_are_batched_only_on_request) {
    cr_expect_eq(in_row(bench("--ops lowpass --boxes 32^3 --json"), 1, "images"), 1);
    cr_expect_eq(in_row(bench("--ops lowpass --boxes 32^3 --batch-maps --json"), 1, "images"), 8);
}

Test(bench, a_sweep_takes_the_sides_of_two_factors_and_finds_the_worst) {
    const char *table = bench("--sweep squares --sides 64-76 --ops lowpass --report r.json");
    expect_words(table, "ns per pixel|68*|worst side|up to 13|over 13");
    const char *report = read_text("r.json");
    static const int sides[] = {64, 65, 66, 68, 69, 70, 72, 75, 76};
    double worst[2] = {0, 0};
    cr_assert_eq(json_array_size(json_at(report, "rows")), 18);
    for (int i = 0; i < 9; i++) {
        cr_expect_eq(in_row(report, 2 * i + 1, "shape.0"), sides[i]);
        const int large = sides[i] == 68 || sides[i] == 69 || sides[i] == 76;
        worst[large] = fmax(worst[large], in_row(report, 2 * i + 1, "nanoseconds_per_pixel"));
    }
    cr_assert_eq(json_array_size(json_at(report, "worst")), 2);
    cr_expect(json_is_true(json_at(report, "worst.1.prime_over_13")));
    for (int large = 0; large < 2; large++) {
        cr_expect_gt(worst[large], 0);
        cr_expect_eq(number_at(report, text_of("worst.%d.nanoseconds_per_pixel", large)),
                     worst[large]);
        cr_expect_eq(number_at(report, text_of("worst.%d.sides", large)), large ? 3 : 6);
    }
}

Test(bench, a_sweep_has_a_baseline_and_may_skip_sides) {
    const char *report = bench("--sweep squares --sides 64-66 --every 2 --json");
    cr_assert_eq(json_array_size(json_at(report, "rows")), 10);
    cr_expect_str_eq(string_at(report, "rows.6.operation"), "fftw");
    cr_expect_str_eq(string_at(report, "rows.6.box"), "66");
    cr_expect_leq(in_row(report, 6, "error"), 1e-5);
    report = bench("--sweep cubes --sides 64-64 --ops lowpass --bytes 2M --json");
    cr_expect_str_eq(string_at(report, "rows.1.box"), "64^3");
    cr_expect_eq(in_row(report, 1, "images"), 2);
}

Test(bench, plane_waves_pass_sound_filters_and_crops) {
    const char *report =
        bench("--quick --ops filter,lowpass,crop-quarter --boxes 104^3,1050 --json");
    for (int row = 0; row < 8; row++) {
        cr_expect(row % 4 == 0 ||
                  (in_row(report, row, "error") > 0 && in_row(report, row, "error") <= 1e-5));
    }
}

Test(bench, no_check_passes_a_wrong_answer) {
    static const char *const faults[][2] = {{"unwritten", "unwritten or not finite"},
                                            {"inexact", "differs from the reference"},
                                            {"idle-when-timed", "covered"}};
    static const char *const rows[] = {"--ops helical-mask --boxes 64",
                                       "--ops lowpass --sweep squares --sides 64-64",
                                       "--ops lowpass --sweep cubes --sides 104-104",
                                       "--ops power-spectrum --boxes 64", "--ops fsc --boxes 16^3"};
    for (size_t i = 0; i < 3 * sizeof rows / sizeof *rows; i++) {
        const ran run = shell("BENCH_FAULT=%s \"$CRYOKERN_FAULTY_BENCH\" " SMALL " %s",
                              faults[i % 3][0], rows[i / 3]);
        cr_expect_eq(run.status, 1, "%s, %s", faults[i % 3][0], rows[i / 3]);
        expect_words(run.err, faults[i % 3][1]);
        expect_words(run.out, "FAILED");
    }
}

Test(bench, a_wrong_sweep_is_refused) {
    static const char *const misuses[][2] = {{"--sweep circles", "squares or cubes"},
                                             {"--sweep squares --boxes 64", "neither"},
                                             {"--sweep squares --sides 64", "a range"},
                                             {"--sweep squares --sides 90-80", "a range"},
                                             {"--sweep squares --sides 64-2000", "a range"},
                                             {"--sweep squares --sides 67-67", "no side"},
                                             {"--every 2", "need --sweep"}};
    for (size_t i = 0; i < sizeof misuses / sizeof *misuses; i++) {
        const ran run = shell("\"$CRYOKERN_BENCH\" %s", misuses[i][0]);
        cr_expect_eq(run.status, 2, "%s", misuses[i][0]);
        expect_words(run.err, misuses[i][1]);
    }
}
