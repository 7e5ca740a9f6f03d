/* select. tests/peers/test_select.py plants flaws in particles that RELION then normalises. */
#include <png.h>
#include <signal.h>

#include "tests/cli/images.h"

SCRATCH_SUITE(selection);

enum { SIDE = 32 };

/* The deviation of their noise is 1. */
static images particles(int count, int seed) {
    succeeds("simulate ../made.mrcs --box %d --noise 1 --count %d --seed %d", SIDE, count, seed);
    return load("../made.mrcs");
}

static void rescale(images all, float factor, float level) {
    for (int64_t i = 0; i < pixel_count(all); i++) {
        all.pixels[i] = all.pixels[i] * factor + level;
    }
}

/* The row and the reason of each line of r.csv. */
static const char *reasons(void) {
    return shell("tail -n +2 r.csv | cut -d, -f1,5 | paste -sd' ' | tr -d '\\n'").out;
}

static const char *dropped_by(const char *arguments) {
    succeeds("select %s good.star --reasons r.csv", arguments);
    return reasons();
}

static void write_table(int rows) {
    shell("{ printf '# kept\\ndata_\\nloop_\\n_rlnImageName #1\\n_rlnClassNumber #2\\n';"
          "for i in $(seq %d); do echo $i@in.mrcs 1$i; done; } >in.star",
          rows);
}

static void make_flawed_project(void) {
    const images input = particles(60, 1);
    rescale(image_of(input, 4), 0, 7);
    *pixel_of(input, 9, 16, 16) = INFINITY;
    *pixel_of(input, 19, 3, 30) = 25;
    *pixel_of(input, 29, 15, 12) = -12;
    rescale(image_of(input, 39), 1, 30);
    save("in.mrcs", input);
    write_table(60);
}

Test(selection, the_table_loses_its_bad_rows_and_nothing_else) {
    make_flawed_project();
    const ran run = succeeds("select in.star good.star --rejected bad.star --reasons r.csv "
                             "--report r.json --no-ramp --verify");
    cr_expect_str_eq(reasons(), "5,blank 10,nonfinite 20,max 30,min 40,mean");
    cr_expect_str_eq(shell("grep . good.star").out, shell("grep -Ev '^(5|[1-4]0)@' in.star").out);
    cr_expect_str_eq(shell("grep @ bad.star").out, shell("grep -E '^(5|[1-4]0)@' in.star").out);
    cr_expect_str_eq(listing(), "bad.star\ngood.star\nin.mrcs\nin.star\nr.csv\nr.json\n");
    expect_words(run.out, "55 rows, in good.star|5 rows (8.33%)|1 blank|1 nonfinite|"
                          "1 max: 1 too high|1 min: 0 too high, 1 too low");
    cr_expect_str_empty(run.err);
    const char *report = read_text("r.json");
    cr_expect_eq(number_at(report, "rows_kept"), 55);
    cr_expect_eq(number_at(report, "reasons.max"), 1);
    cr_expect_eq(number_at(report, "reasons.residual"), 0);
    cr_expect_eq(number_at(report, "verify.images"), 60);
    expect_near(number_at(report, "groups.0.median.deviation"), 1, 0.05);
    cr_expect_str_eq(dropped_by("in.star --no-ramp --max-z 25"),
                     "5,blank 10,nonfinite 20,max 40,mean");
}

/* Backgrounds of one pattern at the levels 0 to 8 and 100 have the median 4.5 and the MAD 2.5. */
Test(selection, z_is_in_robust_deviations_widened_for_few_rows) {
    const images input = particles(10, 1);
    for (int i = 9; i > 0; i--) {
        memcpy(image_of(input, i).pixels, input.pixels, sizeof(float) * SIDE * SIDE);
        rescale(image_of(input, i), 1, i < 9 ? (float)i : 100);
    }
    save("in.mrcs", input);
    cr_expect_str_eq(dropped_by("in.mrcs --no-ramp"), "10,mean");
    const double z = (100 - 4.5) / (1.4826 * 2.5 * (1 + 200.0 / (10 * 10)));
    expect_near(strtod(shell("tail -1 r.csv | cut -d, -f6").out, NULL), z, 1e-4);
    cr_expect_str_empty(dropped_by(text_of("in.mrcs --max-z %g", z + 0.01)));
}

