/* Reading cryoSPARC tables, joining their passthrough files, and writing them again. */
#include "tests/io/cs_table.h"
#include "tests/io/support.h"

#include <sys/stat.h>
#include <unistd.h>

enum { ROWS = 3 };

static crk_star *star;
static cs_row rows[ROWS];

/* The first two uids are one number to a double. */
static void enter(void) {
    enter_scratch();
    rows[0] = cs_particle(UINT64_MAX, ">a.mrc", 2);
    rows[1] = cs_particle(UINT64_MAX - 1, ">b.mrc", 1);
    rows[2] = cs_particle(5, ">a.mrc", 0);
    for (int i = 0; i < ROWS; i++) {
        rows[i].defocus[0] = 9000.0F + (float)i;
    }
}

static void leave(void) {
    crk_star_close(star);
    leave_scratch();
}

TestSuite(cs, .init = enter, .fini = leave, .timeout = 300);

static crk_status open_with(const char *path, const char *stack_dir, const char *passthrough) {
    crk_star_options options = crk_default_star_options();
    options.stack_dir = stack_dir;
    options.passthrough = passthrough;
    crk_star_close(star);
    return crk_star_open_with(&star, path, &options);
}

static crk_status open_rows(const char *path, int parts) {
    put_cs(path, parts, rows, ROWS);
    return open_with(path, NULL, NULL);
}

static crk_star_info info_of(void) {
    crk_star_info info = {.size = sizeof info};
    OK(crk_star_get_info(star, &info));
    return info;
}

static crk_star_row row_at(int64_t index) {
    crk_star_row row = {.size = sizeof row};
    OK(crk_star_get_row(star, index, &row));
    return row;
}

static crk_status open_stack(int64_t index, const char **found) {
    crk_reader *reader = NULL;
    crk_file_info file = {.size = sizeof file};
    const crk_status status = crk_star_open_stack(star, index, NULL, &reader);
    if (status == CRK_OK) {
        OK(crk_reader_info(reader, &file));
        cr_assert_eq(file.layout, CRK_LAYOUT_STACK);
        *found = text_of("%s", file.path);
    }
    crk_reader_close(reader);
    return status;
}

static void expect_stack(int64_t index, const char *path) {
    const char *found = NULL;
    OK(open_stack(index, &found));
    cr_assert(crk_same_file(found, path), "%s is not %s", found, path);
}

/* Writes the table with its two stacks changed alike, or with NULL the rows of `keep`. */
static crk_status write_to(const char *path, const crk_star_target *change, const uint8_t *keep) {
    crk_output *output = NULL;
    OK(crk_output_create(&output, path));
    crk_status status = CRK_OK;
    if (change != NULL) {
        crk_star_target targets[] = {*change, *change};
        targets[0].name = "x.mrcs";
        targets[1].name = "y.mrcs";
        status = crk_star_write(star, targets, 2, output);
    } else {
        status = crk_star_write_rows(star, keep, output);
    }
    status = status == CRK_OK ? crk_output_commit(output) : status;
    crk_output_close(output);
    return status;
}

#define CHANGE(...) (&(crk_star_target){.size = sizeof(crk_star_target), __VA_ARGS__})

static const uint8_t all[ROWS] = {1, 1, 1};

static void expect_table(const char *path, int parts, const cs_row *expected, size_t count) {
    put_cs("expected", parts, expected, count);
    cr_assert(same_bytes(path, "expected"), "%s is not as expected", path);
}

/* What write_to() does to every row. */
static void move_rows(void) {
    for (int i = 0; i < ROWS; i++) {
        (void)snprintf(rows[i].path, sizeof rows[i].path, i == 1 ? ">y.mrcs" : ">x.mrcs");
        rows[i].index = i == 2;
    }
}

/* ---- Reading --------------------------------------------------------------------------------- */

