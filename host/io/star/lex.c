#include "host/io/star/lex.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_blank(char c) {
    return (unsigned char)c <= ' ';
}

static bool is_quote(char c) {
    return c == '"' || c == '\'';
}

crk_token crk_unquote(crk_token token) {
    return token.length >= 2 && is_quote(token.text[0])
               ? (crk_token){token.text + 1, token.length - 2}
               : token;
}

bool crk_token_starts(crk_token token, const char *word) {
    return token.length >= strlen(word) && strncasecmp(token.text, word, strlen(word)) == 0;
}

bool crk_token_is(crk_token token, const char *word) {
    return token.length == strlen(word) && crk_token_starts(token, word);
}

bool crk_token_ends(crk_token token, const char *word) {
    const size_t length = strlen(word);
    return token.length >= length &&
           strncasecmp(token.text + token.length - length, word, length) == 0;
}

static bool needs_quotes(const char *text, bool starts_token) {
    const crk_token token = crk_token_of(text);
    for (size_t i = 0; i < token.length; i++) {
        if (is_blank(text[i])) {
            return true;
        }
    }
    return starts_token && (strchr("\"'#_;", text[0]) != NULL || crk_token_starts(token, "data_") ||
                            crk_token_is(token, "loop_"));
}

/* A quote can enclose any text in which it does not come before a blank. */
static bool can_enclose(char quote, const char *text) {
    for (const char *at = strchr(text, quote); at != NULL; at = strchr(at + 1, quote)) {
        if (at[1] != '\0' && is_blank(at[1])) {
            return false;
        }
    }
    return strpbrk(text, "\r\n") == NULL;
}

const char *crk_quote_for(const char *text, bool starts_token) {
    return !needs_quotes(text, starts_token) ? ""
           : can_enclose('"', text)          ? "\""
           : can_enclose('\'', text)         ? "'"
                                             : NULL;
}

const char *crk_star_quote(const char *text) {
    return text == NULL ? NULL : crk_quote_for(text, true);
}

/* ---- Lines ----------------------------------------------------------------------------------- */

static crk_status read_file(crk_lexer *lexer, char *room, size_t *bytes) {
    const int got = gzread(lexer->file, room, (unsigned)*bytes);
    int error = Z_OK;
    (void)gzerror(lexer->file, &error);
    if (error == Z_ERRNO) {
        return CRK_FILE_FAILURE("read", lexer->path);
    }
    if (got < 0 || error != Z_OK) {
        return error == Z_MEM_ERROR
                   ? CRK_OUT_OF_MEMORY("reading a STAR file")
                   : CRK_FAIL(CRK_ERROR_FORMAT,
                              "%s has a cut or damaged gzip stream; copy it again", lexer->path);
    }
    *bytes = (size_t)got;
    return CRK_OK;
}

static crk_status refill(crk_lexer *lexer) {
    memmove(lexer->buffer, lexer->buffer + lexer->at, lexer->end - lexer->at);
    lexer->end -= lexer->at;
    lexer->at = 0;
    char *room = lexer->buffer + lexer->end;
    size_t got = sizeof lexer->buffer - 1 - lexer->end;
    if (lexer->file != NULL) {
        CRK_TRY(read_file(lexer, room, &got));
    } else {
        got = got < lexer->unread.length ? got : lexer->unread.length;
        memcpy(room, lexer->unread.text, got);
        lexer->unread = (crk_token){lexer->unread.text + got, lexer->unread.length - got};
    }
    lexer->checksum = crc32(lexer->checksum, (const Bytef *)room, (uInt)got);
    lexer->drained = got == 0;
    lexer->end += got;
    lexer->buffer[lexer->end] = '\0';
    return CRK_OK;
}

static crk_status refuse_binary(const crk_lexer *lexer) {
    const char *likeness =
        lexer->line == 1 ? crk_looks_like(lexer->path, lexer->buffer, lexer->end) : NULL;
    if (likeness != NULL) {
        return CRK_FAIL(CRK_ERROR_FORMAT, "%s cannot be read as a STAR file: it %s", lexer->path,
                        likeness);
    }
    return CRK_LINE_FAILURE(
        lexer, "%s", "a NUL byte shows that this is not text; name a STAR file, saved as UTF-8");
}

