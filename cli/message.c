#include "cli/message.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_WARNINGS = 64, MAX_OF_A_KIND = 8, WARNING_BYTES = 2048 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool failed, status_line_shown;
static struct {
    const char *format;
    char text[WARNING_BYTES];
} warnings[MAX_WARNINGS];
static size_t warning_count, warnings_left_out;

static void clear_status_line(void) {
    if (status_line_shown) {
        fputs("\r\033[K", stderr);
        status_line_shown = false;
    }
}

void print_error(const char *format, ...) {
    pthread_mutex_lock(&lock);
    if (!failed) {
        failed = true;
        clear_status_line();
        va_list arguments;
        va_start(arguments, format);
        fputs("cryokern: error: ", stderr);
        vfprintf(stderr, format, arguments);
        fputc('\n', stderr);
        va_end(arguments);
    }
    pthread_mutex_unlock(&lock);
}

bool succeeded(crk_status status) {
    return status == CRK_OK || FAIL("%s", crk_last_error());
}

static void record_warning(const char *format, const char *text) {
    size_t of_this_kind = 0;
    for (size_t i = 0; i < warning_count; i++) {
        if (strcmp(warnings[i].text, text) == 0) {
            return;
        }
        of_this_kind += warnings[i].format == format;
    }
    if (of_this_kind == MAX_OF_A_KIND || warning_count == MAX_WARNINGS) {
        warnings_left_out++;
        return;
    }
    warnings[warning_count].format = format;
    snprintf(warnings[warning_count++].text, WARNING_BYTES, "%s", text);
    clear_status_line();
    fprintf(stderr, "cryokern: warning: %s\n", text);
}

void print_warning(const char *format, ...) {
    char text[WARNING_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&lock);
    record_warning(format, text);
    pthread_mutex_unlock(&lock);
}

void finish_warnings(void) {
    if (warnings_left_out > 0) {
        print_warning("%zu further warnings were left out; `cryokern info FILE` shows all of one "
                      "file's",
                      warnings_left_out);
        warnings_left_out = 0;
    }
}

const char *printed_warning(size_t index) {
    return index < warning_count ? warnings[index].text : NULL;
}

void print_status_line(const char *line) {
    pthread_mutex_lock(&lock);
    fprintf(stderr, "\r%s\033[K", line);
    status_line_shown = line[0] != '\0';
    pthread_mutex_unlock(&lock);
}
