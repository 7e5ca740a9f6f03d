#include "tests/cli/images.h"

#include <stdlib.h>
#include <sys/stat.h>

static images blank(crk_shape shape, int64_t count, double pixel_size) {
    images made = {shape, count, pixel_size, NULL};
    made.pixels = keep(calloc((size_t)pixel_count(made), sizeof *made.pixels));
    return made;
}

images pattern(crk_shape shape, int64_t count, double pixel_size) {
    const images made = blank(shape, count, pixel_size);
    for (int64_t i = 0; i < pixel_count(made); i++) {
        const int64_t x = i % shape.nx;
        const int64_t y = i / shape.nx % shape.ny;
        const int64_t z = i / shape.nx / shape.ny % shape.nz;
        const int64_t scale = i / shape.nx / shape.ny / shape.nz + 1;
        made.pixels[i] =
            (float)scale * ((float)((7 * x + 13 * y + 29 * z) % 17) + (float)x / 4 - (float)y / 8);
    }
    return made;
}

static void check(crk_status status) {
    cr_assert_eq(status, CRK_OK, "%s", crk_last_error());
}

void save(const char *path, images saved) {
    crk_write_options options = crk_write_options_of(saved.shape, saved.count);
    options.pixel_size = saved.pixel_size;
    crk_writer *writer = NULL;
    check(crk_writer_create(&writer, path, &options));
    check(crk_writer_write(writer, 0, saved.count, saved.pixels));
    check(crk_writer_commit(writer));
    crk_writer_close(writer);
}

static images read_and_close(crk_reader *reader) {
    crk_file_info file = {.size = sizeof file};
    check(crk_reader_info(reader, &file));
    const images read = blank(file.shape, file.count, file.pixel_size);
    check(crk_reader_read(reader, 0, read.count, read.pixels));
    crk_reader_close(reader);
    return read;
}

images load(const char *path) {
    crk_reader *reader = NULL;
    check(crk_reader_open(&reader, path, NULL));
    return read_and_close(reader);
}

int64_t pixel_count(images all) {
    return all.count * all.shape.nx * all.shape.ny * all.shape.nz;
}

images image_of(images all, int64_t index) {
    cr_assert_lt(index, all.count);
    all.count = 1;
    all.pixels += index * pixel_count(all);
    return all;
}

float *pixel_of(images all, int64_t index, int64_t x, int64_t y) {
    return &image_of(all, index).pixels[y * all.shape.nx + x];
}

double mean_square(images all) {
    double sum = 0;
    for (int64_t i = 0; i < pixel_count(all); i++) {
        sum += (double)all.pixels[i] * all.pixels[i];
    }
    return sum / (double)pixel_count(all);
}

images through(images input, const crk_step *steps, size_t step_count) {
    crk_options options = crk_default_options();
    options.backend = CRK_BACKEND_CPU;
    options.threads = 1;
    crk_plan *plan = NULL;
    check(crk_plan_create(&plan, input.shape, steps, step_count, &options));
    const images output = blank(crk_plan_output_shape(plan), input.count, 0);
    const crk_batch batch = crk_batch_of(input.pixels, output.pixels, input.count);
    check(crk_run(plan, &batch));
    crk_plan_destroy(plan);
    return output;
}

bool same_pixels(images a, images b) {
    bool same = a.count == b.count && memcmp(&a.shape, &b.shape, sizeof a.shape) == 0;
    for (int64_t i = 0; same && i < pixel_count(a); i++) {
        same = a.pixels[i] == b.pixels[i];
    }
    return same;
}

void make_project(void) {
    cr_assert_eq(shell("mkdir in; for s in 0 1 2 3 4; do cryokern simulate in/$s.mrcs --count %d "
                       "--box 32 --seed $s || exit; done",
                       PROJECT_IMAGES)
                     .status,
                 0);
    const char *text = "data_optics\nloop_\n_rlnOpticsGroup\n_rlnImagePixelSize\n_rlnImageSize\n"
                       "1 2.0 32\n\ndata_particles\nloop_\n_rlnImageName\n_rlnOpticsGroup\n"
                       "_rlnAnglePsiPrior\n";
    for (int row = 0; row < PROJECT_STACKS * PROJECT_IMAGES; row++) {
        text = text_of("%s%d@in/%d.mrcs 1 %d\n", text, PROJECT_IMAGES - row / PROJECT_STACKS,
                       row % PROJECT_STACKS, 7 * row);
    }
    write_text("in.star", text);
}

void make_micrographs(void) {
    const char *text =
        "data_optics\nloop_\n_rlnOpticsGroup\n_rlnMicrographPixelSize\n_rlnVoltage\n"
        "_rlnSphericalAberration\n_rlnAmplitudeContrast\n1 2 300 2.7 0.1\n2 2 200 2 0.1\n"
        "\ndata_micrographs\nloop_\n_rlnMicrographName\n_rlnOpticsGroup\n"
        "_rlnDefocusU\n_rlnDefocusV\n_rlnDefocusAngle\n";
    cr_assert_eq(mkdir("mics", 0700), 0);
    unsigned short state[3] = {0};
    for (int i = 0; i < MICROGRAPHS; i++) {
        const images micrograph = blank((crk_shape){96, 80, 1}, 1, 2);
        for (int64_t at = 0; at < pixel_count(micrograph); at++) {
            micrograph.pixels[at] = (float)(i + 4 * erand48(state));
        }
        save(text_of("mics/%d.mrc", i), micrograph);
        const char *points = "";
        for (int box = 0; box < MICROGRAPH_BOXES; box++) {
            points = text_of("%s%d %d\n", points, 5 + 10 * box, 20 + 5 * box + i);
        }
        write_text(text_of("mics/%d.txt", i), points);
        text = text_of("%smics/%d.mrc %d %d 9500 30\n", text, i, 1 + i % 2, 10000 + 1000 * i);
    }
    write_text("m.star", text);
}

static images particle_of(const crk_star *star, int64_t index) {
    crk_star_row row = {.size = sizeof row};
    crk_reader *reader = NULL;
    check(crk_star_get_row(star, index, &row));
    check(crk_star_open_stack(star, row.stack, NULL, &reader));
    return image_of(read_and_close(reader), row.image < 0 ? 0 : row.image);
}

void expect_same_particles(const char *a, const char *b) {
    crk_star *stars[2] = {NULL, NULL};
    crk_star_info infos[2] = {{.size = sizeof *infos}, {.size = sizeof *infos}};
    for (int i = 0; i < 2; i++) {
        check(crk_star_open(&stars[i], i == 0 ? a : b, NULL));
        check(crk_star_get_info(stars[i], &infos[i]));
    }
    cr_assert(infos[0].rows > 0 && infos[0].rows == infos[1].rows);
    for (int64_t row = 0; row < infos[0].rows; row++) {
        cr_expect(same_pixels(particle_of(stars[0], row), particle_of(stars[1], row)),
                  "row %d of %s and %s differs", (int)row + 1, a, b);
    }
    crk_star_close(stars[0]);
    crk_star_close(stars[1]);
}
