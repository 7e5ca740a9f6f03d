/* Copies a cryoSPARC table row by row, with its passthrough file merged in. Every byte stays but
 * those of the fields named here. The output's commit reports any write that failed. */
#include "host/io/cs/cs.h"
#include "host/io/file/output.h"

#include <stdlib.h>

/* A result such as alignments3D. One that holds several classes has a pixel size for each. */
typedef struct {
    const crk_npy_field *shift, *pixel_size; /* either may be NULL */
} alignment;

typedef struct {
    const crk_star *star;
    const crk_changes *changes;
    alignment *alignments;
    int64_t alignment_count;

    FILE *out;
    char **names;  /* of the stacks, as they are written */
    char *ways[2]; /* from the output's folder to those of the main and the passthrough file */
    crk_npy_field *fields; /* of the output, in the order of the table's */
    const char **prefixes; /* by field: the way that goes before its marked paths, or NULL */
    char *row;
    int64_t row_bytes;
} copier;

/* ---- Values that follow the images ----------------------------------------------------------- */

static crk_status add_alignment(copier *self, const crk_npy_field *field) {
    const crk_cs *table = self->star->cs;
    const char *slash = strrchr(field->name, '/');
    char shift[2 * CRK_MAX_CS_NAME], size[2 * CRK_MAX_CS_NAME];
    (void)snprintf(shift, sizeof shift, "%.*s/shift", (int)(slash - field->name), field->name);
    (void)snprintf(size, sizeof size, "%.*s/psize_A", (int)(slash - field->name), field->name);
    if (strcmp(field->name, shift) != 0 &&
        (strcmp(field->name, size) != 0 || crk_cs_field(table, shift) != NULL)) {
        return CRK_OK;
    }
    alignment added = {NULL, NULL};
    CRK_TRY(crk_cs_find_numbers(table, shift, "f", 0, &added.shift));
    CRK_TRY(crk_cs_find_numbers(table, size, "f", 0, &added.pixel_size));
    if (added.shift != NULL && added.pixel_size != NULL &&
        added.shift->count % added.pixel_size->count != 0) {
        CRK_TRY(crk_cs_check_numbers(table, added.pixel_size, "f", 1));
    }
    CRK_TRY(crk_grow(&self->alignments, self->alignment_count, sizeof added));
    self->alignments[self->alignment_count++] = added;
    return CRK_OK;
}

static crk_status find_alignments(copier *self) {
    const crk_cs *table = self->star->cs;
    for (int64_t i = 0; self->changes->applies && i < table->field_count; i++) {
        const char *name = table->fields[i].name;
        if (strncmp(name, "alignments", strlen("alignments")) == 0 && strchr(name, '/') != NULL) {
            CRK_TRY(add_alignment(self, &table->fields[i]));
        }
    }
    return CRK_OK;
}

/* A shift is in pixels of its own result's size, or of the blob's if that is 0. It comes to be in
 * the new images' pixels, because pyem and cryoDRGN take every shift to be in the blob's. Going by
 * way of the old blob's pixels keeps it right when the pixel size is being corrected as well. */
static void rescale(alignment result, const crk_change *change, char *row) {
    const double blob_size =
        change->old_pixel_size > 0 ? change->old_pixel_size : change->pixel_size * change->scale;
    const int64_t classes = result.pixel_size == NULL ? 1 : result.pixel_size->count;
    const int64_t axes = result.shift == NULL ? 0 : result.shift->count / classes;
    for (int64_t i = 0; i < classes; i++) {
        const double own = result.pixel_size == NULL ? 0 : crk_npy_get(result.pixel_size, row, i);
        const bool has_own = isfinite(own) && own > 0;
        if (has_own && blob_size == 0) {
            continue; /* with no size for the new pixels, the old pair is still true */
        }
        const double factor = (has_own ? own / blob_size : 1) * change->scale;
        for (int64_t at = i * axes; at < (i + 1) * axes; at++) {
            crk_npy_set(result.shift, row, at, crk_npy_get(result.shift, row, at) * factor);
        }
        if (result.pixel_size != NULL) {
            crk_npy_set(result.pixel_size, row, i, change->pixel_size);
        }
    }
}

static void follow_image(const copier *self, const crk_particle *particle, char *row) {
    const crk_cs *table = self->star->cs;
    const crk_change change = crk_change_of_row(self->changes, particle);
    crk_npy_set(table->index, row, 0, particle->position);
    if (table->sign != NULL && self->changes->targets[particle->stack].inverted) {
        crk_npy_set(table->sign, row, 0, -crk_npy_get(table->sign, row, 0));
    }
    if (table->shape != NULL && change.box > 0) {
        const int64_t rows = change.output.ny > 0 ? change.output.ny : change.box;
        crk_npy_set(table->shape, row, 0, (double)rows);
        crk_npy_set(table->shape, row, 1, (double)change.box);
    }
    if (change.scale == 1 && change.pixel_size == change.old_pixel_size) {
        return;
    }
    if (table->pixel_size != NULL) {
        crk_npy_set(table->pixel_size, row, 0, change.pixel_size);
    }
    for (int64_t i = 0; i < self->alignment_count; i++) {
        rescale(self->alignments[i], &change, row);
    }
}

/* ---- Paths ----------------------------------------------------------------------------------- */

/* A subset's targets have their names as the table is to have them already. */
static crk_status name_stacks(copier *self, const char *path, int64_t *longest) {
    const crk_star *star = self->star;
    self->names = calloc((size_t)star->stack_count, sizeof(char *));
    if (self->names == NULL) {
        return CRK_OUT_OF_MEMORY("the names of stacks");
    }
    for (int64_t i = 0; i < star->stack_count; i++) {
        const char *name = self->changes->targets[i].name;
        if (self->changes->keep == NULL) {
            CRK_TRY(crk_path_from(path, name, ">", &self->names[i]));
        } else if ((self->names[i] = strdup(name != NULL ? name : star->stacks[i].name)) == NULL) {
            return CRK_OUT_OF_MEMORY("the names of stacks");
        }
        const int64_t length = (int64_t)strlen(self->names[i]);
        *longest = length > *longest ? length : *longest;
    }
    return CRK_OK;
}

