/* Opens a .npy file, and reads its rows and the values in them. */
#include "host/io/cs/npy.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAGIC_BYTES = 6, BLOCK_BYTES = 1 << 16 };

static const char plain_magic[] = "\x93NUMPY", compressed_magic[] = "\x95\x43SDAT";

/* ---- Opening --------------------------------------------------------------------------------- */

bool crk_npy_is_table(const char *path) {
    int descriptor = -1;
    struct stat status;
    char magic[MAGIC_BYTES];
    const bool read = crk_open_input(path, &descriptor, &status) == CRK_OK &&
                      crk_read_at(descriptor, path, 0, magic, MAGIC_BYTES) == CRK_OK;
    if (descriptor >= 0) {
        (void)close(descriptor);
    }
    return read && (memcmp(magic, plain_magic, MAGIC_BYTES) == 0 ||
                    memcmp(magic, compressed_magic, MAGIC_BYTES) == 0);
}

static crk_status check_magic(const char *path, const unsigned char *lead, size_t count) {
    if (count >= MAGIC_BYTES && memcmp(lead, plain_magic, MAGIC_BYTES) == 0) {
        return CRK_OK;
    }
    const char *likeness = crk_starts_gzip(lead, count) ? "is gzipped; unpack it with gunzip"
                                                        : crk_looks_like(path, lead, count);
    return CRK_FAIL(CRK_ERROR_FORMAT, "%s %s", path,
                    likeness != NULL ? likeness
                                     : "does not begin as a cryoSPARC table does; copy or export "
                                       "it again, or give it the name of its real format");
}

static crk_status refuse_length(const crk_npy *file, int64_t expected, int64_t bytes) {
    return CRK_FAIL(CRK_ERROR_FORMAT,
                    "%s has %" PRId64 " bytes, but its header calls for %" PRId64
                    "; copy or export the table again",
                    file->path, bytes, expected);
}

/* After the magic come two bytes of version and the header's length. */
static crk_status read_lead(crk_npy *file, int descriptor, int64_t bytes, uint32_t *length) {
    unsigned char lead[512] = {0};
    const int64_t count = crk_least(bytes, sizeof lead);
    CRK_TRY(crk_read_at(descriptor, file->path, 0, lead, count));
    CRK_TRY(check_magic(file->path, lead, (size_t)count));
    const int version = lead[MAGIC_BYTES];
    if (count > MAGIC_BYTES && (version < 1 || version > 3)) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s is in version %d of NumPy's format, and only 1 to 3 are known; load it "
                        "with cryosparc-tools and save it again",
                        file->path, version);
    }
    const int size_bytes = version == 1 ? 2 : 4;
    memcpy(length, lead + MAGIC_BYTES + 2, (size_t)size_bytes);
    if (*length > CRK_MAX_CS_HEADER) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s has a header of %" PRIu32 " bytes, past the limit of %" PRId64
                        "; drop some fields with cryosparc-tools, or export the table again",
                        file->path, *length, CRK_MAX_CS_HEADER);
    }
    file->start = MAGIC_BYTES + 2 + size_bytes + (int64_t)*length;
    return file->start <= bytes ? CRK_OK : refuse_length(file, file->start, bytes);
}

static int64_t length_of(const crk_npy *file) {
    return file->start + file->rows * file->row_bytes;
}

static crk_status read_header(crk_npy *file, int descriptor, int64_t bytes) {
    uint32_t length = 0;
    CRK_TRY(read_lead(file, descriptor, bytes, &length));
    char *text = calloc((size_t)length + 1, 1);
    if (text == NULL) {
        return CRK_OUT_OF_MEMORY("a table's header");
    }
    crk_status status = crk_read_at(descriptor, file->path, file->start - length, text, length);
    status = status == CRK_OK ? crk_npy_parse(file, text, length) : status;
    free(text);
    CRK_TRY(status);
    return length_of(file) == bytes ? CRK_OK : refuse_length(file, length_of(file), bytes);
}

crk_status crk_npy_open(crk_npy *file, const char *path) {
    file->path = strdup(path);
    if (file->path == NULL) {
        return CRK_OUT_OF_MEMORY("a file name");
    }
    file->absolute_path = realpath(path, NULL);
    if (file->absolute_path == NULL) {
        return CRK_FILE_FAILURE("open", path);
    }
    int descriptor = -1;
    struct stat facts;
    crk_status status = crk_open_input(path, &descriptor, &facts);
    if (status == CRK_OK) {
        file->modified = facts.st_mtime;
        status = read_header(file, descriptor, facts.st_size);
    }
    if (descriptor >= 0) {
        (void)close(descriptor);
    }
    return status;
}

