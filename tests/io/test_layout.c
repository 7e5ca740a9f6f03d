/* Stack or volume, the pixel size, the grid, and files as masks. */
#include "tests/io/support.h"

IO_SUITE(layout);

static loaded open_as(const char *name, header head, const crk_read_options *options) {
    put_mrc(name, head, NULL, 4 * head.words[0] * head.words[1] * head.words[2]);
    return inspect(name, options);
}

Test(layout, stack_or_volume) {
    const struct {
        const char *name;
        int32_t nx, ny, nz, mz, group;
        bool scaled;
        int32_t images; /* 0 for undecided */
        bool warns;
    } cases[] = {
        {"a.mrcs", 4, 4, 4, 4, 1, true, 4, false}, {"A.ST", 4, 5, 6, 6, 1, true, 6, false},
        {"a.map", 4, 4, 6, 1, 0, false, 1, false}, {"a.ccp4", 4, 4, 6, 1, 0, false, 1, false},
        {"a.rec", 4, 4, 6, 1, 0, false, 1, false}, {"a.mrc", 4, 4, 4, 1, 0, true, 4, false},
        {"a.mrc", 4, 4, 4, 4, 0, false, 1, false}, {"a.mrc", 4, 4, 6, 6, 0, true, 6, true},
        {"a.mrc", 4, 4, 6, 6, 1, false, 6, true},  {"a.mrc", 4, 5, 6, 6, 1, true, 1, false},
        {"a.mrc", 4, 4, 6, 6, 1, true, 0, false},  {"a.mrc", 4, 5, 6, 6, 0, true, 0, false},
        {"a.mrc", 4, 5, 6, 6, 1, false, 0, false}, {"a.mrc", 4, 4, 12, 4, 401, true, 3, false},
        {"a.map", 4, 5, 1, 1, 1, true, 1, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        header head = header_of(cases[i].nx, cases[i].ny, cases[i].nz, 2);
        head.words[SAMPLING + 2] = cases[i].mz;
        head.words[SPACE_GROUP] = cases[i].group;
        head.reals[CELL] *= (float)cases[i].scaled;
        const loaded file = open_as(cases[i].name, head, NULL);
        const bool decided = cases[i].images > 0;
        cr_assert_eq(file.info.count, decided ? cases[i].images : cases[i].nz, "case %zu", i);
        cr_assert_eq(crk_reader_require(file.reader, CRK_NEED_LAYOUT) == CRK_OK, decided,
                     "case %zu", i);
        cr_assert_eq(crk_reader_warning(file.reader, 0) != NULL, cases[i].warns, "case %zu", i);

        const loaded stack = inspect(cases[i].name, READ_OPTIONS(.layout = CRK_LAYOUT_STACK));
        const loaded map = inspect(cases[i].name, READ_OPTIONS(.layout = CRK_LAYOUT_VOLUME));
        cr_assert(stack.info.count == cases[i].nz &&
                  map.info.shape.nz == (cases[i].group == 401 ? 4 : cases[i].nz));
        OK(crk_reader_require(stack.reader, CRK_NEED_LAYOUT));
    }
}

Test(layout, an_index_makes_a_stack) {
    (void)open_as("a.map", header_of(4, 4, 4, 2), NULL);
    cr_assert_eq(inspect("2@a.map", NULL).count, 16);
    REFUSED(try_open("2@a.map", READ_OPTIONS(.layout = CRK_LAYOUT_VOLUME)), CRK_ERROR_FORMAT,
            "--volume");
}

Test(layout, volumes_must_divide_their_stack) {
    header head = header_of(2, 2, 7, 2);
    head.words[SPACE_GROUP] = 401;
    head.words[SAMPLING + 2] = 2;
    put_mrc("a.mrc", head, NULL, 112);
    UNREADABLE("a.mrc", "7 sections", "mz = 2", "--stack");
}

Test(layout, pixel_size_is_cell_over_sampling_along_the_files_axes) {
    header head = header_of(4, 5, 6, 2);
    memcpy(head.words + AXES, (int32_t[]){3, 1, 2}, 12);
    memcpy(head.words + SAMPLING, (int32_t[]){10, 20, 40}, 12);
    memcpy(head.reals + CELL, (float[]){20, 60, 200}, 12);
    const loaded file = open_as("a.map", head, NULL);
    cr_assert_arr_eq(file.info.voxel_size, ((double[]){5, 2, 3}), 24);
    REFUSED(crk_reader_require(file.reader, CRK_NEED_EVEN_GRID), CRK_ERROR_FORMAT, "5 x 2 x 3");
    const loaded told = inspect("a.map", READ_OPTIONS(.pixel_size = 5));
    OK(crk_reader_require(told.reader, CRK_NEED_EVEN_GRID));
    MENTIONS(crk_reader_warning(told.reader, 0), "unequal");
}

Test(layout, unknown_and_doubtful_pixel_sizes) {
    header head = header_of(4, 4, 2, 2);
    const float cells[] = {0, -4, NAN, INFINITY, 0.004F};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        head.reals[CELL] = cells[i];
        const loaded file = open_as("a.mrcs", head, NULL);
        cr_assert(file.info.pixel_size == 0 && file.info.pixel_source == CRK_PIXEL_SIZE_UNKNOWN);
        REFUSED(crk_reader_require(file.reader, CRK_NEED_PIXEL_SIZE), CRK_ERROR_FORMAT, "--angpix");
    }
    head.reals[CELL] = head.reals[CELL + 1] = 4;
    const loaded one = open_as("a.mrcs", head, NULL);
    cr_assert_null(crk_reader_warning(one.reader, 0));
    OK(crk_reader_require(one.reader, CRK_NEED_PIXEL_SIZE | CRK_NEED_EVEN_GRID));
    OK(crk_reader_require(one.reader, CRK_NEED_PIXEL_SIZE));
    MENTIONS(crk_reader_warning(one.reader, 0), "placeholder");
    cr_assert_null(crk_reader_warning(one.reader, 1));
    for (int far = 0; far < 2; far++) {
        const loaded told =
            open_as("a.mrcs", header_of(4, 4, 2, 2), READ_OPTIONS(.pixel_size = far ? 2.03 : 2.01));
        OK(crk_reader_require(told.reader, CRK_NEED_PIXEL_SIZE));
        cr_assert_eq(crk_reader_warning(told.reader, 0) != NULL, far);
    }
}

