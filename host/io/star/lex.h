/* Splits a STAR file, plain or gzip, into lines and tells what each one is. */
#ifndef CRK_HOST_IO_STAR_LEX_H
#define CRK_HOST_IO_STAR_LEX_H

#include "host/io/file/file.h"

#include <zlib.h>

/* Part of a line, with no NUL at its end. */
typedef struct crk_token {
    const char *text;
    size_t length;
} crk_token;

static inline crk_token crk_token_of(const char *text) {
    return (crk_token){text, strlen(text)};
}

/* For printf's "%.*s", cut to a length that suits a message. */
#define CRK_SHOW(token) (int)crk_least((int64_t)(token).length, 200), (token).text

typedef enum crk_line_kind {
    CRK_LINE_END,     /* of the file */
    CRK_LINE_COMMENT, /* or any text before the first block */
    CRK_LINE_BLOCK,   /* data_name */
    CRK_LINE_LOOP,    /* loop_ */
    CRK_LINE_LABEL,   /* names a loop's next column */
    CRK_LINE_ROW,     /* a token for each column */
    CRK_LINE_PAIR     /* a label outside a loop, and its value if it has one */
} crk_line_kind;

typedef struct crk_lexer {
    /* The current line, which lasts until the next. Tokens keep their quotes. */
    crk_line_kind kind;
    int64_t line;
    int count;
    crk_token tokens[CRK_MAX_STAR_COLUMNS];
    crk_token comment; /* to the end of the line; may be empty */

    int columns;            /* of the current loop so far */
    unsigned long checksum; /* of all that has been read */

    const char *path;
    gzFile file;
    crk_token unread; /* of a text in memory, if there is no file */
    enum { CRK_BEFORE_BLOCKS, CRK_IN_BLOCK, CRK_IN_LABELS, CRK_IN_ROWS } state;
    bool awaits_value; /* the last line was a label outside a loop, with none */
    bool after_gap;    /* a blank line has come since the last row or label */
    bool drained;
    size_t at, end;
    char buffer[CRK_MAX_STAR_LINE + (1 << 16)];
} crk_lexer;

/* Each opens a file or a text, and calls it `path` in messages. Whatever the status, call
 * crk_lexer_close(). */
crk_status crk_lexer_open(crk_lexer **lexer, const char *file, const char *path);
crk_status crk_lexer_open_text(crk_lexer **lexer, crk_token text, const char *path);
void crk_lexer_close(crk_lexer *lexer);

/* Moves to the next line that is not blank. */
crk_status crk_lexer_next(crk_lexer *lexer);

/* Fails with the file and the current line in front of the message. */
#define CRK_LINE_FAILURE(lexer, format, ...)                                                       \
    CRK_FAIL(CRK_ERROR_FORMAT, "%s, line %" PRId64 ": " format, (lexer)->path, (lexer)->line,      \
             __VA_ARGS__)

crk_token crk_unquote(crk_token token);
crk_token crk_trim(crk_token line);

/* STAR's keywords and labels may be in either case. */
bool crk_token_starts(crk_token token, const char *word);
bool crk_token_is(crk_token token, const char *word);
bool crk_token_ends(crk_token token, const char *word);

/* What must enclose a value that holds `text`, for it to be read back as one token: "", or a quote.
 * NULL if nothing can. */
const char *crk_quote_for(const char *text, bool starts_token);

#endif
