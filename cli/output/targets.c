#include "cli/output/targets.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output/temporary.h"

enum { MAX_STEM = 80 }; /* two of them leave room for a temporary name within 255 bytes */

/* The name without its endings, and without the characters that RELION gives a meaning. */
static phrase stem_of(const char *path) {
    phrase stem = phrase_of("%s", file_name(path));
    char *dot = strrchr(stem.text, '.');
    if (dot && strcasecmp(dot, ".gz") == 0) {
        *dot = '\0';
        dot = strrchr(stem.text, '.');
    }
    if (dot) {
        *dot = '\0';
    }
    int end = MAX_STEM;
    while (end > 0 && strlen(stem.text) > MAX_STEM && (stem.text[end] & 0xC0) == 0x80) {
        end--; /* back to where this UTF-8 character begins */
    }
    stem.text[end] = '\0';
    for (char *letter = stem.text; *letter; letter++) {
        if (isascii(*letter) && !isalnum((unsigned char)*letter) && !strchr("+-._", *letter)) {
            *letter = '_';
        }
    }
    return stem;
}

/* `uses` counts names without regard to case, which some file systems ignore. */
static json_int_t count_use(json_t *uses, phrase name) {
    for (char *letter = name.text; *letter; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    const json_int_t count = json_integer_value(json_object_get(uses, name.text)) + 1;
    json_object_set_new_nocheck(uses, name.text, needed(json_integer(count)));
    return count;
}

/* The STAR file's own name comes first, so that two outputs can share a folder. */
static bool name_stack(target *file, const char *star, const stack *input, json_t *uses) {
    phrase name = phrase_of("%s_%s", stem_of(star).text, stem_of(input->source.path).text);
    for (json_int_t count; (count = count_use(uses, name)) > 1;) {
        phrase_append(&name, "_%lld", count);
    }
    const bool single = input->whole_file && input->images == 1;
    phrase_append(&name, single ? ".mrc" : ".mrcs");
    file->path = path_beside(star, name.text);
    file->waiting_path = crk_waiting_path(file->path);
    return file->waiting_path || FAIL("cannot follow %s: %s", file->path, strerror(errno));
}

static bool check_merge(const job *input) {
    const recipe *first = input->recipes;
    const settings *chosen = input->chosen;
    for (const stack *next = input->stacks; next < input->stacks + input->stack_count; next++) {
        const recipe *own = next->recipe;
        if (!same_shape(own->output, first->output) ||
            as_relion_reads(own->output_pixel_size) != as_relion_reads(first->output_pixel_size)) {
            return FAIL(
                "%s cannot hold both %s (from %s) and %s (from %s); name a %s file as the output",
                chosen->output, box_phrase(first->output, first->output_pixel_size).text,
                input->stacks[0].source.path, box_phrase(own->output, own->output_pixel_size).text,
                next->source.path, input->star_info.format == CRK_FORMAT_CS ? ".cs" : "STAR");
        }
        if (next->whole_file && (next->images != 1 || next->row_count != 1)) {
            return FAIL(
                "the rows of %s that name %s are not one image each, so they cannot go into "
                "one stack; name a STAR file as the output",
                chosen->input, next->source.path);
        }
    }
    return true;
}

/* `taken` maps the identities of the files that no output may replace to words for them. */
static void add_input(json_t *taken, const input_file *file) {
    if (file->path) {
        char *name = format_text("the input %s", file->path);
        json_object_set_new(taken, identity_of(&file->status).text, json_text(name));
        free(name);
    }
}

/* With `--report /dev/stdout >>log`, the report would take the place of the log. */
static void add_stream(json_t *taken, int descriptor, const char *name) {
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        json_object_set_new(taken, identity_of(&status).text, json_text(name));
    }
}

static bool is_free(const json_t *taken, const char *path) {
    struct stat status;
    const json_t *same =
        path && stat(path, &status) == 0 ? json_object_get(taken, identity_of(&status).text) : NULL;
    return !same || FAIL("the output %s is the same file as %s; choose another name", path,
                         json_string_value(same));
}

static bool differ(const char *a, const char *b) {
    return !a || !b || !crk_same_file(a, b) ||
           FAIL("the outputs %s and %s are the same file; choose another name", a, b);
}

