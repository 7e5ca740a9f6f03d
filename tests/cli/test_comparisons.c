/* --verify and the spot check: they catch one wrong pixel, and pass every sound run. */
#include <stdlib.h>

#include "tests/cli/images.h"

SCRATCH_SUITE(comparisons);

static const crk_shape square = {32, 32, 1};

/* Whole numbers, as a detector counts them. The sum of four uniform draws is nearly normal. */
static images counts(int64_t side, int64_t count, double mean, double deviation) {
    const images made = pattern((crk_shape){side, side, 1}, count, 1);
    unsigned short state[3] = {1, 2, 3};
    for (int64_t i = 0; i < pixel_count(made); i++) {
        double sum = -2;
        for (int draw = 0; draw < 4; draw++) {
            sum += erand48(state);
        }
        made.pixels[i] = (float)round(mean + deviation * sqrt(3) * sum);
    }
    return made;
}

/* NaN if either holds one. */
static double largest_difference(images a, images b) {
    double largest = 0;
    for (int64_t i = 0; i < pixel_count(a) && !isnan(largest); i++) {
        const double difference = fabs((double)a.pixels[i] - b.pixels[i]);
        largest = difference <= largest ? largest : difference;
    }
    return largest;
}

/* Spoils one image, and expects the failure to be told in these words. */
static void expect_caught(int image, const char *flags, const char *words) {
    /* In raw counts, where an error relative to the input would hide it. */
    const images input = pattern(square, 5, 2);
    for (int64_t i = 0; i < pixel_count(input); i++) {
        input.pixels[i] += 50000;
    }
    save("in.mrcs", input);
    static const char *const cases[][2] = {
        {"nudge", "process --normalize"},
        {"nudge", "process --lowpass 8 --normalize"},
        {"nudge", "process --lowpass 8 --normalize --white-dust 2 --mask-diameter 40"},
        {"nudge", "make-mask --threshold 50030 --edge 3"},
        {"nudge", "make-mask --threshold auto --min-piece 50%"},
        {"nudge", "make-mask --lowpass 8 --threshold 50030 --edge 3"},
        {"nan", "process --mask-diameter 40"},
        {"nan", "process --lowpass 8 --normalize --white-dust 2"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *line = text_of("hooked %s in.mrcs out.mrcs %s", cases[i][1], flags);
        const ran spoiled = shell("HOOK=%s HOOK_IMAGE=%d %s", cases[i][0], image, line);
        cr_expect_eq(spoiled.status, 1, "%s", line);
        expect_words(spoiled.err, words);
        cr_expect_str_eq(listing(), "in.mrcs\n");
        cr_expect_eq(shell("%s && rm out.mrcs", line).status, 0, "%s", line);
    }
}

Test(comparisons, verify_catches_one_wrong_pixel) {
    expect_caught(3, "--verify", "image 4 of in.mrcs fails --verify|selftest");
}

Test(comparisons, the_spot_check_catches_one_wrong_pixel) {
    expect_caught(4, "", "image 5 of in.mrcs fails the spot check|selftest");
}

Test(comparisons, the_spot_check_catches_a_wrong_background) {
    save("in.mrcs", counts(32, 3, 32768, 20));
    expect_words(succeeds("background in.mrcs").err, "spot check passed: 1 image");
    cr_expect_str_empty(succeeds("background in.mrcs --quiet").err);
    const ran spoiled = shell("HOOK=mean HOOK_IMAGE=2 hooked background in.mrcs");
    cr_expect_eq(spoiled.status, 1);
    expect_words(spoiled.err, "image 3 of in.mrcs fails the spot check|background differs");
    cr_expect_str_empty(spoiled.out);
}

Test(comparisons, both_checks_catch_a_wrong_figure_of_the_particle) {
    static const char *const figures[] = {"mean", "deviation", "minimum", "maximum"};
    save("in.mrcs", counts(32, 6, 32768, 20));
    expect_words(succeeds("background in.mrcs --verify").err, "verify passed: 6 images");
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        const char *tool = text_of("HOOK=%s HOOK_STEP=1 hooked background in.mrcs", figures[i]);
        expect_words(shell("HOOK_IMAGE=5 %s", tool).err, "image 6|fails the spot check|particle");
        expect_words(shell("HOOK_IMAGE=1 %s --verify", tool).err,
                     "image 2|fails --verify|particle");
    }
    expect_words(succeeds("select in.mrcs good.star").out, "spot check passed");
    const ran coarse =
        shell("HOOK=deviation HOOK_STEP=4 HOOK_IMAGE=5 hooked select in.mrcs o.star");
    expect_words(coarse.err, "image 6 of in.mrcs fails the spot check");
    cr_expect_not(exists("o.star"));
}

