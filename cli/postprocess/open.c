/* Opens the inputs, and sees that they belong together. */
#include <math.h>
#include <stdlib.h>

#include "cli/limits.h"
#include "cli/postprocess/postprocess.h"
#include "cli/run/spot_check.h"

/* Headers round pixel sizes and origins in different ways. */
static const double same_size = 1e-4;  /* relative */
static const double same_place = 0.01; /* pixels */

/* The fewest copies of a map that the halves, the mask and the transforms take at once. */
enum { COPIES = 7, COPIES_OF_REFERENCE = 16 };

static bool check_half(const job *half) {
    const char *path = half->chosen->input;
    const crk_file_info *file = &half->stacks->file;
    if (file->count != 1 || file->shape.nz == 1) {
        const bool may_be_map = file->shape.nz == 1 && file->count > 1;
        return FAIL(
            "%s is read as %s of %s px, but a half map is one cube; name the half maps of a "
            "refinement%s",
            path, count_phrase(file->count, image_noun(half)).text, shape_phrase(file->shape).text,
            may_be_map ? ", or if this is one add --volume" : "");
    }
    if (shortest_side(file->shape) != longest_side(file->shape)) {
        return FAIL("%s is %s px, but an FSC needs a cube; pad both halves and any mask with "
                    "`cryokern process IN OUT --window %" PRId64 "`",
                    path, shape_phrase(file->shape).text, longest_side(file->shape));
    }
    if (file->pixel_size == 0) {
        return FAIL("%s has no credible pixel size, and a resolution needs one; give --angpix",
                    path);
    }
    const bool ok =
        succeeded(crk_reader_require(half->first_reader, CRK_NEED_PIXEL_SIZE | CRK_NEED_EVEN_GRID));
    print_reader_warnings(half->first_reader);
    return ok;
}

static bool open_half(postprocessing *self, int index, const char *path) {
    settings *own = &self->of_half[index];
    *own = *self->chosen;
    own->input = path;
    own->mask_file = NULL;
    if (crk_format_of_name(path) == CRK_FORMAT_STAR) {
        return FAIL("%s is a STAR file; name the two half maps themselves", path);
    }
    return open_job(&self->halves[index], own) && check_half(&self->halves[index]);
}

static bool same_placement(const crk_file_info *a, const crk_file_info *b) {
    bool same = true;
    for (int i = 0; i < 3; i++) {
        same &= a->axes[i] == b->axes[i] && a->start[i] == b->start[i] &&
                fabs(a->origin[i] - b->origin[i]) <= same_place * a->pixel_size;
    }
    return same;
}

static phrase placement_phrase(const crk_file_info *file) {
    return phrase_of("origin %g, %g, %g A; start %d, %d, %d; axes %d, %d, %d", file->origin[0],
                     file->origin[1], file->origin[2], file->start[0], file->start[1],
                     file->start[2], file->axes[0], file->axes[1], file->axes[2]);
}

static bool check_pair(const postprocessing *self) {
    const char *first = self->chosen->input, *second = self->chosen->second_input;
    const stack *one = self->halves[0].stacks, *other = self->halves[1].stacks;
    const crk_file_info *a = &one->file, *b = &other->file;
    if (crk_same_file(one->source.path, other->source.path)) {
        return FAIL("%s and %s are the same file; name the two independent half maps of a "
                    "refinement",
                    first, second);
    }
    if (!same_shape(a->shape, b->shape)) {
        return FAIL("%s is %s px, but %s is %s px; name the two half maps of one refinement", first,
                    shape_phrase(a->shape).text, second, shape_phrase(b->shape).text);
    }
    if (!(fabs(a->pixel_size - b->pixel_size) <= same_size * a->pixel_size)) {
        return FAIL("%s has a pixel size of %g A, but %s has %g A; name the two half maps of one "
                    "refinement, or if a header is wrong give --angpix",
                    first, a->pixel_size, second, b->pixel_size);
    }
    return same_placement(a, b) ||
           FAIL("%s (%s) and %s (%s) are placed differently; name the two half maps of one "
                "refinement, or mend the header that is wrong",
                first, placement_phrase(a).text, second, placement_phrase(b).text);
}

/* RELION's masks have lost their map's placement, so one that has none is no cause for doubt. */
static void warn_of_placement(const postprocessing *self, const crk_file_info *mask) {
    const crk_file_info *half = &self->halves->stacks->file;
    bool placed = false;
    for (int i = 0; i < 3; i++) {
        placed |= mask->start[i] != 0 || mask->origin[i] != 0;
    }
    if (placed && same_shape(mask->shape, half->shape) && !same_placement(half, mask)) {
        print_warning("the mask %s (%s) is not placed as %s is (%s); it was laid on the same box, "
                      "so check %s for a molecule that is cut",
                      mask->path, placement_phrase(mask).text, self->chosen->input,
                      placement_phrase(half).text, self->chosen->output);
    }
}

static bool open_given_mask(postprocessing *self) {
    crk_file_info file = {.size = sizeof file};
    if (!open_mask(self->halves, self->chosen->mask_file) ||
        !succeeded(crk_reader_info(self->halves->mask_reader, &file))) {
        return false;
    }
    warn_of_placement(self, &file);
    return true;
}

/* The FSC is most of the work, so it decides the back end and the spot check. A sphere stands for
 * the mask, which has not been read. */
static bool choose_backend(postprocessing *self) {
    job *run = self->halves;
    const double radius = self->chosen->mask_file ? (double)self->shape.nx / 4 : 0;
    add_step(&self->builder, "fsc", crk_step_round(CRK_STEP_FSC, radius, 0));
    if (!propose_backend(run) || !adopt_backend(run)) {
        return false;
    }
    self->checked = self->chosen->verify || spot_check_is_due(run, run->recipes);
    run->recipes->step_count = run->recipes->entry_count = 0;
    run->options.expected_images = 1;
    const bool doubles = run->options.backend == CRK_BACKEND_REFERENCE || self->chosen->verify;
    return fits_in_memory(self->chosen->input, self->shape,
                          (double)stored_bytes(self->shape, 1, false) *
                              (doubles ? COPIES_OF_REFERENCE : COPIES));
}

bool open_inputs(postprocessing *self) {
    const settings *chosen = self->chosen;
    if (!open_half(self, 0, chosen->input) || !open_half(self, 1, chosen->second_input) ||
        !check_pair(self)) {
        return false;
    }
    recipe *steps = self->halves->recipes;
    self->builder = (recipe_builder){.chosen = chosen, .path = chosen->input, .recipe = steps};
    self->shape = steps->input;
    self->shells = (int32_t)(self->shape.nx / 2 + 1);
    self->box = (double)self->shape.nx * steps->pixel_size;
    return (!chosen->mask_file || makes_mask(chosen) || open_given_mask(self)) &&
           check_filters(self) && (!chosen->mtf || read_mtf(self)) && check_randomize_from(self) &&
           choose_backend(self);
}

void close_inputs(postprocessing *self) {
    free_images(self->halves, self->maps[0]);
    free_images(self->halves, self->maps[1]);
    free_images(self->halves, self->mask);
    free((void *)self->mtf.table);
    free(self->curves);
    for (int i = 0; i < GUINIER_CURVES; i++) {
        free(self->guinier[i]);
    }
    close_job(&self->halves[0]);
    close_job(&self->halves[1]);
}
