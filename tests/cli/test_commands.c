/* background, make-mask, info, simulate and the preview. */
#include <png.h>

#include "tests/cli/images.h"

SCRATCH_SUITE(commands);

static const char *cell(const char *table, int line, int column) {
    write_text("../table", table);
    return shell("awk -F, 'NR == %d { printf \"%%s\", $%d }' ../table", line + 1, column).out;
}

Test(commands, background_gives_the_worked_example_and_flags_bad_images) {
    const images input = pattern((crk_shape){33, 31, 1}, 4, 2);
    memset(image_of(input, 1).pixels, 0, sizeof(float) * 33 * 31);
    *pixel_of(input, 2, 16, 15) = NAN;
    save("in.mrcs", input);
    const ran run = succeeds("background in.mrcs --bg-diameter 40 --verify");
    expect_words(run.out,
                 "row,file,image,mean,deviation,ramp_x,ramp_y,ramp_offset,residual,flags,"
                 "inside,outside,inside_mean,inside_deviation,min,max\n1,in.mrcs,1,|,,317,706,|"
                 "\n2,in.mrcs,2,0,0,|,blank,317,706,0,0,0,0\n"
                 "3,in.mrcs,3,,,,,,,nonfinite,317,706,,,,\n4,");
    expect_words(run.err, "warning|image 3 of in.mrcs");
    static const double expected[] = {10.083924, 5.787195,  0.253493,
                                      -0.125163, 10.083924, 4.913238};
    for (int i = 0; i < 6; i++) {
        expect_near(strtod(cell(run.out, 4, 4 + i), NULL) / 4, expected[i], 1e-6);
    }
}

Test(commands, background_measures_the_particle_in_each_rows_tube) {
    const images input = pattern((crk_shape){16, 16, 1}, 1, 2);
    for (int64_t i = 0; i < pixel_count(input); i++) {
        const int64_t y = i / 16 - 8;
        input.pixels[i] = (float)(y * y);
    }
    *pixel_of(input, 0, 0, 0) = -3;
    save("in.mrcs", input);
    write_text("in.star",
               "data_\nloop_\n_rlnImageName\n_rlnAnglePsiPrior\n1@in.mrcs 0\n1@in.mrcs 90\n");
    /* The first tube holds the rows of y = -1, 0 and 1, and the second a part of every row. */
    const char *table = succeeds("background in.star --bg-tube-diameter 3px").out;
    const double expected[] = {2.0 / 3, sqrt(2) / 3, -3, 64};
    for (int i = 0; i < 4; i++) {
        expect_near(strtod(cell(table, 1, 13 + i), NULL), expected[i], 1e-7);
    }
    expect_near(strtod(cell(table, 2, 13), NULL), 21.5, 1e-7);
}

Test(commands, background_follows_the_rows_of_a_star_file) {
    make_project();
    const char *table = succeeds("background in.star").out;
    expect_words(table, "\n8,in/2.mrcs,7,|\n40,in/4.mrcs,1,");
    cr_expect_str_eq(cell(table, 8, 5), cell(succeeds("background in/2.mrcs").out, 7, 5));
    cr_expect_str_empty(cell(table, 41, 1));
}

Test(commands, file_names_stay_text) {
    succeeds("simulate '=a,\"b.mrcs' --count 1 --box 8");
    expect_words(succeeds("background =*").out, "\n1,\"./=a,\"\"b.mrcs\",1,");
    cr_expect_str_eq(string_at(succeeds("info =* --json").out, "file"), "=a,\"b.mrcs");
    succeeds("process =* '\xE9.mrcs' --report r.json");
    cr_expect_str_eq(string_at(read_text("r.json"), "output"), "?.mrcs");
}

Test(commands, make_mask_gives_the_worked_example) {
    const images map = pattern((crk_shape){32, 32, 32}, 1, 2);
    memset(map.pixels, 0, (size_t)pixel_count(map) * sizeof(float));
    /* As a double, this threshold is above the voxel that holds it in float32. */
    map.pixels[(16 * 32 + 16) * 32 + 16] = 0.7F;
    save("map.mrc", map);
    succeeds("make-mask map.mrc mask.mrc --threshold 0.7 --extend 3 --edge 12A --verify --report "
             "r.json");
    succeeds("make-mask map.mrc inverse.mrc --threshold 0.7 --extend 6A --edge 6 --invert");
    const images mask = load("mask.mrc");
    const images inverse = load("inverse.mrc");
    double sum = 0;
    double inverse_sum = 0;
    for (int64_t i = 0; i < pixel_count(mask); i++) {
        sum += mask.pixels[i];
        inverse_sum += inverse.pixels[i];
    }
    expect_near(sum, 794.091611, 1e-3);
    expect_near(inverse_sum, 32768 - 794.091611, 1e-3);
    cr_expect_eq(mask.pixel_size, 2);
    cr_expect_eq(number_at(read_text("r.json"), "steps.0.coverage.inside"), 93);
    expect_words(succeeds("make-mask map.mrc a.mrc --threshold 0.7 --lowpass 10 --verify").err,
                 "warning|no voxel is solid");
    succeeds("process map.mrc masked.mrc --mask mask.mrc --verify");
}