Test(cs, rows_are_joined_to_their_stacks_whatever_the_name) {
    rows[1].group = 7;
    rows[1].shape[1] = 48;
    rows[1].pixel_size = 0;
    rows[2].filament_pose = (float)M_PI / 6;
    OK(open_rows("table.star", CS_ALL));
    const crk_star_info info = info_of();
    cr_assert(info.format == CRK_FORMAT_CS && info.rows == ROWS && info.stacks == 2 &&
              info.columns == 20 && info.optics_groups == 2 && info.passthrough == NULL);
    const crk_star_row first = row_at(0), second = row_at(1), third = row_at(2);
    cr_assert(first.image == 2 && first.box == 32 && first.pixel_size == 2 && first.line == 1);
    cr_assert(second.stack == 1 && second.optics_group == 7 && second.box == 48 &&
              second.pixel_size == 0);
    cr_assert(third.stack == 0 && third.image == 0 && third.position == 1 && isnan(third.tilt));
    NEAR(third.psi, -30, 1e-5);
    OK(open_rows("in.cs", CS_BLOB));
    cr_assert(info_of().optics_groups == 0 && isnan(row_at(0).psi));
}

Test(cs, the_sample_has_the_rows_and_ctfs_of_its_star_twin) {
    enum { COUNT = 7, CTF_VALUES = 9 };
    crk_ctf ctfs[2][COUNT];
    crk_star_row last[2];
    for (int i = 0; i < 2; i++) {
        OK(open_with(sample(i == 0 ? "empiar_10076_7.cs" : "empiar_10076_7.star"), NULL, NULL));
        cr_assert_eq(info_of().rows, COUNT);
        OK(crk_star_read_ctfs(star, ctfs[i]));
        expect_stack(0, sample("empiar_10076_7.mrc"));
        last[i] = row_at(COUNT - 1);
    }
    cr_assert_eq(last[0].image, last[1].image);
    NEAR(last[0].pixel_size, last[1].pixel_size, 1e-6);
    double values[2][COUNT * CTF_VALUES];
    _Static_assert(sizeof values == sizeof ctfs, "a CTF is all doubles");
    memcpy(values, ctfs, sizeof values);
    for (size_t i = 0; i < COUNT_OF(values[0]); i++) {
        NEAR(values[0][i], values[1][i], 2e-7 * fabs(values[1][i]));
    }
}

Test(cs, ctfs_are_in_degrees_and_bad_ones_are_refused) {
    crk_ctf ctfs[ROWS];
    rows[1].phase = (float)M_PI / 2;
    rows[1].scale = 0;
    rows[2].magnification[3] = 0.01F;
    OK(open_rows("in.cs", CS_ALL));
    OK(crk_star_read_ctfs(star, ctfs));
    NEAR(ctfs[1].phase_shift, 90, 1e-5);
    cr_assert_eq(ctfs[1].scale, 1);
    MENTIONS(crk_star_warning(star, 0), "in.cs", "ctf/anisomag");
    const struct {
        size_t offset;
        float value;
        const char *name;
    } faults[] = {{offsetof(cs_row, contrast), 7, "ctf/amp_contrast"},
                  {offsetof(cs_row, voltage), 0, "ctf/accel_kv"},
                  {offsetof(cs_row, defocus), NAN, "ctf/df1_A"}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        memcpy((char *)&rows[2] + faults[i].offset, &faults[i].value, sizeof(float));
        OK(open_rows("in.cs", CS_ALL));
        REFUSED(crk_star_read_ctfs(star, ctfs), CRK_ERROR_FORMAT, "in.cs, row 3", faults[i].name);
    }
    OK(open_rows("in.cs", CS_BLOB));
    REFUSED(crk_star_read_ctfs(star, ctfs), CRK_ERROR_FORMAT, "ctf/df1_A", "--passthrough");
}