Test(selection, rounding_makes_no_outlier_of_a_normalised_particle) {
    const images input = particles(300, 2);
    *pixel_of(input, 99, 16, 16) = 20;
    save("in.mrcs", input);
    static const char *const steps[] = {"", "--float16", "--no-ramp --invert"};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        succeeds("process in.mrcs n.mrcs --normalize %s", steps[i]);
        cr_expect_str_eq(dropped_by("n.mrcs"), i < 2 ? "100,max" : "100,min", "%s", steps[i]);
    }
}

Test(selection, a_hot_pixel_shows_among_raw_images_of_many_levels) {
    const images input = particles(100, 3);
    *pixel_of(input, 49, 16, 16) = 15;
    for (int i = 0; i < input.count; i++) {
        rescale(image_of(input, i), 1, (float)(1000 + i));
    }
    save("in.mrcs", input);
    cr_expect_str_eq(dropped_by("in.mrcs"), "50,max");
}

Test(selection, sparse_counts_and_clipped_images_keep_their_rows) {
    const images input = particles(400, 4);
    const images clipped = particles(400, 4);
    unsigned short state[3] = {0};
    for (int64_t i = 0; i < pixel_count(input); i++) {
        /* Each further count is a twentieth as likely. */
        input.pixels[i] = (float)floor(log(1 - erand48(state)) / log(0.05));
        clipped.pixels[i] = fminf(fmaxf(clipped.pixels[i], -2.5F), 2.5F);
    }
    *pixel_of(input, 6, 16, 16) = 20;
    save("counts.mrcs", input);
    save("clipped.mrcs", clipped);
    expect_words(dropped_by("counts.mrcs"), "7,");
    cr_expect_null(strchr(reasons(), ' '), "%s", reasons());
    cr_expect_str_empty(dropped_by("clipped.mrcs"));
}

Test(selection, a_flat_background_is_blank_unless_most_rows_have_one) {
    const images input = particles(40, 5);
    rescale(image_of(input, 2), 0, 0);
    *pixel_of(input, 7, 16, 16) = 20;
    save("in.mrcs", input);
    succeeds("process in.mrcs masked.mrcs --mask-diameter 18px --mask-edge 2");
    expect_words(succeeds("select masked.mrcs good.star --reasons r.csv --verify").err,
                 "masked.mrcs|flat|mask");
    cr_expect_str_eq(reasons(), "3,blank 8,max");
    write_table(40);
    shell("echo 1@masked.mrcs 1 >>in.star");
    cr_expect_str_eq(dropped_by("in.star"), "3,blank 8,max 41,blank");
}

static void write_groups(int second_from) {
    shell("{ printf 'data_optics\\nloop_\\n_rlnOpticsGroup\\n_rlnImagePixelSize\\n3 2\\n7 2\\n\\n"
          "data_particles\\nloop_\\n_rlnImageName\\n_rlnOpticsGroup\\n';"
          "for i in $(seq 60); do echo $i@in.mrcs $((i < %d ? 7 : 3)); done; } >in.star",
          second_from);
}

Test(selection, each_group_is_judged_by_itself) {
    const images input = particles(60, 6);
    for (int i = 40; i < 60; i++) {
        rescale(image_of(input, i), 5, 100);
    }
    *pixel_of(input, 0, 16, 16) = 15;
    *pixel_of(input, 59, 16, 16) = 1000;
    save("in.mrcs", input);
    write_groups(41);
    cr_expect_str_eq(dropped_by("in.star"), "1,max 60,max");
    expect_words(read_text("r.csv"), "\n1,in.mrcs,1,7,max,|\n60,in.mrcs,60,3,max,");

    write_groups(57);
    const ran mixed = succeeds("select in.star good.star");
    expect_words(mixed.err, "group 3|too few rows|group 7|lost 17 of its 56 rows");
    expect_words(read_text("good.star"), "60@in.mrcs");

    /* Without optics groups, boxes of two sizes are still judged apart. */
    save("in.mrcs", particles(40, 6));
    succeeds("simulate small.mrcs --box 16 --count 8 --noise 9");
    write_table(40);
    shell("for i in $(seq 8); do echo $i@small.mrcs 1; done >>in.star");
    cr_expect_str_empty(dropped_by("in.star"));
}

