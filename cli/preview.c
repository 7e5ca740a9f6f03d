#include "cli/preview.h"

#include <png.h>
#include <stdlib.h>

#include "cli/tile.h"
#include "cli/worker.h"

enum { MAX_PARTICLES = 6, SLICES = 3, GAP = 4, PITCH = TILE_SIDE + GAP, HEIGHT = 2 * PITCH + GAP };
enum { BEFORE, AFTER };

typedef struct sheet {
    colour *dots;
    int width;
    int slices; /* columns for each image */
} sheet;

static tile tile_of(const sheet *self, const recipe *steps, int64_t image, int slice, int row) {
    static const int across[SLICES] = {0, 0, 1};
    static const int up[SLICES] = {1, 2, 2};
    const int64_t column = image * self->slices + slice;
    return (tile){.corner = self->dots + (GAP + row * PITCH) * self->width + GAP + column * PITCH,
                  .stride = self->width,
                  .shape = row == BEFORE ? steps->input : steps->output,
                  .across = across[slice],
                  .up = up[slice],
                  .scale = row == BEFORE ? steps->scale : 1};
}

static void draw_row(const sheet *self, const worker *mine, int64_t image, int row) {
    for (int slice = 0; slice < self->slices; slice++) {
        const tile picture = tile_of(self, mine->recipe, image, slice, row);
        draw_pixels(&picture, row == BEFORE ? mine->input : mine->output);
    }
}

static bool draw_image(const sheet *self, worker *mine, int64_t image) {
    const stack *holder = stack_of(mine->job, image);
    const recipe *steps = holder->recipe;
    const range one = {holder, image - holder->first_image, 1};
    crk_reader *reader = NULL;
    const bool read = open_stack(mine->job, holder, &reader) && worker_read(mine, reader, one);
    close_stack(mine->job, reader);
    if (!read) {
        return false;
    }
    draw_row(self, mine, image, BEFORE);
    if (!worker_run(mine, one)) {
        return false;
    }
    draw_row(self, mine, image, AFTER);
    const float *weights = find_step(steps, CRK_STEP_MAKE_MASK) ? mine->output : steps->weights;
    for (int i = 0; i < 2 * self->slices; i++) {
        const tile picture = tile_of(self, steps, image, i / 2, i % 2);
        draw_outlines(&picture, steps, mine->geometry[0], weights);
    }
    return true;
}

bool write_preview(const job *input, FILE *stream) {
    const bool map = input->recipes->input.nz > 1;
    const int images = map ? 1 : (int)smaller(input->images, MAX_PARTICLES);
    sheet page = {.slices = map ? SLICES : 1};
    page.width = images * page.slices * PITCH + GAP;
    page.dots = allocate((size_t)page.width * HEIGHT, sizeof *page.dots);
    worker mine = {.job = input, .threads = input->options.threads};
    bool ok = true;
    for (int image = 0; ok && image < images; image++) {
        ok = draw_image(&page, &mine, image);
    }
    if (mine.complaint) {
        print_error("%s", mine.complaint);
    }
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)page.width,
                     .height = HEIGHT,
                     .format = PNG_FORMAT_RGB};
    ok = ok && (png_image_write_to_stdio(&png, stream, 0, page.dots, 0, NULL) ||
                FAIL("cannot write %s: %s", input->chosen->preview, png.message));
    worker_release(&mine);
    free(mine.complaint);
    free(page.dots);
    return ok;
}
