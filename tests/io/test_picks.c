/* Micrographs joined to their coordinates, and the CTFs of a table's rows. */
#include "tests/io/support.h"

#include <sys/stat.h>

static crk_star *star;

#define OPTICS                                                                                     \
    "data_optics\nloop_\n_rlnOpticsGroup\n_rlnMicrographPixelSize\n_rlnVoltage\n"                  \
    "_rlnSphericalAberration\n_rlnAmplitudeContrast\n1 2 300 2.7 0.1\n4 0.8123456789 200 2 "       \
    "0.07\n\n"
#define MICROGRAPHS                                                                                \
    "data_micrographs\nloop_\n_rlnMicrographName\n_rlnOpticsGroup\n_rlnDefocusU\n_rlnDefocusV\n"   \
    "_rlnDefocusAngle\n"
#define FIRST "Motion/job002/Movies/1.mrc"
#define SECOND "Motion/job002/Movies/11.mrc"
#define POINTS "data_\nloop_\n_rlnCoordinateX\n_rlnCoordinateY\n"
#define PARTICLES                                                                                  \
    "data_optics\nloop_\n_rlnOpticsGroup\n_rlnImagePixelSize\n_rlnImageSize\n_rlnVoltage\n"        \
    "_rlnSphericalAberration\n_rlnAmplitudeContrast\n_rlnCtfDataAreCtfPremultiplied\n"             \
    "7 4 16 120 1 0.2 1\n\n" POINTS "_rlnMicrographName\n_rlnOpticsGroup\n_rlnOriginXAngst\n"      \
    "_rlnOriginYAngst\n_rlnAngleRot\n_rlnAngleTilt\n_rlnAnglePsi\n_rlnDefocusU\n_rlnDefocusV\n"    \
    "_rlnDefocusAngle\n"
#define PICKS(...) ((crk_pick_options){.size = sizeof(crk_pick_options), .box = 32, __VA_ARGS__})

static void enter(void) {
    enter_scratch();
    const char *const folders[] = {"Motion", "Motion/job002", "Motion/job002/Movies", "P",
                                   "P/Movies"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        cr_assert_eq(mkdir(folders[i], 0700), 0);
    }
    put_mrc(FIRST, header_of(200, 160, 1, 2), NULL, 200 * 160 * 4);
    put_mrc(SECOND, header_of(200, 160, 1, 2), NULL, 200 * 160 * 4);
    put_text("m.star", OPTICS MICROGRAPHS FIRST " 1 20000 19000 30\n" SECOND " 4 9000 8000 -5\n");
}

static void leave(void) {
    crk_star_close(star);
    leave_scratch();
}

TestSuite(picks, .init = enter, .fini = leave, .timeout = 300);

static crk_status pick(crk_pick_options options) {
    crk_star_close(star);
    return crk_star_open_picks(&star, "m.star", NULL, &options);
}

static crk_status pick_text(const char *suffix, const char *text) {
    put_text(text_of("P/Movies/1%s", suffix), text);
    return pick(PICKS(.folder = "P", .suffix = suffix));
}

static crk_star_info info(void) {
    crk_star_info found = {.size = sizeof found};
    OK(crk_star_get_info(star, &found));
    return found;
}

static crk_star_row expect_box(int64_t index, double x, double y) {
    crk_star_row row = {.size = sizeof row};
    OK(crk_star_get_row(star, index, &row));
    NEAR(row.x, x, 1e-9);
    NEAR(row.y, y, 1e-9);
    return row;
}

static const char *written(bool premultiplied) {
    crk_star_target targets[] = {crk_star_target_of("a.mrcs"), crk_star_target_of("b.mrcs")};
    targets[0].premultiplied = targets[1].premultiplied = premultiplied;
    crk_output *output = NULL;
    OK(crk_output_create(&output, "out.star"));
    OK(crk_star_write(star, targets, (size_t)info().stacks, output));
    OK(crk_output_commit(output));
    crk_output_close(output);
    return get_file("out.star", NULL);
}