void crk_npy_free(crk_npy *file) {
    free(file->path);
    free(file->absolute_path);
    free(file->fields);
    *file = (crk_npy){0};
}

/* ---- Values ---------------------------------------------------------------------------------- */

const crk_npy_field *crk_npy_find(const crk_npy_field *fields, int64_t count, const char *name) {
    for (int64_t i = 0; i < count; i++) {
        if (strcmp(fields[i].name, name) == 0) {
            return &fields[i];
        }
    }
    return NULL;
}

bool crk_npy_is_number(const crk_npy_field *field) {
    return strchr("uif", field->kind) != NULL && (field->width == 4 || field->width == 8);
}

typedef union {
    uint32_t u4;
    int32_t i4;
    float f4;
    uint64_t u8;
    int64_t i8;
    double f8;
} number;

/* Turns a value from the file's byte order to ours, or back. */
static number reordered(const crk_npy_field *field, number value) {
    if (field->order == '>') {
        value.u8 = field->width == 4 ? __builtin_bswap32(value.u4) : __builtin_bswap64(value.u8);
    }
    return value;
}

uint64_t crk_npy_bits(const crk_npy_field *field, const char *row, int64_t index) {
    number value = {.u8 = 0};
    memcpy(&value, row + field->offset + index * field->width, field->width == 4 ? 4 : 8);
    return reordered(field, value).u8;
}

double crk_npy_get(const crk_npy_field *field, const char *row, int64_t index) {
    const number value = {.u8 = crk_npy_bits(field, row, index)};
    if (field->width == 4) {
        return field->kind == 'f'   ? (double)value.f4
               : field->kind == 'i' ? (double)value.i4
                                    : (double)value.u4;
    }
    return field->kind == 'f' ? value.f8 : field->kind == 'i' ? (double)value.i8 : (double)value.u8;
}

/* The integers that are set are sizes and positions, whose low bytes serve every type. */
void crk_npy_set(const crk_npy_field *field, char *row, int64_t index, double value) {
    number made = {.u8 = 0};
    if (field->kind != 'f') {
        made.i8 = (int64_t)value;
    } else if (field->width == 4) {
        made.f4 = (float)value;
    } else {
        made.f8 = value;
    }
    made = reordered(field, made);
    memcpy(row + field->offset + index * field->width, &made, (size_t)field->width);
}

/* ---- Rows ------------------------------------------------------------------------------------ */

crk_status crk_npy_begin(crk_npy_cursor *cursor, const crk_npy *file) {
    *cursor = (crk_npy_cursor){
        .file = file, .descriptor = -1, .room = BLOCK_BYTES / (file->row_bytes + 1) + 1};
    struct stat status;
    CRK_TRY(crk_open_input(file->absolute_path, &cursor->descriptor, &status));
    if (status.st_size != length_of(file)) {
        return CRK_FAIL(CRK_ERROR_FILE, CRK_CHANGED, file->path);
    }
    cursor->block = malloc((size_t)(cursor->room * file->row_bytes) + 1);
    return cursor->block == NULL ? CRK_OUT_OF_MEMORY("a table's rows") : CRK_OK;
}

crk_status crk_npy_read(crk_npy_cursor *cursor, int64_t index, const char **row) {
    const crk_npy *file = cursor->file;
    const int64_t end = cursor->first + cursor->count;
    if (index < cursor->first || index >= end) {
        const bool onwards = index >= end && index < end + cursor->room;
        cursor->first = index;
        cursor->count = onwards ? crk_least(cursor->room, file->rows - index) : 1;
        CRK_TRY(crk_read_at(cursor->descriptor, file->path, file->start + index * file->row_bytes,
                            cursor->block, cursor->count * file->row_bytes));
    }
    *row = cursor->block + (index - cursor->first) * file->row_bytes;
    return CRK_OK;
}

void crk_npy_end(crk_npy_cursor *cursor) {
    if (cursor->descriptor >= 0) {
        (void)close(cursor->descriptor);
    }
    free(cursor->block);
}
