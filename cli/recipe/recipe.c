#include <stdlib.h>

#include "cli/limits.h"
#include "cli/recipe/builder.h"

uint32_t needs_of(const settings *chosen) {
    const length lengths[] = {chosen->lowpass,       chosen->highpass,  chosen->bg_diameter,
                              chosen->mask_diameter, chosen->mask_edge, chosen->tube_diameter,
                              chosen->extend,        chosen->edge,      chosen->bg_tube_diameter};
    const uint32_t radial = CRK_NEED_LAYOUT | CRK_NEED_EVEN_GRID;
    uint32_t needs = chosen->normalize || chosen->measure || uses_spectrum(chosen) ? radial : 0;
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        needs |= given(lengths[i]) ? radial : 0;
        needs |= lengths[i].unit == UNIT_ANGSTROM ? CRK_NEED_PIXEL_SIZE : 0;
    }
    needs |= chosen->bfactor.value != 0 || applies_ctf(chosen) ? radial | CRK_NEED_PIXEL_SIZE : 0;
    needs |= chosen->resize || chosen->window || chosen->mask_file ? CRK_NEED_LAYOUT : 0;
    needs |= chosen->resize ? CRK_NEED_SCALE : 0;
    /* A slab that is taken for a stack would get a mask that looks right in each section. */
    needs |= chosen->threshold.given ? CRK_NEED_SURE_LAYOUT : 0;
    needs |= supplies_lengths(chosen) ? radial | CRK_NEED_PIXEL_SIZE : 0;
    return needs;
}

phrase *add_step(const recipe_builder *self, const char *name, crk_step step) {
    recipe *made = self->recipe;
    if (made->entry_count == 0 || strcmp(made->entries[made->entry_count - 1].name, name) != 0) {
        made->entries[made->entry_count++] = (entry){.name = name, .step = made->step_count};
    }
    made->steps[made->step_count++] = step;
    return &made->entries[made->entry_count - 1].description;
}

crk_status coverage_of(crk_shape shape, const crk_step *steps, int count, crk_coverage *zones) {
    crk_options options = crk_default_options();
    options.backend = CRK_BACKEND_REFERENCE; /* it builds no tables */
    crk_summary summary = {.size = sizeof summary};
    crk_plan *plan = NULL;
    crk_status status = crk_plan_create(&plan, shape, steps, (size_t)count, &options);
    if (status == CRK_OK) {
        status = crk_plan_summary(plan, (size_t)count - 1, &summary);
    }
    crk_plan_destroy(plan);
    *zones = summary.expected;
    return status;
}

crk_status expect_coverage(const recipe_builder *self, crk_shape shape, int count,
                           crk_coverage *zones) {
    return coverage_of(shape, self->recipe->steps + self->recipe->step_count - count, count, zones);
}

bool check_new_box(const recipe_builder *self, const char *option, crk_shape from) {
    const recipe *made = self->recipe;
    const crk_shape box = made->steps[made->step_count - 1].box;
    const double bytes = (double)box.nx * (double)box.ny * (double)box.nz * sizeof(float);
    const double memory = (double)usable_memory();
    if (bytes > memory) {
        return FAIL(
            "%s: %s makes an image of %s px, which takes %.4g GB, but there is only %.3g GB of "
            "memory; give a smaller side",
            self->path, option, shape_phrase(box).text, 1e-9 * bytes, 1e-9 * memory);
    }
    crk_coverage zones;
    return expect_coverage(self, from, 1, &zones) == CRK_OK ||
           FAIL("%s: %s %" PRId64 ": %s", self->path, option, box.nx, crk_last_error());
}

static bool add_window(const recipe_builder *self) {
    const int64_t side = self->chosen->window;
    if (side == 0) {
        return true;
    }
    recipe *made = self->recipe;
    crk_step step = crk_step_of(CRK_STEP_WINDOW);
    step.box = (crk_shape){side, side, made->input.nz > 1 ? side : 1};
    phrase *words = add_step(self, "window", step);
    *words = phrase_of("to %s", pixels_phrase((double)side, made->output_pixel_size).text);
    const crk_shape from = made->output;
    made->output = step.box;
    return check_new_box(self, "--window", from);
}