static bool check_output(const settings *chosen, const json_t *taken, const char *path) {
    return is_free(taken, path) && differ(path, chosen->report) && differ(path, chosen->preview);
}

/* Links can lead two stacks to one file. Their waiting files would
 * then have one folder and name, which `taken` gains. */
static bool leads_elsewhere(json_t *taken, const char *path, const char *waiting_path) {
    struct stat status;
    char *folder = path_beside(waiting_path, ".");
    char *place = stat(folder, &status) == 0
                      ? format_text("%s/%s", identity_of(&status).text, file_name(waiting_path))
                      : format_text("%s", waiting_path);
    const json_t *same = json_object_get(taken, place);
    const bool ok =
        !same || FAIL("the outputs %s and %s are the same file; remove the link between "
                      "them",
                      json_string_value(same), path);
    json_object_set_new_nocheck(taken, place, json_text(path));
    free(place);
    free(folder);
    return ok;
}

static bool check_stack(const settings *chosen, json_t *taken, const target *file) {
    return check_output(chosen, taken, file->path) && differ(file->path, chosen->output) &&
           check_output(chosen, taken, file->waiting_path) &&
           leads_elsewhere(taken, file->path, file->waiting_path);
}

static json_t *taken_by(const job *input) {
    json_t *taken = needed(json_object());
    add_stream(taken, STDOUT_FILENO, "standard output");
    add_stream(taken, STDERR_FILENO, "standard error");
    add_input(taken, &input->table);
    add_input(taken, &input->passthrough);
    add_input(taken, &input->list);
    add_input(taken, &input->mask);
    for (int64_t i = 0; i < input->stack_count; i++) {
        add_input(taken, &input->stacks[i].source);
        add_input(taken, &input->stacks[i].coordinates);
    }
    return taken;
}

char *csg_beside(const char *table) {
    return table && crk_format_of_name(table) == CRK_FORMAT_CS ? needed(crk_csg_path(table)) : NULL;
}

bool check_names(const job *input, const char *const *outputs, size_t count) {
    json_t *taken = taken_by(input);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = is_free(taken, outputs[i]);
        for (size_t before = 0; ok && before < i; before++) {
            ok = differ(outputs[before], outputs[i]);
        }
    }
    json_decref(taken);
    return ok;
}

bool check_collisions(const targets *self) {
    const settings *chosen = self->job->chosen;
    json_t *taken = taken_by(self->job);
    bool ok = check_output(chosen, taken, self->to_star ? chosen->output : self->files->path) &&
              check_output(chosen, taken, self->group_path) && is_free(taken, chosen->report) &&
              is_free(taken, chosen->preview) && differ(chosen->report, chosen->preview);
    for (int64_t i = 0; ok && self->to_star && i < self->count; i++) {
        ok = check_stack(chosen, taken, &self->files[i]);
    }
    json_decref(taken);
    return ok;
}

bool name_targets(targets *self, const job *input) {
    const char *output = input->chosen->output;
    self->job = input;
    self->to_star = crk_names_table(output);
    self->group_path = csg_beside(output);
    self->merges = input->star && !self->to_star;
    self->count = self->to_star ? input->stack_count : 1;
    self->files = allocate((size_t)self->count, sizeof *self->files);
    self->recipe_hashes = allocate((size_t)input->stack_count * BACKEND_SLOTS, sizeof(uint64_t));
    bool ok = true;
    if (self->to_star) {
        json_t *uses = needed(json_object());
        for (int64_t i = 0; ok && i < self->count; i++) {
            ok = name_stack(&self->files[i], output, &input->stacks[i], uses);
        }
        json_decref(uses);
    } else {
        self->files[0].path = format_text("%.*s", (int)crk_path_length(output), output);
    }
    return ok && (!self->merges || check_merge(input)) && check_collisions(self) &&
           (!self->to_star || succeeded(crk_star_check_output(input->star, output)));
}

void free_targets(targets *self) {
    for (int64_t i = 0; i < self->count; i++) {
        close_writer(self->files[i].writer);
        free(self->files[i].path);
        free(self->files[i].waiting_path);
    }
    free(self->files);
    free(self->group_path);
    free(self->recipe_hashes);
}
