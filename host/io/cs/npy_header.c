/* The header of a .npy file is a Python literal, padded with spaces and a newline:
 *
 *     {'descr': [('uid', '<u8'), ('blob/shape', '<u4', (2,))], 'fortran_order': False,
 *      'shape': (22,), }
 *
 * Only this one form is parsed, so nothing nests and nothing is evaluated. */
#include "host/io/cs/npy.h"
#include "host/io/list.h"

#include <ctype.h>
#include <stdlib.h>

/* A number of any more digits is past every limit, and is held at this to prevent an overflow. */
#define HUGE_NUMBER ((int64_t)1 << 40)

typedef struct {
    crk_npy *file;
    const char *text, *at;
    int64_t entries; /* of the list of fields, with its padding */
} parser;

typedef struct {
    const char *text;
    int length;
} string;

/* ---- Tokens ---------------------------------------------------------------------------------- */

static crk_status refuse_syntax(const parser *state, const char *expected) {
    return CRK_FAIL(CRK_ERROR_FORMAT,
                    "%s has a damaged header, which should have %s at character %td; copy or "
                    "export the table again",
                    state->file->path, expected, state->at - state->text + 1);
}

static void skip_spaces(parser *state) {
    state->at += strspn(state->at, " \t\r\n");
}

/* Passes over `token` if it comes next. */
static bool take(parser *state, const char *token) {
    skip_spaces(state);
    const bool found = strncmp(state->at, token, strlen(token)) == 0;
    state->at += found ? strlen(token) : 0;
    return found;
}

static crk_status expect(parser *state, const char *token) {
    return take(state, token) ? CRK_OK : refuse_syntax(state, token);
}

/* After an item of a list that `closer` ends. Python allows a comma after the last. */
static crk_status end_item(parser *state, const char *closer) {
    return take(state, ",") || *state->at == *closer ? CRK_OK : refuse_syntax(state, closer);
}

/* Python 2 may put a u in front. */
static crk_status read_string(parser *state, string *value) {
    (void)take(state, "u");
    const char quote = *state->at;
    const char *end = quote == '\'' || quote == '"' ? strchr(state->at + 1, quote) : NULL;
    if (end == NULL) {
        return refuse_syntax(state, "a string");
    }
    *value = (string){state->at + 1, (int)(end - state->at - 1)};
    state->at = end + 1;
    return CRK_OK;
}

static bool is(string value, const char *word) {
    return (size_t)value.length == strlen(word) && memcmp(value.text, word, strlen(word)) == 0;
}

static int64_t read_digits(const char **at) {
    int64_t value = 0;
    for (; isdigit((unsigned char)**at); ++*at) {
        value = crk_least(10 * value + (**at - '0'), HUGE_NUMBER);
    }
    return value;
}

/* A tuple of sizes, each of which Python 2 may end with an L. */
static crk_status read_shape(parser *state, int64_t *shape, int *axes) {
    CRK_TRY(expect(state, "("));
    for (*axes = 0; !take(state, ")"); ++*axes) {
        if (*axes == CRK_NPY_MOST_AXES) {
            return CRK_FAIL(CRK_ERROR_FORMAT,
                            "%s has an array past the limit of %d axes; name a table of particles, "
                            "or drop that field with cryosparc-tools",
                            state->file->path, CRK_NPY_MOST_AXES);
        }
        if (!isdigit((unsigned char)*state->at)) {
            return refuse_syntax(state, "a size");
        }
        shape[*axes] = read_digits(&state->at);
        (void)take(state, "L");
        CRK_TRY(end_item(state, ")"));
    }
    return CRK_OK;
}

/* ---- Fields ---------------------------------------------------------------------------------- */

static crk_status read_name(parser *state, crk_npy_field *field) {
    string name = {"", 0};
    CRK_TRY(read_string(state, &name));
    bool plain = name.length <= CRK_MAX_CS_NAME;
    for (int i = 0; plain && i < name.length; i++) {
        plain = name.text[i] >= ' ' && name.text[i] <= '~' && strchr("'\\", name.text[i]) == NULL;
    }
    if (!plain) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s: the name of field %" PRId64 " is past the limit of %d characters, or "
                        "is not plain ASCII; rename it with cryosparc-tools",
                        state->file->path, state->entries, CRK_MAX_CS_NAME);
    }
    memcpy(field->name, name.text, (size_t)name.length);
    return CRK_OK;
}