Test(comparisons, a_flat_particle_or_a_hot_corner_keeps_its_figures) {
    const images input = counts(32, 3, 0, 1);
    for (int64_t y = 3; y < 30; y++) {
        for (int64_t x = 3; x < 30; x++) {
            *pixel_of(input, 0, x, y) = 0;
            *pixel_of(input, 1, x, y) = 0.375F;
        }
    }
    *pixel_of(input, 0, 0, 0) = *pixel_of(input, 1, 0, 0) = 0.1F;
    *pixel_of(input, 2, 0, 0) = 1e7F;
    save("in.mrcs", input);
    write_text("table.csv", succeeds("background in.mrcs --verify").out);
    cr_expect_str_eq(shell("sed -n 2,3p table.csv | cut -d, -f13,14").out, "0,0\n0.375,0\n");
}

Test(comparisons, the_spot_check_passes_over_a_blank_image) {
    const images input = pattern(square, 3, 2);
    memset(image_of(input, 2).pixels, 0, (size_t)pixel_count(image_of(input, 0)) * sizeof(float));
    save("in.mrcs", input);
    const ran spoiled = shell("HOOK=nudge HOOK_IMAGE=1 hooked process in.mrcs o.mrcs --normalize");
    expect_words(spoiled.err, "image 2 of in.mrcs fails the spot check");
}

/* In some of these images the input's last bit decides whether a pixel is dust. */
Test(comparisons, a_tie_in_dust_does_not_excuse_a_blank_output) {
    save("in.mrcs", counts(256, 24, 32768, 20));
    for (int number = 1; number <= 24; number++) {
        const ran spoiled = shell("HOOK=zero HOOK_IMAGE=0 hooked process %d@in.mrcs o.mrcs "
                                  "--lowpass 8 --normalize --white-dust 2 --black-dust 2",
                                  number);
        cr_expect_eq(spoiled.status, 1, "image %d: %s", number, spoiled.err);
    }
}

Test(comparisons, a_lone_image_does_not_vouch_for_a_longer_batch) {
    save("a.mrcs", pattern(square, 1, 2));
    save("b.mrcs", pattern(square, 3, 2));
    write_text("in.star", "data_\nloop_\n_rlnImageName\n1@a.mrcs\n1@b.mrcs\n2@b.mrcs\n");
    const ran spoiled =
        shell("HOOK=nudge HOOK_IMAGE=2 hooked process in.star o.mrcs --normalize --threads 1");
    expect_words(spoiled.err, "image 2 of b.mrcs|fails the spot check");
}

Test(comparisons, no_stack_is_committed_ahead_of_the_spot_check) {
    make_project();
    const char *before = listing();
    const ran spoiled = shell("HOOK=all hooked process in.star p.star --normalize --threads 4");
    expect_words(spoiled.err, "fails the spot check");
    cr_expect_str_eq(listing(), before);
}

