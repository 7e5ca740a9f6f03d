#include "cli/run/extraction.h"

#include <math.h>

bool open_picks(job *self, const crk_read_options *reading) {
    const settings *chosen = self->chosen;
    crk_pick_options options = crk_pick_options_of(chosen->box_side);
    options.reading = reading;
    options.coordinates = chosen->coords;
    options.particles = chosen->reextract;
    options.suffix = chosen->coord_suffix;
    options.folder = chosen->coord_dir;
    options.micrograph_ctfs = chosen->micrograph_ctfs;
    options.reset_offsets = chosen->reset_offsets;
    options.recenter = chosen->recenter;
    options.center_in_pixels = chosen->recenter_at.unit == UNIT_PIXEL;
    memcpy(options.center, chosen->recenter_at.value, sizeof options.center);
    options.helix = cuts_segments(chosen);
    options.bimodal_priors = chosen->bimodal_priors;
    options.segment_step = chosen->helical_step.value;
    return (!chosen->coords || note_input(&self->list, chosen->coords, NULL)) &&
           succeeded(crk_star_open_picks(&self->star, chosen->input, chosen->stack_dir, &options));
}

/* ---- Boxes ----------------------------------------------------------------------------------- */

static int64_t clamped(double index, int64_t side) {
    return (int64_t)fmin(fmax(index, 0), (double)side);
}

area area_of_box(const recipe *steps, const crk_geometry *box) {
    const double half = (double)steps->input.nx / 2;
    const double x = trunc(box->coordinate[0]), y = trunc(box->coordinate[1]);
    const int64_t left = clamped(x - half, steps->source.nx);
    const int64_t bottom = clamped(y - half, steps->source.ny);
    return (area){.first = bottom * steps->source.nx + left,
                  .width = clamped(x + half, steps->source.nx) - left,
                  .height = clamped(y + half, steps->source.ny) - bottom,
                  .stride = steps->source.nx};
}

bool crosses_border(const recipe *steps, const crk_geometry *box) {
    const area within = area_of_box(steps, box);
    return within.width * within.height < shape_pixels(steps->input);
}

area area_of_image(const recipe *steps, const crk_batch *batch, int64_t index) {
    const int64_t pixels = shape_pixels(steps->input);
    return steps->extracts ? area_of_box(steps, &batch->geometry[index])
                           : (area){.first = index * pixels, .width = pixels, .height = 1};
}

static bool refuse_boxes(const job *self, const stack *input, int64_t position, int64_t count) {
    const crk_star_row row = row_at(self, input, position);
    return FAIL("%s, line %" PRId64 ": the box at %g, %g lies wholly off the %s px of %s (%" PRId64
                " of all %" PRId64 " boxes do); give coordinates in that micrograph's own pixels, "
                "or remove such rows",
                input->coordinates.path, row.line, row.x, row.y,
                shape_phrase(input->file.shape).text, input->source.path, count, self->images);
}

bool check_boxes(job *self) {
    const stack *first = NULL;
    int64_t first_position = 0, lost = 0;
    for (const stack *input = self->stacks; input < self->stacks + self->stack_count; input++) {
        for (int64_t position = 0; position < input->images; position++) {
            const crk_geometry box = geometry_at(self, input, position);
            const area within = area_of_box(input->recipe, &box);
            self->boxes_over_border += crosses_border(input->recipe, &box);
            if (within.width * within.height == 0 && lost++ == 0) {
                first = input;
                first_position = position;
            }
        }
    }
    return !first || refuse_boxes(self, first, first_position, lost);
}

/* ---- CTFs ------------------------------------------------------------------------------------ */

bool read_ctfs(job *self, int64_t rows) {
    self->ctfs = allocate((size_t)rows, sizeof *self->ctfs);
    const bool ok = succeeded(crk_star_read_ctfs(self->star, self->ctfs));
    print_star_warnings(self->star);
    return ok;
}

bool check_ctfs(const job *self, const stack *input) {
    const settings *chosen = self->chosen;
    if (input->whole_file && input->images > 1) {
        return FAIL("%s has one row for all %" PRId64 " images of %s, but %s needs a CTF for each; "
                    "name each image as N@file in a row of its own",
                    chosen->input, input->images, input->source.path, ctf_option(chosen));
    }
    for (int64_t position = 0; chosen->premultiply_ctf && position < input->images; position++) {
        if (geometry_at(self, input, position).ctf.scale == 0) {
            return FAIL("%s, line %" PRId64 ": its _rlnCtfScalefactor is 0, so --premultiply-ctf "
                        "would leave nothing of the image; mend or remove the row",
                        table_of(self, input), row_at(self, input, position).line);
        }
    }
    return true;
}
