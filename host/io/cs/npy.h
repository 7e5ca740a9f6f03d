/* A NumPy .npy file that holds a one-dimensional array of records, which is what a .cs file is.
 * Its rows are packed, so no value in them is aligned. */
#ifndef CRK_HOST_IO_CS_NPY_H
#define CRK_HOST_IO_CS_NPY_H

#include "host/io/file/file.h"

enum { CRK_NPY_MOST_AXES = 4 };

/* A field, such as ('blob/shape', '<u4', (2,)). */
typedef struct crk_npy_field {
    char name[CRK_MAX_CS_NAME + 1];
    char order, kind; /* NumPy's letters: '<', '>' or '|', and 'u', 'i', 'f', 'S' and so on */
    int axes;
    int64_t shape[CRK_NPY_MOST_AXES];
    int64_t width, count; /* the bytes of one value, and how many values a row has */
    int64_t offset;       /* in a row */
} crk_npy_field;

/* Start from zeros. */
typedef struct crk_npy {
    char *path, *absolute_path;
    time_t modified;
    int64_t start; /* of the first row in the file */
    int64_t rows, row_bytes;
    crk_npy_field *fields; /* without those that are only padding */
    int64_t field_count;
} crk_npy;

/* npy_header.c: takes the fields and the number of rows from the header's text, which ends in a
 * NUL at `length`. */
crk_status crk_npy_parse(crk_npy *file, const char *text, size_t length);

/* npy_header.c: writes all that comes before the rows. The fields' offsets are not used. */
crk_status crk_npy_put_header(FILE *out, const crk_npy_field *fields, int64_t count, int64_t rows);

/* npy.c: whether a file begins as either form of .cs file does. */
bool crk_npy_is_table(const char *path);

/* npy.c: reads the header and checks the file's length. Whatever the status, call crk_npy_free().
 */
crk_status crk_npy_open(crk_npy *file, const char *path);
void crk_npy_free(crk_npy *file);

/* npy.c: NULL if there is none of that name. */
const crk_npy_field *crk_npy_find(const crk_npy_field *fields, int64_t count, const char *name);

/* npy.c: one of a field's values in a row, for a field of which the first is true. */
bool crk_npy_is_number(const crk_npy_field *field);
double crk_npy_get(const crk_npy_field *field, const char *row, int64_t index);
void crk_npy_set(const crk_npy_field *field, char *row, int64_t index, double value);

/* npy.c: the bits of such a value, for a 64-bit integer that a double would round. */
uint64_t crk_npy_bits(const crk_npy_field *field, const char *row, int64_t index);

/* Reads rows in any order: a block at a time while they go forwards, and otherwise singly. */
typedef struct crk_npy_cursor {
    const crk_npy *file;
    int descriptor;
    char *block;
    int64_t first, count, room; /* in rows */
} crk_npy_cursor;

#define CRK_NO_CURSOR ((crk_npy_cursor){.descriptor = -1})

/* npy.c: whatever the status, call crk_npy_end(). A row lasts until the next is read. */
crk_status crk_npy_begin(crk_npy_cursor *cursor, const crk_npy *file);
crk_status crk_npy_read(crk_npy_cursor *cursor, int64_t index, const char **row);
void crk_npy_end(crk_npy_cursor *cursor);

#endif
