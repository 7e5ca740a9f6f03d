/* Small allocations, strings and the wording of numbers. */
#ifndef CRK_CLI_TEXT_H
#define CRK_CLI_TEXT_H

#include <inttypes.h>
#include <jansson.h>

#include "cli/message.h"

/* For bookkeeping, not for pixels: these end the program if memory runs out. */
void *needed(void *allocation) __attribute__((returns_nonnull));
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
char *format_text(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

/* A short string by value, so that `phrase_of(...).text` can be an argument of printf. */
typedef struct phrase {
    char text[240];
} phrase;

phrase phrase_of(const char *format, ...) PRINTF_LIKE(1);
void phrase_append(phrase *start, const char *format, ...) PRINTF_LIKE(2);

phrase shape_phrase(crk_shape shape);                 /* "200 x 200" */
phrase count_phrase(int64_t count, const char *noun); /* "1 image", "17 images" */

/* "holds a NaN or infinite pixel...", of pixel `found` of an image. */
phrase nonfinite_phrase(const float *pixels, int64_t found, crk_shape shape);

/* A JSON string. A file name need not be UTF-8: such a one keeps only its ASCII. */
json_t *json_text(const char *text);
json_t *json_shape(crk_shape shape);
json_t *json_warnings(void); /* those printed so far */

/* null for zero, which stands for an unknown size. */
json_t *json_size(double size);

typedef struct json_field {
    const char *key;
    json_t *value;
} json_field;

/* An object that takes over the values, up to an entry of zeros. */
json_t *json_of_fields(const json_field *fields);

/* Prints and frees `value`. */
void print_json(json_t *value, FILE *stream);

/* Writes a file's name as a cell of CSV. */
void put_csv_path(FILE *stream, const char *path);

double seconds_now(void);

static inline const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* `name` in the folder that holds `path`, to be freed. */
char *path_beside(const char *path, const char *name);

static inline int64_t shape_pixels(crk_shape shape) {
    return shape.nx * shape.ny * shape.nz;
}

/* Of a file's pixels, or INT64_MAX if that is more. */
static inline int64_t stored_bytes(crk_shape shape, int64_t count, bool float16) {
    int64_t bytes = 0;
    return __builtin_mul_overflow(shape_pixels(shape), count * (float16 ? 2 : 4), &bytes)
               ? INT64_MAX
               : bytes;
}

static inline bool same_shape(crk_shape a, crk_shape b) {
    return a.nx == b.nx && a.ny == b.ny && a.nz == b.nz;
}

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t longest_side(crk_shape shape) {
    return larger(shape.nx, larger(shape.ny, shape.nz));
}

/* A 2D image has none along z. */
static inline int64_t shortest_side(crk_shape shape) {
    return smaller(shape.nx, shape.nz > 1 ? smaller(shape.ny, shape.nz) : shape.ny);
}

#endif
