/* Files over 4 GiB, of which only the ends take up space, and memory that stays flat. */
#include "host/io/writer.h"
#include "tests/io/support.h"

#include <sys/resource.h>

IO_SUITE(large);

enum { SIDE = 256, IMAGE = SIDE * SIDE, IMAGES = 17000 };

static long peak_kilobytes(void) {
    struct rusage usage;
    cr_assert_eq(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss;
}

Test(large, both_formats_reach_past_4_gib) {
    const float *pixels = random_pixels(2 * IMAGE, -1, 1);
    const char *names[] = {"a.mrcs", "a.tif"};
    for (int i = 0; i < 2; i++) {
        crk_writer *writer =
            create(names[i], crk_write_options_of((crk_shape){SIDE, SIDE, 1}, IMAGES));
        OK(crk_writer_write(writer, IMAGES - 1, 1, pixels + IMAGE));
        OK(crk_writer_write(writer, 0, 1, pixels));
        /* The images between stay a hole, to spare the disk. */
        crk_written_add_range(&writer->totals, 1, IMAGES - 2);
        OK(crk_writer_commit(writer));
        cr_assert_gt(size_of(names[i]), (int64_t)1 << 32);
        cr_assert_eq(inspect(names[i], NULL).info.count, IMAGES);
        expect_pixels(load(text_of("1@%s", names[i]), NULL), pixels, IMAGE);
        expect_pixels(load(text_of("%d@%s", IMAGES, names[i]), NULL), pixels + IMAGE, IMAGE);
    }
    cr_assert_arr_eq(header_in("a.tif").bytes, "II+", 4);
}

Test(large, memory_does_not_grow_with_the_images) {
    enum { COUNT = 300000 };
    float pixels[64] = {0};
    crk_writer *writer = create("a.mrcs", crk_write_options_of((crk_shape){8, 8, 1}, COUNT));
    const long before = peak_kilobytes();
    int failures = 0;
    for (int i = 0; i < COUNT; i++) {
        const int image = i % (COUNT / 2) * 2 + i / (COUNT / 2); /* the even ones first */
        pixels[0] = (float)image;
        failures += crk_writer_write(writer, image, 1, pixels) != CRK_OK;
    }
    OK(crk_writer_commit(writer));
    crk_reader *reader = inspect("a.mrcs", NULL).reader;
    for (int i = 0; i < COUNT; i++) {
        failures += crk_reader_read(reader, i, 1, pixels) != CRK_OK || pixels[0] != (float)i;
    }
    cr_assert_eq(failures, 0);
    cr_assert_lt(peak_kilobytes() - before, 2048);
}
