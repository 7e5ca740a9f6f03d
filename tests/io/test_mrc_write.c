/* The headers of the MRC files that we write. */
#include "tests/io/support.h"

IO_SUITE(mrc_write);

static const crk_reader *input(const char *path, header head) {
    const int64_t bytes = head.words[EXTENDED] + 4 * head.words[0] * head.words[1] * head.words[2];
    put_mrc(path, head, random_pixels(bytes / 4, 0, 1), bytes);
    return inspect(path, NULL).reader;
}

Test(mrc_write, a_stack_a_map_and_a_stack_of_maps) {
    const struct { int32_t nz, count, group; } kinds[] = {{1, 6, 0}, {6, 1, 1}, {2, 3, 401}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        (void)save(
            "a.mrc",
            WRITE_OPTIONS(.shape = {4, 5, kinds[i].nz}, .count = kinds[i].count, .pixel_size = 2),
            NULL);
        header expected = header_of(4, 5, 6, 2);
        expected.words[SAMPLING + 2] = kinds[i].nz;
        expected.reals[CELL + 2] = 2.0F * (float)kinds[i].nz;
        expected.words[SPACE_GROUP] = kinds[i].group;
        expected.words[VERSION] = 20141;
        memcpy(&expected.words[MAP], "MAP DD\0", 8);
        cr_assert_arr_eq(header_in("a.mrc").bytes, expected.bytes, 1024, "kind %zu", i);
        cr_assert_eq(inspect("a.mrc", NULL).info.count, kinds[i].count);
    }
    save_stack("unknown.mrcs", 4, 2, 0);
    cr_assert_arr_eq(header_in("unknown.mrcs").reals + CELL, ((float[]){0, 0, 0}), 12);
}

Test(mrc_write, names_that_relion_would_misread_get_a_warning) {
    const crk_write_options stack = crk_write_options_of((crk_shape){4, 4, 1}, 4);
    const crk_write_options map = crk_write_options_of((crk_shape){4, 4, 4}, 1);
    cr_assert_null(crk_writer_warning(create("a.mrcs", stack), 0));
    cr_assert_null(crk_writer_warning(create("a.mrc", map), 0));
    MENTIONS(crk_writer_warning(create("a.mrc", stack), 0), ".mrcs");
    MENTIONS(crk_writer_warning(create("a.mrcs", map), 0), "is a map");
    MENTIONS(crk_writer_warning(create("a.map", map), 0), "RELION 3.1");
}

Test(mrc_write, converting_does_not_settle_an_ambiguous_file) {
    const crk_write_options options = WRITE_OPTIONS(.shape = {4, 4, 1}, .count = 6,
                                                    .like = input("in.mrc", header_of(4, 4, 6, 2)));
    (void)save("a.mrc", options, NULL);
    cr_assert_neq(inspect("a.mrc", NULL).info.flags & CRK_FILE_AMBIGUOUS, 0);
    (void)save("a.mrcs", options, NULL);
    cr_assert_eq(header_in("a.mrcs").words[SPACE_GROUP], 0);
}

/* Where a pixel lies along a file's axis, by the rule that a non-zero origin comes first. */
static double position(const crk_file_info *info, int axis, double index) {
    const bool by_origin = info->origin[0] != 0 || info->origin[1] != 0 || info->origin[2] != 0;
    const double voxel = info->voxel_size[axis];
    return (by_origin ? info->origin[info->axes[axis] - 1] : info->start[axis] * voxel) +
           index * voxel;
}