Test(picks, rows_gain_their_micrographs_ctf_and_optics) {
    put_text("P/Movies/11_p.star", POINTS "_note\n1 2 'two words'\n");
    OK(pick_text("_p.star", "data_\nloop_\n_note\n_rlnCoordinateY\n_rlnCoordinateX\n"
                            "'#1' 20.5 1.25e2\n\"\" 7 8\n"));
    cr_expect_eq(expect_box(0, 125, 20.5).line, 6);
    cr_expect_eq(expect_box(2, 1, 2).pixel_size, 0.8123456789);
    MENTIONS(written(false),
             "_rlnImagePixelSize #5\n_rlnImageSize #6\n_rlnImageDimensionality #7\n",
             "\n1 300 2.7 0.1 2.000000 32 2 0\n4 200 2 0.07 0.8123456789 32 2 0\n",
             "\n\"#1\" 20.5 1.25e2 000001@a.mrcs " FIRST " 1 20000 19000 30 0.000000 1.000000 0.0",
             "\n\"\" 7 8 000002@a.mrcs", "\n\"two words\" 2 1 000001@b.mrcs " SECOND " 4 9000");
    MENTIONS(written(true), " 32 2 1\n4 ");
    crk_ctf ctfs[3];
    OK(crk_star_read_ctfs(star, ctfs));
    cr_expect(ctfs[1].voltage == 300 && ctfs[1].defocus_v == 19000 && ctfs[1].scale == 1);
    cr_expect(ctfs[2].amplitude_contrast == 0.07 && ctfs[2].defocus_angle == -5);
}

Test(picks, text_as_people_save_it) {
    const char *const forms[] = {"125 80\n7 9\n",
                                 "\xef\xbb\xbf  x\ty\r\n\r\n1.25e+02\t80.9\r\n# a remark\r\n7 9",
                                 "A title\n\nx y score\n125 80 0.93\n7.5 9 0.2\n\n\n",
                                 "\"X\",\"Y\"\n125, 80\n\"7\",\"9\"\n,\n",
                                 "125;80\r7;9\r",
                                 "image_name\ty_coord\tx_coord\nm 1\t80\t125\nm 1\t9\t7\n",
                                 "Particle number\tX\tY\tscore\n1\t125\t80\t3\n2\t7\t9\t3\n",
                                 "id,X (px),Y (px)\n1,125,80\n2,7,9\n",
                                 "x_size y_size x y\n64 64 125 80\n64 64 7 9\n",
                                 "# y x\n80 125\n9 7\n",
                                 "# picked with y and x in pixels\n125 80 1\n7 9 1\n",
                                 "x\ty\n125 80 0.9\n7\t\t9\n"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        OK(pick_text(".txt", forms[i]));
        cr_expect_eq(info().rows, 2, "form %zu", i);
        expect_box(0, 125, 80);
        expect_box(1, 7, 9);
    }
    OK(pick_text(".box", "-10.7 20.9 33 64 -3\n"));
    expect_box(0, 6, 52);
}

Test(picks, doubtful_text_is_refused_at_its_line) {
    const char *const lines[] = {"1,5 2,5", "1,5;2,5", "12",    "nan 3",
                                 "3 inf",   "x y",     "1 2px", "#N/A,3"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        REFUSED(pick_text(".txt", text_of("1 2\n\n%s\n", lines[i])), CRK_ERROR_FORMAT,
                "P/Movies/1.txt, line 3", lines[i]);
    }
    REFUSED(pick_text(".txt", "1,5 2,5\n3 4\n"), CRK_ERROR_FORMAT, "line 1", "decimal point");
    REFUSED(pick_text(".txt", " \tArea\tX\tY\n1\t0\t125\t80\n2\t0\t7\t9\n"), CRK_ERROR_FORMAT,
            "1.txt", "numbers the rows");
    REFUSED(pick_text(".txt", "index,axis-0,axis-1\n0,80,125\n1,9,7\n"), CRK_ERROR_FORMAT,
            "numbers the rows");
    REFUSED(pick_text(".txt", "X (px) Y (px) score\n125 80 1\n"), CRK_ERROR_FORMAT, "line 2",
            "5 names");
    REFUSED(pick_text(".txt", "image_name x y\na 1 2\nb 3 4\n"), CRK_ERROR_FORMAT, "line 3",
            "for b and the first for a");
    REFUSED(pick_text(".box", "1 2\n"), CRK_ERROR_FORMAT, "x y width height");
    REFUSED(pick_text(".box", "1 2 32 -1\n"), CRK_ERROR_FORMAT, "negative");
    REFUSED(pick_text(".cbox", POINTS "1 2\n"), CRK_ERROR_FORMAT, "1.cbox", ".star");
    REFUSED(pick_text(".star", "1 2\n"), CRK_ERROR_FORMAT, "1.star", "_rlnCoordinateX");
    REFUSED(pick_text(".star", POINTS "1 nan\n"), CRK_ERROR_FORMAT, "line 5", "_rlnCoordinateY");
    char *endless = allocate(CRK_MAX_STAR_LINE + 2);
    memset(endless, '1', CRK_MAX_STAR_LINE + 1);
    endless[CRK_MAX_STAR_LINE + 1] = '\0';
    REFUSED(pick_text(".txt", endless), CRK_ERROR_FORMAT, "1.txt", "limit");
}

