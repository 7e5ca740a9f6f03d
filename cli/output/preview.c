#include "cli/output/preview.h"

#include <png.h>
#include <stdlib.h>

#include "cli/output/panel.h"
#include "cli/run/worker.h"

enum { MAX_PARTICLES = 6, SLICES = 3, GAP = 4, PITCH = PANEL_SIDE + GAP };

typedef struct sheet {
    colour *dots;
    int width, height;
    int slices; /* columns for each image */
    int rows;   /* the input; for particles the input smoothed; the output */
} sheet;

static panel panel_of(const sheet *self, const recipe *steps, int64_t image, int slice, int row) {
    static const int across[SLICES] = {0, 0, 1};
    static const int up[SLICES] = {1, 2, 2};
    const bool before = row < self->rows - 1;
    const int64_t column = image * self->slices + slice;
    return (panel){.corner = self->dots + (GAP + row * PITCH) * self->width + GAP + column * PITCH,
                   .stride = self->width,
                   .shape = before ? steps->input : steps->output,
                   .across = across[slice],
                   .up = up[slice],
                   .scale = before ? steps->scale : 1};
}

static void draw_row(const sheet *self, const worker *mine, int64_t image, int row) {
    for (int slice = 0; slice < self->slices; slice++) {
        const panel picture = panel_of(self, mine->recipe, image, slice, row);
        const bool before = row < self->rows - 1;
        draw_pixels(&picture, before ? mine->input : mine->output, before && row > 0);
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
    for (int row = 0; row < self->rows - 1; row++) {
        draw_row(self, mine, image, row);
    }
    if (!worker_run(mine, one)) {
        return false;
    }
    draw_row(self, mine, image, self->rows - 1);
    const float *weights = find_step(steps, CRK_STEP_MAKE_MASK) ? mine->output : steps->weights;
    for (int i = 0; i < self->rows * self->slices; i++) {
        const panel picture = panel_of(self, steps, image, i / self->rows, i % self->rows);
        draw_outlines(&picture, steps, mine->geometry[0], weights);
    }
    return true;
}

bool write_preview(const job *input, FILE *stream) {
    const bool map = input->recipes->input.nz > 1;
    const int images = map ? 1 : (int)smaller(input->images, MAX_PARTICLES);
    sheet page = {.slices = map ? SLICES : 1, .rows = map ? 2 : 3};
    page.height = page.rows * PITCH + GAP;
    page.width = images * page.slices * PITCH + GAP;
    page.dots = allocate((size_t)page.width * (size_t)page.height, sizeof *page.dots);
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
                     .height = (png_uint_32)page.height,
                     .format = PNG_FORMAT_RGB};
    ok = ok && (png_image_write_to_stdio(&png, stream, 0, page.dots, 0, NULL) ||
                FAIL("cannot write %s: %s", input->chosen->preview, png.message));
    worker_release(&mine);
    free(mine.complaint);
    free(page.dots);
    return ok;
}
