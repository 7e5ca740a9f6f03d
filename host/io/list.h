/* Arrays that grow, and lists of sentences that several threads may add to. */
#ifndef CRK_HOST_IO_LIST_H
#define CRK_HOST_IO_LIST_H

#include "cryokern.h"

#include <pthread.h>

/* Makes room for one more item in an array of `count` that only this function has allocated.
 * `array` is the address of its pointer. */
crk_status crk_grow(void *array, int64_t count, size_t item_size);

typedef struct crk_notes {
    pthread_mutex_t lock;
    char **lines;
    int64_t count;
} crk_notes;

#define CRK_NO_NOTES ((crk_notes){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Adds a sentence, unless the list has it already. */
crk_status crk_note(crk_notes *notes, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds text from a file, trimmed and with '?' for what is not printable ASCII, unless it is blank.
 */
crk_status crk_note_label(crk_notes *notes, const char *text, size_t length);

/* NULL past the last. */
const char *crk_note_at(const crk_notes *notes, size_t index);
void crk_notes_free(crk_notes *notes);

#endif
