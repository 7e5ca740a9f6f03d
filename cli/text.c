#include "cli/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/output/temporary.h"

void *needed(void *allocation) {
    if (!allocation) {
        print_error("out of memory");
        release_errors();
        remove_temporaries();
        _Exit(EXIT_FAILED);
    }
    return allocation;
}

void *allocate(size_t count, size_t size) {
    return needed(calloc(count > 0 ? count : 1, size));
}

char *format_text(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return needed(length < 0 ? NULL : text);
}

char *path_beside(const char *path, const char *name) {
    return format_text("%.*s%s", (int)(file_name(path) - path), path, name);
}

phrase phrase_of(const char *format, ...) {
    phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

void phrase_append(phrase *start, const char *format, ...) {
    size_t used = strlen(start->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(start->text + used, sizeof start->text - used, format, arguments);
    va_end(arguments);
}

phrase shape_phrase(crk_shape shape) {
    phrase result = phrase_of("%" PRId64 " x %" PRId64, shape.nx, shape.ny);
    if (shape.nz > 1) {
        phrase_append(&result, " x %" PRId64, shape.nz);
    }
    return result;
}

phrase count_phrase(int64_t count, const char *noun) {
    return phrase_of("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

phrase nonfinite_phrase(const float *pixels, int64_t found, crk_shape shape) {
    phrase fault = phrase_of("holds a NaN or infinite pixel (%g at x = %" PRId64 ", y = %" PRId64,
                             pixels[found], found % shape.nx, found / shape.nx % shape.ny);
    if (shape.nz > 1) {
        phrase_append(&fault, ", z = %" PRId64, found / shape.nx / shape.ny);
    }
    phrase_append(&fault, "); leave it out, or add --replace-nonfinite mean");
    return fault;
}

json_t *json_text(const char *text) {
    json_t *result = json_string(text);
    if (!result) {
        char *ascii = format_text("%s", text);
        for (char *byte = ascii; *byte; byte++) {
            *byte = (char)(isascii(*byte) ? *byte : '?');
        }
        result = json_string(ascii);
        free(ascii);
    }
    return needed(result);
}

json_t *json_shape(crk_shape shape) {
    return json_pack("[III]", (json_int_t)shape.nx, (json_int_t)shape.ny, (json_int_t)shape.nz);
}

json_t *json_size(double size) {
    return size > 0 ? json_real(size) : json_null();
}

json_t *json_warnings(void) {
    json_t *warnings = json_array();
    for (size_t i = 0; printed_warning(i); i++) {
        json_array_append_new(warnings, json_text(printed_warning(i)));
    }
    return warnings;
}

json_t *json_of_fields(const json_field *fields) {
    json_t *object = needed(json_object());
    for (; fields->key; fields++) {
        json_object_set_new(object, fields->key, needed(fields->value));
    }
    return object;
}

void print_json(json_t *value, FILE *stream) {
    /* Seven digits are all that a float32 pixel size has. */
    char *text = needed(json_dumps(needed(value), JSON_INDENT(2) | JSON_REAL_PRECISION(7)));
    put_visible(stream, text, "\n");
    free(text);
    fputc('\n', stream);
    json_decref(value);
}

/* A spreadsheet would run a cell that begins like a formula. "./" names the same file. CSV can hold
 * tabs and line breaks, so only a terminal is spared those. */
void put_csv_path(FILE *stream, const char *path) {
    const bool quoted = strpbrk(path, ",\"\r\n") != NULL;
    const char *kept = strpbrk(path, "\t\r\n") && !isatty(fileno(stream)) ? "\t\r\n" : "";
    fprintf(stream, "%s%s", quoted ? "\"" : "", strchr("=+-@\t\r", path[0]) ? "./" : "");
    for (const char *quote; (quote = strchr(path, '"')); path = quote + 1) {
        char *piece = format_text("%.*s\"\"", (int)(quote - path), path);
        put_visible(stream, piece, kept);
        free(piece);
    }
    put_visible(stream, path, kept);
    fputs(quoted ? "\"" : "", stream);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
