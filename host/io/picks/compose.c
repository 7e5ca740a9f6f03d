/* Writes the optics groups and the rows of the boxes, with the columns that RELION gives them. */
#include "host/io/picks/picks.h"
#include "host/io/star/loop.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const crk_picker *picker;
    const crk_document *home; /* of the optics groups: the particles, or the micrographs */
    crk_loop loop;
    const char *kept[CRK_MAX_STAR_COLUMNS]; /* the labels that every micrograph's rows have */
    int kept_count;
    double target[3];
    const crk_micrograph **leads; /* by row of the optics: its first micrograph, or NULL */
    char *image_name;
} composer;

/* These gave the size of other images than the new ones. */
static bool is_stale(const char *label) {
    const crk_field field = crk_label_of(crk_token_of(label))->field;
    return field >= CRK_FIELD_BOX && field <= CRK_FIELD_MICROGRAPH_PIXEL;
}

static bool has_own_optics(const composer *self) {
    return self->home != &self->picker->listing;
}

/* ---- Optics groups --------------------------------------------------------------------------- */

static crk_status group_of(const composer *self, const crk_micrograph *micrograph, int64_t row,
                           int64_t *group) {
    *group = micrograph->group;
    return has_own_optics(self) ? crk_document_group(self->home, micrograph->table, row, group)
                                : CRK_OK;
}

static crk_status join_group(const composer *self, const crk_micrograph *micrograph, int64_t row) {
    int64_t group = 0;
    CRK_TRY(group_of(self, micrograph, row, &group));
    const crk_micrograph *lead = self->leads[group] != NULL ? self->leads[group] : micrograph;
    self->leads[group] = lead;
    return fabs(lead->pixel_size - micrograph->pixel_size) <= CRK_SAME_PIXEL_SIZE * lead->pixel_size
               ? CRK_OK
               : CRK_ROW_FAILURE(self->home->optics, group,
                                 "this optics group has particles of %s at %g A and of %s at %g A; "
                                 "split it, or give --micrograph-ctfs",
                                 lead->name, lead->pixel_size, micrograph->name,
                                 micrograph->pixel_size);
}

static crk_status join_groups(const composer *self) {
    const crk_picker *picker = self->picker;
    for (int64_t i = 0; i < picker->count; i++) {
        const crk_micrograph *micrograph = &picker->micrographs[i];
        CRK_TRY(has_own_optics(self) ? CRK_OK : join_group(self, micrograph, 0));
        for (int64_t j = 0; has_own_optics(self) && j < micrograph->count; j++) {
            CRK_TRY(join_group(self, micrograph, micrograph->rows[j]));
        }
    }
    return CRK_OK;
}

/* A group without a micrograph has no pixel size, and is left out. */
static void write_optics(composer *self, FILE *out) {
    const crk_table *optics = self->home->optics;
    crk_loop *loop = &self->loop;
    char box[24], pixel_size[CRK_NUMBER_BYTES];
    (void)snprintf(box, sizeof box, "%" PRId64, self->picker->options.box);
    crk_loop_begin(loop, out, "data_optics");
    for (int64_t group = 0; group < optics->count; group++) {
        if (self->leads[group] == NULL) {
            continue;
        }
        for (int64_t i = 0; i < optics->columns; i++) {
            if (!is_stale(optics->labels[i])) {
                crk_loop_set(loop, optics->labels[i], crk_table_cell(optics, group, i));
            }
        }
        crk_print_exact_number(pixel_size, self->leads[group]->pixel_size);
        crk_loop_set(loop, crk_field_name(CRK_FIELD_PIXEL_SIZE), pixel_size);
        crk_loop_set(loop, crk_field_name(CRK_FIELD_BOX), box);
        crk_loop_set(loop, crk_field_name(CRK_FIELD_DIMENSIONS), "2");
        crk_loop_set(loop, crk_field_name(CRK_FIELD_PREMULTIPLIED), "0");
        crk_loop_end_row(loop);
    }
}

/* ---- The columns of the coordinates ---------------------------------------------------------- */

/* The first table of coordinates that lacks a label, or NULL. */
static const crk_table *table_without(const crk_picker *picker, const char *label) {
    for (int64_t i = 0; i < picker->count; i++) {
        const crk_micrograph *micrograph = &picker->micrographs[i];
        if (micrograph->count > 0 && !crk_table_has(micrograph->table, label)) {
            return micrograph->table;
        }
    }
    return NULL;
}

