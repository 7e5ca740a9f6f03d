/* Writes a STAR loop whose rows are put together by label. The first row settles the columns. */
#ifndef CRK_HOST_IO_STAR_LOOP_H
#define CRK_HOST_IO_STAR_LOOP_H

#include "host/io/number.h"
#include "host/io/star/lex.h"

typedef struct crk_loop {
    FILE *out;
    const char *block;
    int64_t rows;
    int columns, next;
    bool too_wide; /* a column past the limit was left out */
    struct {
        const char *label, *value;
        char number[CRK_NUMBER_BYTES];
    } cells[CRK_MAX_STAR_COLUMNS];
} crk_loop;

void crk_loop_begin(crk_loop *loop, FILE *out, const char *block);

/* Each sets a value of the current row, or replaces it. A label must last as long as the loop, and
 * a text until the row ends. Every row sets the same labels. */
void crk_loop_set(crk_loop *loop, const char *label, const char *text);
void crk_loop_set_number(crk_loop *loop, const char *label, double value);

void crk_loop_end_row(crk_loop *loop);

#endif