Test(selection, a_row_that_names_a_whole_file_is_judged_by_all_its_images) {
    const images all = particles(4 * 24, 7);
    rescale(image_of(all, 4 * 1 + 2), 0, 0); /* a frame that was left out */
    *pixel_of(all, 4 * 3 + 3, 16, 16) = 20;
    *pixel_of(all, 4 * 5, 1, 1) = NAN;
    write_text("in.star", "data_\nloop_\n_rlnImageName\n");
    for (int64_t file = 0; file < 24; file++) {
        images series = image_of(all, 4 * file);
        series.count = 4;
        rescale(series, file == 7 ? 0 : 1, 0);
        save(text_of("%d.mrcs", (int)file), series);
    }
    shell("for i in $(seq 0 23) 3; do echo $i.mrcs; done >>in.star");
    cr_expect_str_eq(dropped_by("in.star"), "4,max 6,nonfinite 8,blank 25,max");
    expect_words(read_text("r.csv"), "\n4,3.mrcs,,1,max,");
}

Test(selection, a_row_whose_tube_leaves_no_background_is_kept) {
    succeeds("simulate in.mrcs --box 48x24 --noise 1 --count 30");
    const images input = load("in.mrcs");
    *pixel_of(input, 4, 24, 12) = 20;
    save("in.mrcs", input);
    shell("{ printf 'data_\\nloop_\\n_rlnImageName\\n_rlnAnglePsiPrior\\n1@in.mrcs 0\\n';"
          "for i in $(seq 2 30); do echo $i@in.mrcs 90; done; } >in.star");
    const ran run = succeeds("select in.star good.star --bg-tube-diameter 30px --reasons r.csv "
                             "--preview p.png --verify");
    expect_words(run.err, "no background in 1 image");
    cr_expect_str_eq(reasons(), "5,max");
}

Test(selection, a_stack_gets_a_table_of_its_good_images) {
    const images input = particles(8, 8);
    *pixel_of(input, 0, 16, 16) = 1000;
    save("=my stack.mrcs", input);
    succeeds("select =* good.star --rejected bad.star --reasons r.csv");
    expect_words(read_text("r.csv"), "\n1,./=my stack.mrcs,1,1,");
    succeeds("process good.star good.mrcs");
    succeeds("process bad.star bad.mrcs");
    images rest = image_of(input, 1);
    rest.count = 7;
    expect_same(load("good.mrcs"), rest);
    expect_same(load("bad.mrcs"), image_of(input, 0));

    /* The earlier table of rejected rows would be taken for this run's. */
    const ran clean = succeeds("select good.mrcs good.star --rejected bad.star");
    expect_words(clean.out, "so there is no bad.star");
    cr_expect_str_empty(clean.err);
    cr_expect_not(exists("bad.star"));

    shell("mv good.mrcs good.mrc");
    expect_words(succeeds("select good.mrc good.star --stack").err, "RELION|as good.mrc:mrcs");
    cr_expect_str_empty(succeeds("select good.mrc:mrcs good.star").err);
    expect_words(read_text("good.star"), "\n000007@good.mrc:mrcs\n");
}

Test(selection, refusals_leave_every_file_as_it_was) {
    make_flawed_project();
    write_text("good.star", "earlier");
    is_misuse("good.mrcs|table|process", "select in.star good.mrcs");
    is_misuse("bad.csv|--reasons", "select in.star good.star --rejected bad.csv");
    is_misuse("--max-z", "select in.star good.star --max-z 0");
    fails("in.star", "select in.star in.star");
    fails("in.star", "select in.star good.star --rejected ./in.star");
    fails("in.mrcs|same file", "select in.star good.star --preview in.mrcs");
    fails("same file", "select in.star good.star --rejected good.star");
    fails("no row would be left",
          "select in.star a/b/good.star --rejected c/bad.star --max-z 1e-9");
    fails("in.mrcs|NaN", "process in.star a/b/p.star --normalize --threads 1");
    fails("absent/r.csv", "select in.star good.star --reasons absent/r.csv");
    fails("2@in.mrcs|single image", "select 2@in.mrcs good.star");
    fails("no row would be left|1 blank|58 beyond|raise",
          "select in.star good.star --max-z 1e-9 --rejected bad.star");
    const ran cut = shell("HOOK=rename HOOK_RENAME=2 hooked select in.star good.star "
                          "--rejected bad.star --reasons r.csv");
    cr_expect_eq(cut.status, 1);
    cr_expect_str_eq(listing(), "good.star\nin.mrcs\nin.star\n");
    cr_expect_str_eq(read_text("good.star"), "earlier");
}