Test(cs, stacks_are_sought_as_cryosparc_has_them) {
    cr_assert(mkdir("P", 0777) == 0 && mkdir("P/J2", 0777) == 0 && mkdir("moved", 0777) == 0);
    rows[1] = cs_particle(1, "b.mrc", 1);
    const char *places[] = {"b.mrc", "P/J2/b.mrc", "P/b.mrc", "moved/b.mrc"}, *found = NULL;
    put_cs("P/J2/in.cs", CS_ALL, rows, ROWS);
    OK(open_with("P/J2/in.cs", "moved", NULL));
    REFUSED(open_stack(1, &found), CRK_ERROR_FILE, "in.cs, row 2", "P/J2/../b.mrc", "--stack-dir");
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        save_stack(places[i], 32, 2, 2);
        expect_stack(1, places[i]);
    }
    save_stack("P/a.mrc", 32, 3, 2);
    REFUSED(open_stack(0, &found), CRK_ERROR_FILE, ">a.mrc");
    save_stack("P/J2/a.mrc", 32, 2, 2);
    REFUSED(open_stack(0, &found), CRK_ERROR_FORMAT, "row 1", "image 3", "has 2");
    save_stack("P/J2/a.mrc", 16, 3, 2);
    REFUSED(open_stack(0, &found), CRK_ERROR_FORMAT, "blob/shape is 32", "16 x 16");
    save_stack("P/J2/a.mrc", 32, 32, 2);
    expect_stack(0, "P/J2/a.mrc");
}

static crk_status open_literal(const char *literal, const char *bytes, size_t count) {
    FILE *file = begin_npy("in.cs", literal);
    cr_assert(fwrite(bytes, 1, count, file) == count && fclose(file) == 0);
    return open_with("in.cs", NULL, NULL);
}

Test(cs, python_2_either_byte_order_and_padding) {
    OK(open_literal(
        "{\"shape\":(1L,),'fortran_order':True,'descr':[(u'blob/path','|S1',),('','|V3'),"
        "(u'blob/idx','>i8'),('blob/psize_A','>f4',(1L,)),('note','<U1',(1,1))]}",
        "a...\0\0\0\0\0\0\1\2\x3f\xc0\0\0n\0\0\0", 20));
    cr_assert(row_at(0).image == 258 && row_at(0).pixel_size == 1.5 && info_of().columns == 4);
    OK(write_to("out.cs", NULL, all));
    OK(open_with("out.cs", NULL, NULL));
    cr_assert(row_at(0).image == 258 && row_at(0).pixel_size == 1.5 && info_of().columns == 4);
}

#define TABLE(fields, shape) "{'descr': [" fields "], 'fortran_order': False, 'shape': " shape "}"
#define BLOB "('blob/path', '|S4'), ('blob/idx', '<i4')"