Test(picks, where_coordinates_are_sought) {
    put_text("Motion/job002/Movies/1.txt", "1 1\n");
    OK(pick(PICKS(.suffix = ".txt")));
    expect_box(0, 1, 1);
    put_text("P/11.txt", "2 2\n");
    OK(pick(PICKS(.folder = "P/", .suffix = ".txt")));
    expect_box(0, 2, 2);
    put_text("P/list.star",
             "data_\nloop_\n_rlnMicrographName\n_rlnMicrographCoordinates\n"
             "Ctf/job003/Movies/11.tif 11.txt\n" FIRST " Motion/job002/Movies/1.txt\n");
    OK(pick(PICKS(.coordinates = "P/list.star")));
    cr_expect_eq(expect_box(1, 2, 2).optics_group, 4);
    REFUSED(pick(PICKS(.coordinates = "P/11.txt")), CRK_ERROR_FORMAT, "_rlnMicrographName");
    REFUSED(pick(PICKS(.folder = "Q", .suffix = ".txt")), CRK_ERROR_FORMAT,
            "Q/Movies/1.txt is missing");
}

Test(picks, two_micrographs_do_not_share_a_file) {
    put_text("Motion/job002/Movies/1.tif", "");
    put_text("m.star", OPTICS MICROGRAPHS FIRST " 1 1 1 1\nMotion/job002/Movies/1.tif 1 1 1 1\n");
    REFUSED(pick_text(".txt", "1 2\n"), CRK_ERROR_FORMAT, "P/Movies/1.txt", FIRST, "1.tif",
            "--coords");
}

Test(picks, what_is_missing_is_counted) {
    put_text("m.star",
             OPTICS MICROGRAPHS "gone.mrc 1 1 1 1\n" FIRST " 1 1 1 1\n" SECOND " 1 1 1 1\n");
    put_text("all.star",
             POINTS "_rlnMicrographName\n1 2 gone.mrc\n3 4 " SECOND "\n5 6 other.mrc\n");
    OK(pick(PICKS(.coordinates = "all.star")));
    const crk_star_info found = info();
    cr_expect(found.rows == 1 && found.stacks == 1 && found.missing_micrographs == 1);
    cr_expect(found.empty_micrographs == 1 && found.stray_rows == 2);
    MENTIONS(crk_star_warning(star, 0), "m.star, line 18", "gone.mrc");
    MENTIONS(crk_star_warning(star, 1), "all.star", "line 6");
    MENTIONS(crk_star_warning(star, 2), FIRST);
    put_text("all.star", POINTS "_rlnMicrographName\n1 2 /data/1.mrc\n");
    REFUSED(pick(PICKS(.coordinates = "all.star")), CRK_ERROR_FORMAT, "all.star, line 6",
            "/data/1.mrc", "m.star", "folders");
}

Test(picks, columns_that_some_files_lack_are_named) {
    put_text("P/Movies/11.star", POINTS "_rlnAutopickFigureOfMerit\n3 4 0.5\n");
    OK(pick_text(".star", POINTS "1 2\n"));
    MENTIONS(crk_star_warning(star, 0), "11.star has _rlnAutopickFigureOfMerit", "Movies/1.star");
    cr_expect_null(strstr(written(false), "Autopick"));
}

