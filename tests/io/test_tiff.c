/* TIFF files as other programs write them, made here with libtiff. */
#include "tests/io/support.h"

#include <tiffio.h>
#include <unistd.h>

IO_SUITE(tiff);

enum { WIDTH = 37, HEIGHT = 21, PAGE = WIDTH * HEIGHT, TILE = 16, STRIP_ROWS = 8 };

typedef struct {
    int bits, format, compression, predictor;
    bool tiled;
} style;

static const style plain = {8, SAMPLEFORMAT_UINT, COMPRESSION_NONE, PREDICTOR_NONE, false};

/* Row 0 is the top. */
static double value_at(style how, int page, int x, int y) {
    const int count = page * 31 + x * 3 + y * 7;
    if (how.format == SAMPLEFORMAT_IEEEFP) {
        return count * 0.25 - 9;
    }
    const double step = how.bits > 8 ? ldexp(1, how.bits - 8) - 1 : 1;
    return how.bits == 4 ? count % 16
                         : (count % 255 - (how.format == SAMPLEFORMAT_INT ? 127 : 0)) * step;
}

static void store(style how, double value, uint8_t *row, int x) {
    const float single = (float)value;
    const int64_t whole = (int64_t)value;
    const void *from = how.format != SAMPLEFORMAT_IEEEFP ? (const void *)&whole
                       : how.bits == 32                  ? (const void *)&single
                                                         : &value;
    if (how.bits == 4) {
        row[x / 2] |= (uint8_t)(whole << (x % 2 == 0 ? 4 : 0));
    } else {
        memcpy(row + x * how.bits / 8, from, (size_t)how.bits / 8);
    }
}

static void begin_page(TIFF *file, style how) {
    TIFFSetField(file, TIFFTAG_IMAGEWIDTH, WIDTH);
    TIFFSetField(file, TIFFTAG_IMAGELENGTH, HEIGHT);
    TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, how.bits);
    TIFFSetField(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(file, TIFFTAG_COMPRESSION, how.compression);
    if (how.format != SAMPLEFORMAT_UINT) {
        TIFFSetField(file, TIFFTAG_SAMPLEFORMAT, how.format);
    }
    if (how.predictor != PREDICTOR_NONE) {
        TIFFSetField(file, TIFFTAG_PREDICTOR, how.predictor);
    }
    if (how.tiled) {
        TIFFSetField(file, TIFFTAG_TILEWIDTH, TILE);
    }
    TIFFSetField(file, how.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
                 how.tiled ? TILE : STRIP_ROWS);
}

static void end_page(TIFF *file, style how, int page) {
    const int width = how.tiled ? TILE : WIDTH, height = how.tiled ? TILE : STRIP_ROWS;
    const int row_bytes = (width * how.bits + 7) / 8;
    uint32_t index = 0;
    for (int top = 0; top < HEIGHT; top += height) {
        const int rows = how.tiled || top + height < HEIGHT ? height : HEIGHT - top;
        for (int left = 0; left < WIDTH; left += width, index++) {
            _Alignas(double) uint8_t block[WIDTH * TILE * sizeof(double)] = {0};
            for (int i = 0; i < rows * width; i++) {
                store(how, value_at(how, page, left + i % width, top + i / width),
                      block + i / width * row_bytes, i % width);
            }
            cr_assert_gt((how.tiled ? TIFFWriteEncodedTile
                                    : TIFFWriteEncodedStrip)(file, index, block, rows * row_bytes),
                         0);
        }
    }
    cr_assert(TIFFWriteDirectory(file));
}

static void put_tiff(const char *mode, style how, int pages) {
    TIFF *file = TIFFOpen("a.tif", mode);
    for (int page = 0; page < pages; page++) {
        begin_page(file, how);
        end_page(file, how, page);
    }
    TIFFClose(file);
}

/* For a page whose tags are changed before finish() writes it. */
static TIFF *start(void) {
    TIFF *file = TIFFOpen("a.tif", "w");
    begin_page(file, plain);
    return file;
}

static void finish(TIFF *file) {
    end_page(file, plain, 0);
    TIFFClose(file);
}

