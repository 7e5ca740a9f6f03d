/* program FILES SCRATCH
 *
 * Written against release 1.0, and never to be edited. It is built with that release's headers and
 * with today's, linked to today's library, and must get from the files that 1.0 read the pixels
 * that 1.0 wrote. */
#include <cryokern.h>
#include <cryokern_io.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIDE = 16, PIXELS = SIDE * SIDE, IMAGES = 3, STEPS = 3, ALL = IMAGES * PIXELS };

#define REQUIRE(holds) require((holds), #holds)
static void require(int holds, const char *what) {
    if (!holds) {
        (void)fprintf(stderr, "failed: %s (last error: %s)\n", what, crk_last_error());
        abort();
    }
}

static void read_stack(const char *path, float *pixels) {
    const crk_read_options options = crk_default_read_options();
    crk_file_info file = {.size = sizeof file};
    crk_reader *reader = NULL;
    REQUIRE(crk_reader_open(&reader, path, &options) == CRK_OK);
    REQUIRE(crk_reader_info(reader, &file) == CRK_OK);
    REQUIRE(file.count == IMAGES && file.shape.nx == SIDE && fabs(file.pixel_size - 2) < 1e-6);
    REQUIRE(crk_reader_read(reader, 0, IMAGES, pixels) == CRK_OK);
    crk_reader_close(reader);
}

static void require_close(const float *found, const char *path, double tolerance) {
    float written[ALL];
    read_stack(path, written);
    for (int i = 0; i < ALL; i++) {
        REQUIRE(fabsf(found[i] - written[i]) <= tolerance);
    }
}

static void process(const float *input, float *output) {
    const crk_shape shape = {SIDE, SIDE, 1};
    const crk_step steps[STEPS] = {crk_step_round(CRK_STEP_LOWPASS, crk_shell(shape, 2, 8), 2),
                                   crk_step_normalize(5), crk_step_mask(5, 2)};
    /* What follows the struct is the caller's, and must be neither read nor written. */
    struct {
        crk_options options;
        int32_t beyond[4];
    } padded = {crk_default_options(), {-1, -1, -1, -1}};
    crk_plan *plan = NULL;
    REQUIRE(crk_plan_create(&plan, shape, steps, STEPS, &padded.options) == CRK_OK);
    crk_result results[IMAGES * STEPS];
    crk_batch batch = crk_batch_of(input, output, IMAGES);
    batch.results = results;
    REQUIRE(crk_run(plan, &batch) == CRK_OK && crk_finish(plan, NULL) == CRK_OK);
    crk_summary summary = {.size = sizeof summary};
    REQUIRE(crk_plan_summary(plan, STEPS - 1, &summary) == CRK_OK);
    REQUIRE(summary.images == IMAGES && summary.expected.inside == 81);
    REQUIRE(results[IMAGES * STEPS - 1].coverage.inside == 81 && results[1].residual > 0);
    crk_plan_destroy(plan);
}

static void write_stack(const char *path, const float *pixels) {
    crk_write_options options = crk_write_options_of((crk_shape){SIDE, SIDE, 1}, IMAGES);
    options.pixel_size = 2;
    crk_writer *writer = NULL;
    REQUIRE(crk_writer_create(&writer, path, &options) == CRK_OK);
    REQUIRE(crk_writer_write(writer, 0, IMAGES, pixels) == CRK_OK);
    REQUIRE(crk_writer_commit(writer) == CRK_OK);
    crk_writer_close(writer);
}

static void read_particles(const char *path, float *pixels) {
    crk_star *star = NULL;
    REQUIRE(crk_star_open(&star, path, NULL) == CRK_OK);
    for (int64_t i = 0; i < IMAGES; i++) {
        crk_star_row row = {.size = sizeof row};
        crk_reader *reader = NULL;
        REQUIRE(crk_star_get_row(star, i, &row) == CRK_OK);
        REQUIRE(crk_star_open_stack(star, row.stack, NULL, &reader) == CRK_OK);
        REQUIRE(crk_reader_read(reader, row.image, 1, pixels + i * PIXELS) == CRK_OK);
        crk_reader_close(reader);
    }
    crk_star_close(star);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3 && chdir(argv[1]) == 0);
    float input[ALL];
    float output[ALL];
    read_stack("in.mrcs", input);
    process(input, output);
    require_close(output, "out.mrcs", 1e-5);
    require_close(output, "out.tif", 1e-5);
    require_close(output, "half.mrcs", 4e-3);
    write_stack(argv[2], output);
    require_close(output, argv[2], 0);
    read_particles("out.star", output);
    require_close(output, "out.mrcs", 0);
    REQUIRE(crk_soft_mask(input, (crk_shape){SIDE, SIDE, 1}, IMAGES, 5, 2) == CRK_OK);
    require_close(input, "masked.mrcs", 1e-5);
    printf("%s works with cryokern %s\n", argv[0], crk_version());
    return EXIT_SUCCESS;
}
