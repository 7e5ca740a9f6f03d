/* Any bytes as a cryoSPARC table, and after a second magic string as its passthrough file. What is
 * accepted must be written, and read back as the same rows. No stack is opened. */
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <unistd.h>

enum { NAME_BYTES = 32, MOST_BYTES = 1 << 14 };

/* Both inputs' names begin so. */
#define INPUT "input"

static crk_star_row row_at(const crk_star *table, int64_t index) {
    crk_star_row row = {.size = sizeof row};
    OK(crk_star_get_row(table, index, &row));
    return row;
}

static crk_ctf *ctfs_of(const crk_star *table, int64_t rows) {
    crk_ctf *ctfs = calloc((size_t)rows, sizeof *ctfs);
    CHECK(ctfs != NULL);
    const crk_status status = crk_star_read_ctfs(table, ctfs);
    if (status == CRK_OK) {
        return ctfs;
    }
    CHECK_REFUSAL(status, ".cs");
    free(ctfs);
    return NULL;
}

/* A `scale` of 0 stands for a subset, whose rows name the images that they did. */
static void compare(const crk_star *table, const crk_star_info *info, const uint8_t *keep,
                    double scale) {
    crk_star *copy = NULL;
    crk_star_info again = {.size = sizeof again};
    OK(crk_star_open(&copy, "copy.cs", NULL));
    OK(crk_star_get_info(copy, &again));
    crk_ctf *old_ctfs = ctfs_of(table, info->rows), *new_ctfs = ctfs_of(copy, again.rows);
    int64_t kept = 0;
    for (int64_t i = 0; i < info->rows; i++) {
        if (!keep[i]) {
            continue;
        }
        const crk_star_row before = row_at(table, i), after = row_at(copy, kept);
        CHECK(scale == 0 ? after.image == before.image
                         : after.image == before.position && after.stack == before.stack);
        CHECK(after.optics_group == before.optics_group);
        CHECK(after.psi == before.psi || (isnan(after.psi) && isnan(before.psi)));
        if (before.pixel_size > 0.01 && before.pixel_size < 1e4) {
            CHECK(after.pixel_size * (scale == 0 ? 1 : scale) == before.pixel_size);
        }
        CHECK(old_ctfs == NULL ||
              (new_ctfs != NULL && new_ctfs[kept].defocus_u == old_ctfs[i].defocus_u));
        kept++;
    }
    CHECK(again.rows == kept && again.columns == info->columns);
    free(old_ctfs);
    free(new_ctfs);
    crk_star_close(copy);
}

static crk_status write_all(const crk_star *table, int64_t stacks, double scale,
                            crk_output *output) {
    crk_star_target *targets = calloc((size_t)stacks, sizeof *targets);
    char *names = calloc((size_t)stacks, NAME_BYTES);
    CHECK(targets != NULL && names != NULL);
    for (int64_t i = 0; i < stacks; i++) {
        (void)snprintf(names + i * NAME_BYTES, NAME_BYTES, "new/%d", (int)i);
        targets[i] = crk_star_target_of(names + i * NAME_BYTES);
        targets[i].scale = scale;
        targets[i].box = scale == 1 ? 0 : 64;
        targets[i].inverted = 1;
    }
    const crk_status status = crk_star_write(table, targets, (size_t)stacks, output);
    free(names);
    free(targets);
    return status;
}

static void rewrite(const crk_star *table, double scale) {
    crk_star_info info = {.size = sizeof info};
    OK(crk_star_get_info(table, &info));
    uint8_t *keep = malloc((size_t)info.rows);
    CHECK(keep != NULL);
    for (int64_t i = 0; i < info.rows; i++) {
        keep[i] = scale != 0 || i % 2 == 0;
    }
    crk_output *output = NULL;
    OK(crk_output_create(&output, "copy.cs"));
    const crk_status status = scale == 0 ? crk_star_write_rows(table, keep, output)
                                         : write_all(table, info.stacks, scale, output);
    if (status == CRK_OK) {
        OK(crk_output_commit(output));
        compare(table, &info, keep, scale);
    } else {
        CHECK_REFUSAL(status, INPUT);
        CHECK(scale != 1); /* only a resize, or a path that has grown too long, can be refused */
    }
    crk_output_close(output);
    free(keep);
}

/* Most changes to a header also change the length that it calls for, which would end the trial
 * there. So the file is given the length that the refusal names, and opened again. */
static crk_status open_mended(crk_star **table, const crk_star_options *options) {
    static const char words[] = "its header calls for ";
    const crk_status status = crk_star_open_with(table, INPUT ".cs", options);
    const char *said = status == CRK_OK ? NULL : strstr(crk_last_error(), words);
    const long long bytes = said == NULL ? 0 : strtoll(said + strlen(words), NULL, 10);
    if (bytes <= 0 || bytes > MOST_BYTES) {
        return status;
    }
    CHECK(truncate(INPUT ".cs", bytes) == 0);
    return crk_star_open_with(table, INPUT ".cs", options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *second = size == 0 ? NULL : memmem(data + 1, size - 1, "\x93NUMPY", 6);
    const size_t first_size = second == NULL ? size : (size_t)(second - data);
    crk_star_options options = crk_default_star_options();
    put_file(INPUT ".cs", data, first_size);
    if (second != NULL) {
        options.passthrough = INPUT "2.cs";
        put_file(options.passthrough, second, size - first_size);
    }
    crk_star *table = NULL;
    const crk_status status = open_mended(&table, &options);
    if (status == CRK_OK) {
        for (int halves = 0; halves <= 2; halves++) {
            rewrite(table, halves / 2.0);
        }
    } else {
        CHECK_REFUSAL(status, INPUT);
    }
    crk_star_close(table);
    return 0;
}