Test(cs, what_is_not_a_table_of_particles_is_refused) {
    static const char *const cases[][2] = {
        {TABLE("('blob/path', '|O')", "(1,)"), "Python objects"},
        {TABLE("('when', '<M8[s]')", "(1,)"), "neither numbers nor text"},
        {TABLE("('pair', [('a', '<f8')])", "(1,)"), "neither numbers nor text"},
        {TABLE("('a', '<f4'), ('a', '<f4')", "(1,)"), "twice"},
        {TABLE("('a\\n', '<f8')", "(1,)"), "plain ASCII"},
        {TABLE(BLOB, "(1, 1)"), "not one list of records"},
        {"{'descr': '<f8', 'fortran_order': False, 'shape': (1,)}", "save images as MRC"},
        {"{'descr': [" BLOB "], 'shape': (1,), 'shape': (1,)}", "one each of"},
        {TABLE(BLOB, "(-1,)"), "a size at character"},
        {TABLE(BLOB, "(1,)") "x", "only spaces"},
        {TABLE(BLOB, "(2,)"), "has 136 bytes, but its header calls for 144"},
        {TABLE(BLOB, "(0,)"), "has 136 bytes, but its header calls for 128"},
        {TABLE("('uid', '<u8')", "(1,)"), "--passthrough"},
        {TABLE("('micrograph_blob/path', '|S8')", "(1,)"), "exposures"},
        {TABLE("('blob/path', '<U1'), ('blob/idx', '<i4')", "(1,)"), "type S"},
        {TABLE("('blob/path', '|S4'), ('blob/idx', '<f4')", "(1,)"), "blob/idx is 1 x f4"},
        {TABLE(BLOB, "(1,)"), "row 1: its blob/idx is -1"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REFUSED(open_literal(cases[i][0], "name\xff\xff\xff\xff", 8), CRK_ERROR_FORMAT, "in.cs",
                cases[i][1]);
    }
    REFUSED(open_literal(TABLE(BLOB, "(0,)"), "", 0), CRK_ERROR_FORMAT, "no rows");
    rows[1].path[0] = '\0';
    REFUSED(open_rows("in.cs", CS_ALL), CRK_ERROR_FORMAT, "row 2", "blob/path is empty");
    gzip_file("in.cs", "in.cs.gz", "w");
    REFUSED(open_with("in.cs.gz", NULL, NULL), CRK_ERROR_FORMAT, "gunzip");
    patch_file("in.cs", 6, "\4", 1);
    REFUSED(open_with("in.cs", NULL, NULL), CRK_ERROR_FORMAT, "version 4");
    patch_file("in.cs", 0, "\x95\x43SDAT", 6);
    REFUSED(open_with("in.cs", NULL, NULL), CRK_ERROR_FORMAT, "compressed", "cryosparc-tools");
    put_text("in.cs", "");
    REFUSED(open_with("in.cs", NULL, NULL), CRK_ERROR_FORMAT, "empty");
}

/* A table of one row in a file of version 2, with this many more fields of no bytes. */
static crk_status open_many_fields(int count) {
    char *literal = allocate(CRK_MAX_CS_HEADER);
    char *end = stpcpy(literal, "{'descr': [" BLOB);
    for (int i = 0; i < count; i++) {
        end += snprintf(end, CRK_MAX_CS_NAME + 20, ", ('%0*d', '|S0')", CRK_MAX_CS_NAME, i);
    }
    end = stpcpy(end, "], 'fortran_order': False, 'shape': (1,)}");
    const uint32_t length = (uint32_t)(end - literal);
    put_file("in.cs", "\x93NUMPY\2", 8);
    patch_file("in.cs", 8, &length, sizeof length);
    patch_file("in.cs", 12, literal, length);
    patch_file("in.cs", 12 + (int64_t)length, "name\0\0\0", 8);
    return open_with("in.cs", NULL, NULL);
}

Test(cs, the_limits_are_kept_from_the_header_alone) {
    const char *cases[] = {TABLE(BLOB, "(2147483648,)"),
                           TABLE(BLOB, "(99999999999999999999999999,)"),
                           TABLE(BLOB ", ('a', '|S1048569')", "(1,)"),
                           TABLE("('a', '<f8', (4294967296, 4294967296))", "(1,)"),
                           TABLE("('a', '<U99999999999999999999', (9999999,))", "(1,)"),
                           TABLE("('a', '<f8', (1, 1, 1, 1, 1))", "(1,)"),
                           text_of(TABLE("('%0*d', '<f8')", "(1,)"), CRK_MAX_CS_NAME + 1, 0)};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REFUSED(open_literal(cases[i], "", 0), CRK_ERROR_FORMAT, "in.cs", "limit of");
    }
    REFUSED(open_many_fields(CRK_MAX_CS_FIELDS - 1), CRK_ERROR_FORMAT, "limit of 4096 fields");
    OK(open_many_fields(CRK_MAX_CS_FIELDS - 2));
    OK(write_to("out.cs", NULL, all));
    OK(open_with("out.cs", NULL, NULL));
    cr_assert_eq(info_of().columns, CRK_MAX_CS_FIELDS);
    patch_file("in.cs", 8, "\1\0\x10\0", 4);
    REFUSED(open_with("in.cs", NULL, NULL), CRK_ERROR_FORMAT, "header of 1048577 bytes", "limit");
}