static bool add_steps(const recipe_builder *self) {
    if (self->chosen->spectrum) {
        return add_spectrum(self, "a spectrum", NULL);
    }
    if (self->chosen->threshold.given) {
        return add_make_mask(self);
    }
    if (!add_extraction(self) || !add_ctf(self) || !add_whitening(self) || !add_filters(self) ||
        !add_resize(self) || !add_window(self) || !add_normalize(self)) {
        return false;
    }
    if (self->chosen->measure) {
        add_further_statistics(self);
        return true;
    }
    if (self->chosen->invert) {
        *add_step(self, "invert", crk_step_of(CRK_STEP_INVERT)) = phrase_of("contrast reversed");
    }
    return add_mask(self);
}

recipe *create_recipe(const settings *chosen, const crk_reader *reader, crk_reader *mask,
                      bool from_star) {
    crk_file_info file = {.size = sizeof file};
    if (!succeeded(crk_reader_info(reader, &file))) {
        return NULL;
    }
    recipe *made = allocate(1, sizeof *made);
    made->extracts = chosen->box_side > 0;
    made->source = file.shape;
    made->input = made->output =
        made->extracts ? (crk_shape){chosen->box_side, chosen->box_side, 1} : file.shape;
    made->exact_pixel_size = file.pixel_size;
    made->scale = 1;
    made->pixel_size = made->output_pixel_size = as_relion_reads(file.pixel_size);
    memcpy(made->axes, file.axes, sizeof made->axes);
    made->of_particles = from_star || (file.shape.nz == 1 && file.shape.nx == file.shape.ny);
    const bool has_angles =
        chosen->tube_psi.given && (chosen->tube_tilt.given || file.shape.nz == 1);
    made->uses_priors = from_star && draws_a_tube(chosen) && !has_angles;
    const recipe_builder builder = {chosen, reader, mask, file.path, made};
    if (!add_steps(&builder) || !finish_spectra(&builder)) {
        destroy_recipe(made);
        return NULL;
    }
    return made;
}

void destroy_recipe(recipe *self) {
    for (int i = 0; i < self->spectrum_count; i++) {
        free(self->spectra[i].power);
        free(self->spectra[i].table);
    }
    free(self->groups);
    free(self->weights);
    free(self);
}

static bool has_ctf(const recipe *self) {
    return find_step(self, CRK_STEP_PHASE_FLIP) || find_step(self, CRK_STEP_PREMULTIPLY_CTF);
}

bool recipe_fits(const recipe *self, const crk_file_info *file) {
    return same_shape(self->source, file->shape) &&
           (!has_ctf(self) || self->exact_pixel_size == file->pixel_size) &&
           self->pixel_size == as_relion_reads(file->pixel_size) &&
           memcmp(self->axes, file->axes, sizeof self->axes) == 0;
}

const crk_step *find_step(const recipe *self, crk_step_kind kind) {
    for (int i = 0; i < self->step_count; i++) {
        if (self->steps[i].kind == kind) {
            return &self->steps[i];
        }
    }
    return NULL;
}

crk_status plan_recipe(crk_plan **plan, const recipe *self, const crk_options *options) {
    return crk_plan_create(plan, self->source, self->steps, (size_t)self->step_count, options);
}

bool needs_geometry(const recipe *self) {
    return self->uses_priors || self->extracts || self->spectrum_count > 0 || has_ctf(self);
}

int32_t find_group(const recipe *self, int64_t number) {
    int32_t low = 0, high = self->group_count;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (self->groups[middle] < number) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void add_group(recipe *self, int64_t number) {
    const int32_t at = find_group(self, number);
    if (at == self->group_count || self->groups[at] != number) {
        int64_t *groups = self->groups =
            needed(reallocarray(self->groups, (size_t)self->group_count + 1, sizeof *groups));
        memmove(groups + at + 1, groups + at, (size_t)(self->group_count++ - at) * sizeof *groups);
        groups[at] = number;
    }
}
