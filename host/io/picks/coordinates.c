/* Finds each micrograph's coordinates: in a file of its own, or in a table that all of them share.
 */
#include "host/io/picks/picks.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define LISTED_FILE "_rlnMicrographCoordinates"

crk_status crk_read_point(const crk_table *table, int64_t row, double point[2]) {
    CRK_TRY(crk_table_number(table, row, CRK_COORDINATE_X, &point[0]));
    return crk_table_number(table, row, CRK_COORDINATE_Y, &point[1]);
}

static crk_status take_row(crk_micrograph *micrograph, const crk_table *table, int64_t row) {
    CRK_TRY(crk_grow(&micrograph->rows, micrograph->count, sizeof *micrograph->rows));
    micrograph->table = table;
    micrograph->rows[micrograph->count++] = row;
    return CRK_OK;
}

crk_status crk_take_all_rows(crk_micrograph *micrograph, const crk_table *table) {
    micrograph->count = 0;
    for (int64_t row = 0; table != NULL && row < table->count; row++) {
        CRK_TRY(take_row(micrograph, table, row));
    }
    return CRK_OK;
}

/* NULL for a file with no rows at all. */
static crk_status table_of_coordinates(const crk_document *document, const crk_table **table) {
    CRK_TRY(crk_document_find(document, CRK_COORDINATE_X, table));
    bool has_loop = false, has_rows = false;
    for (int64_t i = 0; i < document->count; i++) {
        has_loop |= crk_table_has(&document->tables[i], CRK_COORDINATE_X);
        has_rows |= document->tables[i].count > 0 && !document->tables[i].of_optics;
    }
    return *table != NULL || has_loop || !(has_rows || document->stray_line > 0)
               ? CRK_OK
               : CRK_FAIL(CRK_ERROR_FORMAT,
                          "%s has no loop with an %s; export the coordinates for RELION, or if it "
                          "is plain text give it a name that does not end in .star",
                          document->path, CRK_COORDINATE_X);
}

static crk_status load_coordinates(crk_document *document, const char *path) {
    return crk_format_of_name(path) == CRK_FORMAT_STAR ? crk_document_load(document, path)
                                                       : crk_load_text_coordinates(document, path);
}

/* ---- A file for each micrograph -------------------------------------------------------------- */

static bool is_absent(const char *path) {
    return access(path, F_OK) != 0 &&
           (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG);
}

/* Takes the file at `second` if only that is there, and frees both names. A micrograph without a
 * file keeps the first name, for a message. */
static crk_status take_own_file(crk_micrograph *micrograph, char *first, char *second) {
    crk_status status = first == NULL || second == NULL ? CRK_OUT_OF_MEMORY("a file name") : CRK_OK;
    const crk_table *table = NULL;
    if (status == CRK_OK && is_absent(first) && is_absent(second)) {
        micrograph->file.path = first;
        first = NULL;
    } else if (status == CRK_OK) {
        status = load_coordinates(&micrograph->file, is_absent(first) ? second : first);
        status = status == CRK_OK ? table_of_coordinates(&micrograph->file, &table) : status;
    }
    free(first);
    free(second);
    return status == CRK_OK ? crk_take_all_rows(micrograph, table) : status;
}

static char *joined(const char *folder, const char *stem, int length, const char *suffix) {
    const bool slash = folder[0] != '\0' && !crk_ends_with(folder, "/");
    char *path = NULL;
    return asprintf(&path, "%s%s%.*s%s", folder, slash ? "/" : "", length, stem, suffix) < 0 ? NULL
                                                                                             : path;
}

/* Pickers outside RELION leave the micrographs' folders out. */
static crk_status take_file_by_suffix(const crk_picker *self, crk_micrograph *micrograph) {
    const char *folder = self->options.folder, *suffix = self->options.suffix;
    const char *stem = folder != NULL ? micrograph->stem : micrograph->found;
    const int length = folder != NULL ? (int)strlen(stem) : crk_length_to_extension(stem);
    const char *last = folder != NULL && micrograph->rare_name ? basename(stem) : stem;
    folder = folder != NULL ? folder : "";
    return take_own_file(micrograph, joined(folder, stem, length, suffix),
                         joined(folder, last, length - (int)(last - stem), suffix));
}

/* Micrographs of two jobs, or with two extensions, can have one stem and so lead to one file. */
static crk_status refuse_common_files(const crk_picker *self) {
    const crk_micrograph *last = NULL;
    for (int64_t i = 0; i < self->count; i++) {
        const crk_micrograph *next = self->by_stem[i];
        if (next->count > 0 && last != NULL && strcmp(last->file.path, next->file.path) == 0) {
            return CRK_FAIL(CRK_ERROR_FORMAT,
                            "%s would be the coordinates of both %s and %s; leave one of those out "
                            "of %s, or name each one's file in a list for --coords",
                            next->file.path, last->name, next->name, self->star->path);
        }
        last = next->count > 0 ? next : last;
    }
    return CRK_OK;
}