/* ---- Passthrough files ----------------------------------------------------------------------- */

Test(cs, a_passthrough_file_is_joined_by_uid_and_the_main_file_wins) {
    cs_row other[] = {rows[1], cs_particle(6, "c.mrc", 0), rows[2], rows[0]};
    other[0].pixel_size = 9;
    put_cs("main.cs", CS_BLOB, rows, ROWS);
    put_cs("other.cs", CS_ALL, other, COUNT_OF(other));
    OK(open_with("main.cs", NULL, "other.cs"));
    cr_assert_str_eq(info_of().passthrough, "other.cs");
    OK(write_to("out.cs", NULL, all));
    expect_table("out.cs", CS_ALL, rows, ROWS);
    REFUSED(write_to("other.cs", NULL, all), CRK_ERROR_ARGUMENT, "same file");

    other[1].uid = 5;
    put_cs("other.cs", CS_ALL, other, COUNT_OF(other));
    REFUSED(open_with("main.cs", NULL, "other.cs"), CRK_ERROR_FORMAT, "other.cs", "uid 5 twice");
    put_cs("other.cs", CS_ALL, other, 2);
    REFUSED(open_with("main.cs", NULL, "other.cs"), CRK_ERROR_FORMAT, "main.cs, row 1",
            "18446744073709551615 is not in other.cs");
    put_text("in.star", "data_\n_rlnImageName 1@a.mrcs\n");
    REFUSED(open_with("in.star", NULL, "other.cs"), CRK_ERROR_ARGUMENT, "--passthrough");
}

Test(cs, paths_start_from_the_file_that_holds_them) {
    cr_assert_eq(mkdir("J1", 0777), 0);
    save_stack("J1/a.mrc", 32, 3, 2);
    put_cs("main.cs", CS_CTF, rows, ROWS);
    put_cs("J1/other.cs", CS_BLOB, rows, ROWS);
    OK(open_with("main.cs", NULL, "J1/other.cs"));
    expect_stack(0, "J1/a.mrc");
}

Test(cs, the_jobs_own_passthrough_file_is_found) {
    const cs_row more[] = {rows[0], rows[1], rows[2], cs_particle(6, "c.mrc", 0)};
    put_text("J2_passthrough_damaged.cs", "?");
    put_cs("J2_passthrough_particles_excluded.cs", CS_BLOB, more + 1, ROWS);
    REFUSED(open_rows("particles.cs", CS_CTF), CRK_ERROR_FORMAT, "blob/path", "--passthrough");

    put_cs("J2_passthrough_particles_all.cs", CS_BLOB, more, COUNT_OF(more));
    OK(open_rows("particles.cs", CS_CTF));
    cr_assert_str_eq(info_of().passthrough, "J2_passthrough_particles_all.cs");
    put_cs("J2_passthrough_particles_selected.cs", CS_ALL, rows, ROWS);
    for (int parts = CS_BLOB; parts <= CS_CTF; parts++) {
        OK(open_rows("particles.cs", parts));
        MENTIONS(crk_star_warning(star, 0), "joined to J2_passthrough_particles_selected.cs");
    }

    OK(open_rows("particles.cs", CS_BLOB | CS_CTF));
    cr_assert(info_of().passthrough == NULL && crk_star_warning(star, 0) == NULL);
    OK(write_to("out.cs", NULL, all));
    MENTIONS(crk_star_warning(star, 0), "selected.cs", "output lacks", "--passthrough");

    put_cs("J3_passthrough_particles.cs", CS_BLOB, rows, ROWS);
    REFUSED(open_rows("particles.cs", CS_CTF), CRK_ERROR_FORMAT, "selected.cs and J3_", "choose");
}

