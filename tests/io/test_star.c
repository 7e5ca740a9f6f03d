/* Reading particle STAR files, finding their stacks, and writing them again. */
#include "tests/io/support.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static crk_star *star;

static void leave(void) {
    crk_star_close(star);
    leave_scratch();
}

TestSuite(star, .init = enter_scratch, .fini = leave, .timeout = 300);

#define OPTICS_HEAD                                                                                \
    "\n# version 30001\n\ndata_optics\n\nloop_\n_rlnOpticsGroup #1\n_rlnImagePixelSize "           \
    "#2\n_rlnImageSize #3\n"
#define ROWS_HEAD                                                                                  \
    "\n# version 30001\n\ndata_particles\n\nloop_\n_rlnImageOriginalName #1\n_rlnImageName "       \
    "#2\n_rlnOpticsGroup #3\n_rlnAnglePsiPrior #4\n"
#define OPTICS OPTICS_HEAD "7 1.5 8\n3 2.5 8\n"
#define ROWS                                                                                       \
    ROWS_HEAD "9@x.mrcs 000010@a.mrcs 3 12.5\n'it's #1' \"2@my dir/b@c.mrcs\" 7 -4e1\nx#y "        \
              "08@a.mrcs 3 nan\n"
#define NAMES "data_\nloop_\n_rlnImageName\n"

static crk_status reopen(const char *path, const char *stack_dir) {
    crk_star_close(star);
    return crk_star_open(&star, path, stack_dir);
}

static crk_status parse(const char *text) {
    put_text("in.star", text);
    return reopen("in.star", NULL);
}

static crk_star_row row_at(int64_t index) {
    crk_star_row row = {.size = sizeof row};
    OK(crk_star_get_row(star, index, &row));
    return row;
}

static crk_star_stack stack_at(int64_t index) {
    crk_star_stack stack = {.size = sizeof stack};
    OK(crk_star_get_stack(star, index, &stack));
    return stack;
}

static crk_status write_to(const char *path, const crk_star_target *targets, size_t count) {
    crk_output *output = NULL;
    OK(crk_output_create(&output, path));
    const crk_status status = crk_star_write(star, targets, count, output);
    const char *message = text_of("%s", crk_last_error());
    cr_assert_eq(crk_output_commit(output) == CRK_OK, status == CRK_OK, "%s", message);
    crk_output_close(output);
    return status;
}

#define TARGET(...)                                                                                \
    { .size = sizeof(crk_star_target), __VA_ARGS__ }

static const char *rewritten(const crk_star_target *targets, size_t count) {
    OK(write_to("out.star", targets, count));
    return get_file("out.star", NULL);
}

static const char *replaced(const char *text, const char *old, const char *with) {
    const char *done = "";
    for (const char *at = strstr(text, old); at != NULL; at = strstr(text, old)) {
        done = text_of("%s%.*s%s", done, (int)(at - text), text, with);
        text = at + strlen(old);
    }
    return text_of("%s%s", done, text);
}

Test(star, rows_are_joined_to_their_stacks_and_groups) {
    const char *orders[] = {OPTICS ROWS,
                            "data_general\n_rlnTomoSubTomosAre2DStacks 0\n" ROWS OPTICS};
    for (int i = 0; i < 2; i++) {
        OK(parse(orders[i]));
        const crk_star_row first = row_at(0), second = row_at(1), third = row_at(2);
        cr_assert(first.image == 9 && first.pixel_size == 2.5 && first.box == 8 &&
                  first.psi == 12.5);
        cr_assert(second.stack == 1 && second.image == 1 && second.optics_group == 7 &&
                  second.psi == -40);
        cr_assert(third.image == 7 && third.position == 1 && isnan(third.psi) && isnan(third.tilt));
        cr_assert_str_eq(stack_at(1).name, "my dir/b@c.mrcs");
        cr_assert(stack_at(0).row_count == 2 && stack_at(0).rows[1] == 2 &&
                  !stack_at(0).whole_file);
    }
    REFUSED(crk_star_get_row(star, 3, NULL), CRK_ERROR_ARGUMENT, "3 rows");
}

