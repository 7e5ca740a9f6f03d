/* Reads all the tables of a STAR file, and joins their rows to the optics groups. */
#include "host/io/list.h"
#include "host/io/star/fields.h"
#include "host/io/star/table.h"

#include <stdlib.h>

typedef struct {
    crk_document *document;
    const crk_lexer *lexer;
    bool in_optics, in_pairs;
    crk_label known[CRK_MAX_STAR_COLUMNS]; /* of the current table's columns */
} reading;

/* ---- Tables ---------------------------------------------------------------------------------- */

static crk_table *current(const reading *self) {
    return &self->document->tables[self->document->count - 1];
}

static crk_status begin_table(reading *self, bool pairs) {
    crk_document *document = self->document;
    CRK_TRY(crk_grow(&document->tables, document->count, sizeof *document->tables));
    document->tables[document->count++] = (crk_table){
        .path = document->path, .line = self->lexer->line, .of_optics = self->in_optics};
    self->in_pairs = pairs;
    return pairs ? crk_table_add_row(current(self), self->lexer->line) : CRK_OK;
}

static crk_status add_label(reading *self) {
    const crk_lexer *lexer = self->lexer;
    crk_table *table = current(self);
    const int64_t column = table->columns;
    if (column == CRK_MAX_STAR_COLUMNS) {
        return CRK_LINE_FAILURE(lexer, "the block has more than the limit of %d labels; drop some",
                                CRK_MAX_STAR_COLUMNS);
    }
    self->known[column] = *crk_label_of(lexer->tokens[0]);
    CRK_TRY(crk_table_add_label(table, lexer->tokens[0]));
    return crk_table_column(table, table->labels[column]) == column
               ? CRK_OK
               : CRK_LINE_FAILURE(lexer, "the table has %.*s twice; remove one of the columns",
                                  CRK_SHOW(lexer->tokens[0]));
}

/* The numbers that a particle table would be refused for are checked here, at their own line. */
static crk_status add_value(const reading *self, int64_t column, crk_token token) {
    const crk_label *label = &self->known[column];
    crk_values values;
    const bool rewritten = (int)label->field >= CRK_READ_FIELDS && label->field != CRK_FIELD_OTHER;
    CRK_TRY(rewritten ? crk_star_number(self->lexer, label, token, values.of)
                      : crk_read_value(self->lexer, label, token, &values));
    return crk_table_add_value(current(self), crk_unquote(token));
}

static crk_status add_row(const reading *self) {
    CRK_TRY(crk_table_add_row(current(self), self->lexer->line));
    for (int i = 0; i < self->lexer->count; i++) {
        CRK_TRY(add_value(self, i, self->lexer->tokens[i]));
    }
    return CRK_OK;
}

static crk_status add_pair(reading *self) {
    const crk_lexer *lexer = self->lexer;
    CRK_TRY(self->in_pairs ? CRK_OK : begin_table(self, true));
    CRK_TRY(add_label(self));
    return add_value(self, current(self)->columns - 1,
                     lexer->count > 1 ? lexer->tokens[1] : crk_token_of(""));
}

static crk_status add_line(reading *self) {
    const crk_lexer *lexer = self->lexer;
    switch (lexer->kind) {
    case CRK_LINE_ROW:
        return add_row(self);
    case CRK_LINE_LABEL:
        return add_label(self);
    case CRK_LINE_PAIR:
        return add_pair(self);
    case CRK_LINE_LOOP:
        return begin_table(self, false);
    case CRK_LINE_BLOCK:
        self->in_optics = crk_token_starts(lexer->tokens[0], "data_optics");
        self->in_pairs = false;
        break;
    case CRK_LINE_COMMENT:
        if (self->document->stray_line == 0 && lexer->comment.text[0] != '#') {
            self->document->stray_line = lexer->line;
        }
        break;
    case CRK_LINE_END:
        break;
    }
    return CRK_OK;
}

/* ---- Optics groups --------------------------------------------------------------------------- */

