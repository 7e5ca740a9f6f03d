/* MRC files as other programs write them, plain and gzip. */
#include "tests/io/support.h"

#include <sys/stat.h>
#include <unistd.h>

IO_SUITE(mrc_read);

enum { IMOD = 1146047817 };

Test(mrc_read, every_mode_in_either_byte_order_with_any_stamp) {
    const struct {
        int32_t mode;
        size_t width;
        const void *stored;
        float pixels[4];
    } modes[] = {
        {0, 1, (int8_t[]){-128, -1, 0, 127}, {-128, -1, 0, 127}},
        {1, 2, (int16_t[]){-32768, -2, 258, 32767}, {-32768, -2, 258, 32767}},
        {2, 4, (float[]){-1.5F, 1e-40F, 3e38F, 7}, {-1.5F, 1e-40F, 3e38F, 7}},
        {6, 2, (uint16_t[]){0, 258, 32768, 65535}, {0, 258, 32768, 65535}},
        {12, 2, (uint16_t[]){0x3c00, 0xc100, 0x0001, 0x7bff}, {1, -2.5F, 0x1p-24F, 65504}},
    };
    const int32_t stamps[] = {0, 0x4444, 0x1111, 0x20202044};
    for (size_t i = 0; i < COUNT_OF(modes) * 2 * COUNT_OF(stamps); i++) {
        const size_t mode = i % COUNT_OF(modes), width = modes[mode].width;
        const bool big = i / COUNT_OF(modes) % 2 != 0;
        header head = header_of(2, 1, 2, modes[mode].mode);
        char data[16];
        head.reals[ORIGIN] = 12.5F;
        memcpy(data, modes[mode].stored, 4 * width);
        if (big) {
            reverse_bytes(&head, LABELS, 4);
            reverse_bytes(data, 4, width);
        }
        head.words[STAMP] = stamps[i / COUNT_OF(modes) / 2];
        put_mrc("a.mrcs", head, data, (int64_t)(4 * width));
        const loaded file = load("a.mrcs", NULL);
        expect_pixels(file, modes[mode].pixels, 4);
        cr_assert_eq((file.info.flags & CRK_FILE_BIG_ENDIAN) != 0, big);
        cr_assert(file.info.pixel_size == 2 && file.info.origin[0] == 12.5);
    }
}

Test(mrc_read, the_length_decides_the_order_of_symmetric_sizes) {
    header head = header_of(256, 256, 65536, 0);
    reverse_bytes(&head, LABELS, 4);
    put_mrc("a.mrcs", head, NULL, (int64_t)1 << 32);
    cr_assert_eq(inspect("a.mrcs", NULL).info.count, 65536);
}