Test(star, however_it_was_saved_the_result_is_the_same) {
    const crk_star_target targets[] = {TARGET(.name = "out/a.mrcs"),
                                       TARGET(.name = "out/b c.mrcs")};
    const char *clean = OPTICS ROWS;
    const char *expected = OPTICS ROWS_HEAD
        "9@x.mrcs 000001@out/a.mrcs 3 12.5\n"
        "'it's #1' \"000001@out/b c.mrcs\" 7 -4e1\nx#y 000002@out/a.mrcs 3 nan\n\n";
    const char *forms[] = {clean,
                           replaced(clean, "\n", "\r\n"),
                           replaced(clean, "\n", "\r"),
                           replaced(clean, "\n", " \t\n \n\t"),
                           replaced(clean, " 3 ", "\t3\t\t"),
                           replaced(clean, "Group #", "Group\t[the group] #1"),
                           replaced(replaced(clean, "loop_", "LOOP_"), "data_", "Data_"),
                           replaced(clean, "nan\n", "nan"),
                           replaced(clean, "000010@a.mrcs", "'10@a.mrcs'"),
                           text_of("\xef\xbb\xbf%s", clean + 1)};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        OK(parse(forms[i]));
        cr_assert_str_eq(rewritten(targets, 2), expected, "form %zu", i);
    }
    gzip_file("in.star", "in.star.gz", "wb");
    OK(reopen("in.star.gz", NULL));
    cr_assert_str_eq(rewritten(targets, 2), expected);
    cr_assert_eq(truncate("in.star.gz", size_of("in.star.gz") - 9), 0);
    REFUSED(reopen("in.star.gz", NULL), CRK_ERROR_FORMAT, "gzip");
}

Test(star, comments_and_other_blocks_are_kept_out_of_the_rows) {
    OK(parse("A title\ndata_a\n_one  'x y' # why\nloop_\n_rlnMicrographName\n_rlnImageName\n"
             "data_1/m.mrc 3@a # good\n# among rows\n_m.mrc "
             "1@a\ndata_b.mrc\nloop_\n_rlnOriginX\n1.0\n"));
    cr_assert_str_eq(rewritten(&(crk_star_target)TARGET(.name = "b", .scale = 2), 1),
                     "\n# A title\n\ndata_a\n\n_one 'x y' # why\nloop_\n_rlnMicrographName "
                     "#1\n_rlnImageName #2\n"
                     "data_1/m.mrc 000001@b # good\n_m.mrc 000002@b\n\n# among rows\n\n"
                     "data_b.mrc\n\nloop_\n_rlnOriginX #1\n1.0\n\n");
}