/* A line ends in LF, CR or both. At the end of the file, line->text is NULL. */
static crk_status read_line(crk_lexer *lexer, crk_token *line) {
    size_t length = strcspn(lexer->buffer + lexer->at, "\r\n");
    lexer->line++;
    /* The byte after the line's end must be in sight too, as it may be the LF after a CR. */
    while (lexer->at + length + 1 >= lexer->end && length <= CRK_MAX_STAR_LINE && !lexer->drained) {
        CRK_TRY(refill(lexer));
        length = strcspn(lexer->buffer, "\r\n");
    }
    if (length > CRK_MAX_STAR_LINE) {
        return CRK_LINE_FAILURE(lexer,
                                "it is longer than the limit of %" PRId64
                                " bytes; check that this is a STAR file, with a line for each row",
                                CRK_MAX_STAR_LINE);
    }
    const char *text = lexer->buffer + lexer->at;
    const size_t left = lexer->end - lexer->at;
    if (length < left && text[length] == '\0') {
        return refuse_binary(lexer);
    }
    *line = (crk_token){left == 0 ? NULL : text, length};
    lexer->at +=
        length == left ? length : length + (strncmp(text + length, "\r\n", 2) == 0 ? 2 : 1);
    /* On any line, since files are often joined with cat. */
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        line->text += strlen(BYTE_ORDER_MARK);
        line->length -= strlen(BYTE_ORDER_MARK);
    }
    return CRK_OK;
}

crk_token crk_trim(crk_token line) {
    while (line.length > 0 && is_blank(line.text[0])) {
        line.text++;
        line.length--;
    }
    while (line.length > 0 && is_blank(line.text[line.length - 1])) {
        line.length--;
    }
    return line;
}

/* ---- Tokens ---------------------------------------------------------------------------------- */

/* A quote closes a value only before a blank, so 'it's' is one. NULL if none does. */
static const char *end_of_token(const char *at, const char *end) {
    const char opening = *at++;
    if (!is_quote(opening)) {
        while (!is_blank(*at)) {
            at++;
        }
        return at;
    }
    for (; at < end; at++) {
        if (*at == opening && is_blank(at[1])) {
            return at + 1;
        }
    }
    return NULL;
}

static crk_status split(crk_lexer *lexer, crk_token line) {
    const char *at = line.text, *end = line.text + line.length;
    while (at < end && *at != '#') {
        const char *stop = end_of_token(at, end);
        if (stop == NULL) {
            return CRK_LINE_FAILURE(lexer, "the quote that opens %.*s is not closed; close it",
                                    CRK_SHOW(((crk_token){at, (size_t)(end - at)})));
        }
        if (lexer->count == CRK_MAX_STAR_COLUMNS) {
            return CRK_LINE_FAILURE(lexer,
                                    "it has more than the limit of %d values; put each row on a "
                                    "line of its own",
                                    CRK_MAX_STAR_COLUMNS);
        }
        lexer->tokens[lexer->count++] = (crk_token){at, (size_t)(stop - at)};
        at = stop;
        while (at < end && is_blank(*at)) {
            at++;
        }
    }
    lexer->comment = (crk_token){at, (size_t)(end - at)};
    return CRK_OK;
}

/* ---- Statements ------------------------------------------------------------------------------ */

static bool in_loop(const crk_lexer *lexer) {
    return lexer->state == CRK_IN_LABELS || lexer->state == CRK_IN_ROWS;
}

/* RELION does not quote a first value such as data_2024/x.mrc or _x.mrc, which looks like a keyword
 * or a label. */
static bool is_row(const crk_lexer *lexer) {
    const crk_token first = lexer->tokens[0];
    if (!in_loop(lexer) || crk_token_is(first, "loop_")) {
        return false;
    }
    const bool block = crk_token_starts(first, "data_");
    if (!block && first.text[0] != '_') {
        return true;
    }
    /* A block may be named after a file, as a tomogram's is. */
    if (block && (lexer->count > 1 || lexer->columns > 1)) {
        return lexer->count > 1;
    }
    const bool is_path = memchr(first.text, '/', first.length) != NULL ||
                         memmem(first.text, first.length, ".mrc", strlen(".mrc")) != NULL;
    return is_path || (lexer->state == CRK_IN_ROWS && lexer->count > 2);
}

static const char *way_to_mend_row(const crk_lexer *lexer) {
    const crk_token first = lexer->tokens[0];
    if (lexer->count > lexer->columns) {
        return "put quotes around the whole of any value with a space in it, as in \"1@my "
               "dir/a.mrcs\"";
    }
    if (lexer->count == 1 && strcspn(first.text, ",;") < first.length) {
        return "separate the values by spaces or tabs, not by commas or semicolons";
    }
    return lexer->comment.length > 0
               ? "mend the row, and put quotes around any value that begins with #"
               : "mend the row, or if the file was cut short copy it again";
}

/* RELION ends a loop at a blank line and skips any text after it. Text that names an image is
 * rather a damaged row, whose particle must not be dropped. */
