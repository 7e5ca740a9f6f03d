#include "cli/run/job.h"

#include <math.h>
#include <stdlib.h>

#include "cli/limits.h"
#include "cli/run/extraction.h"

static crk_read_options read_options_of(const job *self) {
    const settings *chosen = self->chosen;
    crk_read_options options = crk_default_read_options();
    options.memory = self->memory;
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
    const crk_read_options options = read_options_of(self);
    *file = (crk_file_info){.size = sizeof *file};
    return succeeded(self->star ? crk_star_open_stack(self->star, index, &options, reader)
                                : crk_reader_open(reader, self->chosen->input, &options)) &&
           succeeded(crk_reader_info(*reader, file));
}

static const recipe *recipe_for(job *self, const crk_reader *reader, stack *input) {
    const crk_file_info *file = &input->file;
    recipe **link = &self->recipes;
    int number = 0;
    for (; *link; link = &(*link)->next, number++) {
        if (recipe_fits(*link, file)) {
            return *link;
        }
    }
    *link = create_recipe(self->chosen, reader, self->mask_reader, self->star != NULL);
    input->leads_recipe = true;
    if (*link) {
        (*link)->number = number;
    }
    return *link;
}

static bool check_priors(const job *self, const stack *input) {
    for (int64_t position = 0; input->recipe->uses_priors && position < input->images; position++) {
        const crk_geometry angles = geometry_at(self, input, position);
        if (!isfinite(angles.psi) || !isfinite(angles.tilt)) {
            const bool psi = !isfinite(angles.psi), cs = self->star_info.format == CRK_FORMAT_CS;
            return FAIL("%s: %s %" PRId64 " has no %s, which a tube needs; add that "
                        "column, or give one angle for all rows with %s",
                        table_of(self, input), line_noun(self), row_at(self, input, position).line,
                        !psi ? "_rlnAngleTiltPrior"
                        : cs ? "filament/filament_pose"
                             : "_rlnAnglePsiPrior",
                        psi ? "--tube-psi" : "--tube-tilt");
        }
    }
    if (input->index == 0 && input->recipe->uses_priors && !self->chosen->tube_psi.given &&
        self->star_info.format == CRK_FORMAT_CS) {
        print_warning(
            "%s: each tube is laid along filament/filament_pose, which converters read in "
            "different ways; check that it covers its filament with --preview",
            self->chosen->input);
    }
    return true;
}

/* Only normalising would blow a hidden frame up. A stack with fewer frames holds no hidden one. */
static const char *frames_to_spare(const job *self, const stack *input, const char *visible) {
    return self->chosen->normalize && visible && strchr(visible, '0') &&
                   (int64_t)strlen(visible) == input->images
               ? visible
               : NULL;
}

static bool rows_go_back(const job *self, const stack *input) {
    bool back = false;
    for (int64_t position = 1; !back && position < input->images; position++) {
        back = row_at(self, input, position).image <= row_at(self, input, position - 1).image;
    }
    return back;
}

static bool describe_stack(job *self, stack *input, crk_reader *reader) {
    crk_star_stack named = {.size = sizeof named, .whole_file = true};
    if ((self->star && !succeeded(crk_star_get_stack(self->star, input->index, &named))) ||
        !can_supply_lengths(self->chosen, input->file.path, input->file.pixel_size) ||
        !succeeded(crk_reader_require(reader, needs_of(self->chosen)))) {
        return false;
    }
    print_reader_warnings(reader);
    if (!note_input(&input->source, input->file.path, &input->file) ||
        (named.coordinates && !note_input(&input->coordinates, named.coordinates, NULL))) {
        return false;
    }
    input->file.path = input->file.layout_reason = NULL;
    input->rows = named.rows;
    input->row_count = named.row_count;
    /* Rows that name a volume as 1@file mean the file, and RELION reads it only without the 1@. */
    input->whole_file = named.whole_file || (input->file.shape.nz > 1 && input->file.count == 1);
    input->images = input->whole_file ? input->file.count : named.row_count;
    input->visible_frames = frames_to_spare(self, input, named.visible_frames);
    input->read_sorted = input->file.flags & CRK_FILE_COMPRESSED && rows_go_back(self, input);
    input->first_image = self->images;
    self->images += input->images;
    input->recipe = recipe_for(self, reader, input);
    return input->recipe && check_priors(self, input) && (!self->ctfs || check_ctfs(self, input));
}

static bool open_table(job *self, crk_star_info *star) {
    const settings *chosen = self->chosen;
    const crk_read_options reading = read_options_of(self);
    crk_star_options options = crk_default_star_options();
    options.stack_dir = chosen->stack_dir;
    options.passthrough = chosen->passthrough;
    const bool ok = note_input(&self->table, chosen->input, NULL) &&
                    (chosen->box_side > 0
                         ? open_picks(self, &reading)
                         : succeeded(crk_star_open_with(&self->star, chosen->input, &options))) &&
                    succeeded(crk_star_get_info(self->star, star)) &&
                    (!star->passthrough || note_input(&self->passthrough, star->passthrough, NULL));
    print_star_warnings(self->star);
    return ok && (!applies_ctf(chosen) || read_ctfs(self, star->rows));
}

bool open_mask(job *self, const char *path) {
    crk_read_options options = crk_default_read_options();
    options.no_flip = self->chosen->no_flip;
    options.memory = self->memory;
    crk_file_info file = {.size = sizeof file};
    return succeeded(crk_reader_open(&self->mask_reader, path, &options)) &&
           succeeded(crk_reader_info(self->mask_reader, &file)) &&
           note_input(&self->mask, file.path, &file);
}

