/* Names of files, and whole reads and writes that say what went wrong. */
#ifndef CRK_HOST_IO_FILE_FILE_H
#define CRK_HOST_IO_FILE_FILE_H

#include "common/error.h"
#include "cryokern_io.h"

#include <inttypes.h>
#include <stdbool.h>
#include <sys/stat.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are laid out little-endian");

/* Returns from the enclosing public function unless its pointers are given. */
#define CRK_REQUIRE(given)                                                                         \
    do {                                                                                           \
        if (!(given)) {                                                                            \
            return CRK_FAIL(CRK_ERROR_ARGUMENT, "%s() was given a NULL pointer", __func__);        \
        }                                                                                          \
    } while (0)

/* Fails with errno's cause, as in "cannot read x.mrc: Input/output error". */
#define CRK_FILE_FAILURE(verb, path) (crk_describe_errno((verb), (path)), CRK_ERROR_FILE)
void crk_describe_errno(const char *verb, const char *path);

#define CRK_CHANGED "%s changed while it was being read; run again when nothing is changing it"

#define CRK_OVERWRITES_INPUT "the output %s is the same file as the input %s; give it another name"
#define CRK_NOT_COMPRESSED "%s would not be compressed; leave out the .gz, and run gzip afterwards"
#define CRK_COMMITTED "a commit of %s was already made"

static inline int64_t crk_least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t crk_pixels_of(crk_shape shape) {
    return shape.nx * shape.ny * shape.nz;
}

/* Whether every side is positive and the image is within CRK_MAX_SIDE and CRK_MAX_PIXELS. */
bool crk_shape_fits(crk_shape shape);

/* Refuses a range of images that a file of `total` lacks. */
crk_status crk_check_range(const char *path, int64_t first, int64_t count, int64_t total);

/* In either case. crk_has_extension() also looks past a final ".gz". */
bool crk_ends_with(const char *path, const char *ending);
bool crk_has_extension(const char *path, const char *extension);

/* The ":mrcs" or ":mrc" that ends `name`, or "". */
const char *crk_format_suffix(const char *name);

/* The length of the "12@" that begins `name`, or 0. A number too large comes back as INT64_MAX. */
size_t crk_split_index(const char *name, int64_t *number);

/* `name` as seen from the folder that holds `path`, for the caller to free; NULL without memory. */
char *crk_path_beside(const char *path, const char *name);

/* The way to `path` from the folder that holds `start`, after `prefix`, for the caller to free.
 * That folder must exist. A symbolic link at `path` itself is not followed. */
crk_status crk_path_from(const char *start, const char *path, const char *prefix, char **way);

/* The absolute name, free of symbolic links, that a file created at `path` would have, for the
 * caller to free. NULL with errno set if its folder cannot be reached. */
char *crk_resolve_path(const char *path);

/* Opens a regular file for reading. */
crk_status crk_open_input(const char *path, int *descriptor, struct stat *status);

/* The end of the file is a failure: lengths were checked when it was opened. */
crk_status crk_read_at(int descriptor, const char *path, int64_t offset, void *bytes,
                       int64_t count);
crk_status crk_write_at(int descriptor, const char *path, int64_t offset, const void *bytes,
                        int64_t count);

bool crk_starts_gzip(const void *bytes, size_t count);
bool crk_starts_tiff(const void *bytes, size_t count);

/* What a file that begins so seems to be, with the way out: "is empty; ...". NULL for no idea. */
const char *crk_looks_like(const char *path, const void *bytes, size_t count);

/* The same by its name alone. */
const char *crk_named_like(const char *path);

#endif