static bool is_known_type(char kind, int64_t size) {
    const bool power_of_two = size > 0 && (size & (size - 1)) == 0;
    return strchr("SUV", kind) != NULL || (kind == 'b' && size == 1) ||
           (power_of_two &&
            (((kind == 'i' || kind == 'u') && size <= 8) ||
             (kind == 'f' && size >= 2 && size <= 8) || (kind == 'c' && size >= 8 && size <= 16)));
}

/* A type is like '<f4': the byte order, the kind, and a size that for 'U' is in characters. */
static crk_status read_type(parser *state, crk_npy_field *field) {
    string type = {"", 0};
    CRK_TRY(take(state, "[") ? CRK_OK : read_string(state, &type));
    if (type.length >= 2 && type.text[1] == 'O') {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s: its field %s holds Python objects, which only Python can unpickle; "
                        "give it a fixed width, as the save() of cryosparc-tools does",
                        state->file->path, field->name);
    }
    if (type.length >= 3 && strchr("<>|", type.text[0]) != NULL) {
        const char *end = type.text + 2;
        const int64_t size = read_digits(&end);
        field->order = type.text[0];
        field->kind = type.text[1];
        field->width = field->kind == 'U' ? 4 * size : size;
        if (end == type.text + type.length && is_known_type(field->kind, size)) {
            return CRK_OK;
        }
    }
    return CRK_FAIL(CRK_ERROR_FORMAT,
                    "%s: its field %s is neither numbers nor text; drop it with NumPy",
                    state->file->path, field->name);
}

static crk_status add_field(crk_npy *file, crk_npy_field *field) {
    field->count = 1;
    for (int axis = 0; axis < field->axes; axis++) {
        field->count = crk_least(field->count * field->shape[axis], CRK_MAX_CS_ROW + 1);
    }
    field->offset = file->row_bytes;
    file->row_bytes += field->count * field->width;
    bool fits = file->row_bytes <= CRK_MAX_CS_ROW && field->count <= CRK_MAX_CS_ROW &&
                field->width <= CRK_MAX_CS_ROW;
    for (int axis = 0; axis < field->axes; axis++) {
        fits &= field->shape[axis] <= CRK_MAX_CS_ROW;
    }
    if (!fits) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s: with its field %s a row is past the limit of %" PRId64
                        " bytes; drop the large fields with cryosparc-tools",
                        file->path, field->name, CRK_MAX_CS_ROW);
    }
    if (field->name[0] == '\0' && field->kind == 'V') {
        return CRK_OK; /* NumPy describes the padding of an aligned record so */
    }
    if (crk_npy_find(file->fields, file->field_count, field->name) != NULL) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s has the field %s twice; copy or export the table again", file->path,
                        field->name);
    }
    CRK_TRY(crk_grow(&file->fields, file->field_count, sizeof *field));
    file->fields[file->field_count++] = *field;
    return CRK_OK;
}

static crk_status read_field(parser *state) {
    if (++state->entries > CRK_MAX_CS_FIELDS) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s is past the limit of %d fields; drop some with cryosparc-tools",
                        state->file->path, CRK_MAX_CS_FIELDS);
    }
    crk_npy_field field = {0};
    CRK_TRY(expect(state, "("));
    CRK_TRY(read_name(state, &field));
    CRK_TRY(expect(state, ","));
    CRK_TRY(read_type(state, &field));
    CRK_TRY(end_item(state, ")"));
    if (!take(state, ")")) {
        CRK_TRY(read_shape(state, field.shape, &field.axes));
        CRK_TRY(end_item(state, ")"));
        CRK_TRY(expect(state, ")"));
    }
    return add_field(state->file, &field);
}

static crk_status refuse_array(const parser *state) {
    return CRK_FAIL(CRK_ERROR_FORMAT,
                    "%s is a NumPy array, but not one list of records; name a cryoSPARC table of "
                    "particles, and save images as MRC",
                    state->file->path);
}

static crk_status read_fields(parser *state) {
    CRK_TRY(take(state, "[") ? CRK_OK : refuse_array(state));
    while (!take(state, "]")) {
        CRK_TRY(read_field(state));
        CRK_TRY(end_item(state, "]"));
    }
    return CRK_OK;
}