static crk_status take_listed_files(const crk_picker *self, const crk_table *list) {
    for (int64_t row = 0; row < list->count; row++) {
        crk_micrograph *micrograph = NULL;
        CRK_TRY(crk_match_micrograph(self, list, row, &micrograph));
        if (micrograph == NULL || micrograph->found == NULL) {
            continue;
        }
        if (micrograph->file.path != NULL) {
            return CRK_ROW_FAILURE(list, row, "%s already has the coordinates %s; list it once",
                                   micrograph->name, micrograph->file.path);
        }
        const char *name = crk_table_text(list, row, LISTED_FILE);
        CRK_TRY(take_own_file(micrograph, strdup(name), crk_path_beside(list->path, name)));
    }
    return CRK_OK;
}

/* ---- One table for all ----------------------------------------------------------------------- */

static crk_status share_out(const crk_picker *self, const crk_table *table) {
    for (int64_t row = 0; row < table->count; row++) {
        crk_micrograph *micrograph = NULL;
        CRK_TRY(crk_match_micrograph(self, table, row, &micrograph));
        if (micrograph != NULL && micrograph->found != NULL) {
            CRK_TRY(take_row(micrograph, table, row));
        } else if (self->star->stray_rows++ == 0) {
            CRK_TRY(crk_note(self->star->warnings,
                             "%s: rows whose micrograph is missing, or is not in %s, are left out; "
                             "the first is line %" PRId64 ", of %s",
                             table->path, self->star->path, table->rows[row].line,
                             crk_table_text(table, row, CRK_MICROGRAPH_NAME)));
        }
    }
    return CRK_OK;
}

/* A failure loses the warning that shows how the rows name their micrographs. */
static crk_status require_a_match(const crk_picker *self, const crk_table *table) {
    for (int64_t i = 0; i < self->count; i++) {
        if (self->micrographs[i].count > 0 || self->micrographs[i].file.path != NULL) {
            return CRK_OK;
        }
    }
    return CRK_ROW_FAILURE(table, 0,
                           "neither %s nor any other row's micrograph was found among those of %s, "
                           "such as %s; name them alike, folders included",
                           crk_table_text(table, 0, CRK_MICROGRAPH_NAME), self->star->path,
                           self->micrographs->name);
}

static crk_status take_shared_file(crk_picker *self, const char *path) {
    const crk_table *list = NULL, *table = NULL;
    CRK_TRY(load_coordinates(&self->shared, path));
    CRK_TRY(self->options.particles == NULL ? crk_document_find(&self->shared, LISTED_FILE, &list)
                                            : crk_require_optics(&self->shared));
    CRK_TRY(list == NULL ? table_of_coordinates(&self->shared, &table) : CRK_OK);
    table = list != NULL ? list : table;
    if (table == NULL) {
        return CRK_FAIL(CRK_ERROR_FORMAT, "%s has no rows; name a file with coordinates", path);
    }
    if (crk_table_has(table, CRK_MICROGRAPH_NAME)) {
        CRK_TRY(list != NULL ? take_listed_files(self, list) : share_out(self, table));
        return require_a_match(self, table);
    }
    return list == NULL && self->count == 1
               ? crk_take_all_rows(self->micrographs, table)
               : CRK_FAIL(CRK_ERROR_FORMAT,
                          "%s has no %s to say which micrograph of %s a row is for; add that "
                          "column, or give each micrograph a file and use --coord-suffix",
                          path, CRK_MICROGRAPH_NAME, self->star->path);
}

/* ---- Micrographs without any ----------------------------------------------------------------- */

static crk_status count_unpicked(const crk_picker *self) {
    crk_star *star = self->star;
    const crk_micrograph *first = NULL;
    for (int64_t i = self->count - 1; i >= 0; i--) {
        if (self->micrographs[i].found != NULL && self->micrographs[i].count == 0) {
            first = &self->micrographs[i];
            star->empty_micrographs++;
        }
    }
    if (first == NULL) {
        return CRK_OK;
    }
    const bool own = first->file.path != NULL;
    const char *file = own ? first->file.path : self->shared.path;
    const char *cause = !own ? "has no row for it" : is_absent(file) ? "is missing" : "is empty";
    if (star->empty_micrographs + star->missing_micrographs == self->count) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "no micrograph of %s has coordinates: for the first, %s, %s %s; check %s",
                        star->path, first->name, file, cause,
                        self->options.suffix != NULL ? "--coord-dir and --coord-suffix"
                                                     : "that the two tables belong together");
    }
    return crk_note(star->warnings,
                    "%s: micrographs without coordinates are skipped; for the first, %s, %s %s",
                    star->path, first->name, file, cause);
}

crk_status crk_find_coordinates(crk_picker *self) {
    const crk_pick_options *options = &self->options;
    if (options->suffix == NULL) {
        CRK_TRY(take_shared_file(self, options->particles != NULL ? options->particles
                                                                  : options->coordinates));
    }
    for (int64_t i = 0; options->suffix != NULL && i < self->count; i++) {
        crk_micrograph *micrograph = &self->micrographs[i];
        CRK_TRY(micrograph->found != NULL ? take_file_by_suffix(self, micrograph) : CRK_OK);
    }
    CRK_TRY(options->suffix != NULL ? refuse_common_files(self) : CRK_OK);
    return count_unpicked(self);
}