Test(commands, info_measures_and_explains) {
    const images input = pattern((crk_shape){4, 2, 1}, 2, 1.5);
    for (int i = 0; i < 16; i++) {
        input.pixels[i] = (float)i;
    }
    input.pixels[15] = NAN;
    save("in.mrcs", input);
    expect_words(succeeds("info in.mrcs").out, "float32|4 x 2 x 2|a stack: 2 images|1.5 A");
    const char *facts = succeeds("info in.mrcs --json").out;
    cr_expect_eq(number_at(facts, "images"), 2);
    cr_expect_eq(number_at(facts, "max"), 14);
    cr_expect_eq(number_at(facts, "nonfinite"), 1);
    expect_near(number_at(facts, "mean"), 7, 1e-6);
    expect_near(number_at(facts, "deviation"), sqrt((15 * 15 - 1) / 12.0), 1e-6);
    facts = succeeds("info in.mrcs --json --volume --angpix 3").out;
    cr_expect_str_eq(string_at(facts, "layout"), "volume");
    cr_expect_eq(number_at(facts, "pixel_size"), 3);
}

Test(commands, simulate_is_seeded) {
    succeeds("simulate a.mrcs --count 9 --box 33x20 --threads 1 --angpix 1.25");
    succeeds("simulate b.mrcs --count 20 --box 33x20 --threads 3");
    succeeds("simulate c.mrcs --count 9 --box 33x20 --seed 1");
    const images first = load("a.mrcs");
    cr_expect(first.count == 9 && first.shape.nx == 33 && first.shape.ny == 20);
    cr_expect_eq(first.pixel_size, 1.25);
    expect_same(image_of(first, 8), image_of(load("b.mrcs"), 8));
    cr_expect_not(same_pixels(image_of(first, 0), image_of(first, 1)));
    cr_expect_not(same_pixels(first, load("c.mrcs")));
    succeeds("simulate map.mrc --volume --box 48 --noise 3");
    const char *table = succeeds("background map.mrc").out;
    expect_near(strtod(cell(table, 1, 4), NULL), 0, 0.05);
    expect_near(strtod(cell(table, 1, 5), NULL), 3, 0.05);
}

enum { TILE = 192, GAP = 4 };

/* The columns, from the first tile's centre, at which yellow and orange cross a row of tiles. */
static void expect_edges(int columns, int rows, int row, double inner, double outer) {
    png_image png = {.version = PNG_IMAGE_VERSION};
    cr_assert(png_image_begin_read_from_file(&png, "p.png"));
    png.format = PNG_FORMAT_RGB;
    uint8_t *dots = keep(malloc((size_t)png.width * png.height * 3));
    cr_assert(png_image_finish_read(&png, NULL, dots, 0, NULL));
    cr_assert_eq((int)png.width, columns * (TILE + GAP) + GAP);
    cr_assert_eq((int)png.height, rows * (TILE + GAP) + GAP);
    const uint8_t *dot =
        dots + 3 * ((GAP + row * (TILE + GAP) + TILE / 2) * png.width + GAP + TILE / 2);
    double yellow = NAN;
    double orange = NAN;
    for (int x = 0; x < TILE / 2; x++, dot += 3) {
        if (dot[0] - dot[2] > 150) {
            *(dot[1] > 0.7 * dot[0] ? &yellow : &orange) = x;
        }
    }
    expect_near(yellow, inner, 1.5);
    expect_near(orange, outer, 1.5);
}

Test(commands, the_preview_draws_the_mask_to_scale) {
    succeeds("simulate in.mrcs --count 9 --box 192 --angpix 1");
    succeeds("process in.mrcs out.mrcs --resize 96 --window 64 --mask-diameter 80 --preview p.png");
    expect_edges(6, 3, 0, 40, 50);
    expect_edges(6, 3, 2, 61, 76);
    succeeds("simulate in.mrc --volume --box 63");
    succeeds("process in.mrc out.mrc --mask-diameter 42px --mask-edge 7 --preview p.png");
    expect_edges(3, 2, 1, 64, 85);
}
