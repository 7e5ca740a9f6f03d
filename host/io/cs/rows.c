/* Goes through a table's joined rows. Only a block of each file is in memory at a time. */
#include "host/io/cs/cs.h"

#include <stdlib.h>

typedef struct {
    crk_npy_cursor main, passthrough;
    char *row;
    unsigned long checksum;
} pass;

static crk_status append_part(crk_npy_cursor *cursor, int64_t index, char *to) {
    const char *part = NULL;
    CRK_TRY(crk_npy_read(cursor, index, &part));
    memcpy(to, part, (size_t)cursor->file->row_bytes);
    return CRK_OK;
}

static crk_status visit_rows(const crk_cs *table, pass *self, crk_cs_visitor *visit,
                             void *context) {
    const bool joined = table->partners != NULL;
    const size_t bytes = (size_t)(table->main.row_bytes + table->passthrough.row_bytes);
    CRK_TRY(crk_npy_begin(&self->main, &table->main));
    CRK_TRY(joined ? crk_npy_begin(&self->passthrough, &table->passthrough) : CRK_OK);
    self->row = malloc(bytes);
    if (self->row == NULL) {
        return CRK_OUT_OF_MEMORY("a table's rows");
    }
    for (int64_t i = 0; i < table->main.rows; i++) {
        CRK_TRY(append_part(&self->main, i, self->row));
        CRK_TRY(joined ? append_part(&self->passthrough, table->partners[i],
                                     self->row + table->main.row_bytes)
                       : CRK_OK);
        self->checksum = crc32_z(self->checksum, (const Bytef *)self->row, bytes);
        CRK_TRY(visit(context, i, self->row));
    }
    return CRK_OK;
}

static crk_status make_pass(const crk_cs *table, crk_cs_visitor *visit, void *context,
                            unsigned long *checksum) {
    pass self = {.main = CRK_NO_CURSOR, .passthrough = CRK_NO_CURSOR};
    const crk_status status = visit_rows(table, &self, visit, context);
    crk_npy_end(&self.main);
    crk_npy_end(&self.passthrough);
    free(self.row);
    *checksum = self.checksum;
    return status;
}

crk_status crk_cs_visit_first(crk_star *star, crk_cs_visitor *visit, void *context) {
    return make_pass(star->cs, visit, context, &star->checksum);
}

crk_status crk_cs_visit(const crk_star *star, crk_cs_visitor *visit, void *context) {
    unsigned long checksum = 0;
    CRK_TRY(make_pass(star->cs, visit, context, &checksum));
    if (checksum == star->checksum) {
        return CRK_OK;
    }
    const char *second = star->cs->passthrough.path;
    return CRK_FAIL(CRK_ERROR_FILE, "%s%s" CRK_CHANGED, second != NULL ? second : "",
                    second != NULL ? " or " : "", star->path);
}