bool open_job(job *self, const settings *chosen) {
    *self = (job){.chosen = chosen, .memory = chosen->headers_only ? 0 : usable_memory()};
    crk_star_info star = {.size = sizeof star, .stacks = 1};
    if ((crk_names_table(chosen->input) && !open_table(self, &star)) ||
        (chosen->mask_file && !open_mask(self, chosen->mask_file))) {
        return false;
    }
    self->stacks = allocate((size_t)star.stacks, sizeof *self->stacks);
    self->stack_count = star.stacks;
    self->star_info = star;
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
    ok = ok && (chosen->box_side == 0 || check_boxes(self));
    if (ok && uses_spectrum(chosen)) {
        choose_sample(self);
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
        free(self->stacks[i].source.path);
        free(self->stacks[i].coordinates.path);
        free(self->stacks[i].sample);
    }
    free(self->stacks);
    free(self->ctfs);
    free(self->list.path);
    free(self->table.path);
    free(self->passthrough.path);
    free(self->mask.path);
    crk_reader_close(self->first_reader);
    crk_reader_close(self->mask_reader);
    crk_star_close(self->star);
}

bool check_inputs(const job *self) {
    bool ok = check_unchanged(&self->table) && check_unchanged(&self->passthrough) &&
              check_unchanged(&self->mask);
    for (int64_t i = 0; ok && i < self->stack_count; i++) {
        ok = check_unchanged(&self->stacks[i].source);
    }
    return ok;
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
    return (strcmp(file.path, input->source.path) == 0 ||
            FAIL("%s appeared during the run, in place of %s; run again", file.path,
                 input->source.path)) &&
           check_unchanged(&input->source);
}

void close_stack(const job *self, crk_reader *reader) {
    print_reader_warnings(reader);
    if (reader != self->first_reader) {
        crk_reader_close(reader);
    }
}

static int64_t own_position(const stack *input, int64_t position) {
    return input->only_sample ? input->sample[position] : position;
}

static int64_t row_index(const stack *input, int64_t position) {
    return input->rows[input->whole_file ? 0 : own_position(input, position)];
}

crk_star_row row_at(const job *self, const stack *input, int64_t position) {
    crk_star_row row = {.size = sizeof row};
    if (input->rows) {
        /* This cannot fail, as the index came from the STAR file. */
        (void)crk_star_get_row(self->star, row_index(input, position), &row);
    }
    if (input->whole_file) {
        row.image = own_position(input, position);
    }
    return row;
}

crk_geometry geometry_at(const job *self, const stack *input, int64_t position) {
    const settings *chosen = self->chosen;
    const crk_star_row row = row_at(self, input, position);
    const bool priors = input->recipe->uses_priors;
    const bool own_psi = priors && !chosen->tube_psi.given;
    const bool own_tilt = priors && !chosen->tube_tilt.given && input->file.shape.nz > 1;
    crk_geometry own = {.psi = own_psi ? row.psi : as_relion_reads(chosen->tube_psi.value),
                        .tilt = own_tilt ? row.tilt : as_relion_reads(chosen->tube_tilt.value)};
    if (input->recipe->extracts) {
        own.coordinate[0] = row.x;
        own.coordinate[1] = row.y;
    }
    if (input->recipe->group_count > 1) {
        own.group = find_group(input->recipe, optics_group_at(self, input, position));
    }
    if (self->ctfs && input->rows) {
        own.ctf = self->ctfs[row_index(input, position)];
    }
    return own;
}

int64_t optics_group_at(const job *self, const stack *input, int64_t position) {
    const int64_t number = row_at(self, input, position).optics_group;
    return number == 0 && self->star_info.optics_groups == 0 ? 1 : number;
}

bool is_hidden(const stack *input, int64_t position) {
    return input->visible_frames && input->visible_frames[own_position(input, position)] == '0';
}

const char *table_of(const job *self, const stack *input) {
    return input->coordinates.path ? input->coordinates.path : self->chosen->input;
}

const char *line_noun(const job *self) {
    return self->star_info.format == CRK_FORMAT_CS ? "row" : "line";
}

typedef struct stack_in_job {
    const job *job;
    const stack *stack;
} stack_in_job;

static int by_image(const void *left, const void *right, void *context) {
    const stack_in_job *of = context;
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    const int64_t gap = row_at(of->job, of->stack, a).image - row_at(of->job, of->stack, b).image;
    return gap != 0 ? (gap > 0) - (gap < 0) : (a > b) - (a < b);
}

void sort_by_image(const job *self, const stack *input, int64_t *positions, int64_t count) {
    qsort_r(positions, (size_t)count, sizeof *positions, by_image, &(stack_in_job){self, input});
}

int64_t span_of(const job *self, const stack *input, int64_t spans) {
    return (input->first_image + input->images / 2) * spans / self->images;
}

/* Shard N is shard 0, so that array tasks may count from either 0 or 1. */
bool in_this_shard(const job *self, const stack *input) {
    const shard part = self->chosen->shard;
    return part.count == 0 || span_of(self, input, part.count) == part.number % part.count;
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
        return format_text("image %" PRId64 " of %s", row.image + 1, input->source.path);
    }
    return format_text("%s %" PRId64 " of %s (%s %" PRId64 " of %s)",
                       input->recipe->extracts ? "box" : "image", row.image + 1, input->source.path,
                       line_noun(self), row.line, table_of(self, input));
}
