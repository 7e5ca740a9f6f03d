#include "cli/run/job.h"

#include <math.h>
#include <stdlib.h>

crk_read_options read_options_of(const settings *chosen) {
    crk_read_options options = crk_default_read_options();
    options.pixel_size = chosen->angpix.value;
    options.layout = chosen->stack    ? CRK_LAYOUT_STACK
                     : chosen->volume ? CRK_LAYOUT_VOLUME
                                      : CRK_LAYOUT_AUTO;
    options.bytes = chosen->signed_bytes     ? CRK_BYTES_SIGNED
                    : chosen->unsigned_bytes ? CRK_BYTES_UNSIGNED
                                             : CRK_BYTES_AUTO;
    options.no_flip = chosen->no_flip;
    options.unpack_4bit = chosen->unpack_4bit;
    return options;
}

static bool open_reader(const job *self, int64_t index, crk_reader **reader, crk_file_info *file) {
    const crk_read_options options = read_options_of(self->chosen);
    *file = (crk_file_info){.size = sizeof *file};
    return succeeded(self->star ? crk_star_open_stack(self->star, index, &options, reader)
                                : crk_reader_open(reader, self->chosen->input, &options)) &&
           succeeded(crk_reader_info(*reader, file));
}

static const recipe *recipe_for(job *self, const crk_reader *reader, const crk_file_info *file) {
    recipe **link = &self->recipes;
    int number = 0;
    for (; *link; link = &(*link)->next, number++) {
        if (recipe_fits(*link, file)) {
            return *link;
        }
    }
    *link = create_recipe(self->chosen, reader, self->star != NULL);
    if (*link) {
        (*link)->number = number;
    }
    return *link;
}

static bool check_priors(const job *self, const stack *input) {
    for (int64_t position = 0; input->recipe->uses_priors && position < input->images; position++) {
        const crk_geometry angles = geometry_at(self, input, position);
        if (!isfinite(angles.psi) || !isfinite(angles.tilt)) {
            const bool psi = !isfinite(angles.psi);
            return FAIL("%s: line %" PRId64 " has no %s, which a tube needs; add that "
                        "column, or give one angle for all rows with %s",
                        self->chosen->input, row_at(self, input, position).line,
                        psi ? "_rlnAnglePsiPrior" : "_rlnAngleTiltPrior",
                        psi ? "--tube-psi" : "--tube-tilt");
        }
    }
    return true;
}

static bool describe_stack(job *self, stack *input, crk_reader *reader) {
    crk_star_stack named = {.size = sizeof named, .whole_file = true};
    if ((self->star && !succeeded(crk_star_get_stack(self->star, input->index, &named))) ||
        !succeeded(crk_reader_require(reader, needs_of(self->chosen)))) {
        return false;
    }
    print_reader_warnings(reader);
    input->path = format_text("%s", input->file.path);
    input->file.path = input->file.layout_reason = NULL;
    input->rows = named.rows;
    input->row_count = named.row_count;
    input->whole_file = named.whole_file;
    input->images = named.whole_file ? input->file.count : named.row_count;
    input->first_image = self->images;
    self->images += input->images;
    input->recipe = recipe_for(self, reader, &input->file);
    return input->recipe && check_priors(self, input);
}

bool open_job(job *self, const settings *chosen) {
    *self = (job){.chosen = chosen};
    crk_star_info star = {.size = sizeof star, .stacks = 1};
    if (crk_format_of_name(chosen->input) == CRK_FORMAT_STAR &&
        !(succeeded(crk_star_open(&self->star, chosen->input, chosen->stack_dir)) &&
          succeeded(crk_star_get_info(self->star, &star)))) {
        return false;
    }
    self->stacks = allocate((size_t)star.stacks, sizeof *self->stacks);
    self->stack_count = star.stacks;
    bool ok = star.stacks > 0 || FAIL("%s has no particle rows", chosen->input);
    for (int64_t i = 0; ok && i < star.stacks; i++) {
        stack *input = &self->stacks[i];
        crk_reader *reader = NULL;
        input->index = i;
        ok = open_reader(self, i, &reader, &input->file) && describe_stack(self, input, reader);
        if (i == 0) {
            self->first_reader = reader;
        } else {
            crk_reader_close(reader);
        }
    }
    return ok;
}

void close_job(job *self) {
    while (self->recipes) {
        recipe *next = self->recipes->next;
        destroy_recipe(self->recipes);
        self->recipes = next;
    }
    for (int64_t i = 0; i < self->stack_count; i++) {
        free(self->stacks[i].path);
    }
    free(self->stacks);
    crk_reader_close(self->first_reader);
    crk_star_close(self->star);
}

bool open_stack(const job *self, const stack *input, crk_reader **reader) {
    if (input->index == 0) {
        *reader = self->first_reader;
        return true;
    }
    crk_file_info file;
    if (!open_reader(self, input->index, reader, &file)) {
        return false;
    }
    return (file.file_bytes == input->file.file_bytes && file.modified == input->file.modified &&
            recipe_fits(input->recipe, &file)) ||
           FAIL("%s changed during the run; run again once nothing writes to it", input->path);
}

void close_stack(const job *self, crk_reader *reader) {
    print_reader_warnings(reader);
    if (reader != self->first_reader) {
        crk_reader_close(reader);
    }
}

crk_star_row row_at(const job *self, const stack *input, int64_t position) {
    crk_star_row row = {.size = sizeof row};
    if (input->rows) {
        /* This cannot fail, as the index came from the STAR file. */
        (void)crk_star_get_row(self->star, input->rows[input->whole_file ? 0 : position], &row);
    }
    if (input->whole_file) {
        row.image = position;
    }
    return row;
}

crk_geometry geometry_at(const job *self, const stack *input, int64_t position) {
    const settings *chosen = self->chosen;
    const crk_star_row row = row_at(self, input, position);
    const bool priors = input->recipe->uses_priors;
    const bool own_psi = priors && !chosen->tube_psi.given;
    const bool own_tilt = priors && !chosen->tube_tilt.given && input->file.shape.nz > 1;
    return (crk_geometry){.psi = own_psi ? row.psi : as_relion_reads(chosen->tube_psi.value),
                          .tilt = own_tilt ? row.tilt : as_relion_reads(chosen->tube_tilt.value)};
}

const stack *stack_of(const job *self, int64_t image) {
    const stack *input = self->stacks;
    while (image >= input->first_image + input->images) {
        input++;
    }
    return input;
}

const char *image_noun(const job *input) {
    return input->recipes->input.nz > 1 ? "volume" : "image";
}

char *name_image(const job *self, int64_t image) {
    const stack *input = stack_of(self, image);
    const crk_star_row row = row_at(self, input, image - input->first_image);
    if (!self->star) {
        return format_text("image %" PRId64 " of %s", row.image + 1, input->path);
    }
    return format_text("image %" PRId64 " of %s (line %" PRId64 " of %s)", row.image + 1,
                       input->path, row.line, self->chosen->input);
}
