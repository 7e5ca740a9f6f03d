/* Coordinates in plain text: lines of "x y", or in a .box file the corner and size "x y w h". */
#include "host/io/number.h"
#include "host/io/picks/picks.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_FIELDS = 32 }; /* any further ones are not looked at */

typedef struct {
    crk_token fields[MAX_FIELDS];
    int count;
    bool blank; /* all of them are empty */
} line_of_text;

typedef struct {
    const crk_lexer *lexer;
    crk_table *table;
    bool boxes;
    int columns[4]; /* of x, y, w and h */
} reading;

/* A semicolon goes before a comma, and that before blanks, so a decimal comma makes no number. */
static line_of_text split(crk_token line) {
    const char *separators = memchr(line.text, ';', line.length) != NULL   ? ";"
                             : memchr(line.text, ',', line.length) != NULL ? ","
                                                                           : " \t";
    line_of_text made = {.blank = true};
    for (size_t at = 0; at < line.length && made.count < MAX_FIELDS; at++) {
        const size_t start = at;
        while (at < line.length && strchr(separators, line.text[at]) == NULL) {
            at++;
        }
        const crk_token field = crk_unquote(crk_trim((crk_token){line.text + start, at - start}));
        if (field.length > 0 || separators[0] != ' ') {
            made.fields[made.count++] = field;
            made.blank &= field.length == 0;
        }
    }
    return made;
}

static bool is_number(crk_token field) {
    double value = 0;
    return crk_parse_number(field.text, field.length, &value);
}

/* A spreadsheet's error, such as #N/A or #VALUE!, is a damaged row instead. */
static bool is_comment(const line_of_text *line) {
    const crk_token first = line->fields[0];
    const bool error =
        crk_token_is(first, "#N/A") || crk_token_is(first, "#NAME?") || crk_token_ends(first, "!");
    return crk_token_starts(first, "#") &&
           !(error && line->count > 1 && is_number(line->fields[1]));
}

/* Whether no field of the line even begins like a number. */
static bool is_heading(const line_of_text *line) {
    bool words = true;
    for (int i = 0; i < line->count; i++) {
        const crk_token field = line->fields[i];
        words &= field.length == 0 ||
                 (strchr("+-.0123456789", field.text[0]) == NULL && !crk_token_is(field, "nan"));
    }
    return words;
}

/* Takes x and y from the columns so named, as in "name, x_coord, y_coord", if there are both. */
static void read_heading(reading *self, const line_of_text *line) {
    static const char *const names[2][3] = {{"x", "x_", "coordinatex"}, {"y", "y_", "coordinatey"}};
    int found[2] = {-1, -1};
    for (int i = line->count - 1; i >= 0; i--) {
        for (int axis = 0; axis < 2; axis++) {
            const crk_token field = line->fields[i];
            if (crk_token_is(field, names[axis][0]) || crk_token_starts(field, names[axis][1]) ||
                crk_token_ends(field, names[axis][2])) {
                found[axis] = i;
            }
        }
    }
    if (found[0] >= 0 && found[1] >= 0 && !self->boxes) {
        memcpy(self->columns, found, sizeof found);
    }
}

static crk_status add_centre(const reading *self, const line_of_text *line) {
    double values[4] = {0};
    for (int i = 0; i < (self->boxes ? 4 : 2); i++) {
        const int column = self->columns[i];
        if (column >= line->count || !is_number(line->fields[column])) {
            return CRK_LINE_FAILURE(self->lexer,
                                    "'%.*s' is not the numbers %s; write them like %s, with a "
                                    "decimal point, or begin the line with #",
                                    CRK_SHOW(self->lexer->comment),
                                    self->boxes ? "x y width height" : "x y",
                                    self->boxes ? "100 80.5 64 64" : "100 80.5");
        }
        (void)crk_parse_number(line->fields[column].text, line->fields[column].length, &values[i]);
    }
    if (values[2] < 0 || values[3] < 0) {
        return CRK_LINE_FAILURE(self->lexer, "%s",
                                "the box has a negative size; if it marks the end of a helix, give "
                                "the ends as lines of x y in a file that does not end in .box");
    }
    CRK_TRY(crk_table_add_row(self->table, self->lexer->line));
    CRK_TRY(crk_table_add_number(self->table, trunc(values[0]) + floor(values[2] / 2)));
    return crk_table_add_number(self->table, trunc(values[1]) + floor(values[3] / 2));
}

/* To the lexer, every line before a data_ is a comment. */
static crk_status add_line(reading *self) {
    const crk_lexer *lexer = self->lexer;
    if (lexer->kind != CRK_LINE_COMMENT) {
        return CRK_LINE_FAILURE(lexer, "%s",
                                "this begins a STAR block; if the file is one of RELION's "
                                "coordinates, give it a name that ends in .star");
    }
    const line_of_text line = split(lexer->comment);
    if (line.blank || is_comment(&line)) {
        return CRK_OK;
    }
    if (self->table->count == 0 && is_heading(&line)) {
        read_heading(self, &line);
        return CRK_OK;
    }
    return add_centre(self, &line);
}

static crk_status read_lines(crk_document *document, crk_lexer *lexer) {
    reading self = {.lexer = lexer,
                    .table = document->tables,
                    .boxes = crk_has_extension(document->path, ".box"),
                    .columns = {0, 1, 2, 3}};
    self.table->path = document->path;
    CRK_TRY(crk_table_add_label(self.table, crk_token_of(CRK_COORDINATE_X)));
    CRK_TRY(crk_table_add_label(self.table, crk_token_of(CRK_COORDINATE_Y)));
    CRK_TRY(crk_lexer_next(lexer));
    while (lexer->kind != CRK_LINE_END) {
        CRK_TRY(add_line(&self));
        CRK_TRY(crk_lexer_next(lexer));
    }
    return CRK_OK;
}

crk_status crk_load_text_coordinates(crk_document *document, const char *path) {
    document->path = strdup(path);
    document->tables = calloc(1, sizeof *document->tables);
    if (document->path == NULL || document->tables == NULL) {
        return CRK_OUT_OF_MEMORY("coordinates");
    }
    document->count = 1;
    crk_lexer *lexer = NULL;
    crk_status status = crk_lexer_open(&lexer, path, path);
    status = status == CRK_OK ? read_lines(document, lexer) : status;
    crk_lexer_close(lexer);
    return status;
}
