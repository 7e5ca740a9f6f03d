/* The background's spectrum, and the steps that use it, on noise whose spectrum is known. */
#include <stdlib.h>

#include "tests/cli/images.h"

SCRATCH_SUITE(spectrum);

enum { SIDE = 64, SHELLS = 46, COUNT = 1000 };
#define REGION "--bg-diameter 40px --mask-edge 5"

/* The power over that of white noise. */
static double colour(double shell, double bump) {
    return 1 + bump / (1 + shell * shell / 64);
}

static images colored_noise(int64_t count, double bump, unsigned short seed) {
    const images white = pattern((crk_shape){SIDE, SIDE, 1}, count, 2);
    unsigned short state[3] = {1, 2, seed};
    for (int64_t i = 0; i < pixel_count(white); i++) {
        white.pixels[i] = (float)(sqrt(12) * (erand48(state) - 0.5));
    }
    float gains[SHELLS];
    for (int shell = 0; shell < SHELLS; shell++) {
        gains[shell] = (float)sqrt(colour(shell, bump));
    }
    crk_step step = crk_step_of(CRK_STEP_GAIN);
    step.table = gains;
    step.shells = SHELLS;
    images made = through(white, &step, 1);
    made.pixel_size = 2;
    return made;
}

/* Optics group 3 is coloured and 8 is white, and their rows alternate. */
static void make_two_groups(int count) {
    save("a.mrcs", colored_noise(count, 9, 1));
    save("b.mrcs", colored_noise(count, 0, 2));
    shell("{ printf 'data_optics\\nloop_\\n_rlnOpticsGroup\\n_rlnImagePixelSize\\n8 2\\n3 2\\n"
          "data_particles\\nloop_\\n_rlnImageName\\n_rlnOpticsGroup\\n'; "
          "seq %d | sed 's/.*/&@b.mrcs 8\\n&@a.mrcs 3/'; } >in.star",
          count);
}

/* Relative to unit white noise in a box of that side. */
static double power_at(const char *table, int group, int shell, int side) {
    const char *row = strstr(table, text_of("\n%d,%d,", group, shell));
    cr_assert_not_null(row, "no shell %d of group %d", shell, group);
    for (int commas = 0; commas < 3; commas++) {
        row = strchr(row, ',') + 1;
    }
    return strtod(row, NULL) * side * side;
}

static void expect_colour(const char *table, int group, double bump, double scale) {
    for (int shell = 4; shell <= 40; shell++) {
        expect_near(power_at(table, group, shell, SIDE) / colour(shell, bump) / scale, 1, 0.05);
    }
}

Test(spectrum, the_worked_example) {
    save("in.mrcs", pattern((crk_shape){32, 32, 1}, 1, 0));
    const ran run = succeeds("spectrum in.mrcs --bg-diameter 20px --mask-edge 3");
    expect_words(run.out, "group,shell,resolution,power\n1,1,,|\n1,23,,");
    expect_words(run.err, "spot check passed");
    expect_near(power_at(run.out, 1, 1, 1), 0.444107, 2e-6);
    expect_near(power_at(run.out, 1, 3, 1), 0.087717, 2e-6);
    succeeds("process in.mrcs out.mrcs --whiten --bg-diameter 20px --mask-edge 3 --verify");
    expect_near(*pixel_of(load("out.mrcs"), 0, 5, 3), -0.245299, 1e-5);
}

static void recover_and_whiten(const char *backend) {
    make_two_groups(COUNT);
    const char *table = succeeds("spectrum in.star --backend %s " REGION, backend).out;
    expect_words(table, "\n3,1,128,|\n8,32,4,");
    expect_colour(table, 3, 9, 1);
    expect_colour(table, 8, 0, 1);
    cr_expect_str_eq(succeeds("spectrum in.star --threads 3 --backend %s " REGION, backend).out,
                     table);

    succeeds("process in.star w.star --whiten --backend %s " REGION, backend);
    expect_near(mean_square(load("w_a.mrcs")), 1, 0.01);
    expect_near(mean_square(load("w_b.mrcs")), 1, 0.01);
    expect_colour(succeeds("spectrum w.star " REGION).out, 3, 0, 1);

    /* Whitened before the resize, the smaller images too end with unit variance. */
    succeeds("process in.star s.star --whiten --resize 32 --bg-diameter 80A --mask-edge 10A "
             "--backend %s",
             backend);
    expect_near(mean_square(load("s_a.mrcs")), 1, 0.02);
}

