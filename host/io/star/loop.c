#include "host/io/star/loop.h"

#include <strings.h>

void crk_loop_begin(crk_loop *loop, FILE *out, const char *block) {
    loop->out = out;
    loop->block = block;
    loop->rows = loop->columns = loop->next = 0;
}

/* Labels mostly come in the order of the row before, so the search starts after the last one. */
static int column_of(crk_loop *loop, const char *label) {
    for (int i = 0; i < loop->columns; i++) {
        const int column = (loop->next + i) % loop->columns;
        if (strcasecmp(loop->cells[column].label, label) == 0) {
            loop->next = column + 1;
            return column;
        }
    }
    loop->too_wide |= loop->columns == CRK_MAX_STAR_COLUMNS;
    loop->columns += !loop->too_wide;
    loop->cells[loop->columns - 1].label = label;
    return loop->columns - 1;
}

void crk_loop_set(crk_loop *loop, const char *label, const char *text) {
    loop->cells[column_of(loop, label)].value = text;
}

void crk_loop_set_number(crk_loop *loop, const char *label, double value) {
    const int column = column_of(loop, label);
    crk_print_number(loop->cells[column].number, value);
    loop->cells[column].value = loop->cells[column].number;
}

void crk_loop_end_row(crk_loop *loop) {
    if (loop->rows++ == 0) {
        (void)fprintf(loop->out, "\n# version 30001\n\n%s\n\nloop_\n", loop->block);
        for (int i = 0; i < loop->columns; i++) {
            (void)fprintf(loop->out, "%s\n", loop->cells[i].label);
        }
    }
    for (int i = 0; i < loop->columns; i++) {
        /* Each text has been read from a STAR file, so some quote can enclose it. */
        const char *text = loop->cells[i].value;
        const char *quote =
            text[0] == '\0' ? "\"" : crk_quote_for(text, i == 0 || strchr("\"'#", text[0]) != NULL);
        (void)fputs_unlocked(quote, loop->out);
        (void)fputs_unlocked(text, loop->out);
        (void)fputs_unlocked(quote, loop->out);
        (void)putc_unlocked(i + 1 < loop->columns ? ' ' : '\n', loop->out);
    }
}