/* ---- Writing --------------------------------------------------------------------------------- */

static void set_shifts(cs_row *row, float x, float y, float pixel_size) {
    row->shift[0] = x;
    row->shift[1] = y;
    row->shift_pixel_size = pixel_size;
}

/* In Angstrom the shifts are 12 and -6 in each row. */
static void open_shifted_rows(void) {
    set_shifts(&rows[0], 6, -3, 2);
    set_shifts(&rows[1], 24, -12, 0.5F);
    set_shifts(&rows[2], 6, -3, 0);
    OK(open_rows("in.cs", CS_ALL));
    move_rows();
}

Test(cs, a_window_and_an_inversion_leave_the_shifts) {
    open_shifted_rows();
    OK(write_to("out.cs", CHANGE(), NULL));
    expect_table("out.cs", CS_ALL, rows, ROWS);
    OK(write_to("out.cs", CHANGE(.box = 20, .output = {20, 24, 1}, .inverted = 1), NULL));
    for (int i = 0; i < ROWS; i++) {
        rows[i].shape[0] = 24;
        rows[i].shape[1] = 20;
        rows[i].sign = 1;
    }
    expect_table("out.cs", CS_ALL, rows, ROWS);
}

Test(cs, a_resize_brings_every_shift_to_the_new_pixels) {
    open_shifted_rows();
    /* A pixel size that is also being corrected, from 2 to 2.5 A, leaves the pixels as they are. */
    for (int size = 4; size <= 5; size++) {
        OK(write_to("out.cs", CHANGE(.scale = 0.5, .box = 16, .pixel_size = size == 5 ? 5 : 0),
                    NULL));
        for (int i = 0; i < ROWS; i++) {
            rows[i].shape[0] = rows[i].shape[1] = 16;
            rows[i].pixel_size = (float)size;
            set_shifts(&rows[i], 3, -1.5F, (float)size);
        }
        expect_table("out.cs", CS_ALL, rows, ROWS);
    }
}

Test(cs, a_subset_leads_to_the_same_files_from_its_own_folder) {
    cr_assert(mkdir("J1", 0777) == 0 && mkdir("J2", 0777) == 0 && mkdir("J2/new", 0777) == 0);
    save_stack("J1/b.mrc", 32, 2, 2);
    rows[0] = cs_particle(1, "/absent/a.mrc", 0);
    rows[1] = cs_particle(2, "J1/b.mrc", 1);
    (void)strcpy(rows[1].micrograph, "J1/m.mrc");
    (void)strcpy(rows[2].micrograph, ">m.mrc");
    OK(open_rows("J2/in.cs", CS_ALL));
    OK(write_to("J2/out.cs", NULL, (const uint8_t[]){0, 0, 1}));
    expect_table("J2/out.cs", CS_ALL, &rows[2], 1);
    MENTIONS(get_file("J2/out.csg", NULL), "num_items: 1\n");
    REFUSED(write_to("J2/none.cs", NULL, (const uint8_t[]){0, 0, 0}), CRK_ERROR_ARGUMENT, "3 rows");

    OK(write_to("J2/new/out.cs", NULL, all));
    size_t bytes = 0;
    const char *written = get_file("J2/new/out.cs", &bytes);
    const char *paths[] = {"/absent/a.mrc", ">../../J1/b.mrc", ">../a.mrc", "J1/m.mrc",
                           ">../m.mrc"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        cr_assert_not_null(memmem(written, bytes, paths[i], strlen(paths[i]) + 1), "%s", paths[i]);
    }
    OK(open_with("J2/new/out.cs", NULL, NULL));
    expect_stack(1, "J1/b.mrc");
}

