/* The files that are written. All are begun before the work, and committed together after it. */
#include <stdlib.h>

#include "cli/limits.h"
#include "cli/output/temporary.h"
#include "cli/postprocess/postprocess.h"

static char *copy_of(const char *text) {
    return text ? format_text("%s", text) : NULL;
}

static void name_products(postprocessing *self) {
    const settings *chosen = self->chosen;
    const char *output = chosen->output;
    const char *ending = strrchr(output, '.');
    const int stem = (int)(ending - output);
    self->paths[SHARPENED_MAP] = copy_of(output);
    self->paths[MASKED_MAP] = format_text("%.*s_masked%s", stem, output, ending);
    self->paths[MADE_MASK] =
        makes_mask(chosen) ? format_text("%.*s_mask%s", stem, output, ending) : NULL;
    self->paths[FSC_XML] = format_text("%.*s_fsc.xml", stem, output);
    self->paths[PLOT_FILE] = copy_of(chosen->plot);
    self->paths[REPORT_FILE] = copy_of(chosen->report);
    self->paths[STAR_FILE] = format_text("%.*s.star", stem, output);
}

static bool fits_in_star(const postprocessing *self, const char *path) {
    const char *special = path ? strpbrk(path, ":%#@") : NULL;
    if (special && !(*special == ':' && crk_path_length(path) == (size_t)(special - path))) {
        print_warning("RELION's later jobs cannot read %s, as they give the '%c' in a path a "
                      "meaning; for those, choose a name and folder without one",
                      path, *special);
    }
    return !path || crk_star_quote(path) ||
           FAIL("%s cannot hold the name %s, for its line break or its quotes; rename that file",
                self->paths[STAR_FILE], path);
}

/* `name` is as the user gave it, and as the STAR file will have it. */
static void warn_if_relion_fails_on(const postprocessing *self, const char *name,
                                    const crk_file_info *file) {
    const crk_file_info *half = &self->halves->stacks->file;
    const char *ending = strrchr(name, '.'), *star = self->paths[STAR_FILE];
    if (file->flags & CRK_FILE_COMPRESSED) {
        print_warning("RELION's later jobs cannot read %s, which %s names; for those, unpack it "
                      "first",
                      name, star);
    } else if (ending && strcmp(ending, ".map") == 0) {
        print_warning("RELION 3.1's later jobs cannot read %s, which %s names; for those, give it "
                      "as %s:mrc",
                      name, star, name);
    }
    if (!same_shape(file->stored, half->stored)) {
        print_warning("RELION's later jobs cannot use %s, which %s names, as they do not resample "
                      "a mask; for those, make one in the halves' box of %s px",
                      name, star, shape_phrase(self->shape).text);
    }
}

/* RELION's later jobs need a mask, so without one nobody will take the STAR file there. */
static void warn_of_later_jobs(const postprocessing *self) {
    for (int i = 0; self->chosen->mask_file && i < 2; i++) {
        warn_if_relion_fails_on(self, self->of_half[i].input, &self->halves[i].stacks->file);
    }
    crk_file_info mask = {.size = sizeof mask};
    if (self->halves->mask_reader && crk_reader_info(self->halves->mask_reader, &mask) == CRK_OK) {
        warn_if_relion_fails_on(self, self->chosen->mask_file, &mask);
    }
}

static bool has_room(const postprocessing *self) {
    disk_budget budget = {NULL};
    bool ok = true;
    for (int i = 0; ok && i < MAP_PRODUCTS; i++) {
        ok = !self->paths[i] || budget_file(&budget, self->paths[i],
                                            stored_bytes(self->shape, 1, self->chosen->float16), 0);
    }
    return fits_on_disk(&budget, self->chosen->output) && ok;
}

static bool create_product(postprocessing *self, product which) {
    static const char *const labels[] = {[SHARPENED_MAP] = "cryokern postprocess",
                                         [MASKED_MAP] = "cryokern postprocess, masked",
                                         [MADE_MASK] = "cryokern postprocess, automatic mask"};
    if (which >= MAP_PRODUCTS) {
        return create_output(&self->outputs[which], self->paths[which]);
    }
    crk_write_options options = crk_write_options_of(self->shape, 1);
    options.type = self->chosen->float16 ? CRK_PIXEL_FLOAT16 : CRK_PIXEL_FLOAT32;
    options.like = self->halves->first_reader;
    options.label = labels[which];
    return create_writer(&self->writers[which], self->paths[which], &options);
}

bool create_products(postprocessing *self) {
    name_products(self);
    warn_of_later_jobs(self);
    const char *const *names = (const char *const *)self->paths;
    bool ok = fits_in_star(self, self->chosen->input) &&
              fits_in_star(self, self->chosen->second_input) &&
              fits_in_star(self, mask_name(self)) && has_room(self) &&
              make_folders(self->chosen->output, OWN_FOLDERS) &&
              check_names(&self->halves[0], names, PRODUCTS) &&
              check_names(&self->halves[1], names, PRODUCTS);
    for (product which = 0; ok && which < PRODUCTS; which++) {
        ok = !self->paths[which] || create_product(self, which);
    }
    return ok;
}

void close_products(postprocessing *self) {
    for (int i = 0; i < PRODUCTS; i++) {
        close_output(self->outputs[i]);
        close_writer(i < MAP_PRODUCTS ? self->writers[i] : NULL);
        free(self->paths[i]);
    }
}

static const float *pixels_of(const postprocessing *self, product which) {
    const float *result = self->maps[0], *mask = self->mask;
    if (which != MASKED_MAP || !mask) {
        return which == MADE_MASK ? mask : result;
    }
    float *masked = self->maps[1];
    const int64_t count = shape_pixels(self->shape);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        masked[i] = result[i] * mask[i];
    }
    return masked;
}

static bool write_map(postprocessing *self, product which, uint64_t *clamped) {
    crk_writer *writer = self->writers[which];
    crk_write_summary written = {.size = sizeof written};
    const bool ok = succeeded(crk_writer_write(writer, 0, 1, pixels_of(self, which))) &&
                    succeeded(crk_writer_summary(writer, &written)) &&
                    finish_writer(writer, &self->outputs[which]);
    *clamped += written.clamped;
    return ok;
}

/* A thread for each file. */
static bool write_maps(postprocessing *self) {
    uint64_t clamped = 0;
    bool ok = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : ok) reduction(+ : clamped)               \
    num_threads(smaller(MAP_PRODUCTS, self->halves->options.threads))
    for (int which = 0; which < MAP_PRODUCTS; which++) {
        ok = ok && (!self->writers[which] || write_map(self, (product)which, &clamped));
    }
    self->totals.clamped = clamped;
    return ok;
}

bool write_products(postprocessing *self) {
    static void (*const writes[PRODUCTS])(const postprocessing *,
                                          FILE *) = {[FSC_XML] = write_fsc_xml,
                                                     [PLOT_FILE] = plot_postprocessing,
                                                     [REPORT_FILE] = report_postprocessing,
                                                     [STAR_FILE] = write_postprocess_star};
    if (!write_maps(self) || !check_inputs(&self->halves[0]) || !check_inputs(&self->halves[1])) {
        return false;
    }
    for (int i = 0; i < PRODUCTS; i++) {
        if (self->outputs[i] && writes[i]) {
            writes[i](self, crk_output_stream(self->outputs[i]));
        }
    }
    return commit_outputs(self->outputs, PRODUCTS);
}
