/* Joins a job's main file to its passthrough file, by uid and never by the order of the rows. */
#include "host/io/cs/cs.h"

#include <dirent.h>
#include <stdlib.h>

/* ---- Pairing the rows ------------------------------------------------------------------------ */

typedef struct {
    uint64_t uid;
    int32_t row;
} entry;

static int by_uid(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return (a->uid > b->uid) - (a->uid < b->uid);
}

static const crk_npy_field *field_of(const crk_npy *file, const char *name) {
    return crk_npy_find(file->fields, file->field_count, name);
}

/* The caller frees *entries, which are sorted by uid. */
static crk_status read_uids(const crk_npy *file, entry **entries) {
    const crk_npy_field *uid = field_of(file, "uid");
    if (uid == NULL || !crk_npy_is_number(uid) || uid->kind == 'f' || uid->count != 1) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s has no uid of whole numbers, by which a passthrough file is joined; "
                        "name the two files of one cryoSPARC job",
                        file->path);
    }
    *entries = calloc((size_t)file->rows + 1, sizeof **entries);
    if (*entries == NULL) {
        return CRK_OUT_OF_MEMORY("a table's rows");
    }
    crk_npy_cursor cursor = CRK_NO_CURSOR;
    crk_status status = crk_npy_begin(&cursor, file);
    for (int32_t i = 0; status == CRK_OK && i < file->rows; i++) {
        const char *row = NULL;
        status = crk_npy_read(&cursor, i, &row);
        (*entries)[i] = (entry){status == CRK_OK ? crk_npy_bits(uid, row, 0) : 0, i};
    }
    crk_npy_end(&cursor);
    qsort(*entries, (size_t)file->rows, sizeof **entries, by_uid);
    return status;
}

static crk_status match_uids(const crk_npy *first, const entry *own, const crk_npy *other,
                             const entry *theirs, int32_t *partners) {
    for (int64_t i = 0, j = 0; i < first->rows; i++) {
        while (j < other->rows && theirs[j].uid < own[i].uid) {
            j++;
        }
        if (j == other->rows || theirs[j].uid != own[i].uid) {
            return CRK_FAIL(CRK_ERROR_FORMAT,
                            "%s, row %d: its uid %" PRIu64 " is not in %s; name the passthrough "
                            "file of the same job and output",
                            first->path, own[i].row + 1, own[i].uid, other->path);
        }
        if (j + 1 < other->rows && theirs[j + 1].uid == own[i].uid) {
            return CRK_FAIL(CRK_ERROR_FORMAT,
                            "%s has the uid %" PRIu64 " twice, so either row could be that of %s; "
                            "remove one with cryosparc-tools",
                            other->path, own[i].uid, first->path);
        }
        partners[own[i].row] = theirs[j].row;
    }
    return CRK_OK;
}

/* Sets `partners` only if every row has one. */
static crk_status pair_rows(crk_cs *table) {
    entry *own = NULL, *theirs = NULL;
    int32_t *partners = NULL;
    crk_status status = read_uids(&table->main, &own);
    status = status == CRK_OK ? read_uids(&table->passthrough, &theirs) : status;
    if (status == CRK_OK) {
        partners = calloc((size_t)table->main.rows, sizeof *partners);
        status = partners == NULL
                     ? CRK_OUT_OF_MEMORY("a table's rows")
                     : match_uids(&table->main, own, &table->passthrough, theirs, partners);
    }
    free(own);
    free(theirs);
    if (status == CRK_OK) {
        table->partners = partners;
    } else {
        free(partners);
    }
    return status;
}

static crk_status attach(crk_cs *table, const char *path) {
    crk_status status = crk_npy_open(&table->passthrough, path);
    status = status == CRK_OK ? pair_rows(table) : status;
    if (status != CRK_OK) {
        crk_npy_free(&table->passthrough);
    }
    return status;
}

static void detach(crk_cs *table) {
    crk_npy_free(&table->passthrough);
    free(table->partners);
    table->partners = NULL;
}

/* ---- Finding the file ------------------------------------------------------------------------ */

/* cryoSPARC's are like J42_passthrough_particles.cs and P1_J42_passthrough_particles_class_0.cs. */
static bool is_passthrough_name(const char *name) {
    return name[0] != '.' && strstr(name, "passthrough") != NULL && crk_ends_with(name, ".cs");
}

static int is_candidate(const struct dirent *item) {
    return is_passthrough_name(item->d_name);
}

typedef struct {
    const char *needed; /* a field that the main file lacks, or NULL */
    char *best, *rival;
    bool best_is_exact; /* it has no rows but the main file's */
} choice;