static crk_status find_way(const char *path, const crk_npy *file, char **way) {
    char *folder = crk_path_beside(file->path, "");
    const crk_status status =
        folder == NULL ? CRK_OUT_OF_MEMORY("a file name") : crk_path_from(path, folder, "", way);
    free(folder);
    return status;
}

/* Such as location/micrograph_path. */
static bool holds_paths(const crk_npy_field *field) {
    return field->kind == 'S' && field->count == 1 && field->width > 0 &&
           crk_ends_with(field->name, "path");
}

/* Lays out a row of the output. Strings are widened for their new paths, and never narrowed. */
static crk_status plan_row(copier *self, const char *path) {
    const crk_cs *table = self->star->cs;
    int64_t longest = 0;
    CRK_TRY(name_stacks(self, path, &longest));
    CRK_TRY(find_way(path, &table->main, &self->ways[0]));
    CRK_TRY(table->partners != NULL ? find_way(path, &table->passthrough, &self->ways[1]) : CRK_OK);
    self->fields = calloc((size_t)table->field_count, sizeof *self->fields);
    self->prefixes = calloc((size_t)table->field_count, sizeof(char *));
    if (self->fields == NULL || self->prefixes == NULL) {
        return CRK_OUT_OF_MEMORY("a table's header");
    }
    for (int64_t i = 0; i < table->field_count; i++) {
        const crk_npy_field *old = &table->fields[i];
        crk_npy_field *field = &self->fields[i];
        *field = *old;
        field->offset = self->row_bytes;
        if (old == table->path) {
            field->width = longest < old->width ? old->width : longest + 1;
        } else if (holds_paths(old)) {
            self->prefixes[i] = self->ways[crk_cs_file_of(table, old) != &table->main];
            field->width += (int64_t)strlen(self->prefixes[i]);
        }
        self->row_bytes += field->width * field->count;
    }
    if (self->row_bytes > CRK_MAX_CS_ROW) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s: a row of %s would pass the limit of %" PRId64
                        " bytes; drop the large fields with cryosparc-tools",
                        self->star->path, path, CRK_MAX_CS_ROW);
    }
    self->row = malloc((size_t)self->row_bytes + 1);
    return self->row == NULL ? CRK_OUT_OF_MEMORY("a table's rows") : CRK_OK;
}

/* ---- Rows ------------------------------------------------------------------------------------ */

static crk_status copy_row(void *context, int64_t index, char *row) {
    const copier *self = context;
    const crk_cs *table = self->star->cs;
    const crk_particle *particle = &self->star->rows[index];
    if (self->changes->keep == NULL) {
        follow_image(self, particle, row);
    } else if (!self->changes->keep[index]) {
        return CRK_OK;
    }
    memset(self->row, 0, (size_t)self->row_bytes);
    for (int64_t i = 0; i < table->field_count; i++) {
        const crk_npy_field *old = &table->fields[i];
        const char *from = row + old->offset;
        char *to = self->row + self->fields[i].offset;
        if (old == table->path) {
            memcpy(to, self->names[particle->stack], strlen(self->names[particle->stack]));
        } else if (self->prefixes[i] != NULL && old->width > 1 && from[0] == '>' &&
                   from[1] != '/') {
            to = stpcpy(stpcpy(to, ">"), self->prefixes[i]);
            memcpy(to, from + 1, (size_t)old->width - 1);
        } else {
            memcpy(to, from, (size_t)(old->width * old->count));
        }
    }
    (void)fwrite_unlocked(self->row, 1, (size_t)self->row_bytes, self->out);
    return CRK_OK;
}

static crk_status copy_table(copier *self, crk_output *output) {
    const crk_star *star = self->star;
    int64_t rows = 0;
    for (int64_t i = 0; i < star->row_count; i++) {
        rows += self->changes->keep == NULL || self->changes->keep[i];
    }
    self->out = output->stream;
    CRK_TRY(plan_row(self, output->file.path));
    CRK_TRY(crk_npy_put_header(self->out, self->fields, star->cs->field_count, rows));
    CRK_TRY(crk_cs_visit(star, copy_row, self));
    return crk_cs_add_group(star->cs, rows, output);
}

static crk_status check_table(const crk_star *star, const crk_changes *changes) {
    if (changes->targets[0].premultiplied) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "a copy of %s could not record that its images are premultiplied; convert "
                        "it with pyem's csparc2star.py first, or write only a stack",
                        star->path);
    }
    return star->cs->left_out == NULL
               ? CRK_OK
               : crk_note(star->warnings,
                          "%s looks like the passthrough file of %s, and the output lacks its "
                          "fields; to keep them, name it with --passthrough",
                          star->cs->left_out, star->path);
}

crk_status crk_cs_write(const crk_star *star, const crk_changes *changes, crk_output *output) {
    copier self = {.star = star, .changes = changes};
    crk_status status = check_table(star, changes);
    status = status == CRK_OK ? find_alignments(&self) : status;
    status = status == CRK_OK && output != NULL ? copy_table(&self, output) : status;
    for (int64_t i = 0; self.names != NULL && i < star->stack_count; i++) {
        free(self.names[i]);
    }
    free(self.names);
    free(self.ways[0]);
    free(self.ways[1]);
    free(self.alignments);
    free(self.fields);
    free(self.prefixes);
    free(self.row);
    return status;
}
