#include "host/io/star/table.h"

#include "host/io/list.h"
#include "host/io/number.h"

#include <stdlib.h>
#include <strings.h>

crk_status crk_table_add_label(crk_table *table, crk_token label) {
    CRK_TRY(crk_grow(&table->labels, table->columns, sizeof(char *)));
    char *copy = table->labels[table->columns] = strndup(label.text, label.length);
    table->columns += copy != NULL;
    return copy == NULL ? CRK_OUT_OF_MEMORY("a STAR file") : CRK_OK;
}

crk_status crk_table_add_row(crk_table *table, int64_t line) {
    CRK_TRY(crk_grow(&table->rows, table->count, sizeof *table->rows));
    table->rows[table->count++] = (crk_table_row){line, table->bytes};
    return CRK_OK;
}

crk_status crk_table_add_value(crk_table *table, crk_token value) {
    const size_t end = table->bytes + value.length + 1;
    if (end > table->room) {
        char *text = realloc(table->text, 2 * end);
        if (text == NULL) {
            return CRK_OUT_OF_MEMORY("a STAR file's rows");
        }
        table->text = text;
        table->room = 2 * end;
    }
    CRK_TRY(crk_grow(&table->cells, table->cell_count, sizeof *table->cells));
    table->cells[table->cell_count++] =
        (uint32_t)(table->bytes - table->rows[table->count - 1].start);
    memcpy(table->text + table->bytes, value.text, value.length);
    table->text[end - 1] = '\0';
    table->bytes = end;
    return CRK_OK;
}

crk_status crk_table_add_number(crk_table *table, double value) {
    char text[CRK_NUMBER_BYTES];
    crk_print_number(text, value);
    return crk_table_add_value(table, crk_token_of(text));
}

void crk_table_free(crk_table *table) {
    for (int64_t i = 0; i < table->columns; i++) {
        free(table->labels[i]);
    }
    free(table->labels);
    free(table->rows);
    free(table->text);
    free(table->cells);
}

int64_t crk_table_column(const crk_table *table, const char *label) {
    for (int64_t i = 0; i < table->columns; i++) {
        if (strcasecmp(table->labels[i], label) == 0) {
            return i;
        }
    }
    return -1;
}

const char *crk_table_text(const crk_table *table, int64_t row, const char *label) {
    const int64_t column = crk_table_column(table, label);
    return column < 0 ? NULL : crk_table_cell(table, row, column);
}

crk_status crk_table_number(const crk_table *table, int64_t row, const char *label, double *value) {
    const char *text = crk_table_text(table, row, label);
    if (text == NULL) {
        return CRK_ROW_FAILURE(table, row, "the row has no %s; add that column", label);
    }
    return crk_parse_number(text, strlen(text), value)
               ? CRK_OK
               : CRK_ROW_FAILURE(table, row,
                                 "%s is '%.200s', which is not a number; write it like 1.25", label,
                                 text);
}