static bool is_copied(const char *label) {
    return !is_stale(label) && crk_label_of(crk_token_of(label))->field != CRK_FIELD_PREMULTIPLIED;
}

/* Warns of the first column of a table that is not among those kept. */
static crk_status warn_of_loss(const composer *self, const crk_table *table, bool *warned) {
    for (int64_t i = 0; !*warned && i < table->columns; i++) {
        int kept = 0;
        while (kept < self->kept_count && crk_table_column(table, self->kept[kept]) != i) {
            kept++;
        }
        if (kept == self->kept_count && is_copied(table->labels[i])) {
            *warned = true;
            return crk_note(self->picker->star->warnings,
                            "%s has %s but %s does not, and columns that some coordinate files "
                            "lack are left out; to keep them, extract each kind of file by itself",
                            table->path, table->labels[i],
                            table_without(self->picker, table->labels[i])->path);
        }
    }
    return CRK_OK;
}

static crk_status choose_columns(composer *self) {
    const crk_picker *picker = self->picker;
    const crk_micrograph *first = picker->micrographs;
    while (first->count == 0) {
        first++;
    }
    for (int64_t i = 0; i < first->table->columns; i++) {
        const char *label = first->table->labels[i];
        if (is_copied(label) && table_without(picker, label) == NULL) {
            self->kept[self->kept_count++] = label;
        }
    }
    bool warned = false;
    for (const crk_micrograph *next = first; next < picker->micrographs + picker->count; next++) {
        if (next->count > 0 && next->table->columns > self->kept_count &&
            (next == first || next->table != first->table)) {
            CRK_TRY(warn_of_loss(self, next->table, &warned));
        }
    }
    return CRK_OK;
}

/* ---- Rows ------------------------------------------------------------------------------------ */

static void set_from_micrograph(composer *self, int64_t index) {
    static const struct {
        const char *label, *absent;
    } copied[] = {{"_rlnCtfMaxResolution", NULL},
                  {"_rlnCtfFigureOfMerit", NULL},
                  {"_rlnDefocusU", NULL},
                  {"_rlnDefocusV", NULL},
                  {"_rlnDefocusAngle", NULL},
                  {"_rlnCtfBfactor", "0.000000"},
                  {"_rlnCtfScalefactor", "1.000000"},
                  {"_rlnPhaseShift", "0.000000"},
                  {"_rlnBeamTiltX", NULL},
                  {"_rlnBeamTiltY", NULL}};
    const crk_table *table = self->picker->table;
    const bool has_ctf = crk_table_has(table, "_rlnDefocusU");
    for (size_t i = 0; i < sizeof copied / sizeof *copied; i++) {
        const char *text = crk_table_text(table, index, copied[i].label);
        if (text != NULL || (has_ctf && copied[i].absent != NULL)) {
            crk_loop_set(&self->loop, copied[i].label, text != NULL ? text : copied[i].absent);
        }
    }
}

/* Only rows that are extracted again keep a CTF of their own, and only on request lose it. */
static crk_status warn_of_ctfs(const composer *self) {
    static const char label[] = "_rlnDefocusU";
    const crk_picker *picker = self->picker;
    const bool estimated = crk_table_has(picker->table, label);
    if (picker->options.micrograph_ctfs && !estimated && table_without(picker, label) == NULL) {
        return crk_note(picker->star->warnings,
                        "%s has no %s, so the rows of %s keep their own in spite of "
                        "--micrograph-ctfs; name a table that has been through CTF estimation",
                        picker->star->path, label, picker->shared.path);
    }
    for (int64_t i = 0; estimated && picker->options.particles == NULL && i < picker->count; i++) {
        const crk_micrograph *micrograph = &picker->micrographs[i];
        if (micrograph->count > 0 && crk_table_has(micrograph->table, label)) {
            return crk_note(picker->star->warnings,
                            "%s has a defocus for each row, but that of its micrograph in %s takes "
                            "its place; to keep it, give a particle table with --reextract",
                            micrograph->table->path, picker->star->path);
        }
    }
    return CRK_OK;
}