static int by_number(const void *left, const void *right) {
    const crk_group_entry *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

/* A table without the column is all of group 1. */
static crk_status group_number(const crk_table *table, int64_t row, int64_t *number) {
    static const char label[] = "_rlnOpticsGroup";
    double value = 1;
    CRK_TRY(crk_table_has(table, label) ? crk_table_number(table, row, label, &value) : CRK_OK);
    if (value < 0) {
        return CRK_ROW_FAILURE(table, row, "%s is %g; number the groups from 1", label, value);
    }
    *number = (int64_t)value;
    return CRK_OK;
}

static crk_status index_groups(crk_document *document, const crk_table *optics) {
    crk_group_entry *groups = document->groups = calloc((size_t)optics->count, sizeof *groups);
    if (groups == NULL) {
        return CRK_OUT_OF_MEMORY("optics groups");
    }
    document->optics = optics;
    for (int64_t row = 0; row < optics->count; row++) {
        groups[row].row = row;
        CRK_TRY(group_number(optics, row, &groups[row].number));
    }
    qsort(groups, (size_t)optics->count, sizeof *groups, by_number);
    for (int64_t i = 1; i < optics->count; i++) {
        if (groups[i].number == groups[i - 1].number) {
            return CRK_ROW_FAILURE(optics, groups[i].row,
                                   "optics group %" PRId64
                                   " is listed twice; give each its own _rlnOpticsGroup",
                                   groups[i].number);
        }
    }
    return CRK_OK;
}

crk_status crk_document_group(const crk_document *document, const crk_table *table, int64_t row,
                              int64_t *group) {
    const int64_t count = document->optics->count;
    crk_group_entry sought = document->groups[0];
    double value = (double)sought.number;
    if (count > 1 || crk_table_has(table, "_rlnOpticsGroup")) {
        CRK_TRY(crk_table_number(table, row, "_rlnOpticsGroup", &value));
    }
    sought.number = value < 0 ? -1 : (int64_t)value;
    const crk_group_entry *found =
        bsearch(&sought, document->groups, (size_t)count, sizeof sought, by_number);
    if (found == NULL) {
        return CRK_ROW_FAILURE(
            table, row,
            "optics group %.0f is not in the data_optics block; add it there, or mend the row",
            value);
    }
    *group = found->row;
    return CRK_OK;
}

/* ---- The whole file -------------------------------------------------------------------------- */

crk_status crk_document_read(crk_document *document, crk_lexer *lexer) {
    document->path = strdup(lexer->path);
    if (document->path == NULL) {
        return CRK_OUT_OF_MEMORY("a file name");
    }
    reading self = {.document = document, .lexer = lexer};
    do {
        CRK_TRY(crk_lexer_next(lexer));
        CRK_TRY(add_line(&self));
    } while (lexer->kind != CRK_LINE_END);
    for (int64_t i = document->count - 1; i >= 0; i--) {
        if (document->tables[i].of_optics && document->tables[i].count > 0) {
            return index_groups(document, &document->tables[i]);
        }
    }
    return CRK_OK;
}

crk_status crk_document_load(crk_document *document, const char *path) {
    crk_lexer *lexer = NULL;
    crk_status status = crk_lexer_open(&lexer, path, path);
    status = status == CRK_OK ? crk_document_read(document, lexer) : status;
    crk_lexer_close(lexer);
    return status;
}

void crk_document_free(crk_document *document) {
    for (int64_t i = 0; i < document->count; i++) {
        crk_table_free(&document->tables[i]);
    }
    free(document->tables);
    free(document->groups);
    free(document->path);
}

crk_status crk_document_find(const crk_document *document, const char *label,
                             const crk_table **table) {
    *table = NULL;
    for (int64_t i = 0; i < document->count; i++) {
        const crk_table *next = &document->tables[i];
        if (next->of_optics || next->count == 0 || !crk_table_has(next, label)) {
            continue;
        }
        if (*table != NULL) {
            return CRK_ROW_FAILURE(next, 0,
                                   "a second table has %s, after that at line %" PRId64
                                   "; split the file, or join the two",
                                   label, (*table)->line);
        }
        *table = next;
    }
    return CRK_OK;
}