static void expect_pages(loaded file, style how, int pages, bool flipped) {
    float *expected = allocate((size_t)pages * PAGE * sizeof(float));
    for (int i = 0; i < pages * PAGE; i++) {
        const int y = i % PAGE / WIDTH;
        expected[i] = (float)value_at(how, i / PAGE, i % WIDTH, flipped ? HEIGHT - 1 - y : y);
    }
    expect_pixels(file, expected, pages * PAGE);
}

Test(tiff, every_sample_codec_layout_and_byte_order) {
    const int samples[][2] = {
        {4, SAMPLEFORMAT_UINT},  {8, SAMPLEFORMAT_UINT},    {8, SAMPLEFORMAT_INT},
        {16, SAMPLEFORMAT_UINT}, {16, SAMPLEFORMAT_INT},    {32, SAMPLEFORMAT_UINT},
        {32, SAMPLEFORMAT_INT},  {32, SAMPLEFORMAT_IEEEFP}, {64, SAMPLEFORMAT_IEEEFP}};
    const int codecs[] = {COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE,
                          COMPRESSION_PACKBITS};
    const char *modes[] = {"wl", "wb", "w8l", "w8b"};
    for (size_t i = 0; i < COUNT_OF(samples) * 32; i++) {
        style how = {samples[i / 32][0], samples[i / 32][1], codecs[i % 4], PREDICTOR_NONE,
                     i / 16 % 2 != 0};
        if (how.compression == COMPRESSION_LZW && how.bits > 4 && how.bits < 64) {
            /* Some releases of libtiff write the floating-point predictor wrongly in big-endian
             * files. */
            const bool real = how.format == SAMPLEFORMAT_IEEEFP && i / 4 % 2 == 0;
            how.predictor = real ? PREDICTOR_FLOATINGPOINT : PREDICTOR_HORIZONTAL;
        }
        put_tiff(modes[i / 4 % 4], how, 3);
        expect_pages(load("a.tif", NULL), how, 3, true);
        expect_pages(load("a.tif", READ_OPTIONS(.no_flip = 1)), how, 3, false);
    }
}

Test(tiff, compressed_pages_are_read_in_any_order_from_many_threads) {
    const style how = {16, SAMPLEFORMAT_UINT, COMPRESSION_LZW, PREDICTOR_HORIZONTAL, false};
    put_tiff("w", how, 500);
    const loaded file = load("a.tif", NULL);
    expect_pages(file, how, 500, true);
    for (int images = 1; images <= 7; images += 3) {
        expect_any_range(file, images);
    }
}

Test(tiff, pages_at_uneven_steps) {
    TIFF *file = TIFFOpen("a.tif", "w");
    for (int page = 0; page < 4; page++) {
        begin_page(file, plain);
        TIFFSetField(file, TIFFTAG_IMAGEDESCRIPTION, text_of("%*d", 10 + page * page * 10, page));
        end_page(file, plain, page);
    }
    TIFFClose(file);
    expect_pages(load("a.tif", NULL), plain, 4, true);
}

Test(tiff, a_file_cut_anywhere_is_refused) {
    for (int compressed = 0; compressed < 2; compressed++) {
        put_tiff("w",
                 (style){8, SAMPLEFORMAT_UINT, compressed ? COMPRESSION_LZW : COMPRESSION_NONE,
                         PREDICTOR_NONE, false},
                 3);
        for (int64_t size = size_of("a.tif") - 1; size >= 4; size--) {
            if (truncate("a.tif", size) != 0 || try_open("a.tif", NULL) != CRK_ERROR_FORMAT ||
                strstr(crk_last_error(), "cut short") == NULL) {
                cr_assert_fail("at %ld bytes: %s", size, crk_last_error());
            }
        }
    }
}