Test(comparisons, the_summary_and_report_tell_of_the_spot_check) {
    save("a.mrcs", pattern(square, 3, 2));
    save("b.mrcs", pattern((crk_shape){48, 48, 1}, 3, 2));
    write_text("in.star", "data_\nloop_\n_rlnImageName\n1@a.mrcs\n2@a.mrcs\n2@b.mrcs\n");
    expect_words(succeeds("process in.star o.star --lowpass 8 --report r.json").out,
                 "spot check passed: 2 images within");
    const char *report = read_text("r.json");
    cr_expect(json_is_true(json_at(report, "spot_check.passed")));
    cr_expect(json_is_null(json_at(report, "spot_check.skipped")));
    cr_expect_eq(number_at(report, "spot_check.images"), 2);
    cr_expect_gt(number_at(report, "spot_check.error"), 0);
    cr_expect_lt(number_at(report, "spot_check.error"), 1e-5);

    succeeds("simulate map.mrc --volume --box 160");
    static const char *const skipped[][2] = {
        {"map.mrc o.mrc --invert", "twentieth"},
        {"a.mrcs o.mrcs --invert --backend reference", "reference"},
        {"a.mrcs o.mrcs --invert --verify", "--verify"},
        {"a.mrcs o.mrcs", "no step"}};
    for (size_t i = 0; i < sizeof skipped / sizeof *skipped; i++) {
        const ran run = succeeds("process %s --report r.json", skipped[i][0]);
        cr_expect_null(strstr(run.out, "spot check passed"));
        expect_words(string_at(read_text("r.json"), "spot_check.skipped"), skipped[i][1]);
        cr_expect(json_is_false(json_at(read_text("r.json"), "spot_check.passed")));
    }
}

/* A noiseless particle on zeros leaves a background of nothing but rounding to divide by. */
Test(comparisons, magnified_rounding_fails_verify_but_only_warns_in_the_spot_check) {
    const images input = pattern(square, 2, 1);
    memset(input.pixels, 0, (size_t)pixel_count(input) * sizeof(float));
    *pixel_of(input, 0, 15, 17) = *pixel_of(input, 0, 18, 14) = *pixel_of(input, 1, 9, 16) = 3;
    save("in.mrcs", input);
    fails("image 1|fails --verify|--backend reference",
          "process in.mrcs o.mrcs --resize 32 --normalize --verify");
    const ran run = succeeds("process in.mrcs o.mrcs --resize 32 --normalize --report r.json");
    expect_words(run.err, "warning|inconclusive|--backend reference");
    expect_words(run.out, "spot check INCONCLUSIVE");
    cr_expect(json_is_false(json_at(read_text("r.json"), "spot_check.passed")));
}

static void check_raw_counts(const char *backend) {
    static const char *const steps[] = {
        "--lowpass 8 --normalize", "--resize 48 --window 40 --normalize --invert",
        "--normalize --white-dust 2.5 --black-dust 2.5",
        "--bfactor 60 --normalize --white-dust 3 --mask-diameter 50"};
    save("in.mrcs", counts(64, 8, 32768, 20));
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        succeeds("process in.mrcs found.mrcs %s %s --verify", steps[i], backend);
        succeeds("process in.mrcs exact.mrcs %s --backend reference", steps[i]);
        expect_near(largest_difference(load("found.mrcs"), load("exact.mrcs")), 0, 2e-5);
    }
}

Test(comparisons, raw_counts_keep_their_digits) {
    check_raw_counts("--backend cpu");
}

Test(comparisons, raw_counts_keep_their_digits_on_a_gpu) {
    need_gpu();
    check_raw_counts("--backend cuda");
    check_raw_counts("--plain");
}

/* The two results differ, which shows that there was a tie. */
static void check_tie(const char *job) {
    succeeds("%s in.mrcs found.mrcs --backend cpu --verify", job);
    succeeds("%s in.mrcs exact.mrcs --backend reference", job);
    cr_expect_gt(largest_difference(load("found.mrcs"), load("exact.mrcs")), 0.05, "%s", job);
}

Test(comparisons, a_tie_at_a_threshold_is_no_failure) {
    /* The resize only rounds, and the dust's threshold lies on the pixels that are 110. */
    save("in.mrcs", counts(64, 1, 100, 20));
    char *figures = strstr(succeeds("background in.mrcs").out, "in.mrcs,1,") + strlen("in.mrcs,1,");
    const double mean = strtod(figures, &figures);
    const double deviation = strtod(figures + 1, NULL);
    check_tie(
        text_of("process --resize 64 --normalize --white-dust %.9g", (110 - mean) / deviation));

    /* Among this many pixels some lie within rounding of any threshold. */
    save("in.mrcs", counts(64, 1500, 100, 20));
    check_tie("make-mask --lowpass 4 --threshold 100 --edge 0");
}