/* By its header alone. With nothing needed, a file is of interest if it adds any field. */
static bool could_serve(const crk_npy *first, const crk_npy *other, const char *needed) {
    if (needed != NULL) {
        return other->rows >= first->rows && field_of(other, needed) != NULL;
    }
    bool adds = false;
    for (int64_t i = 0; other->rows == first->rows && !adds && i < other->field_count; i++) {
        adds = field_of(first, other->fields[i].name) == NULL;
    }
    return adds;
}

/* A job with several outputs has a passthrough file for each, and perhaps one for all together. So
 * the uids decide, and a file of just these rows goes before a larger one. Takes over `path`. */
static crk_status consider(crk_cs *table, choice *self, char *path) {
    crk_npy other = {0};
    crk_status status = crk_npy_open(&other, path);
    bool fits = status == CRK_OK && could_serve(&table->main, &other, self->needed);
    const bool exact = other.rows == table->main.rows;
    crk_npy_free(&other);
    if (fits && self->needed != NULL) {
        status = attach(table, path);
        fits = status == CRK_OK;
        detach(table);
    }
    if (fits && (self->best == NULL || (exact && !self->best_is_exact))) {
        free(self->best);
        free(self->rival);
        *self = (choice){self->needed, path, NULL, exact};
    } else if (fits && exact == self->best_is_exact && self->rival == NULL &&
               !crk_same_file(path, self->best)) {
        self->rival = path;
    } else {
        free(path);
    }
    return status == CRK_ERROR_MEMORY ? status : CRK_OK;
}

static crk_status search_folder(crk_cs *table, choice *self) {
    char *folder = crk_path_beside(table->main.path, ".");
    struct dirent **items = NULL;
    const int count = folder == NULL ? 0 : scandir(folder, &items, is_candidate, versionsort);
    crk_status status = folder == NULL ? CRK_OUT_OF_MEMORY("a file name") : CRK_OK;
    for (int i = 0; i < count; i++) {
        if (status == CRK_OK) {
            char *path = crk_path_beside(table->main.path, items[i]->d_name);
            status = path == NULL ? CRK_OUT_OF_MEMORY("a file name") : consider(table, self, path);
        }
        free(items[i]);
    }
    free(items);
    free(folder);
    return status;
}

static crk_status use_choice(crk_star *star, choice *self) {
    crk_cs *table = star->cs;
    if (self->needed == NULL) {
        table->left_out = self->best;
        self->best = NULL;
        return CRK_OK;
    }
    if (self->rival != NULL) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s has no %s, and both %s and %s have it for its particles; choose one "
                        "with --passthrough",
                        star->path, self->needed, self->best, self->rival);
    }
    CRK_TRY(attach(table, self->best));
    return crk_note(star->warnings,
                    "%s has no %s, so it was joined to %s, which has the same particles; name that "
                    "or another with --passthrough",
                    star->path, self->needed, self->best);
}

/* A table without its CTFs can be read, but cryoSPARC could do little with its output. */
static crk_status attach_sibling(crk_star *star) {
    const crk_npy *first = &star->cs->main;
    choice self = {.needed = field_of(first, "blob/path") == NULL   ? "blob/path"
                             : field_of(first, "ctf/df1_A") == NULL ? "ctf/df1_A"
                                                                    : NULL};
    crk_status status =
        is_passthrough_name(basename(first->path)) ? CRK_OK : search_folder(star->cs, &self);
    status = status == CRK_OK && self.best != NULL ? use_choice(star, &self) : status;
    free(self.best);
    free(self.rival);
    return status;
}

/* ---- The joined row -------------------------------------------------------------------------- */

crk_status crk_cs_join(crk_star *star, const char *passthrough) {
    crk_cs *table = star->cs;
    const crk_npy *first = &table->main, *other = &table->passthrough;
    CRK_TRY(passthrough != NULL ? attach(table, passthrough) : attach_sibling(star));
    table->fields =
        calloc((size_t)(first->field_count + other->field_count) + 1, sizeof *table->fields);
    if (table->fields == NULL) {
        return CRK_OUT_OF_MEMORY("a table's header");
    }
    for (int64_t i = 0; i < first->field_count; i++) {
        table->fields[table->field_count++] = first->fields[i];
    }
    for (int64_t i = 0; i < other->field_count; i++) {
        if (field_of(first, other->fields[i].name) == NULL) {
            table->fields[table->field_count] = other->fields[i];
            table->fields[table->field_count++].offset += first->row_bytes;
        }
    }
    return table->field_count <= CRK_MAX_CS_FIELDS
               ? CRK_OK
               : CRK_FAIL(CRK_ERROR_FORMAT,
                          "%s and %s together are past the limit of %d fields; drop some with "
                          "cryosparc-tools",
                          first->path, other->path, CRK_MAX_CS_FIELDS);
}
