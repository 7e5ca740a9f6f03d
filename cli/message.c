#include "cli/message.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_WARNINGS = 64, MAX_OF_A_KIND = 3, WARNING_BYTES = 2048 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool failed, status_line_shown, warnings_muted, warnings_left_out;
static FILE *held;
static char *held_text;
static size_t held_bytes;
static struct {
    uint64_t kind;
    char text[WARNING_BYTES];
} warnings[MAX_WARNINGS];
static size_t warning_count;

static void clear_status_line(void) {
    if (status_line_shown) {
        fputs("\r\033[K", stderr);
        status_line_shown = false;
    }
}

/* The controls U+0080 to U+009F are two bytes in UTF-8, and in other encodings one. */
void put_visible(FILE *stream, const char *text, const char *kept) {
    int continuations = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const bool encoded = at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0;
        at += encoded;
        const bool stray = *at >= 0x80 && *at < 0xA0 && continuations == 0;
        continuations = *at >= 0xF0   ? 3
                        : *at >= 0xE0 ? 2
                        : *at >= 0xC0 ? 1
                                      : (continuations - 1) * (*at >= 0x80 && continuations > 0);
        if (encoded || stray || *at == 0x7F || (*at < ' ' && !strchr(kept, *at))) {
            fprintf(stream, "\\u%04x", *at);
        } else {
            putc(*at, stream);
        }
    }
}

/* The line is written at once, so that those of several processes do not mix. Without memory for
 * it, its format must do. */
__attribute__((format(printf, 3, 0))) static void put_line(FILE *stream, const char *prefix,
                                                           const char *format, va_list arguments) {
    char *text = NULL, *line = NULL;
    size_t length = 0;
    const bool formatted = vasprintf(&text, format, arguments) >= 0;
    FILE *buffer = open_memstream(&line, &length);
    if (buffer) {
        put_visible(buffer, formatted ? text : format, "");
        fclose(buffer);
    }
    fprintf(stream, "%s%s\n", prefix, line ? line : format);
    free(line);
    free(formatted ? text : NULL);
}

void print_result(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_line(stdout, "", format, arguments);
    va_end(arguments);
}

static void put_warning(const char *format, ...) PRINTF_LIKE(1);
static void put_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_line(stderr, "cryokern: warning: ", format, arguments);
    va_end(arguments);
}

__attribute__((format(printf, 2, 0))) static void print_line(const char *prefix, const char *format,
                                                             va_list arguments) {
    clear_status_line();
    put_line(held ? held : stderr, prefix, format, arguments);
}

void print_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&lock);
    if (!failed) {
        failed = true;
        print_line("cryokern: error: ", format, arguments);
    }
    pthread_mutex_unlock(&lock);
    va_end(arguments);
}

void print_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&lock);
    print_line("cryokern: ", format, arguments);
    pthread_mutex_unlock(&lock);
    va_end(arguments);
}

bool succeeded(crk_status status) {
    return status == CRK_OK || FAIL("%s", crk_last_error());
}

/* A hash of the plain words, by which warnings that differ in file names and figures are alike. */
static uint64_t kind_of(const char *text) {
    uint64_t kind = 0;
    for (; *text; text += strspn(text, " ")) {
        const size_t length = strcspn(text, " ");
        const bool plain = strspn(text, "abcdefghijklmnopqrstuvwxyz") == length;
        for (size_t i = 0; plain && i < length; i++) {
            kind = 31 * kind + (uint64_t)text[i];
        }
        text += length;
    }
    return kind;
}

static void record_warning(const char *text) {
    const uint64_t kind = kind_of(text);
    size_t of_this_kind = 0;
    for (size_t i = 0; i < warning_count; i++) {
        if (strcmp(warnings[i].text, text) == 0) {
            return;
        }
        of_this_kind += warnings[i].kind == kind;
    }
    if (of_this_kind == MAX_OF_A_KIND || warning_count == MAX_WARNINGS) {
        warnings_left_out = true;
        return;
    }
    warnings[warning_count].kind = kind;
    snprintf(warnings[warning_count++].text, WARNING_BYTES, "%s", text);
    if (!warnings_muted) {
        clear_status_line();
        put_warning("%s", text);
    }
}

void print_warning(const char *format, ...) {
    char text[WARNING_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&lock);
    record_warning(text);
    pthread_mutex_unlock(&lock);
}

void print_reader_warnings(const crk_reader *reader) {
    for (size_t i = 0; reader && crk_reader_warning(reader, i); i++) {
        print_warning("%s", crk_reader_warning(reader, i));
    }
}

void print_star_warnings(const crk_star *star) {
    for (size_t i = 0; crk_star_warning(star, i); i++) {
        print_warning("%s", crk_star_warning(star, i));
    }
}

void finish_warnings(void) {
    if (warnings_left_out && !warnings_muted) {
        fprintf(stderr,
                "cryokern: warning: further warnings like these were left out; `cryokern info "
                "FILE` shows all of one file's\n");
    }
}

const char *printed_warning(size_t index) {
    return index < warning_count ? warnings[index].text : NULL;
}

void mute_warnings(bool muted) {
    warnings_muted = muted;
}

void hold_errors(void) {
    held = held ? held : open_memstream(&held_text, &held_bytes);
}

bool has_failed(void) {
    return failed;
}

void release_errors(void) {
    if (held && fflush(held) == 0) {
        fputs(held_text, stderr);
    }
}

void print_status_line(const char *line) {
    pthread_mutex_lock(&lock);
    fprintf(stderr, "\r%s\033[K", line);
    status_line_shown = line[0] != '\0';
    pthread_mutex_unlock(&lock);
}