static bool is_trailing_text(const crk_lexer *lexer, crk_token line) {
    return lexer->state == CRK_IN_ROWS && lexer->after_gap && is_row(lexer) &&
           lexer->count != lexer->columns && memchr(line.text, '@', line.length) == NULL &&
           memmem(line.text, line.length, ".mrc", strlen(".mrc")) == NULL &&
           isalpha((unsigned char)line.text[0]);
}

static crk_status take_row(crk_lexer *lexer) {
    if (lexer->count != lexer->columns) {
        return CRK_LINE_FAILURE(lexer, "the row has %d values, but its loop has %d labels; %s",
                                lexer->count, lexer->columns, way_to_mend_row(lexer));
    }
    lexer->kind = CRK_LINE_ROW;
    lexer->state = CRK_IN_ROWS;
    return CRK_OK;
}

static crk_status take_label(crk_lexer *lexer) {
    if (lexer->state != CRK_IN_LABELS) {
        lexer->kind = CRK_LINE_PAIR;
        lexer->awaits_value = lexer->count == 1;
        lexer->state = CRK_IN_BLOCK;
    } else if (lexer->columns < CRK_MAX_STAR_COLUMNS) {
        lexer->kind = CRK_LINE_LABEL;
        lexer->columns++;
    } else {
        return CRK_LINE_FAILURE(lexer, "the loop has more than the limit of %d labels; drop some",
                                CRK_MAX_STAR_COLUMNS);
    }
    return CRK_OK;
}

static crk_status classify(crk_lexer *lexer) {
    const crk_token first = lexer->tokens[0];
    lexer->awaits_value = lexer->after_gap = false;
    if (is_row(lexer)) {
        return take_row(lexer);
    }
    if (first.text[0] == '_') {
        return take_label(lexer);
    }
    const bool loop = crk_token_is(first, "loop_");
    if (lexer->count > 1 || !(loop || crk_token_starts(first, "data_"))) {
        return CRK_LINE_FAILURE(
            lexer,
            "%.*s is neither a label, nor a row of a loop, nor data_NAME or loop_ "
            "alone on a line; mend it, or begin it with #",
            CRK_SHOW(first));
    }
    lexer->kind = loop ? CRK_LINE_LOOP : CRK_LINE_BLOCK;
    lexer->state = loop ? CRK_IN_LABELS : CRK_IN_BLOCK;
    lexer->columns = 0;
    return CRK_OK;
}

crk_status crk_lexer_next(crk_lexer *lexer) {
    crk_token line = {"", 0};
    while (line.text != NULL && line.length == 0) {
        CRK_TRY(read_line(lexer, &line));
        line = crk_trim(line);
        lexer->after_gap |= line.length == 0;
    }
    lexer->count = 0;
    lexer->comment = line;
    if (line.text == NULL) {
        lexer->kind = CRK_LINE_END;
        return CRK_OK;
    }
    if (line.text[0] == ';' && lexer->awaits_value) {
        return CRK_LINE_FAILURE(lexer, "%s",
                                "text of several lines between semicolons is not read; "
                                "put it on one line, in quotes");
    }
    /* RELION takes either for a comment. */
    if (line.text[0] == '#' || line.text[0] == ';' ||
        (lexer->state == CRK_BEFORE_BLOCKS && !crk_token_starts(line, "data_"))) {
        lexer->kind = CRK_LINE_COMMENT;
        return CRK_OK;
    }
    CRK_TRY(split(lexer, line));
    if (is_trailing_text(lexer, line)) {
        lexer->kind = CRK_LINE_COMMENT;
        lexer->comment = line;
        return CRK_OK;
    }
    return classify(lexer);
}

crk_status crk_lexer_open_text(crk_lexer **lexer, crk_token text, const char *path) {
    crk_lexer *made = *lexer = calloc(1, sizeof *made);
    if (made == NULL) {
        return CRK_OUT_OF_MEMORY("reading a STAR file");
    }
    made->path = path;
    made->unread = text;
    return CRK_OK;
}

crk_status crk_lexer_open(crk_lexer **lexer, const char *file, const char *path) {
    CRK_TRY(crk_lexer_open_text(lexer, crk_token_of(""), path));
    crk_lexer *made = *lexer;
    int descriptor = -1;
    struct stat status;
    CRK_TRY(crk_open_input(file, &descriptor, &status));
    made->file = gzdopen(descriptor, "rb");
    if (made->file == NULL) {
        (void)close(descriptor);
        return CRK_OUT_OF_MEMORY("reading a STAR file");
    }
    return CRK_OK;
}

void crk_lexer_close(crk_lexer *lexer) {
    if (lexer != NULL && lexer->file != NULL) {
        (void)gzclose(lexer->file);
    }
    free(lexer);
}