Test(tiff, damaged_or_lost_pixels_are_an_error) {
    put_tiff("w", (style){8, SAMPLEFORMAT_UINT, COMPRESSION_ADOBE_DEFLATE, PREDICTOR_NONE, false},
             2);
    const loaded file = load("a.tif", NULL);
    patch_file("a.tif", 8, "\xff\xff\xff\xff\xff\xff\xff\xff", 8);
    REFUSED(crk_reader_read(file.reader, 0, 1, file.pixels), CRK_ERROR_FORMAT, "a.tif", "page 1");
    OK(crk_reader_read(file.reader, 1, 1, file.pixels));
    cr_assert_eq(truncate("a.tif", size_of("a.tif") - 60), 0);
    REFUSED(crk_reader_read(file.reader, 1, 1, file.pixels), CRK_ERROR_FORMAT, "a.tif", "page 2");
}

Test(tiff, a_page_of_another_type_is_named) {
    put_tiff("w", plain, 2);
    put_tiff("a", (style){16, SAMPLEFORMAT_INT, COMPRESSION_NONE, PREDICTOR_NONE, false}, 1);
    UNREADABLE("a.tif", "page 3", "int16", "uint8");
}

/* Sets a tag of the first page to a small value in place, as libtiff would not. */
static void forge(uint16_t tag, uint16_t value) {
    size_t size = 0;
    const char *bytes = get_file("a.tif", &size);
    const char *entry =
        memmem(bytes + 8 + PAGE, size - 8 - PAGE, (uint16_t[]){tag, TIFF_SHORT, 1, 0}, 8);
    cr_assert_not_null(entry);
    patch_file("a.tif", entry + 8 - bytes, &value, sizeof value);
}