Test(selection, the_folders_of_both_tables_are_made_if_they_are_needed) {
    make_flawed_project();
    succeeds("select in.star a/good.star --rejected b/bad.star");
    succeeds("select a/good.star c/good.star --rejected d/bad.star --max-z 99");
    cr_expect_str_eq(shell("echo */ */*").out, "a/ b/ c/ a/good.star b/bad.star c/good.star\n");

    const pid_t process = start_held(3, "select in.star e/f/good.star");
    kill(process, SIGTERM);
    cr_expect_eq(await(process).status, 128 + SIGTERM);
    cr_expect_not(exists("e"));
}

Test(selection, the_preview_shows_dropped_rows_above_kept_ones) {
    make_flawed_project();
    succeeds("select in.star good.star --preview p.png");
    png_image png = {.version = PNG_IMAGE_VERSION};
    cr_assert(png_image_begin_read_from_file(&png, "p.png"));
    png.format = PNG_FORMAT_RGB;
    uint8_t(*dots)[3] = keep(calloc((size_t)png.width * png.height, sizeof *dots));
    cr_assert(png_image_finish_read(&png, NULL, dots, 0, NULL));

    /* Which of the six columns hold each colour, in the upper and in the lower half. */
    static const uint8_t inks[][3] = {{255, 170, 60}, {150, 210, 255}, {255, 220, 0}};
    enum { DROPPED_CAPTION, KEPT_CAPTION, RING, INKS };
    unsigned columns[INKS][2] = {{0}};
    for (uint32_t i = 0; i < png.width * png.height; i++) {
        for (int ink = 0; ink < INKS; ink++) {
            if (memcmp(dots[i], inks[ink], 3) == 0) {
                columns[ink][2 * (i / png.width) / png.height] |=
                    1U << (i % png.width * 6 / png.width);
            }
        }
    }
    cr_expect(columns[DROPPED_CAPTION][0] == 0x1F && columns[DROPPED_CAPTION][1] == 0);
    cr_expect(columns[KEPT_CAPTION][0] == 0 && columns[KEPT_CAPTION][1] == 0x3F);
    /* After the blank, the non-finite and the bright row come the hot and the cold pixel. */
    cr_expect_eq(columns[RING][0], 0x18);
}

Test(selection, a_cryosparc_table_keeps_its_form) {
    need_samples();
    const images input = load(text_of("%s/empiar_10076_7.mrc", getenv("DATA")));
    *pixel_of(input, 2, 0, 0) = NAN;
    save("whole.mrcs", input);
    shell("cp $DATA/empiar_10076_7.cs in.cs; mv whole.mrcs empiar_10076_7.mrc");
    fails("good.star", "select in.cs good.star");
    fails("good.csg|same file", "select in.cs good.cs --reasons good.csg");
    succeeds("select in.cs good.cs --rejected bad.cs --reasons r.csv");
    cr_expect_str_eq(reasons(), "3,nonfinite");
    expect_words(read_text("good.csg"), "good.cs|num_items: 6");
    expect_words(read_text("bad.csg"), "bad.cs|num_items: 1");
    succeeds("process good.cs good.mrcs");
    expect_same(image_of(load("good.mrcs"), 2), image_of(input, 3));
    succeeds("select good.cs again.cs --rejected bad.cs");
    cr_expect(!exists("bad.cs") && !exists("bad.csg"));
}

Test(selection, real_particles_are_kept_and_a_carbon_edge_is_not) {
    need_samples();
    succeeds("select $DATA/sample_relion_data.star good.star --reasons r.csv");
    cr_expect_str_empty(reasons());
    succeeds("extract $DATA/betagal_micrographs.star p.star --coord-suffix _pick.star --box 64");
    /* The hole's edge crosses boxes 592 and 604, and ice lies in 208 and 337. */
    expect_words(dropped_by("p.star"), "208,|337,|592,|604,");
    cr_expect_lt(strtol(shell("wc -l <r.csv").out, NULL, 10), 629 / 50);
}
