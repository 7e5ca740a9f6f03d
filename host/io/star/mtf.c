/* Reads a detector's modulation transfer function. */
#include "host/io/star/table.h"

#include <stdlib.h>

static const char frequency_label[] = "_rlnResolutionInversePixel", value_label[] = "_rlnMtfValue";

static crk_status read_rows(const crk_document *document, double **rows, int64_t *count) {
    const crk_table *table = NULL;
    CRK_TRY(crk_document_find(document, value_label, &table));
    if (table == NULL) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s has no rows with %s; name a STAR file with that column and %s",
                        document->path, value_label, frequency_label);
    }
    double *pairs = *rows = calloc((size_t)table->count, 2 * sizeof *pairs);
    if (pairs == NULL) {
        return CRK_OUT_OF_MEMORY("an MTF");
    }
    for (int64_t row = 0; row < table->count; row++) {
        CRK_TRY(crk_table_number(table, row, frequency_label, &pairs[2 * row]));
        CRK_TRY(crk_table_number(table, row, value_label, &pairs[2 * row + 1]));
    }
    *count = table->count;
    return CRK_OK;
}

crk_status crk_star_read_mtf(const char *path, double **rows, int64_t *count) {
    CRK_REQUIRE(rows != NULL && count != NULL);
    *rows = NULL;
    *count = 0;
    CRK_REQUIRE(path != NULL);
    crk_document document = {0};
    crk_status status = crk_document_load(&document, path);
    status = status == CRK_OK ? read_rows(&document, rows, count) : status;
    crk_document_free(&document);
    if (status != CRK_OK) {
        free(*rows);
        *rows = NULL;
    }
    return status;
}
