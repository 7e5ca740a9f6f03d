/* Any bytes as a table of micrographs and, after a form feed, as their coordinates or particles.
 * What is accepted must be written as a particle table of as many rows. The first byte picks the
 * options. */
#include "tests/fuzz/fuzz.h"

#include <math.h>

static void make_micrographs(void) {
    static const float pixels[64 * 48];
    static int made;
    for (; made < 2; made++) {
        const crk_write_options options = crk_write_options_of((crk_shape){64, 48, 1}, 1);
        crk_writer *writer = NULL;
        OK(crk_writer_create(&writer, made == 0 ? "a.mrc" : "b.mrc", &options));
        OK(crk_writer_write(writer, 0, 1, pixels));
        OK(crk_writer_commit(writer));
        crk_writer_close(writer);
    }
}

static crk_pick_options options_of(unsigned choices, const uint8_t *data, size_t size) {
    static const char *const names[] = {"a.star", "a.box", "a.txt", "a.star"};
    const char *name = names[choices & 3];
    put_file(name, data, size);
    crk_pick_options options = crk_pick_options_of(8);
    options.helix = (choices & 4) != 0;
    if ((choices & 3) == 3) {
        options.particles = name;
        options.recenter = (choices & 8) != 0;
        options.micrograph_ctfs = (choices & 16) != 0;
        options.center_in_pixels = 1;
        options.center[0] = choices & 32;
    } else {
        *(choices & 8 ? &options.coordinates : &options.suffix) = name + !(choices & 8);
        options.segment_step = options.helix && choices & 16 ? 9 : 0;
    }
    return options;
}

static void check_rows(const crk_star *star, const crk_star_info *info) {
    for (int64_t i = 0; i < info->rows; i++) {
        crk_star_row row = {.size = sizeof row};
        OK(crk_star_get_row(star, i, &row));
        CHECK(isfinite(row.x) && isfinite(row.y) && row.pixel_size > 0 && row.box == 8);
    }
    crk_ctf *ctfs = calloc((size_t)info->rows, sizeof *ctfs);
    const crk_status status = crk_star_read_ctfs(star, ctfs);
    if (status != CRK_OK) {
        CHECK_REFUSAL(status, "m.star");
    }
    free(ctfs);
}

static void write_and_read(const crk_star *star, const crk_star_info *info) {
    crk_star_target *targets = calloc((size_t)info->stacks, sizeof *targets);
    CHECK(targets != NULL);
    for (int64_t i = 0; i < info->stacks; i++) {
        targets[i] = crk_star_target_of("new.mrcs");
    }
    crk_output *output = NULL;
    crk_star *copy = NULL;
    crk_star_info again = {.size = sizeof again};
    OK(crk_output_create(&output, "copy.out"));
    OK(crk_star_write(star, targets, (size_t)info->stacks, output));
    OK(crk_output_commit(output));
    OK(crk_star_open(&copy, "copy.out", NULL));
    OK(crk_star_get_info(copy, &again));
    CHECK(again.rows == info->rows && again.optics_groups == info->optics_groups);
    crk_star_close(copy);
    crk_output_close(output);
    free(targets);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* Without a slash, a name in the tables stays within the fuzzer's own folder. */
    const uint8_t *end = data + size, *feed = size > 0 ? memchr(data + 1, '\f', size - 1) : NULL;
    if (feed == NULL || memchr(data + 1, '/', size - 1) != NULL) {
        return 0;
    }
    make_micrographs();
    put_file("m.star", data + 1, (size_t)(feed - data - 1));
    const crk_pick_options options = options_of(data[0], feed + 1, (size_t)(end - feed - 1));
    crk_star *star = NULL;
    const crk_status status = crk_star_open_picks(&star, "m.star", NULL, &options);
    CHECK(status == CRK_OK || status == CRK_ERROR_FORMAT || status == CRK_ERROR_FILE);
    if (status == CRK_OK) {
        crk_star_info info = {.size = sizeof info};
        OK(crk_star_get_info(star, &info));
        check_rows(star, &info);
        write_and_read(star, &info);
    }
    crk_star_close(star);
    return 0;
}