Test(layout, odd_axes_and_angles) {
    header head = header_of(4, 4, 4, 2);
    memset(head.words + ANGLES, 0, 24);
    const loaded blank = open_as("a.map", head, NULL);
    MENTIONS(crk_reader_warning(blank.reader, 0), "0, 0, 0");
    OK(crk_reader_require(blank.reader, CRK_NEED_EVEN_GRID));

    head = header_of(4, 4, 4, 2);
    head.words[AXES + 1] = -2;
    head.reals[ANGLES] = 100;
    const loaded map = open_as("a.map", head, NULL);
    cr_assert(map.info.axes[1] == 2 && crk_reader_warning(map.reader, 0) == NULL);
    REFUSED(crk_reader_require(map.reader, CRK_NEED_EVEN_GRID), CRK_ERROR_FORMAT, "skewed");
    OK(crk_reader_require(open_as("a.mrcs", head, NULL).reader, CRK_NEED_EVEN_GRID));
    const crk_writer *copy =
        save("b.mrc", WRITE_OPTIONS(.shape = {4, 4, 4}, .count = 1, .like = map.reader), NULL);
    cr_assert_eq(header_in("b.mrc").words[AXES + 1], -2);
    MENTIONS(crk_writer_warning(copy, 0), "mapr");
}

Test(layout, a_mask_is_brought_to_the_maps_axis_order) {
    float stored[24], weights[24];
    for (int i = 0; i < 24; i++) {
        stored[i] = (float)i / 23;
    }
    put_mrc("mask.mrc", header_of(2, 3, 4, 2), stored, sizeof stored);
    header head = header_of(4, 2, 3, 2);
    memcpy(head.words + AXES, (int32_t[]){3, 1, 2}, 12);
    const loaded map = open_as("a.map", head, NULL), mask = inspect("mask.mrc", NULL);
    OK(crk_reader_read_mask(mask.reader, map.reader, map.info.shape, weights));
    for (int i = 0; i < 24; i++) {
        const int z = i % 4, x = i / 4 % 2, y = i / 8;
        cr_assert_eq(weights[i], stored[x + 2 * y + 6 * z]);
    }
    REFUSED(crk_reader_read_mask(mask.reader, NULL, map.info.shape, weights), CRK_ERROR_FORMAT,
            "2 x 3 x 4", "4 x 2 x 3");
}

static crk_status read_pair(int32_t mode, const void *stored, float weights[2]) {
    put_mrc("mask.mrc", header_of(2, 1, 1, mode), stored, mode == 0 ? 2 : 8);
    return crk_reader_read_mask(inspect("mask.mrc", NULL).reader, NULL, (crk_shape){2, 1, 1},
                                weights);
}

Test(layout, a_mask_lies_in_0_to_1) {
    float weights[2];
    OK(read_pair(2, ((float[]){-0.005F, 1.005F}), weights));
    cr_assert(weights[0] == 0 && weights[1] == 1);
    REFUSED(read_pair(2, (float[]){0, 255}, weights), CRK_ERROR_FORMAT, "mask.mrc", "255");
    REFUSED(read_pair(2, (float[]){0, NAN}, weights), CRK_ERROR_FORMAT, "NaN");
    REFUSED(read_pair(0, "\x80\x81", weights), CRK_ERROR_FORMAT, "-128 to -127", "IMOD");
}