Test(picks, bad_tables_of_micrographs) {
    const char *const tables[][2] = {
        {MICROGRAPHS FIRST " 1 1 1 1\n", "relion_convert_star"},
        {OPTICS POINTS "1 2\n", "lists micrographs"},
        {OPTICS MICROGRAPHS FIRST " 2 1 1 1\n", "optics group 2"},
        {OPTICS MICROGRAPHS FIRST " 1 1 1 1\n" FIRST " 1 1 1 1\n", "also at line 18"},
        {"data_optics\n_rlnOpticsGroup 1\n" MICROGRAPHS FIRST " 1 1 1 1\n", "--angpix"}};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        put_text("m.star", tables[i][0]);
        REFUSED(pick_text(".txt", "1 2\n"), CRK_ERROR_FORMAT, "m.star", tables[i][1]);
    }
    OK(pick(PICKS(.folder = "P", .suffix = ".txt", .reading = READ_OPTIONS(.pixel_size = 3))));
    cr_expect_eq(expect_box(0, 1, 2).pixel_size, 3);
    put_mrc(FIRST, header_of(8, 8, 3, 2), NULL, 8 * 8 * 3 * 4);
    crk_reader *reader = NULL;
    REFUSED(crk_star_open_stack(star, 0, NULL, &reader), CRK_ERROR_FORMAT, FIRST, "3 sections");
    REFUSED(pick(PICKS(.suffix = ".txt", .particles = "p.star")), CRK_ERROR_ARGUMENT, "one of");
    REFUSED(pick((crk_pick_options){.size = sizeof(crk_pick_options), .box = 7}),
            CRK_ERROR_ARGUMENT, "even");
}

Test(picks, particles_are_recentred_and_keep_their_optics) {
    put_text("p.star", PARTICLES "100.5 80 Old/job001/Movies/1.mrc 7 5 -3 0 0 90 500 400 3\n");
    OK(pick(PICKS(.particles = "p.star", .recenter = true)));
    cr_expect_eq(expect_box(0, 97.5, 82).pixel_size, 2);
    MENTIONS(written(false), "\n7 120 1 0.2 0 2.000000 32 2\n",
             "\n97.500000 82.000000 " FIRST
             " 7 -1.000000 1.000000 0 0 90 500 400 3 000001@a.mrcs\n");
    put_text("p.star", PARTICLES "100.5 80 " FIRST " 7 5.4 -3.4 0 0 90 500 400 3\n");
    /* Turned by 90 degrees, 3 px of 4 A along x are seen 12 A down y. */
    OK(pick(
        PICKS(.particles = "p.star", .recenter = true, .center_in_pixels = true, .center = {3})));
    expect_box(0, 97.5, 76);
    OK(pick(PICKS(.particles = "p.star", .recenter = true, .reset_offsets = true,
                  .micrograph_ctfs = true)));
    MENTIONS(written(false), "\n100.5 80 " FIRST " 1 0.000000 0.000000 0 0 90 20000 19000 30 ");
}

Test(picks, a_ctf_that_is_lost_or_stays_is_warned_of) {
    put_text("p.star", PARTICLES "1 2 " FIRST " 7 0 0 0 0 0 500 400 3\n");
    put_text("m.star", OPTICS MICROGRAPHS FIRST " 1 20000 19000 30\n");
    OK(pick(PICKS(.particles = "p.star", .micrograph_ctfs = true)));
    cr_expect_null(crk_star_warning(star, 0));
    OK(pick(PICKS(.coordinates = "p.star")));
    MENTIONS(crk_star_warning(star, 0), "p.star has a defocus", "--reextract");
    MENTIONS(written(false), " 20000 19000 30 ");
    put_text("m.star", OPTICS "data_\nloop_\n_rlnMicrographName\n_rlnOpticsGroup\n" FIRST " 1\n");
    OK(pick(PICKS(.particles = "p.star", .micrograph_ctfs = true)));
    MENTIONS(crk_star_warning(star, 0), "m.star has no _rlnDefocusU", "--micrograph-ctfs");
    MENTIONS(written(false), " 500 400 3 ");
}

