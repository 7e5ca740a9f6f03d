#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "cli/commands/commands.h"
#include "cli/commands/phantom.h"
#include "cli/limits.h"
#include "cli/options/flags.h"
#include "cli/output/temporary.h"
#include "cli/run/job.h"
#include "cli/run/progress.h"

enum { DEFAULT_COUNT = 100, DEFAULT_SIDE = 128 };
static const double default_pixel_size = 2;
static const double default_particle_noise = 0.5;
static const double default_map_noise = 0.02;

static bool makes_map(const settings *chosen) {
    return chosen->volume || chosen->box.nz > 1;
}

static double pixel_size_of(const settings *chosen) {
    return chosen->angpix.given ? chosen->angpix.value : default_pixel_size;
}

static phantom phantom_of(const settings *chosen) {
    crk_shape box = chosen->box;
    box.nx = box.nx ? box.nx : DEFAULT_SIDE;
    box.ny = box.ny ? box.ny : box.nx;
    box.nz = box.nz ? box.nz : chosen->volume ? box.nx : 1;
    const double usual = makes_map(chosen) ? default_map_noise : default_particle_noise;
    /* B = 8 pi^2 width^2 */
    const double atom_width = sqrt(chosen->bfactor.value / 8) / M_PI / pixel_size_of(chosen);
    return (phantom){box, chosen->seed.value, chosen->noise.given ? chosen->noise.value : usual,
                     atom_width};
}

static int threads_for(const settings *chosen, int64_t count) {
    return (int)smaller(count, chosen->threads ? chosen->threads : default_threads());
}

static bool write_images(const settings *chosen, const phantom *model, int64_t count,
                         crk_writer *writer) {
    progress bar = start_progress(count, chosen->quiet);
    _Atomic int64_t next = 0;
    _Atomic bool ok = true;
#pragma omp parallel num_threads(threads_for(chosen, count))
    {
        float *pixels = allocate((size_t)shape_pixels(model->shape), sizeof *pixels);
        for (int64_t image; ok && (image = next++) < count;) {
            draw_phantom(model, image, pixels);
            if (!succeeded(crk_writer_write(writer, image, 1, pixels))) {
                ok = false;
            }
#pragma omp critical
            show_progress(&bar, image);
        }
        free(pixels);
    }
    end_progress(&bar);
    return ok;
}

static bool has_room(const settings *chosen, crk_shape shape, int64_t count) {
    disk_budget budget = {NULL};
    return fits_in_memory(chosen->output, shape,
                          (double)stored_bytes(shape, threads_for(chosen, count), false)) &&
           budget_file(&budget, chosen->output, stored_bytes(shape, count, chosen->float16), 0) &&
           fits_on_disk(&budget, chosen->output);
}

static bool simulate(const settings *chosen) {
    const phantom model = phantom_of(chosen);
    const int64_t count = chosen->count ? chosen->count : makes_map(chosen) ? 1 : DEFAULT_COUNT;
    const phrase label = phrase_of("cryokern simulate, seed %" PRIu64, chosen->seed.value);
    crk_write_options options = crk_write_options_of(model.shape, count);
    options.type = chosen->float16 ? CRK_PIXEL_FLOAT16 : CRK_PIXEL_FLOAT32;
    options.pixel_size = pixel_size_of(chosen);
    options.label = label.text;
    crk_writer *writer = NULL;
    crk_output *finished = NULL;
    const bool ok = create_writer(&writer, chosen->output, &options) &&
                    has_room(chosen, model.shape, count) &&
                    write_images(chosen, &model, count, writer) &&
                    finish_writer(writer, &finished) && succeeded(crk_output_commit(finished));
    crk_output_close(finished);
    close_writer(writer);
    if (ok && !chosen->quiet) {
        print_result("%s: %s of %s", chosen->output,
                     count_phrase(count, makes_map(chosen) ? "volume" : "image").text,
                     box_phrase(model.shape, options.pixel_size).text);
    }
    return ok;
}

static bool check(const settings *chosen) {
    if (chosen->bfactor.given && !makes_map(chosen)) {
        return FAIL("--bfactor is for a map, so it needs --volume");
    }
    return crk_format_of_name(chosen->output) != CRK_FORMAT_STAR ||
           FAIL("simulate writes a stack (.mrcs), a map (.mrc) or a TIFF file, not %s",
                chosen->output);
}

static const flag model_flags[] = {
    {"--count", "N", &count_value, FIELD(count), "how many (100 particles, or 1 map)"},
    {"--box", "N", &box_value, FIELD(box), "the side in pixels, or NXxNY or NXxNYxNZ (128)"},
    {"--volume", NULL, NULL, FIELD(volume), "make a 3D map"},
    {"--angpix", "A", &pixel_size_value, FIELD(angpix), "the pixel size to record (2)"},
    {"--bfactor", "B", &positive_value, FIELD(bfactor),
     "build the map of atoms with this B-factor in A^2"},
    {"--noise", "S", &width_value, FIELD(noise),
     "its deviation; the peak is about 1 (0.5; maps 0.02)"},
    {"--seed", "N", &seed_value, FIELD(seed), "of the views and the noise (0)"},
    {"--float16", NULL, NULL, FIELD(float16), "write half precision"},
    {"--threads", "N", &threads_value, FIELD(threads), "CPU threads (all cores)"},
    {"--quiet", NULL, NULL, FIELD(quiet), "print nothing"},
    {0}};

static const usage form = {
    .operands = "OUT",
    .takes_output = true,
    .about =
        "Writes random views of a made-up particle, light on a noisy and sloping background, or\n"
        "its 3D map. A mask of 75% of the box holds the particle. A seed always gives the same\n"
        "pixels. Maps of two seeds differ only in their noise, as half maps do.\n",
    .examples =
        "  cryokern simulate particles.mrcs --count 1000 --box 256 --angpix 1.1\n"
        "  cryokern simulate map.mrc --volume --box 96\n"
        "  cryokern simulate half1.mrc --volume --angpix 1.2 --bfactor 100 --noise 0.1 --seed 1\n",
    .groups = {{"Options", model_flags}},
    .check = check};

int command_simulate(int argc, char **argv) {
    return run_command(&form, argc, argv, simulate);
}
