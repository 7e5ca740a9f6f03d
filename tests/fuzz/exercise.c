#include "tests/fuzz/fuzz.h"

#include <math.h>

enum { MOST_PIXELS = 1 << 16 };

static float pixels[MOST_PIXELS], again[MOST_PIXELS];

static void copy_and_compare(const crk_reader *reader, const crk_file_info *info, int64_t count,
                             unsigned choices) {
    const char *path = choices & 16 ? "copy.tif" : "copy.mrc";
    crk_write_options options = crk_write_options_of(info->shape, info->count);
    options.like = reader;
    options.label = "a copy";
    if (choices & 32) {
        options.resized = (crk_shape){6, 6, info->shape.nz > 1 ? 6 : 1};
    }
    crk_writer *writer = NULL;
    OK(crk_writer_create(&writer, path, &options));
    OK(crk_writer_write(writer, 0, info->count, pixels));
    OK(crk_writer_commit(writer));
    crk_writer_close(writer);

    crk_reader *copy = NULL;
    crk_read_options as_stack = crk_default_read_options();
    as_stack.layout = CRK_LAYOUT_STACK;
    OK(crk_reader_open(&copy, path, &as_stack));
    CHECK(crk_reader_warning(copy, 0) == NULL);
    OK(crk_reader_read(copy, 0, info->stored.nz, again));
    CHECK(memcmp((const void *)pixels, (const void *)again, (size_t)count * sizeof(float)) == 0);
    crk_reader_close(copy);
}

static void use(crk_reader *reader, unsigned choices) {
    crk_file_info info = {.size = sizeof info};
    OK(crk_reader_info(reader, &info));
    CHECK(info.count > 0 && info.count * info.shape.nz == info.stored.nz);
    CHECK(isfinite(info.pixel_size) && info.pixel_size >= 0);
    for (uint32_t need = CRK_NEED_LAYOUT; need <= CRK_NEED_EVEN_GRID; need *= 2) {
        (void)crk_reader_require(reader, need);
    }
    const int64_t section = info.stored.nx * info.stored.ny;
    if (section > MOST_PIXELS / info.stored.nz || info.stored.nz > 256) {
        return;
    }
    const crk_status status = crk_reader_read(reader, 0, info.count, pixels);
    if (status == CRK_OK) {
        copy_and_compare(reader, &info, section * info.stored.nz, choices);
        (void)crk_reader_read_mask(reader, reader, info.stored, again);
    } else {
        CHECK(info.format == CRK_FORMAT_TIFF); /* only its pixels can turn out to be damaged */
    }
}

void exercise_images(const char *path, unsigned choices) {
    crk_read_options options = crk_default_read_options();
    options.layout = (crk_layout)(choices % 4 % 3);
    options.no_flip = (choices & 4) != 0;
    options.unpack_4bit = (choices & 8) != 0;
    crk_reader *reader = NULL;
    const crk_status status = crk_reader_open(&reader, path, &options);
    if (status == CRK_OK) {
        use(reader, choices);
    } else {
        CHECK_REFUSAL(status, path);
    }
    crk_reader_close(reader);
}