Test(mrc_write, a_map_stays_where_it_was_through_any_resize_and_window) {
    for (int trial = 0; trial < 120; trial++) {
        const int32_t side = 4 + (int32_t)random_below(6);
        const int64_t resized = trial % 3 == 0 ? side : 2 + 2 * (int32_t)random_below(6);
        const int64_t box = trial % 5 == 0 ? resized : 2 + random_below(9);
        header head = header_of(side, side, side, 2);
        for (int i = 0; i < 3; i++) {
            head.words[AXES + i] = (i + trial / 4) % 3 + 1;
            head.words[START + i] = trial & 1 ? (int32_t)random_below(40) - 20 : 0;
            head.reals[ORIGIN + i] = trial & 2 ? (float)random_below(1000) - 500.25F : 0;
        }
        (void)save("out.mrc",
                   WRITE_OPTIONS(.shape = {box, box, box}, .count = 1,
                                 .like = input("in.mrc", head),
                                 .resized = {resized, resized, resized}),
                   NULL);
        const crk_file_info before = inspect("in.mrc", NULL).info,
                            after = inspect("out.mrc", NULL).info;
        const double stretch = side / (double)resized;
        const int64_t old_centre = resized / 2, new_centre = box / 2;
        cr_assert_arr_eq(before.axes, after.axes, sizeof before.axes);
        for (int i = 0; i < 3; i++) {
            NEAR(after.voxel_size[i], 2 * stretch, 1e-6);
            NEAR(position(&after, i, (double)new_centre),
                 position(&before, i, (double)old_centre * stretch), 1e-4);
        }
        if (resized == side && box == side) {
            cr_assert_arr_eq(before.start, after.start, sizeof before.start);
            cr_assert_arr_eq(before.origin, after.origin, sizeof before.origin);
        }
    }
}

Test(mrc_write, an_origin_in_a_skewed_cell_moves_along_its_edges) {
    header head = header_of(8, 8, 8, 2);
    head.reals[ANGLES + 2] = 120;
    head.reals[ORIGIN + 2] = 5;
    (void)save("a.mrc",
               WRITE_OPTIONS(.shape = {8, 4, 8}, .count = 1, .like = input("in.mrc", head)), NULL);
    const header moved = header_in("a.mrc");
    NEAR(moved.reals[ORIGIN], -2, 1e-6);
    NEAR(moved.reals[ORIGIN + 1], 2 * sqrt(3), 1e-6);
    NEAR(moved.reals[ORIGIN + 2], 5, 0);
}

Test(mrc_write, an_extended_header_stays_only_with_the_same_sections) {
    header head = header_of(2, 2, 3, 2);
    head.words[EXTENDED] = 24;
    head.words[EXTENDED_ITEMS] = 8 | 3 << 16; /* SerialEM's tilt angle and piece coordinates */
    head.words[IMOD_STAMP] = 1146047817;
    crk_write_options options =
        WRITE_OPTIONS(.shape = {2, 2, 1}, .count = 3, .like = input("in.mrcs", head));
    (void)save("a.mrcs", options, NULL);
    const header kept = header_in("a.mrcs");
    cr_assert(kept.words[EXTENDED_ITEMS] == head.words[EXTENDED_ITEMS] &&
              kept.words[IMOD_STAMP] == 0);
    cr_assert_arr_eq(&kept.words[EXTENDED_TYPE], "SERI", 4);
    cr_assert_arr_eq(get_file("a.mrcs", NULL) + 1024, get_file("in.mrcs", NULL) + 1024, 24);
    for (options.count = 2; options.count <= 3; options.count++) {
        options.reordered = options.count == 3;
        (void)save("a.mrcs", options, NULL);
        cr_assert(header_in("a.mrcs").words[EXTENDED] == 0 &&
                  size_of("a.mrcs") == 1024 + 16 * options.count);
    }
    head.bytes[4 * EXTENDED_TYPE] = 'X';
    options = WRITE_OPTIONS(.shape = {2, 2, 1}, .count = 3, .like = input("in.mrcs", head));
    MENTIONS(crk_writer_warning(save("a.mrcs", options, NULL), 0), "unknown type");
}

Test(mrc_write, a_new_label_comes_last_even_when_all_are_taken) {
    header head = header_of(2, 2, 2, 2);
    head.words[LABEL_COUNT] = 10;
    for (int i = 0; i < 10; i++) {
        head.bytes[4 * LABELS + 80 * i] = (char)('0' + i);
    }
    (void)save("a.mrc",
               WRITE_OPTIONS(.shape = {2, 2, 2}, .count = 1, .like = input("in.mrc", head),
                             .label = "ours"),
               NULL);
    const crk_reader *reader = inspect("a.mrc", NULL).reader;
    cr_assert_str_eq(crk_reader_label(reader, 0), "0");
    cr_assert_str_eq(crk_reader_label(reader, 1), "2");
    cr_assert_str_eq(crk_reader_label(reader, 9), "ours");
}
