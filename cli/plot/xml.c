#include "cli/plot/xml.h"

#include <stdlib.h>

#include "cli/text.h"

/* Valid UTF-8 without control characters, to be freed. */
static char *printable(const char *text) {
    char *result = NULL;
    size_t bytes = 0;
    json_t *valid = json_text(text);
    FILE *memory = needed(open_memstream(&result, &bytes));
    put_visible(memory, json_string_value(valid), "");
    fclose(memory);
    json_decref(valid);
    return needed(result);
}

static const char *next_character(const char *at) {
    do {
        at++;
    } while ((*at & 0xC0) == 0x80);
    return at;
}

static void put_character(FILE *stream, const char *at) {
    if (strchr("&<>\"'", *at)) {
        fprintf(stream, "&#%d;", *at);
    } else if (strncmp(at, "\xEF\xBF\xBE", 3) == 0 || strncmp(at, "\xEF\xBF\xBF", 3) == 0) {
        fputc('?', stream); /* XML forbids U+FFFE and U+FFFF */
    } else {
        fwrite(at, 1, (size_t)(next_character(at) - at), stream);
    }
}

void put_xml(FILE *stream, const char *text, size_t most) {
    char *clean = printable(text);
    size_t count = 0;
    for (const char *at = clean; *at; at = next_character(at)) {
        count++;
    }
    const size_t head = most / 3;
    const size_t tail = most > 0 && count > most ? count - (most - head - 1) : head;
    size_t index = 0;
    for (const char *at = clean; *at; at = next_character(at), index++) {
        if (index < head || index >= tail) {
            put_character(stream, at);
        } else if (index == head) {
            fputs("…", stream);
        }
    }
    free(clean);
}