/* ---- The whole ------------------------------------------------------------------------------- */

static crk_status read_rows(parser *state) {
    int64_t shape[CRK_NPY_MOST_AXES] = {0};
    int axes = 0;
    CRK_TRY(read_shape(state, shape, &axes));
    CRK_TRY(axes == 1 ? CRK_OK : refuse_array(state));
    state->file->rows = shape[0];
    return shape[0] <= INT32_MAX
               ? CRK_OK
               : CRK_FAIL(CRK_ERROR_FORMAT, "%s is past the limit of %d rows; split the table",
                          state->file->path, INT32_MAX);
}

/* With one axis, the two orders are the same. */
static crk_status read_order(parser *state) {
    return take(state, "True") ? CRK_OK : expect(state, "False");
}

crk_status crk_npy_parse(crk_npy *file, const char *text, size_t length) {
    struct {
        const char *name;
        crk_status (*read)(parser *state);
        bool seen;
    } keys[] = {{"descr", read_fields, false},
                {"fortran_order", read_order, false},
                {"shape", read_rows, false}};
    enum { KEYS = sizeof keys / sizeof *keys };
    parser state = {.file = file, .text = text, .at = text};
    CRK_TRY(expect(&state, "{"));
    for (int count = 0; count < KEYS; count++) {
        string name = {"", 0};
        CRK_TRY(read_string(&state, &name));
        int key = 0;
        while (key < KEYS && (keys[key].seen || !is(name, keys[key].name))) {
            key++;
        }
        if (key == KEYS) {
            return refuse_syntax(&state, "one each of descr, fortran_order and shape");
        }
        keys[key].seen = true;
        CRK_TRY(expect(&state, ":"));
        CRK_TRY(keys[key].read(&state));
        CRK_TRY(end_item(&state, "}"));
    }
    CRK_TRY(expect(&state, "}"));
    skip_spaces(&state);
    return state.at == text + length ? CRK_OK : refuse_syntax(&state, "only spaces");
}

/* ---- Writing --------------------------------------------------------------------------------- */

static void put_field(FILE *out, const crk_npy_field *field) {
    (void)fprintf(out, "('%s', '%c%c%" PRId64 "'", field->name, field->order, field->kind,
                  field->kind == 'U' ? field->width / 4 : field->width);
    for (int axis = 0; axis < field->axes; axis++) {
        (void)fprintf(out, "%s%" PRId64, axis == 0 ? ", (" : ", ", field->shape[axis]);
    }
    (void)fputs(field->axes == 0 ? ")" : field->axes == 1 ? ",))" : "))", out);
}

/* Version 1 gives the header's length in two bytes and version 2 in four. The rows start at a
 * multiple of 64 bytes. */
static void put_padded(FILE *out, const char *text, size_t length) {
    enum { ALIGNMENT = 64, LEAD_BYTES = 8 };
    const int version = length + ALIGNMENT <= UINT16_MAX ? 1 : 2;
    const size_t size_bytes = 2 * (size_t)version;
    const size_t padding = ALIGNMENT - (LEAD_BYTES + size_bytes + length) % ALIGNMENT;
    const uint32_t size = (uint32_t)(length + padding);
    (void)fprintf(out, "\x93NUMPY%c%c", version, 0);
    (void)fwrite(&size, size_bytes, 1, out);
    (void)fprintf(out, "%s%*s", text, (int)padding, "\n");
}

crk_status crk_npy_put_header(FILE *out, const crk_npy_field *fields, int64_t count, int64_t rows) {
    char *text = NULL;
    size_t length = 0;
    FILE *literal = open_memstream(&text, &length);
    if (literal == NULL) {
        return CRK_OUT_OF_MEMORY("a table's header");
    }
    (void)fputs("{'descr': [", literal);
    for (int64_t i = 0; i < count; i++) {
        (void)fputs(i > 0 ? ", " : "", literal);
        put_field(literal, &fields[i]);
    }
    (void)fprintf(literal, "], 'fortran_order': False, 'shape': (%" PRId64 ",), }", rows);
    const bool whole = !ferror(literal);
    const bool closed = fclose(literal) == 0;
    if (whole && closed) {
        put_padded(out, text, length);
    }
    free(text);
    return whole && closed ? CRK_OK : CRK_OUT_OF_MEMORY("a table's header");
}
