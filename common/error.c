#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

/* Room for a few long paths and the words around them. */
enum { MESSAGE_BYTES = 8192 };

static _Thread_local char message[MESSAGE_BYTES];
static _Thread_local int cause;

void crk_set_error(const char *format, ...) {
    char text[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    cause = strstr(text, message) != NULL ? cause : 0;
    memcpy(message, text, strlen(text) + 1);
}

void crk_set_errno(int number) {
    cause = number;
}

int crk_last_errno(void) {
    return cause;
}

const char *crk_last_error(void) {
    return message;
}

#define NAME(status)                                                                               \
    case status:                                                                                   \
        return #status

const char *crk_status_name(crk_status status) {
    switch (status) {
        NAME(CRK_OK);
        NAME(CRK_ERROR_ARGUMENT);
        NAME(CRK_ERROR_MEMORY);
        NAME(CRK_ERROR_DEVICE_MEMORY);
        NAME(CRK_ERROR_NOT_BUILT);
        NAME(CRK_ERROR_NO_DRIVER);
        NAME(CRK_ERROR_OLD_DRIVER);
        NAME(CRK_ERROR_NO_DEVICE);
        NAME(CRK_ERROR_ARCHITECTURE);
        NAME(CRK_ERROR_LAUNCH);
        NAME(CRK_ERROR_CUDA);
        NAME(CRK_ERROR_COVERAGE);
        NAME(CRK_ERROR_NONFINITE);
        NAME(CRK_ERROR_UNFINISHED);
        NAME(CRK_ERROR_FILE);
        NAME(CRK_ERROR_FORMAT);
    }
    return "unknown status";
}