static crk_status set_sources(composer *self, const crk_micrograph *micrograph, int64_t position) {
    const crk_picker *picker = self->picker;
    int64_t group = 0;
    CRK_TRY(group_of(self, micrograph, micrograph->rows[position], &group));
    free(self->image_name);
    if (asprintf(&self->image_name, "%" PRId64 "@%s", position + 1, micrograph->name) < 0) {
        self->image_name = NULL;
        return CRK_OUT_OF_MEMORY("a file name");
    }
    const char *label = crk_field_name(CRK_FIELD_GROUP);
    crk_loop_set(&self->loop, crk_field_name(CRK_FIELD_NAME), self->image_name);
    crk_loop_set(&self->loop, CRK_MICROGRAPH_NAME, micrograph->name);
    crk_loop_set(&self->loop, label, crk_table_text(self->home->optics, group, label));
    if (!has_own_optics(self) || !crk_table_has(micrograph->table, "_rlnDefocusU")) {
        set_from_micrograph(self, micrograph - picker->micrographs);
    }
    return CRK_OK;
}

static crk_status set_place(composer *self, const crk_micrograph *micrograph, int64_t row,
                            double point[2]) {
    static const char *const origins[] = {"_rlnOriginXAngst", "_rlnOriginYAngst"};
    const crk_pick_options *options = &self->picker->options;
    double origin[2] = {0, 0};
    CRK_TRY(crk_read_point(micrograph->table, row, point));
    if (options->recenter && !options->reset_offsets) {
        CRK_TRY(crk_recenter(micrograph, row, self->target, point, origin));
        crk_loop_set_number(&self->loop, CRK_COORDINATE_X, point[0]);
        crk_loop_set_number(&self->loop, CRK_COORDINATE_Y, point[1]);
    }
    for (int axis = 0; axis < 2 && (options->recenter || options->reset_offsets); axis++) {
        if (crk_table_has(micrograph->table, origins[axis])) {
            crk_loop_set_number(&self->loop, origins[axis], origin[axis]);
        }
    }
    return CRK_OK;
}

static crk_status write_row(composer *self, const crk_micrograph *micrograph, int64_t position) {
    const crk_pick_options *options = &self->picker->options;
    crk_star *star = self->picker->star;
    crk_loop *loop = &self->loop;
    const int64_t row = micrograph->rows[position];
    for (int i = 0; i < self->kept_count; i++) {
        crk_loop_set(loop, self->kept[i], crk_table_text(micrograph->table, row, self->kept[i]));
    }
    if (options->helix && (options->particles == NULL || options->bimodal_priors)) {
        crk_loop_set_number(loop, "_rlnAnglePsiFlipRatio", options->bimodal_priors ? 0.5 : 0);
    }
    CRK_TRY(crk_grow(&star->points, loop->rows, sizeof *star->points));
    CRK_TRY(set_place(self, micrograph, row, star->points[loop->rows]));
    CRK_TRY(set_sources(self, micrograph, position));
    if (loop->too_wide) {
        return CRK_ROW_FAILURE(micrograph->table, row,
                               "the columns that the output needs would pass the limit of %d; "
                               "drop some",
                               CRK_MAX_STAR_COLUMNS);
    }
    crk_loop_end_row(loop);
    return CRK_OK;
}

static crk_status write_tables(composer *self, FILE *out) {
    const crk_picker *picker = self->picker;
    CRK_TRY(picker->options.recenter ? crk_recentering_point(picker, self->target) : CRK_OK);
    CRK_TRY(join_groups(self));
    CRK_TRY(choose_columns(self));
    CRK_TRY(warn_of_ctfs(self));
    write_optics(self, out);
    crk_loop_begin(&self->loop, out, "data_particles");
    for (int64_t i = 0; i < picker->count; i++) {
        for (int64_t position = 0; position < picker->micrographs[i].count; position++) {
            CRK_TRY(write_row(self, &picker->micrographs[i], position));
        }
    }
    return CRK_OK;
}

crk_status crk_compose_particles(const crk_picker *picker) {
    const bool own = picker->options.particles != NULL && !picker->options.micrograph_ctfs;
    const crk_document *home = own ? &picker->shared : &picker->listing;
    composer *self = calloc(1, sizeof *self);
    const crk_micrograph **leads = calloc((size_t)home->optics->count, sizeof(crk_micrograph *));
    FILE *out = open_memstream(&picker->star->text, &picker->star->text_bytes);
    crk_status status = CRK_OK;
    if (self != NULL && leads != NULL && out != NULL) {
        self->picker = picker;
        self->home = home;
        self->leads = leads;
        status = write_tables(self, out);
        free(self->image_name);
    }
    const bool lost = out == NULL || ferror(out);
    if ((out != NULL && fclose(out) != 0) || lost || self == NULL || leads == NULL) {
        status = CRK_OUT_OF_MEMORY("a table of particles");
    }
    free(leads);
    free(self);
    return status;
}
