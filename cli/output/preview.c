#include "cli/output/preview.h"

#include <png.h>
#include <stdlib.h>

#include "cli/output/overview.h"
#include "cli/run/worker.h"

enum { MAX_PARTICLES = 6, SLICES = 3, GAP = 4, PITCH = PANEL_SIDE + GAP };

typedef struct sheet {
    colour *dots;
    int width, height;
    overview micrograph; /* zeros for none */
    int top;             /* of the panels */
    int slices;          /* columns for each image */
    int rows;            /* the input; for particles the input smoothed; the output */
} sheet;

static panel panel_of(const sheet *self, const recipe *steps, int64_t image, int slice, int row) {
    static const int across[SLICES] = {0, 0, 1};
    static const int up[SLICES] = {1, 2, 2};
    const bool before = row < self->rows - 1;
    const int64_t column = image * self->slices + slice;
    return (panel){.corner =
                       self->dots + (self->top + row * PITCH) * self->width + GAP + column * PITCH,
                   .stride = self->width,
                   .shape = before ? steps->input : steps->output,
                   .across = across[slice],
                   .up = up[slice],
                   .scale = before ? steps->scale : 1};
}

static void draw_row(const sheet *self, const worker *mine, const float *pixels, int64_t image,
                     int row) {
    for (int slice = 0; slice < self->slices; slice++) {
        const panel picture = panel_of(self, mine->recipe, image, slice, row);
        draw_pixels(&picture, pixels, row > 0 && row < self->rows - 1);
    }
}

/* The worker's box as it is cut, which no step of its own leaves behind. */
static bool cut_box(const worker *mine, float *pixels) {
    crk_step step = crk_step_of(CRK_STEP_EXTRACT);
    step.box = mine->recipe->input;
    crk_options options = crk_default_options();
    options.backend = CRK_BACKEND_CPU;
    crk_batch batch = crk_batch_of(mine->source->pixels, pixels, 1);
    batch.geometry = mine->geometry;
    crk_plan *plan = NULL;
    const bool ok = succeeded(crk_plan_create(&plan, mine->recipe->source, &step, 1, &options)) &&
                    succeeded(crk_run(plan, &batch));
    crk_plan_destroy(plan);
    return ok;
}

static bool draw_input(const sheet *self, const worker *mine, int64_t image) {
    const recipe *steps = mine->recipe;
    float *box = steps->extracts ? allocate((size_t)shape_pixels(steps->input), sizeof *box) : NULL;
    const bool ok = !box || cut_box(mine, box);
    for (int row = 0; ok && row < self->rows - 1; row++) {
        draw_row(self, mine, box ? box : mine->input, image, row);
    }
    if (box && image == 0) {
        draw_overview(&self->micrograph, mine->job, mine->job->stacks, mine->source->pixels);
    }
    free(box);
    return ok;
}

static bool draw_image(const sheet *self, worker *mine, int64_t image) {
    const stack *holder = stack_of(mine->job, image);
    const recipe *steps = holder->recipe;
    const range one = {holder, image - holder->first_image, 1};
    if (!worker_fetch(mine, one) || !draw_input(self, mine, image) || !worker_run(mine, one)) {
        return false;
    }
    draw_row(self, mine, mine->output, image, self->rows - 1);
    const float *weights = find_step(steps, CRK_STEP_MAKE_MASK) ? mine->output : steps->weights;
    for (int i = 0; i < self->rows * self->slices; i++) {
        const panel picture = panel_of(self, steps, image, i / self->rows, i % self->rows);
        draw_outlines(&picture, steps, mine->geometry[0], weights);
    }
    return true;
}

static sheet create_sheet(const recipe *first, int images) {
    const bool map = first->input.nz > 1;
    sheet page = {.slices = map ? SLICES : 1, .rows = map ? 2 : 3, .top = GAP};
    page.width = (first->extracts ? MAX_PARTICLES : images * page.slices) * PITCH + GAP;
    if (first->extracts) {
        page.micrograph = size_overview(first->source, page.width - 2 * GAP);
        page.top += page.micrograph.height + GAP;
    }
    page.height = page.top + page.rows * PITCH;
    page.dots = allocate((size_t)page.width * (size_t)page.height, sizeof *page.dots);
    page.micrograph.corner = page.dots + GAP * page.width + GAP;
    page.micrograph.stride = page.width;
    return page;
}

bool write_png(const colour *dots, int width, int height, const char *path, FILE *stream) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)width,
                     .height = (png_uint_32)height,
                     .format = PNG_FORMAT_RGB};
    return png_image_write_to_stdio(&png, stream, 0, dots, 0, NULL) ||
           FAIL("cannot write %s: %s", path, png.message);
}

bool write_preview(const job *input, FILE *stream) {
    const int images =
        input->recipes->input.nz > 1 ? 1 : (int)smaller(input->images, MAX_PARTICLES);
    const sheet page = create_sheet(input->recipes, images);
    worker mine = {.job = input, .threads = input->options.threads};
    bool ok = true;
    for (int image = 0; ok && image < images; image++) {
        ok = draw_image(&page, &mine, image);
    }
    if (mine.complaint) {
        print_error("%s", mine.complaint);
    }
    ok = ok && write_png(page.dots, page.width, page.height, input->chosen->preview, stream);
    worker_release(&mine);
    free(mine.complaint);
    free(page.dots);
    return ok;
}
