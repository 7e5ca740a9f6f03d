/* make-mask's automatic threshold, its pieces and its warnings. */
#include "tests/cli/images.h"

SCRATCH_SUITE(make_mask);

static images zeros(crk_shape shape, int64_t count, double pixel_size) {
    const images all = pattern(shape, count, pixel_size);
    memset(all.pixels, 0, (size_t)pixel_count(all) * sizeof *all.pixels);
    return all;
}

/* A square of 10 px, one of 4 px and a row of 12 specks, in a box of 64 px. */
static void draw_squares(images all, int64_t index, float value) {
    for (int i = 0; i < 100; i++) {
        *pixel_of(all, index, 20 + i % 10, 20 + i / 10) = value;
        *pixel_of(all, index, 40 + i % 4, 40 + i / 4 % 4) = value;
        *pixel_of(all, index, 20 + i % 12 * 2, 50) = value;
    }
}

/* Makes auto.mrc, and expects the same from the flags that this prints, which it returns. */
static const char *expect_repeatable(const char *flags) {
    const char *line = strstr(succeeds("make-mask map.mrc auto.mrc --threshold auto %s", flags).out,
                              "auto mask  ");
    cr_assert_not_null(line);
    line += strlen("auto mask  ");
    const char *printed = text_of("%.*s", (int)strcspn(line, "\n"), line);
    succeeds("make-mask map.mrc again.mrc %s", printed);
    expect_same(load("auto.mrc"), load("again.mrc"));
    cr_expect_gt(mean_square(load("auto.mrc")), 0);
    return printed;
}

Test(make_mask, the_printed_flags_repeat_an_automatic_mask) {
    succeeds("simulate map.mrc --volume --box 40 --angpix 1.3 --noise 0.3");
    expect_words(expect_repeatable("--verify"), "--lowpass 15A|--extend 3.84615|--edge 7.6923");
    expect_words(expect_repeatable("--extend 0 --lowpass 5px"),
                 "--lowpass 5px|--extend 0px|--edge 7.6923");
    expect_words(expect_repeatable("--edge 10% --min-piece 7% --invert"),
                 "--edge 10% --min-piece 7% --invert");
}

Test(make_mask, an_automatic_mask_holds_the_molecule_of_a_noisy_map) {
    succeeds("simulate clean.mrc --volume --box 48 --angpix 3 --noise 0");
    succeeds("simulate half.mrc --volume --box 48 --angpix 3 --noise 0.3");
    expect_words(succeeds("make-mask half.mrc m.mrc --threshold 0.3 --extend 3 --edge 6").err,
                 "pieces|--lowpass 15A|faces");
    cr_expect_str_empty(succeeds("make-mask half.mrc m.mrc --threshold auto --min-piece 10%%").err);
    const images clean = load("clean.mrc"), mask = load("m.mrc");
    int64_t dense = 0, held = 0;
    for (int64_t i = 0; i < pixel_count(mask); i++) {
        dense += clean.pixels[i] > 0.4;
        held += clean.pixels[i] > 0.4 && mask.pixels[i] == 1;
    }
    cr_expect(dense > 100 && held == dense, "%ld of %ld", (long)held, (long)dense);
    cr_expect_lt(mean_square(mask), 0.2);
    succeeds("process half.mrc dark.mrc --invert");
    expect_words(succeeds("make-mask dark.mrc m.mrc --threshold auto").err,
                 "dark.mrc: the density seems to be negative|process --invert");
}

Test(make_mask, real_maps) {
    need_samples();
    const ran run =
        succeeds("make-mask \"$DATA\"/emd_1832.map m.mrc --threshold auto --report r.json");
    cr_expect_str_empty(run.err);
    expect_near(number_at(read_text("r.json"), "solid.lowest_threshold"), 0.33917, 5e-6);
    cr_expect_eq(number_at(read_text("r.json"), "solid.pieces"), 1);
    const images map = load(text_of("%s/emd_1832.map", getenv("DATA"))), mask = load("m.mrc");
    int64_t dense = 0, held = 0;
    for (int64_t i = 0; i < pixel_count(mask); i++) {
        /* A fifth of the peak. */
        dense += map.pixels[i] > 0.41;
        held += map.pixels[i] > 0.41 && mask.pixels[i] == 1;
    }
    cr_expect(dense > 5000 && held == dense, "%ld of %ld", (long)held, (long)dense);
    cr_expect_lt(mean_square(mask), 0.1);

    const ran lattice = succeeds("make-mask \"$DATA\"/EMD-3197.map m.mrc --threshold auto");
    expect_words(lattice.err, "EMD-3197.map: no clear solvent|faces");
    expect_words(lattice.out, "--lowpass 22.8A");
}

