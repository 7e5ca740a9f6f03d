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
    int x, y, name; /* columns, or -1 */
    int count;      /* of all columns; 0 for a line that does not name both x and y */
    bool remark;    /* it began with #, and may be a sentence */
} heading;

typedef struct {
    const crk_lexer *lexer;
    crk_table *table;
    bool boxes;
    heading heading;
    char first_name[256]; /* of the first row's micrograph */
    double last_number;
    bool counts_rows; /* so far, a first column that has no name numbers the rows */
} reading;

static bool holds(crk_token line, char letter) {
    return memchr(line.text, letter, line.length) != NULL;
}

/* A semicolon goes before a comma, and that before `blanks`, so a decimal comma makes no number. */
static line_of_text split(crk_token line, const char *blanks) {
    const char *separators = holds(line, ';') ? ";" : holds(line, ',') ? "," : blanks;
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

/* 2 for "x" or "rlnCoordinateX", 1 for such as "x_coord" and "X (px)", else 0. */
static int likeness(crk_token field, char axis) {
    char coordinate[] = "coordinate?";
    coordinate[strlen(coordinate) - 1] = axis;
    const bool starts = field.length > 0 && (field.text[0] | ' ') == axis;
    return crk_token_ends(field, coordinate) || (starts && field.length == 1)
               ? 2
               : starts && strchr("_ ([", field.text[1]) != NULL;
}

static int column_of(const line_of_text *line, char axis) {
    int found = -1, best = 0;
    for (int i = 0; i < line->count; i++) {
        if (likeness(line->fields[i], axis) > best) {
            best = likeness(line->fields[i], axis);
            found = i;
        }
    }
    return found;
}

static heading heading_of(crk_token text, const char *blanks) {
    const bool remark = crk_token_starts(text, "#");
    const line_of_text line = split((crk_token){text.text + remark, text.length - remark}, blanks);
    heading made = {column_of(&line, 'x'), column_of(&line, 'y'), -1, 0, remark};
    for (int i = 0; i < line.count; i++) {
        made.name = crk_token_is(line.fields[i], "image_name") ? i : made.name;
    }
    made.count = made.x >= 0 && made.y >= 0 ? line.count : 0;
    return made;
}

/* Between tabs, a column's name may have spaces. */
static void read_heading(reading *self, crk_token text) {
    const heading by_tabs = heading_of(text, "\t");
    const heading found = by_tabs.count > 0 ? by_tabs : heading_of(text, " \t");
    if (found.count > 0 && (!found.remark || self->heading.count == 0 || self->heading.remark)) {
        self->heading = found;
    }
}

/* Topaz writes the picks of all micrographs into one file. */
static crk_status check_name(reading *self, crk_token name) {
    char text[sizeof self->first_name];
    (void)snprintf(text, sizeof text, "%.*s", CRK_SHOW(name));
    if (self->table->count == 0) {
        memcpy(self->first_name, text, sizeof text);
    }
    return strcmp(text, self->first_name) == 0
               ? CRK_OK
               : CRK_LINE_FAILURE(self->lexer,
                                  "this row is for %s and the first for %s; give each micrograph a "
                                  "file of its own, or convert this one to STAR",
                                  text, self->first_name);
}

static crk_status choose_columns(reading *self, const line_of_text *line, int columns[4]) {
    const heading *named = &self->heading;
    if (named->count == 0 || (named->remark && named->count != line->count)) {
        return CRK_OK;
    }
    if (named->count > line->count && named->x + named->y > 1) {
        return CRK_LINE_FAILURE(self->lexer,
                                "the row has %d values but the heading %d names, so it is unclear "
                                "which are x and y; give each column a name without spaces",
                                line->count, named->count);
    }
    columns[0] = named->x;
    columns[1] = named->y;
    return named->name >= 0 && named->name < line->count
               ? check_name(self, line->fields[named->name])
               : CRK_OK;
}

/* ImageJ, R and pandas leave that column's name out of the heading, which shifts all the others. */
static void watch_for_row_numbers(reading *self, const line_of_text *line) {
    double number = -1;
    self->counts_rows &=
        !self->boxes && self->heading.count != line->count && line->count > 2 &&
        crk_parse_number(line->fields[0].text, line->fields[0].length, &number) &&
        (self->table->count == 0 ? number == 0 || number == 1 : number == self->last_number + 1);
    self->last_number = number;
}

static crk_status add_centre(reading *self, const line_of_text *line) {
    int columns[4] = {0, 1, 2, 3}; /* of x, y, w and h */
    CRK_TRY(self->boxes ? CRK_OK : choose_columns(self, line, columns));
    double values[4] = {0};
    for (int i = 0; i < (self->boxes ? 4 : 2); i++) {
        const int column = columns[i];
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
    watch_for_row_numbers(self, line);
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
    const line_of_text line = split(lexer->comment, " \t");
    if (self->table->count == 0 && (is_comment(&line) || is_heading(&line))) {
        read_heading(self, lexer->comment);
        return CRK_OK;
    }
    if (line.blank || is_comment(&line)) {
        return CRK_OK;
    }
    const line_of_text by_tabs = split(lexer->comment, "\t");
    return add_centre(self, by_tabs.count == self->heading.count ? &by_tabs : &line);
}

static crk_status read_lines(crk_document *document, crk_lexer *lexer) {
    reading self = {.lexer = lexer,
                    .table = document->tables,
                    .boxes = crk_has_extension(document->path, ".box"),
                    .counts_rows = true};
    self.table->path = document->path;
    CRK_TRY(crk_table_add_label(self.table, crk_token_of(CRK_COORDINATE_X)));
    CRK_TRY(crk_table_add_label(self.table, crk_token_of(CRK_COORDINATE_Y)));
    CRK_TRY(crk_lexer_next(lexer));
    while (lexer->kind != CRK_LINE_END) {
        CRK_TRY(add_line(&self));
        CRK_TRY(crk_lexer_next(lexer));
    }
    return self.counts_rows && self.table->count > 1
               ? CRK_FAIL(CRK_ERROR_FORMAT,
                          "%s: its first column only numbers the rows; remove it, or begin with a "
                          "heading that names every column, such as: number x y",
                          document->path)
               : CRK_OK;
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