Test(cs, the_group_file_lists_each_result_and_keeps_names_as_text) {
    OK(open_rows("in.cs", CS_BLOB | CS_ALIGNMENT));
    OK(write_to("out.cs", CHANGE(), NULL));
    MENTIONS(get_file("out.csg", NULL),
             "  name: particles\n  title: 'out.cs'\n  type: particle\nresults:\n"
             "  blob:\n    metafile: '>out.cs'\n    num_items: 3\n    type: 'particle.blob'\n"
             "  alignments3D:\n    metafile: '>out.cs'\n    num_items: 3\n"
             "    type: 'particle.alignments3D'\nversion: v");
    for (int again = 0; again < 2; again++) {
        OK(write_to("\xc3\xa9'\n: #.cs", CHANGE(), NULL));
    }
    MENTIONS(get_file("\xc3\xa9'\n: #.csg", NULL),
             "metafile: \">\\U000000E9\\U00000027\\U0000000A: #.cs\"\n");
    REFUSED(write_to("\xe9.cs", CHANGE(), NULL), CRK_ERROR_ARGUMENT, "UTF-8");
}

Test(cs, a_table_and_its_group_file_appear_together_or_not_at_all) {
    OK(open_rows("in.cs", CS_ALL));
    put_text("job.csg", "results:\n  blob:\n    metafile: '>in.cs'\n");
    REFUSED(write_to("job.cs", NULL, all), CRK_ERROR_FILE, "job.csg", "does not describe");
    cr_assert_eq(remove("job.csg"), 0);

    OK(write_to("out.cs", NULL, all));
    const char *group = get_file("out.csg", NULL);
    limit_file_size((int64_t)strlen(group) + 1);
    REFUSED(write_to("out.cs", NULL, (const uint8_t[]){1, 0, 0}), CRK_ERROR_FILE, "out.cs:");
    limit_file_size(-1);
    cr_assert_eq(chmod("out.csg", 0444), 0);
    REFUSED(write_to("out.cs", NULL, (const uint8_t[]){1, 0, 0}), CRK_ERROR_FILE, "out.csg");
    cr_assert(same_bytes("in.cs", "out.cs") && files_here() == 3);
    cr_assert_str_eq(get_file("out.csg", NULL), group);

    crk_output *outputs[2] = {NULL, NULL};
    OK(crk_output_create(&outputs[0], "new.csg"));
    OK(crk_output_create(&outputs[1], "new.cs"));
    OK(crk_star_write_rows(star, all, outputs[1]));
    REFUSED(crk_output_leave_waiting(outputs[1]), CRK_ERROR_ARGUMENT, "new.csg");
    REFUSED(crk_output_commit_all(outputs, 2), CRK_ERROR_ARGUMENT, "another output");
    crk_output_close(outputs[0]);
    crk_output_close(outputs[1]);
    cr_assert_eq(files_here(), 3);
}

Test(cs, what_an_output_could_not_say_truly_is_refused) {
    OK(open_rows("in.cs", CS_ALL));
    REFUSED(write_to("out.star", CHANGE(), NULL), CRK_ERROR_ARGUMENT, "csparc2star.py");
    REFUSED(write_to("out.cs", CHANGE(.premultiplied = 1), NULL), CRK_ERROR_ARGUMENT,
            "premultiplied");
    rows[1].defocus[1]++;
    put_cs("in.cs", CS_ALL, rows, ROWS);
    REFUSED(write_to("out.cs", CHANGE(), NULL), CRK_ERROR_FILE, "in.cs changed");
    put_cs("in.cs", CS_ALL, rows, ROWS - 1);
    REFUSED(write_to("out.cs", NULL, all), CRK_ERROR_FILE, "in.cs changed");
    put_text("in.star", "data_\n_rlnImageName 1@a.mrcs\n");
    OK(open_with("in.star", NULL, NULL));
    REFUSED(write_to("out.cs", NULL, all), CRK_ERROR_ARGUMENT, "Import Particle Stack");
    cr_assert_eq(files_here(), 2);
}