Test(make_mask, small_pieces_are_counted_and_dropped) {
    const images input = zeros((crk_shape){64, 64, 1}, 1, 2);
    draw_squares(input, 0, 3);
    save("in.mrcs", input);
    const ran all = succeeds("make-mask in.mrcs m.mrcs --threshold 3 --edge 3");
    expect_words(all.out, "solid      3.12% of the box, in 14 pieces\n");
    expect_words(all.err, "in.mrcs: the solid is in 14 pieces|--min-piece");
    const ran two = succeeds("make-mask in.mrcs m.mrcs --threshold 3 --edge 3 --min-piece 16%% "
                             "--verify --report r.json --preview p.png");
    expect_words(two.out, "in 2 pieces; 12 smaller pieces dropped|passed: 1 image");
    cr_expect_str_empty(two.err);
    expect_near(number_at(read_text("r.json"), "solid.share"), 116.0 / 4096, 1e-8);
    cr_expect_eq(number_at(read_text("r.json"), "solid.pieces_dropped"), 12);
    cr_expect(*pixel_of(load("m.mrcs"), 0, 41, 41) == 1 &&
              *pixel_of(load("m.mrcs"), 0, 20, 50) == 0);
    succeeds("make-mask in.mrcs m.mrcs --threshold 3 --min-piece 100%%");
    cr_expect_eq(mean_square(load("m.mrcs")), 100.0 / 4096);
}

Test(make_mask, each_flaw_has_its_warning_whether_inverted_or_not) {
    const images input = zeros((crk_shape){64, 64, 1}, 1, 2);
    draw_squares(input, 0, 3);
    save("in.mrcs", input);
    static const char *const cases[][2] = {{"--threshold 4 --edge 3", "no voxel is solid"},
                                           {"--threshold 1 --extend -6", "no voxel|--extend -6px"},
                                           {"--threshold -1", "every voxel is solid"},
                                           {"--threshold 1 --edge 1", "no soft edge|--edge 6"},
                                           {"--threshold 1 --edge 40", "0.5 on the box's faces"},
                                           {"--threshold 1 --edge 22", NULL}};
    for (size_t i = 0; i < 2 * sizeof cases / sizeof *cases; i++) {
        const char *const *own = cases[i / 2];
        const char *printed = succeeds("make-mask in.mrcs m.mrcs --min-piece 100%% %s %s", own[0],
                                       i % 2 ? "--invert" : "")
                                  .err;
        if (own[1]) {
            expect_words(printed, own[1]);
        }
        cr_expect(own[1] ? strchr(printed, '\n') == strrchr(printed, '\n') : !*printed, "%s",
                  printed);
    }
}

Test(make_mask, each_image_of_a_stack_has_its_own_threshold) {
    const images input = zeros((crk_shape){64, 64, 1}, 80, 2);
    for (int i = 0; i < 80; i++) {
        draw_squares(input, i, (float)(i + 1));
    }
    *pixel_of(input, 40, 0, 0) = *pixel_of(input, 70, 0, 0) = 400;
    save("in.mrcs", input);
    const ran run = succeeds("make-mask in.mrcs m.mrcs --threshold auto --threads 3 --verify");
    expect_words(run.out, "its own threshold, from 0.2|over 80 masks|passed: 80 images");
    expect_words(run.err, "image 41 of in.mrcs and 1 more: the mask reaches up to 1");
    succeeds("make-mask 64@in.mrcs one.mrcs --threshold auto");
    expect_same(load("one.mrcs"), image_of(load("m.mrcs"), 63));
    expect_same(load("one.mrcs"), image_of(load("m.mrcs"), 0));
}

Test(make_mask, refusals) {
    images input = zeros((crk_shape){64, 64, 1}, 2, 0);
    draw_squares(input, 0, 3);
    save("in.mrcs", input);
    fails("in.mrcs has no pixel size|automatic|--angpix",
          "make-mask in.mrcs m.mrcs --threshold auto");
    fails("image 2 of in.mrcs|flat|give a threshold",
          "make-mask in.mrcs m.mrcs --threshold auto --angpix 2");
    succeeds("make-mask 1@in.mrcs m.mrcs --threshold auto --lowpass 6px --extend 2 --edge 5%%");
    is_misuse("auto or a finite number", "make-mask in.mrcs m.mrcs --threshold best");
    is_misuse("such as 10%", "make-mask in.mrcs m.mrcs --threshold 1 --min-piece 10");
    is_misuse("up to 100%", "make-mask in.mrcs m.mrcs --threshold 1 --min-piece 101%%");
    is_misuse("a resolution", "make-mask in.mrcs m.mrcs --threshold 1 --lowpass 5%%");
}