Test(star, faults_are_named_with_their_line) {
    const char *cases[][2] = {
        {"", "empty"},
        {"data_\nloop_\n_rlnMicrographName\nm.mrc\n", "no loop with an _rlnImageName"},
        {NAMES, "no rows"},
        {NAMES "1@a\r\n\r\n2@my file\r\n", "line 6: the row has 2 values, but its loop has 1"},
        {NAMES "_b\n1@a 1\n2@a", "line 6: the row has 1 values"},
        {NAMES "_b\n1@a,1\n", "not by commas"},
        {NAMES "_b\n1@a #1\n", "value that begins with #"},
        {NAMES "000@a\n", "line 4: 000@a names image 0"},
        {NAMES "99999999999999999999@a\n", "line 4: 99999999999999999999@a is past"},
        {NAMES "1@\n", "names no file"},
        {NAMES "\"1@a\n", "line 4: the quote"},
        {NAMES "_rlnImageName\n", "line 4: the loop has _rlnImageName twice"},
        {NAMES "1@a\n" NAMES "1@b\n", "line 7: a second loop"},
        {NAMES "_rlnImagePixelSize\n1@a 1,5\n", "_rlnImagePixelSize is 1,5"},
        {NAMES "_rlnOpticsGroup\n1@a 1.5\n", "whole number"},
        {"data_\n_note\n;text\n;\n", "line 3: text of several lines"},
        {"data_\n1@a\n", "line 2: 1@a is neither"},
        {OPTICS NAMES "1@a\n", "add an _rlnOpticsGroup"},
        {OPTICS NAMES "_rlnOpticsGroup\n1@a 1\n", "line 16: optics group 1 is not"},
        {OPTICS "7 1 8\n" ROWS, "both are optics group 7"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REFUSED(parse(cases[i][0]), CRK_ERROR_FORMAT, "in.star", cases[i][1]);
        cr_assert_null(star);
    }
    put_file("in.star",
             "\xff\xfe"
             "d\0a\0t\0a\0",
             10);
    REFUSED(reopen("in.star", NULL), CRK_ERROR_FORMAT, "UTF-16", "UTF-8");
    save_stack("a.mrcs", 4, 2, 0);
    REFUSED(reopen("a.mrcs", NULL), CRK_ERROR_FORMAT, "not text");
}

Test(star, limits) {
    OK(parse(text_of(NAMES "1@a%*s\n", (int)CRK_MAX_STAR_LINE - 3, "")));
    REFUSED(parse(text_of(NAMES "1@a%*s\n", (int)CRK_MAX_STAR_LINE - 2, "")), CRK_ERROR_FORMAT,
            "line 4", "1048576");
    const char *many = text_of("%0*d", CRK_MAX_STAR_COLUMNS, 0);
    REFUSED(parse(text_of(NAMES "%s", replaced(many, "0", "_a\n"))), CRK_ERROR_FORMAT,
            "4096 labels");
    REFUSED(parse(text_of(NAMES "%s1", replaced(many, "0", "1 "))), CRK_ERROR_FORMAT,
            "4096 values");
}

/* The path that was found, and then any warning. */
static const char *found;

static crk_status try_stack(const crk_read_options *options) {
    crk_reader *reader = NULL;
    crk_file_info info = {.size = sizeof info};
    const crk_status status = crk_star_open_stack(star, 0, options, &reader);
    if (status == CRK_OK) {
        OK(crk_reader_info(reader, &info));
        OK(crk_reader_require(reader, CRK_NEED_PIXEL_SIZE));
        const char *warning = crk_reader_warning(reader, 0);
        found = text_of("%s %g %s", info.path, info.pixel_size, warning == NULL ? "" : warning);
    }
    crk_reader_close(reader);
    return status;
}

Test(star, stacks_are_sought_in_three_places) {
    cr_assert(mkdir("job", 0700) == 0 && mkdir("mine", 0700) == 0);
    put_text("job/in.star", NAMES "2@a.mrc:mrcs\n");
    OK(reopen("job/in.star", "mine"));
    REFUSED(try_stack(NULL), CRK_ERROR_FILE, "line 4", "mine/a.mrc and a.mrc and job/a.mrc",
            "--stack-dir");
    save_stack("job/a.mrc", 4, 4, 2);
    OK(try_stack(NULL));
    cr_assert_str_eq(found, "job/a.mrc 2 ");
    cr_assert_eq(symlink("job/a.mrc", "a.mrc"), 0);
    OK(try_stack(NULL));
    cr_assert_str_eq(found, "a.mrc 2 ");
    save_stack("mine/a.mrc", 4, 4, 3);
    OK(try_stack(NULL));
    MENTIONS(found, "mine/a.mrc 3 ", "two different files");
    OK(parse(NAMES "1@job\\a.mrc\n"));
    REFUSED(try_stack(NULL), CRK_ERROR_FILE, "/ in place of \\");

    cr_assert_eq(mkdir("job/deep", 0700), 0);
    save_stack("job/deep/b.mrc", 4, 4, 2);
    put_text("job/deep/in.star", NAMES "1@deep/b.mrc\n");
    OK(reopen("job/deep/in.star", NULL));
    REFUSED(try_stack(NULL), CRK_ERROR_FILE, "--stack-dir /");
    cr_assert_str_eq(strrchr(crk_last_error(), '/'), "/job");
}

Test(star, rows_are_checked_against_their_stack) {
    OK(parse(OPTICS ROWS));
    save_stack("a.mrcs", 8, 9, 2);
    REFUSED(try_stack(NULL), CRK_ERROR_FORMAT, "line 22", "image 10", "has 9");
    save_stack("a.mrcs", 6, 10, 2);
    REFUSED(try_stack(NULL), CRK_ERROR_FORMAT, "_rlnImageSize is 8", "6 x 6");
    save_stack("a.mrcs", 8, 10, 2);
    OK(try_stack(NULL));
    MENTIONS(found, "a.mrcs 2.5 ", "2 A in its header");
    OK(parse(OPTICS ROWS "x 1@a.mrcs 7 0\n"));
    REFUSED(try_stack(NULL), CRK_ERROR_FORMAT, "lines 22 and 25", "2.5 and 1.5");
    OK(try_stack(READ_OPTIONS(.pixel_size = 4)));
    MENTIONS(found, "a.mrcs 4 ", "--angpix");
}

Test(star, whole_files_keep_their_form) {
    OK(parse(NAMES "data_1/x@y.mrc\n"));
    cr_assert(stack_at(0).whole_file && row_at(0).image == -1);
    MENTIONS(rewritten(&(crk_star_target)TARGET(.name = "#1.mrc"), 1), "\n\"#1.mrc\"\n");
}

Test(star, sizes_and_shifts_follow_a_resize) {
    const crk_star_target half = TARGET(.name = "b", .scale = 0.5, .box = 4);
    OK(parse(NAMES "_rlnMagnification\n_rlnDetectorPixelSize\n_rlnOriginX\n_rlnOriginYPrior\n"
                   "_rlnOriginXAngst\n_rlnCoordinateX\n5@a 40000 5 3 -1 3.0 100\n"));
    cr_assert_eq(row_at(0).pixel_size, 1.25);
    MENTIONS(rewritten(&half, 1), "\n000001@b 40000 10.000000 1.500000 -0.500000 3.0 100\n");
    MENTIONS(rewritten(&(crk_star_target)TARGET(.name = "b", .pixel_size = 1.25), 1),
             "b 40000 5 3 -1 3.0");

    OK(parse("data_optics\n_rlnOpticsGroup 2\n_rlnImagePixelSize 1.5\n_rlnImageSize 8\n" NAMES
             "1@a\n"));
    MENTIONS(rewritten(&half, 1), "_rlnImagePixelSize 3.000000\n_rlnImageSize 4\n");

    OK(parse("data_optics\nloop_\n_rlnTomoSubtomogramBinning\n3\n" NAMES
             "_rlnHelicalTrackLength\n_rlnHelicalTrackLengthAngst\n1@a 100 150\n"));
    MENTIONS(rewritten(&half, 1), "#1\n6.000000\n", "@b 50.000000 150\n");

    OK(parse(OPTICS "1 2.5 8\n" ROWS_HEAD "x 1@a 3 0\n"));
    MENTIONS(rewritten(&half, 1), "#3\n3 5.000000 4\n1 5.000000 4\n");
    MENTIONS(crk_star_warning(star, 0), "group 7 has no rows");
}

Test(star, a_write_that_would_mislead_is_refused) {
    crk_star_target targets[] = {TARGET(.name = "c"), TARGET(.name = "d", .scale = 2)};
    OK(parse(OPTICS ROWS_HEAD "x 1@a 3 0\nx 1@b 3 0\n"));
    REFUSED(crk_star_write(star, targets, 2, NULL), CRK_ERROR_FORMAT, "group 3", "2.5", "1.25");
    REFUSED(crk_star_write(star, targets, 1, NULL), CRK_ERROR_ARGUMENT, "2 stacks");
    targets[1] = crk_star_target_of("line\nbreak");
    REFUSED(crk_star_write(star, targets, 2, NULL), CRK_ERROR_ARGUMENT, "cannot be written");
    targets[1].name = "d";
    cr_assert_eq(write_to("./in.star", targets, 2), CRK_ERROR_ARGUMENT);
    put_text("in.star", OPTICS ROWS_HEAD "x 2@a 3 0\nx 1@b 3 0\n");
    cr_assert_eq(write_to("out.star", targets, 2), CRK_ERROR_FILE);
    cr_assert_eq(files_here(), 1);
}

Test(star, a_million_shuffled_rows_round_trip_in_seconds) {
    enum { COUNT = 1000000, STACKS = 5000 };
    FILE *file = fopen("in.star", "w");
    (void)fputs(OPTICS ROWS_HEAD, file);
    for (int i = 0; i < COUNT; i++) {
        const uint32_t stack = random_below(STACKS);
        (void)fprintf(file, "x %u@Extract/%u.mrcs %d %d\n", 1 + random_below(300), stack,
                      stack % 2 ? 3 : 7, i);
    }
    cr_assert_eq(fclose(file), 0);
    const clock_t start = clock();
    OK(reopen("in.star", NULL));
    cr_assert_lt(clock() - start, 20 * CLOCKS_PER_SEC);
    crk_star_target *targets = allocate(STACKS * sizeof *targets);
    for (int i = 0; i < STACKS; i++) {
        targets[i] = crk_star_target_of(text_of(i % 2 ? "out/%d.mrcs" : "my \"out\" %d.mrcs", i));
    }
    OK(write_to("out.star", targets, STACKS));
    crk_star *before = star;
    OK(crk_star_open(&star, "out.star", NULL));
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) {
        crk_star_row old = {.size = sizeof old}, now = old;
        wrong += crk_star_get_row(before, i, &old) != CRK_OK ||
                 crk_star_get_row(star, i, &now) != CRK_OK || now.image != old.position ||
                 now.stack != old.stack || now.psi != i || now.pixel_size != old.pixel_size;
    }
    crk_star_close(before);
    cr_assert_eq(wrong, 0);
    for (int i = 0; i < STACKS; i += 7) {
        cr_assert_str_eq(stack_at(i).name, targets[i].name);
    }
}