Test(picks, a_micrograph_is_matched_by_its_whole_stem) {
    put_text("p.star", PARTICLES "1 2 Movies/11.mrc 7 0 0 0 0 0 1 1 1\n");
    OK(pick(PICKS(.particles = "p.star")));
    cr_expect_eq(info().rows, 1);
    MENTIONS(written(false), SECOND);
    put_text("p.star",
             PARTICLES "1 2 Movies/11.mrc 7 0 0 0 0 0 1 1 1\n1 2 " FIRST " 7 0 0 0 0 0 1 1 1\n");
    REFUSED(pick(PICKS(.particles = "p.star")), CRK_ERROR_FORMAT, "p.star", "--micrograph-ctfs");
}

Test(picks, tubes_are_cut_into_segments) {
    crk_pick_options tubes = PICKS(.folder = "P", .suffix = ".txt", .helix = true,
                                   .bimodal_priors = true, .segment_step = 100);
    put_text("P/Movies/1.txt", "10 20\n190 20\n50 140\n50 80\n");
    OK(pick(tubes));
    cr_expect(info().rows == 5 && info().dropped_segments == 1);
    expect_box(0, 60.5, 20);
    cr_expect_eq(expect_box(4, 50, 89.5).psi, 90);
    MENTIONS(written(false), "\n160.500000 20.000000 1 90.000000 0.000000 300.000000 0.500000 ",
             "\n50.000000 139.500000 2 90.000000 90.000000 0.000000 0.500000 ");
    put_text("P/Movies/1.txt", "10 20\n190 20\n50 140\n");
    REFUSED(pick(tubes), CRK_ERROR_FORMAT, "line 3", "no end");
    put_text("P/Movies/1.txt", "10 20\n1e300 20\n");
    REFUSED(pick(tubes), CRK_ERROR_FORMAT, "line 2", "far off");
    tubes.segment_step = 1e-9;
    REFUSED(pick(tubes), CRK_ERROR_FORMAT, "less than");
    tubes.segment_step = 0;
    REFUSED(pick(tubes), CRK_ERROR_FORMAT, "_rlnHelicalTubeID", "--helical-step");
}

static crk_status read_ctf(const char *optics, const char *rows, crk_ctf *ctf) {
    put_text(
        "in.star",
        text_of("data_optics\n_rlnOpticsGroup 1\n_rlnVoltage 300\n_rlnSphericalAberration 2.7\n%s\n"
                "data_particles\nloop_\n_rlnImageName\n%s",
                optics, rows));
    crk_star_close(star);
    OK(crk_star_open(&star, "in.star", NULL));
    return crk_star_read_ctfs(star, ctf);
}

Test(picks, the_ctfs_of_a_particle_table) {
    static const char contrast[] = "_rlnAmplitudeContrast 0.1\n";
    static const char rows[] =
        "_rlnDefocusU\n_rlnDefocusV\n_rlnDefocusAngle\n_rlnPhaseShift\n1@a 4 3 2 1\n";
    crk_ctf ctf;
    OK(read_ctf(contrast, rows, &ctf));
    cr_expect_arr_eq(&ctf, (&(crk_ctf){300, 2.7, 0.1, 4, 3, 2, 1, 0, 1}), sizeof ctf);
    cr_expect_null(crk_star_warning(star, 0));
    MENTIONS(written(true), "_rlnCtfDataAreCtfPremultiplied 1\n");
    OK(read_ctf("_rlnAmplitudeContrast 0\n_rlnEvenZernike [0,0.2]\n", rows, &ctf));
    MENTIONS(crk_star_warning(star, 0), "_rlnEvenZernike");
    put_text("in.star", "data_\n");
    REFUSED(crk_star_read_ctfs(star, &ctf), CRK_ERROR_FILE, "changed");
    REFUSED(read_ctf(contrast, "1@a\n", &ctf), CRK_ERROR_FORMAT, "in.star has no _rlnDefocusU");
    REFUSED(read_ctf(contrast, "_rlnDefocusU\n1@a nan\n", &ctf), CRK_ERROR_FORMAT, "line 11",
            "'nan'");
    REFUSED(read_ctf("_rlnAmplitudeContrast 10\n", rows, &ctf), CRK_ERROR_FORMAT, "from 0 to 1");
    REFUSED(read_ctf("_rlnCtfDataAreCtfPremultiplied 1\n", rows, &ctf), CRK_ERROR_FORMAT,
            "_rlnCtfDataAreCtfPremultiplied");
}
