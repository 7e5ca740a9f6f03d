/* A STAR file with all its values in memory, for work that needs columns by their labels. */
#ifndef CRK_HOST_IO_STAR_TABLE_H
#define CRK_HOST_IO_STAR_TABLE_H

#include "host/io/star/lex.h"

typedef struct crk_table_row {
    int64_t line;
    size_t start; /* in the table's text */
} crk_table_row;

/* A loop, or a run of pairs as a loop of one row. Start from zeros and a path. */
typedef struct crk_table {
    const char *path;
    int64_t line;
    bool of_optics; /* its block's name begins with data_optics */

    char **labels;
    crk_table_row *rows;
    int64_t columns, count;

    char *text;      /* the values without their quotes, each ending in a NUL */
    uint32_t *cells; /* [row][column]: where a value is, from the start of its row */
    size_t bytes, room;
    int64_t cell_count;
} crk_table;

/* A row is added before its values, and these in the order of the labels. */
crk_status crk_table_add_label(crk_table *table, crk_token label);
crk_status crk_table_add_row(crk_table *table, int64_t line);
crk_status crk_table_add_value(crk_table *table, crk_token value);
crk_status crk_table_add_number(crk_table *table, double value);
void crk_table_free(crk_table *table);

/* -1 if the table lacks it. */
int64_t crk_table_column(const crk_table *table, const char *label);

static inline bool crk_table_has(const crk_table *table, const char *label) {
    return crk_table_column(table, label) >= 0;
}

static inline const char *crk_table_cell(const crk_table *table, int64_t row, int64_t column) {
    return table->text + table->rows[row].start + table->cells[row * table->columns + column];
}

/* NULL if the table lacks that column. */
const char *crk_table_text(const crk_table *table, int64_t row, const char *label);

/* Refuses a table that lacks the column, and a value that is not a finite number. */
crk_status crk_table_number(const crk_table *table, int64_t row, const char *label, double *value);

#define CRK_ROW_FAILURE(table, row, format, ...)                                                   \
    CRK_FAIL(CRK_ERROR_FORMAT, "%s, line %" PRId64 ": " format, (table)->path,                     \
             (table)->rows[row].line, __VA_ARGS__)

typedef struct crk_group_entry {
    int64_t number, row;
} crk_group_entry;

/* Start from zeros. */
typedef struct crk_document {
    char *path;
    crk_table *tables;
    int64_t count;
    int64_t stray_line; /* the first that is neither STAR nor a comment, or 0 */

    const crk_table *optics; /* NULL for none */
    crk_group_entry *groups; /* the rows of the optics, by their numbers */
} crk_document;

/* document.c: each reads to the end of a file. Whatever the status, call crk_document_free(). */
crk_status crk_document_read(crk_document *document, crk_lexer *lexer);
crk_status crk_document_load(crk_document *document, const char *path);
void crk_document_free(crk_document *document);

/* document.c: the table other than the optics that has this label, or NULL. Refuses two. */
crk_status crk_document_find(const crk_document *document, const char *label,
                             const crk_table **table);

/* document.c: the row of the optics, which must be there, that a row of `table` belongs to. */
crk_status crk_document_group(const crk_document *document, const crk_table *table, int64_t row,
                              int64_t *group);

#endif