Test(tiff, what_is_not_read_is_named) {
    const struct {
        uint16_t tag, value;
        const char *words;
    } cases[] = {{TIFFTAG_COMPRESSION, 65001, "EER"},
                 {TIFFTAG_COMPRESSION, 40000, "compression 40000"},
                 {TIFFTAG_BITSPERSAMPLE, 12, "12-bit unsigned"},
                 {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB, "colour"},
                 {TIFFTAG_IMAGEWIDTH, 60000, "cut short"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_tiff("wl", plain, 1);
        forge(cases[i].tag, cases[i].value);
        UNREADABLE("a.tif", cases[i].words);
    }
    uint16_t greys[256] = {0};
    TIFF *file = start();
    TIFFSetField(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE);
    TIFFSetField(file, TIFFTAG_COLORMAP, greys, greys, greys);
    finish(file);
    UNREADABLE("a.tif", "palette");
}

Test(tiff, oddities_are_read_as_stored_with_a_warning) {
    TIFF *made = start();
    TIFFSetField(made, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE);
    TIFFSetField(made, TIFFTAG_ORIENTATION, ORIENTATION_BOTLEFT);
    finish(made);
    const loaded file = load("a.tif", NULL);
    expect_pages(file, plain, 1, true);
    MENTIONS(crk_reader_warning(file.reader, 0), "orientation 4", "--no-flip");
    MENTIONS(crk_reader_warning(file.reader, 1), "min-is-white");
}

Test(tiff, pixel_sizes) {
    const struct {
        int unit;
        double resolution;
        const char *description;
        double size;
    } cases[] = {{RESUNIT_CENTIMETER, 5e7, "", 2},
                 {RESUNIT_INCH, 1.27e8, "", 2},
                 {RESUNIT_INCH, 72, "", 0},
                 {RESUNIT_NONE, 4, "", 0},
                 {RESUNIT_NONE, 4, "ImageJ=1.53\nunit=nm\n", 2.5},
                 {RESUNIT_NONE, 4, "ImageJ=1.53\r\nunit=\\u00B5m\r\n", 2500},
                 {RESUNIT_NONE, 4, "ImageJ=1.53\nunit=\xc3\x85", 0.25},
                 {RESUNIT_NONE, 4, "ImageJ=1.53\ntunit=nm\nunit=pixel\n", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TIFF *file = start();
        TIFFSetField(file, TIFFTAG_RESOLUTIONUNIT, cases[i].unit);
        TIFFSetField(file, TIFFTAG_XRESOLUTION, cases[i].resolution);
        TIFFSetField(file, TIFFTAG_IMAGEDESCRIPTION, cases[i].description);
        finish(file);
        NEAR(inspect("a.tif", NULL).info.pixel_size, cases[i].size, 1e-6 * cases[i].size);
    }
}

Test(tiff, imagej_hides_the_pages_of_a_large_file) {
    enum { PAGES = 3000000, FIRST = 512 };
    const char description[] = "ImageJ=1.53t\nimages=3000000\n";
    const uint32_t tags[][3] = {{256, 1, WIDTH},
                                {257, 1, HEIGHT},
                                {258, 1, 16},
                                {262, 1, 1},
                                {270, sizeof description, 256},
                                {273, 1, FIRST},
                                {279, 1, 2 * PAGE}};
    put_file("a.tif", "MM\0*\0\0\0\x08\0\x07", 10);
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        uint32_t entry[] = {tags[i][0] << 16 | (tags[i][1] == 1 ? TIFF_LONG : TIFF_ASCII),
                            tags[i][1], tags[i][2]};
        reverse_bytes(entry, 3, 4);
        patch_file("a.tif", 10 + 12 * (int64_t)i, entry, sizeof entry);
    }
    patch_file("a.tif", 256, description, sizeof description);
    const style how = {.bits = 16, .format = SAMPLEFORMAT_UINT};
    uint8_t last[2 * PAGE];
    for (int i = 0; i < PAGE; i++) {
        store(how, value_at(how, 0, i % WIDTH, i / WIDTH), last, i);
    }
    reverse_bytes(last, PAGE, 2);
    patch_file("a.tif", FIRST + (PAGES - 1) * (int64_t)sizeof last, last, sizeof last);
    cr_assert(size_of("a.tif") > (int64_t)1 << 32 && inspect("a.tif", NULL).info.count == PAGES);
    expect_pages(load("3000000@a.tif", NULL), how, 1, true);
    cr_assert_eq(truncate("a.tif", size_of("a.tif") - 1), 0);
    UNREADABLE("a.tif", "3000000 images", "2999999");
}

Test(tiff, packed_movies_are_unpacked_on_request) {
    for (int tiled = 0; tiled < 2; tiled++) {
        put_tiff("wb", (style){8, SAMPLEFORMAT_UINT, COMPRESSION_NONE, PREDICTOR_NONE, tiled}, 1);
        const loaded bytes = load("a.tif", NULL),
                     nibbles = load("a.tif", READ_OPTIONS(.unpack_4bit = 1));
        cr_assert_eq(nibbles.info.shape.nx, 2 * WIDTH);
        for (int i = 0; i < PAGE; i++) {
            cr_assert_eq(nibbles.pixels[2 * i] + 16 * nibbles.pixels[2 * i + 1], bytes.pixels[i]);
        }
    }
    (void)save("k2.tif",
               WRITE_OPTIONS(.shape = {3710, 7676, 1}, .count = 1, .type = CRK_PIXEL_UINT8), NULL);
    MENTIONS(crk_reader_warning(inspect("k2.tif", NULL).reader, 0), "--unpack-4bit");
}

Test(tiff, what_we_write_has_its_top_row_first) {
    (void)save("a.tif",
               WRITE_OPTIONS(.shape = {2, 2, 1}, .count = 1, .pixel_size = 2, .label = "ours"),
               (float[]){1, 2, 3, 4});
    TIFF *file = TIFFOpen("a.tif", "r");
    float stored[4], resolution = 0;
    uint16_t unit = 0;
    cr_assert(!TIFFIsBigTIFF(file) &&
              TIFFReadEncodedStrip(file, 0, stored, sizeof stored) == sizeof stored);
    cr_assert_arr_eq(stored, ((float[]){3, 4, 1, 2}), sizeof stored);
    cr_assert(TIFFGetField(file, TIFFTAG_RESOLUTIONUNIT, &unit) && unit == RESUNIT_CENTIMETER);
    cr_assert(TIFFGetField(file, TIFFTAG_YRESOLUTION, &resolution) && resolution == 5e7F);
    TIFFClose(file);
    cr_assert_str_eq(crk_reader_label(inspect("a.tif", NULL).reader, 0), "ours");
}