static crk_status write_rows_to(const char *path, const uint8_t *keep) {
    crk_output *output = NULL;
    OK(crk_output_create(&output, path));
    const crk_status status = crk_star_write_rows(star, keep, output);
    cr_assert(status != CRK_OK || crk_output_commit(output) == CRK_OK);
    crk_output_close(output);
    return status;
}

Test(star, a_subset_keeps_all_but_the_dropped_rows) {
    OK(parse(OPTICS ROWS));
    OK(write_rows_to("out.star", (const uint8_t[]){0, 1, 7}));
    cr_assert_str_eq(get_file("out.star", NULL), OPTICS ROWS_HEAD
                     "'it's #1' \"2@my dir/b@c.mrcs\" 7 -4e1\nx#y 08@a.mrcs 3 nan\n\n");
    REFUSED(write_rows_to("none.star", (const uint8_t[]){0, 0, 0}), CRK_ERROR_ARGUMENT, "none.star",
            "3 rows", "at least one");
    REFUSED(write_rows_to("in.star", (const uint8_t[]){1, 0, 0}), CRK_ERROR_ARGUMENT, "same file");
    cr_assert_eq(files_here(), 2);
}

Test(star, a_subset_in_another_folder_leads_to_the_same_stacks) {
    cr_assert(mkdir("old", 0777) == 0 && mkdir("new", 0777) == 0);
    const char *stacks[] = {"old/beside.mrcs", "old/marked.mrcs", "project.mrcs",
                            "new/beside.mrcs"};
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        save_stack(stacks[i], 8, 3, 1.5);
    }
    const char *table = NAMES "3@beside.mrcs:mrcs\n2@>marked.mrcs\n2@project.mrcs\n1@lost.mrcs\n";
    const uint8_t all[] = {1, 1, 1, 1};
    put_text("old/in.star", table);
    OK(reopen("old/in.star", NULL));
    OK(write_rows_to("old/out.star", all));
    MENTIONS(get_file("old/out.star", NULL), table + strlen(NAMES));
    cr_assert_null(crk_star_warning(star, 0));

    OK(write_rows_to("new/out.star", all));
    MENTIONS(get_file("new/out.star", NULL), "\n000003@../old/beside.mrcs:mrcs\n"
                                             "000002@>../old/marked.mrcs\n"
                                             "2@project.mrcs\n1@lost.mrcs\n");
    MENTIONS(crk_star_warning(star, 0), "old/in.star", "new/out.star", "beside the input");
}