Test(spectrum, known_noise_is_recovered_and_whitened) {
    recover_and_whiten("cpu");
}

Test(spectrum, on_a_gpu) {
    need_gpu();
    recover_and_whiten("cuda");
}

Test(spectrum, enlarged_images_too_have_unit_variance) {
    save("in.mrcs", colored_noise(50, 0, 1));
    succeeds("process in.mrcs out.mrcs --whiten --resize 80");
    expect_near(mean_square(load("out.mrcs")), 1, 0.04);
}

/* All that is measured afterwards is fill, which has replaced the images' own noise. */
Test(spectrum, a_colored_fill_has_its_groups_spectrum) {
    make_two_groups(COUNT);
    succeeds("process in.star c.star --mask-diameter 20px --mask-fill colored");
    const char *table = succeeds("spectrum c.star " REGION).out;
    expect_colour(table, 3, 9, 1);
    expect_colour(table, 8, 0, 1);
    cr_expect_neq(*pixel_of(load("c_a.mrcs"), 0, 0, 0), *pixel_of(load("a.mrcs"), 0, 0, 0));
}

Test(spectrum, the_fill_is_measured_after_the_other_steps) {
    save("in.mrcs", colored_noise(100, 0, 1));
    succeeds("process in.mrcs c.mrcs --lowpass 4px --normalize --mask-diameter 20px --mask-fill "
             "colored --verify");
    const char *table = succeeds("spectrum c.mrcs " REGION).out;
    cr_expect_lt(power_at(table, 1, 28, SIDE), 1e-2 * power_at(table, 1, 8, SIDE));
}

/* Image n has n + 1 times the first one's amplitude, so the mean power shows which were taken. */
Test(spectrum, the_sample_is_bounded_and_evenly_spread) {
    enum { MANY = 9000 };
    save("one.mrcs", pattern((crk_shape){8, 8, 1}, 1, 2));
    save("many.mrcs", pattern((crk_shape){8, 8, 1}, MANY, 2));
    const ran one = succeeds("spectrum one.mrcs --mask-edge 1"),
              many = succeeds("spectrum many.mrcs --mask-edge 1");
    expect_words(many.err, "measured 2000 of 9000 images");
    expect_near(power_at(many.out, 1, 2, 8) / power_at(one.out, 1, 2, 8) / (MANY * MANY / 3.0), 1,
                0.002);
}

Test(spectrum, images_that_have_none) {
    save("oblong.mrcs", pattern((crk_shape){32, 24, 1}, 2, 2));
    save("odd.mrcs", pattern((crk_shape){33, 33, 1}, 2, 2));
    fails("oblong.mrcs|square", "spectrum oblong.mrcs");
    fails("odd.mrcs|--whiten|--window 32", "process odd.mrcs o.mrcs --whiten");
    fails("odd.mrcs|colored|give --window 30",
          "process odd.mrcs o.mrcs --window 31 --mask-diameter 20 --mask-fill colored");
    const images flat = pattern((crk_shape){32, 32, 1}, 2, 2);
    memset(flat.pixels, 0, (size_t)pixel_count(flat) * sizeof *flat.pixels);
    *pixel_of(flat, 1, 16, 16) = 5;
    save("flat.mrcs", flat);
    fails("flat.mrcs|no background|--bg-diameter", "spectrum flat.mrcs --bg-diameter 50px");
    expect_words(succeeds("process flat.mrcs o.mrcs --whiten").err, "flat.mrcs|is flat");
    expect_near(*pixel_of(load("o.mrcs"), 1, 16, 16), 5, 1e-5);
    *pixel_of(flat, 1, 2, 3) = NAN;
    save("flat.mrcs", flat);
    fails("image 2 of flat.mrcs|NaN", "process flat.mrcs n.mrcs --whiten");
}