Test(mrc_read, four_bit_rows_are_padded_and_low_nibble_first) {
    const uint8_t data[] = {0x21, 0xf3, 0x54, 0xf6, 0x87, 0xf9, 0xba, 0xfc};
    header head = header_of(3, 2, 2, 101);
    for (int order = 0; order < 2; order++) {
        put_mrc("a.mrcs", head, data, sizeof data);
        expect_pixels(load("a.mrcs", NULL), (float[]){1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, 12);
        expect_pixels(load("2@a.mrcs", NULL), (float[]){7, 8, 9, 10, 11, 12}, 6);
        reverse_bytes(&head, LABELS, 4);
    }
}

Test(mrc_read, nibbles_packed_into_mode_0_are_unpacked) {
    header plain = header_of(2, 1, 1, 0), flagged = plain, labelled = plain;
    flagged.words[IMOD_STAMP] = IMOD;
    flagged.words[IMOD_FLAGS] = 16;
    labelled.words[LABEL_COUNT] = 1;
    (void)snprintf(labelled.bytes + 4 * LABELS, 80, "SerialEMCCD: Dose frac. image, 4 bits packed");
    const header heads[] = {flagged, labelled, plain};
    for (int i = 0; i < 3; i++) {
        put_mrc("a.mrc", heads[i], "\x21\xf3", 2);
        const loaded file = load("a.mrc", READ_OPTIONS(.unpack_4bit = i == 2));
        expect_pixels(file, (float[]){1, 2, 3, 15}, 4);
        const crk_write_options bytes = WRITE_OPTIONS(.shape = file.info.shape, .count = 1,
                                                      .type = CRK_PIXEL_INT8, .like = file.reader);
        (void)save("b.mrc", bytes, file.pixels);
        expect_pixels(load("b.mrc", NULL), file.pixels, 4);
    }
    put_mrc("a.mrc", header_of(2, 1, 1, 2), NULL, 8);
    REFUSED(try_open("a.mrc", READ_OPTIONS(.unpack_4bit = 1)), CRK_ERROR_FORMAT, "float32");
}

Test(mrc_read, the_sign_of_bytes_is_decided_in_order) {
    const struct {
        crk_bytes option;
        int32_t stamp, flags;
        float minimum, maximum, value;
        bool warns;
    } cases[] = {{CRK_BYTES_SIGNED, IMOD, 0, 0, 200, -56, false},
                 {CRK_BYTES_UNSIGNED, IMOD, 1, -56, 0, 200, false},
                 {CRK_BYTES_AUTO, IMOD, 1, 0, 200, -56, false},
                 {CRK_BYTES_AUTO, IMOD, 0, -56, 0, 200, false},
                 {CRK_BYTES_AUTO, 0, 0, -56, 0, -56, false},
                 {CRK_BYTES_AUTO, 0, 1, 0, 200, 200, false},
                 {CRK_BYTES_AUTO, 0, 0, 300, 200, -56, true},
                 {CRK_BYTES_AUTO, 0, 0, 0, 0, -56, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        header head = header_of(2, 1, 1, 0);
        head.words[IMOD_STAMP] = cases[i].stamp;
        head.words[IMOD_FLAGS] = cases[i].flags;
        head.reals[MINIMUM] = cases[i].minimum;
        head.reals[MAXIMUM] = cases[i].maximum;
        put_mrc("a.mrc", head, "\x05\xc8", 2);
        const loaded file = load("a.mrc", READ_OPTIONS(.bytes = cases[i].option));
        expect_pixels(file, (float[]){5, cases[i].value}, 2);
        cr_assert_eq(crk_reader_warning(file.reader, 0) != NULL, cases[i].warns, "case %zu", i);
    }
    put_mrc("a.mrc", header_of(2, 1, 1, 0), "\x05\x7f", 2);
    cr_assert_null(crk_reader_warning(load("a.mrc", NULL).reader, 0));
}

Test(mrc_read, lengths_and_extended_headers) {
    header head = header_of(1, 1, 1, 2);
    const float data[] = {1, 2, 3, 4};
    head.words[EXTENDED] = 8;
    put_mrc("a.mrc", head, data, 12);
    expect_pixels(load("a.mrc", NULL), &data[2], 1);
    put_mrc("a.mrc", head, data, 16);
    MENTIONS(crk_reader_warning(load("a.mrc", NULL).reader, 0), "a.mrc", "4 extra bytes");
    put_mrc("a.mrc", head, data, 4);
    const loaded lacking = load("a.mrc", NULL);
    expect_pixels(lacking, data, 1);
    MENTIONS(crk_reader_warning(lacking.reader, 0), "lacks the extended header");
    put_mrc("a.mrc", head, data, 11);
    UNREADABLE("a.mrc", "1036", "1035");
    head.words[EXTENDED] = -4;
    put_mrc("a.mrc", head, data, 4);
    UNREADABLE("a.mrc", "nsymbt", "-4");
}

Test(mrc_read, bad_modes_and_sizes_are_named) {
    const struct {
        header head;
        const char *words;
    } cases[] = {{header_of(4, 4, 4, 3), "mode 3 (complex)"},
                 {header_of(4, 4, 4, 4), "mode 4 (complex)"},
                 {header_of(4, 4, 4, 16), "mode 16 (RGB)"},
                 {header_of(4, 4, 4, 77), "mode 77"},
                 {header_of(4, 0, 4, 2), "4 x 0 x 4"},
                 {header_of(-4, 4, 4, 2), "-4 x 4 x 4"},
                 {header_of(INT32_MAX, INT32_MAX, INT32_MAX, 2), "16777216"},
                 {header_of(1 << 20, 1 << 20, INT32_MAX, 2), "promises over"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_mrc("a.mrc", cases[i].head, NULL, 512);
        UNREADABLE("a.mrc", cases[i].words);
    }
}

Test(mrc_read, other_files_are_told_by_their_looks) {
    put_text("a.mrc", "");
    UNREADABLE("a.mrc", "empty");
    put_text("a.mrc", text_of("<html>404 Not Found%2000s", "\n"));
    UNREADABLE("a.mrc", "text");
    put_text("a.mrc", text_of("BZh91AY&SY\1%2000s", ""));
    UNREADABLE("a.mrc", "bzip2");
    put_file("a.mrc", header_of(4, 4, 4, 2).bytes, 500);
    UNREADABLE("a.mrc", "500 bytes", "1024");
    cr_assert_eq(mkfifo("pipe.mrc", 0600), 0);
    REFUSED(try_open("pipe.mrc", NULL), CRK_ERROR_FILE, "pipe.mrc", "a pipe");
    REFUSED(try_open(".", NULL), CRK_ERROR_FILE, "a folder");
    REFUSED(try_open("absent.mrc", NULL), CRK_ERROR_FILE, "absent.mrc", "No such file");
}

Test(mrc_read, labels_are_clamped_and_made_printable) {
    header head = header_of(1, 1, 1, 2);
    head.words[LABEL_COUNT] = 999;
    memset(head.bytes + 4 * LABELS, 'x', 80);
    (void)snprintf(head.bytes + 4 * LABELS + 160, 80, "a\033[2Jb\xff  ");
    put_mrc("a.mrc", head, NULL, 4);
    const crk_reader *reader = inspect("a.mrc", NULL).reader;
    cr_assert_eq(strlen(crk_reader_label(reader, 0)), 80);
    cr_assert_str_eq(crk_reader_label(reader, 1), "a?[2Jb?");
    cr_assert_null(crk_reader_label(reader, 2));
}

Test(mrc_read, ranges_and_arguments_are_checked) {
    save_stack("a.mrcs", 4, 3, 0);
    const loaded file = load("a.mrcs", NULL);
    REFUSED(crk_reader_read(file.reader, 2, 2, file.pixels), CRK_ERROR_ARGUMENT, "3 images");
    REFUSED(crk_reader_read(file.reader, -1, 1, file.pixels), CRK_ERROR_ARGUMENT, "3 images");
    REFUSED(crk_reader_read(file.reader, 1, INT64_MAX, file.pixels), CRK_ERROR_ARGUMENT,
            "3 images");
    REFUSED(crk_reader_read(file.reader, 0, 1, NULL), CRK_ERROR_ARGUMENT, "NULL");
    REFUSED(try_open(NULL, NULL), CRK_ERROR_ARGUMENT, "NULL");
    REFUSED(try_open("a.mrcs", READ_OPTIONS(.pixel_size = NAN)), CRK_ERROR_ARGUMENT, "nan");
    REFUSED(try_open("0@a.mrcs", NULL), CRK_ERROR_FORMAT, "no image 0", "1 to 3");
    REFUSED(try_open("004@a.mrcs", NULL), CRK_ERROR_FORMAT, "no image 4", "1 to 3");
    save_stack("2@a.mrcs", 4, 5, 0);
    cr_assert_eq(inspect("2@a.mrcs", NULL).info.count, 5);
}

Test(mrc_read, a_file_that_shrinks_is_an_error) {
    save_stack("a.mrcs", 8, 4, 0);
    const loaded file = load("a.mrcs", NULL);
    cr_assert_eq(truncate("a.mrcs", 1500), 0);
    REFUSED(crk_reader_read(file.reader, 1, 2, file.pixels), CRK_ERROR_FILE, "a.mrcs", "shrank");
}

Test(mrc_read, gzip_reads_any_range_from_many_threads) {
    save_stack("a.mrcs", 61, 200, 1.5);
    const loaded plain = load("a.mrcs", NULL);
    size_t size = 0;
    const char *bytes = get_file("a.mrcs", &size);
    const size_t cuts[] = {0, 700, 1000003, size}; /* three streams, joined */
    for (int i = 0; i < 3; i++) {
        put_file("part", bytes + cuts[i], cuts[i + 1] - cuts[i]);
        gzip_file("part", "a.mrcs.gz", "ab1");
    }
    const loaded packed = load("a.mrcs.gz", NULL);
    expect_pixels(packed, plain.pixels, plain.count);
    cr_assert(packed.info.count == 200 && (packed.info.flags & CRK_FILE_COMPRESSED) != 0);
    expect_any_range(packed, 3);
}

Test(mrc_read, damaged_gzip_is_refused_when_it_is_opened) {
    save_stack("a.mrcs", 16, 8, 0);
    gzip_file("a.mrcs", "flipped.gz", "wb0");
    patch_file("flipped.gz", 5000, "flip", 4);
    UNREADABLE("flipped.gz", "damaged");
    gzip_file("a.mrcs", "cut.gz", "wb");
    cr_assert_eq(truncate("cut.gz", size_of("cut.gz") - 4), 0);
    UNREADABLE("cut.gz", "cut short");
    cr_assert_eq(truncate("a.mrcs", 5000), 0);
    gzip_file("a.mrcs", "short.gz", "wb");
    UNREADABLE("short.gz", "9216", "5000");
    put_mrc("a.mrc", header_of(8192, 8192, 8192, 2), NULL, 100);
    gzip_file("a.mrc", "boast.gz", "wb");
    UNREADABLE("boast.gz", "no more than");
    put_mrc("a.mrc", header_of(4, 4, 4, 2), NULL, 4 << 20);
    gzip_file("a.mrc", "long.gz", "wb");
    UNREADABLE("long.gz", "far more than the 1280");
}
