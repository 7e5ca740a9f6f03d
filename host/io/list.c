#include "host/io/list.h"

#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The capacity is the next power of two, so it need not be stored. */
crk_status crk_grow(void *array, int64_t count, size_t item_size) {
    if ((count & (count - 1)) != 0) {
        return CRK_OK;
    }
    void *items = NULL;
    memcpy(&items, array, sizeof items);
    items = reallocarray(items, count == 0 ? 1 : 2 * (size_t)count, item_size);
    if (items == NULL) {
        return CRK_OUT_OF_MEMORY("a file's tables");
    }
    memcpy(array, &items, sizeof items);
    return CRK_OK;
}

/* Takes over `line`. */
static crk_status append(crk_notes *notes, char *line) {
    const crk_status status = crk_grow(&notes->lines, notes->count, sizeof(char *));
    if (status == CRK_OK) {
        notes->lines[notes->count++] = line;
    } else {
        free(line);
    }
    return status;
}

crk_status crk_note(crk_notes *notes, const char *format, ...) {
    char *line = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    if (length < 0) {
        return CRK_OUT_OF_MEMORY("a warning");
    }
    crk_status status = CRK_OK;
    pthread_mutex_lock(&notes->lock);
    int64_t at = 0;
    while (at < notes->count && strcmp(notes->lines[at], line) != 0) {
        at++;
    }
    if (at == notes->count) {
        status = append(notes, line);
    } else {
        free(line);
    }
    pthread_mutex_unlock(&notes->lock);
    return status;
}

crk_status crk_note_label(crk_notes *notes, const char *text, size_t length) {
    length = strnlen(text, length);
    while (length > 0 && (unsigned char)text[length - 1] <= ' ') {
        length--;
    }
    if (length == 0) {
        return CRK_OK;
    }
    char *line = strndup(text, length);
    if (line == NULL) {
        return CRK_OUT_OF_MEMORY("a label");
    }
    for (char *c = line; *c != '\0'; c++) {
        if (*c < ' ' || *c > '~') {
            *c = '?';
        }
    }
    pthread_mutex_lock(&notes->lock);
    const crk_status status = append(notes, line);
    pthread_mutex_unlock(&notes->lock);
    return status;
}

const char *crk_note_at(const crk_notes *notes, size_t index) {
    pthread_mutex_t *lock = (pthread_mutex_t *)&notes->lock;
    pthread_mutex_lock(lock);
    const char *line = index < (size_t)notes->count ? notes->lines[index] : NULL;
    pthread_mutex_unlock(lock);
    return line;
}

void crk_notes_free(crk_notes *notes) {
    for (int64_t i = 0; i < notes->count; i++) {
        free(notes->lines[i]);
    }
    free(notes->lines);
    pthread_mutex_destroy(&notes->lock);
}
