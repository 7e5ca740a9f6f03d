/* The table of micrographs: their files, optics groups and pixel sizes, and who names them. */
#include "host/io/picks/picks.h"

#include <stdlib.h>

/* ---- Stems ----------------------------------------------------------------------------------- */

int crk_length_to_extension(const char *path) {
    const size_t whole = strlen(path) - (crk_ends_with(path, ".gz") ? strlen(".gz") : 0);
    size_t length = whole;
    while (length > 0 && strchr("./", path[length - 1]) == NULL) {
        length--;
    }
    return (int)(length > 0 && path[length - 1] == '.' ? length - 1 : whole);
}

/* A micrograph keeps its stem from one RELION job to the next. */
static crk_token stem_of(const char *name) {
    const char *start = name;
    for (const char *job = strstr(name, "/job"); job != NULL; job = strstr(job + 1, "/job")) {
        const char *digits = job + strlen("/job"), *end = digits + strspn(digits, "0123456789");
        if (end > digits && *end == '/') {
            start = end + 1;
            break;
        }
    }
    return (crk_token){start, (size_t)crk_length_to_extension(start)};
}

static int compare_stem(crk_token stem, const crk_micrograph *micrograph) {
    const int order = strncmp(stem.text, micrograph->stem, stem.length);
    return order != 0 ? order : -(micrograph->stem[stem.length] != '\0');
}

static int by_stem(const void *left, const void *right) {
    return strcmp((*(crk_micrograph *const *)left)->stem, (*(crk_micrograph *const *)right)->stem);
}

/* The first place in `by_stem` that is not before this stem. */
static int64_t place_of(const crk_picker *self, crk_token stem) {
    int64_t low = 0, high = self->count;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (compare_stem(stem, self->by_stem[middle]) > 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

crk_status crk_match_micrograph(const crk_picker *self, const crk_table *table, int64_t row,
                                crk_micrograph **found) {
    const char *name = crk_table_text(table, row, CRK_MICROGRAPH_NAME);
    const crk_token stem = stem_of(name);
    const int64_t first = place_of(self, stem);
    int64_t end = first;
    for (; end < self->count && compare_stem(stem, self->by_stem[end]) == 0; end++) {
        if (strcmp(name, self->by_stem[end]->name) == 0) {
            *found = self->by_stem[end];
            return CRK_OK;
        }
    }
    *found = end > first ? self->by_stem[first] : NULL;
    return end - first < 2
               ? CRK_OK
               : CRK_ROW_FAILURE(table, row, "%s could be %s or %s of %s; leave one of those out",
                                 name, self->by_stem[first]->name, self->by_stem[first + 1]->name,
                                 self->star->path);
}

/* ---- Rows ------------------------------------------------------------------------------------ */

crk_status crk_require_optics(const crk_document *document) {
    return document->optics != NULL && crk_table_has(document->optics, "_rlnOpticsGroup")
               ? CRK_OK
               : CRK_FAIL(CRK_ERROR_FORMAT,
                          "%s has no data_optics block with an _rlnOpticsGroup; add one, or for a "
                          "table from before RELION 3.1 run relion_convert_star",
                          document->path);
}

static crk_status read_pixel_size(const crk_picker *self, crk_micrograph *micrograph) {
    static const char label[] = "_rlnMicrographPixelSize";
    const crk_table *optics = self->listing.optics;
    micrograph->pixel_size = self->reading.pixel_size;
    if (micrograph->pixel_size == 0 && crk_table_has(optics, label)) {
        CRK_TRY(crk_table_number(optics, micrograph->group, label, &micrograph->pixel_size));
    }
    return micrograph->pixel_size > 0
               ? CRK_OK
               : CRK_ROW_FAILURE(optics, micrograph->group,
                                 "the optics group has no %s above 0; add it, or give --angpix",
                                 label);
}

/* The star holds the names as stacks for now, so that they are sought as stacks are. */
static crk_status read_micrograph(const crk_picker *self, int64_t row) {
    crk_micrograph *micrograph = self->by_stem[row] = &self->micrographs[row];
    const char *name = micrograph->name = crk_table_text(self->table, row, CRK_MICROGRAPH_NAME);
    if (name[0] == '\0') {
        return CRK_ROW_FAILURE(self->table, row, "%s is empty; name a file", CRK_MICROGRAPH_NAME);
    }
    int32_t first = 0;
    CRK_TRY(crk_star_intern(self->star, crk_token_of(name), false, &first));
    if (first != row) {
        return CRK_ROW_FAILURE(self->table, row,
                               "%s is also at line %" PRId64 "; list each micrograph once", name,
                               self->table->rows[first].line);
    }
    const crk_token stem = stem_of(name);
    micrograph->stem = strndup(stem.text, stem.length);
    if (micrograph->stem == NULL) {
        return CRK_OUT_OF_MEMORY("a file name");
    }
    CRK_TRY(crk_document_group(&self->listing, self->table, row, &micrograph->group));
    return read_pixel_size(self, micrograph);
}

static crk_status find_file(const crk_picker *self, int64_t row) {
    crk_star *star = self->star;
    crk_micrograph *micrograph = &self->micrographs[row];
    char *rival = NULL;
    const crk_status status = crk_star_find_stack(
        star, &star->stacks[row], self->table->rows[row].line, &micrograph->found, &rival);
    free(rival);
    micrograph->rare_name = star->stacks[row].shared_parts == 0;
    if (status != CRK_ERROR_FILE) {
        return status;
    }
    if (++star->missing_micrographs == self->count) {
        return CRK_FAIL(CRK_ERROR_FILE, "no micrograph was found: %s", crk_last_error());
    }
    return star->missing_micrographs > 1
               ? CRK_OK
               : crk_note(star->warnings, "missing micrographs are skipped; the first is at %s",
                          crk_last_error());
}

static crk_status open_listing(crk_picker *self) {
    CRK_TRY(crk_document_load(&self->listing, self->star->path));
    CRK_TRY(crk_document_find(&self->listing, CRK_MICROGRAPH_NAME, &self->table));
    if (self->table == NULL) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s has no rows with an %s; name a STAR file that lists micrographs, such "
                        "as micrographs_ctf.star",
                        self->star->path, CRK_MICROGRAPH_NAME);
    }
    if (crk_table_has(self->table, CRK_COORDINATE_X)) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s lists particles; name the STAR file of their micrographs first, and "
                        "this one with --reextract or --coords",
                        self->star->path);
    }
    return crk_require_optics(&self->listing);
}

crk_status crk_list_micrographs(crk_picker *self) {
    CRK_TRY(open_listing(self));
    const int64_t count = self->table->count;
    self->micrographs = calloc((size_t)count, sizeof *self->micrographs);
    self->by_stem = calloc((size_t)count, sizeof(crk_micrograph *));
    if (self->micrographs == NULL || self->by_stem == NULL) {
        return CRK_OUT_OF_MEMORY("the names of micrographs");
    }
    self->count = count;
    for (int64_t row = 0; row < count; row++) {
        CRK_TRY(read_micrograph(self, row));
    }
    qsort(self->by_stem, (size_t)count, sizeof(crk_micrograph *), by_stem);
    CRK_TRY(crk_star_compare_names(self->star));
    for (int64_t row = 0; row < count; row++) {
        CRK_TRY(find_file(self, row));
    }
    crk_star_forget_rows(self->star);
    return CRK_OK;
}
