/* Takes from a STAR file's lines the few numbers that processing needs. */
#include "host/io/number.h"
#include "host/io/star/star.h"

#include <math.h>
#include <stdlib.h>

static const char *const labels[CRK_FIELD_COUNT] = {
    [CRK_FIELD_OTHER] = "a value",
    [CRK_FIELD_NAME] = "_rlnImageName",
    [CRK_FIELD_GROUP] = "_rlnOpticsGroup",
    [CRK_FIELD_BOX] = "_rlnImageSize",
    [CRK_FIELD_PIXEL_SIZE] = "_rlnImagePixelSize",
    [CRK_FIELD_WARP_PIXEL_SIZE] = "_rlnPixelSize",
    [CRK_FIELD_DETECTOR_PIXEL] = "_rlnDetectorPixelSize",
    [CRK_FIELD_MAGNIFICATION] = "_rlnMagnification",
    [CRK_FIELD_PSI] = "_rlnAnglePsiPrior",
    [CRK_FIELD_TILT] = "_rlnAngleTiltPrior",
    [CRK_FIELD_SHIFT] = "a length in pixels (_rlnOriginX, Y, Z or _rlnHelicalTrackLength)",
    [CRK_FIELD_BINNING] = "_rlnTomoSubtomogramBinning",
};

crk_field crk_field_of(crk_token label) {
    static const char *const shifts[] = {
        "_rlnOriginX",      "_rlnOriginY",      "_rlnOriginZ",           "_rlnOriginXPrior",
        "_rlnOriginYPrior", "_rlnOriginZPrior", "_rlnHelicalTrackLength"};
    for (int field = CRK_FIELD_NAME; field < CRK_FIELD_SHIFT; field++) {
        if (crk_token_is(label, labels[field])) {
            return (crk_field)field;
        }
    }
    for (size_t i = 0; i < sizeof shifts / sizeof shifts[0]; i++) {
        if (crk_token_is(label, shifts[i])) {
            return CRK_FIELD_SHIFT;
        }
    }
    return crk_token_is(label, labels[CRK_FIELD_BINNING]) ? CRK_FIELD_BINNING : CRK_FIELD_OTHER;
}

bool crk_is_optics_block(crk_token block) {
    return crk_token_is(block, "data_optics");
}

/* How programs write that they have no value. */
static bool is_missing(crk_token value) {
    return value.length == 0 || crk_token_is(value, "nan") || crk_token_is(value, "-nan") ||
           crk_token_is(value, "<NA>") || crk_token_is(value, "None") || crk_token_is(value, "?") ||
           crk_token_is(value, ".");
}

crk_status crk_star_number(const crk_lexer *lexer, crk_field field, crk_token token,
                           double *value) {
    const crk_token text = crk_unquote(token);
    if (crk_parse_number(text.text, text.length, value)) {
        return CRK_OK;
    }
    *value = NAN;
    if (is_missing(text)) {
        return CRK_OK;
    }
    return CRK_LINE_FAILURE(lexer, "%s is %.*s, which is not a number; write it like 1.25",
                            labels[field], CRK_SHOW(token));
}

/* The numbers of one row or one block of pairs, by field. NaN for those that it lacks. */
typedef struct {
    double of[CRK_FIELD_COUNT];
} values;

static values no_values(void) {
    values none;
    for (int field = 0; field < CRK_FIELD_COUNT; field++) {
        none.of[field] = NAN;
    }
    return none;
}

static crk_status read_value(const crk_lexer *lexer, crk_field field, crk_token token,
                             values *row) {
    double *value = &row->of[field];
    CRK_TRY(crk_star_number(lexer, field, token, value));
    const bool whole = field == CRK_FIELD_GROUP || field == CRK_FIELD_BOX;
    if (whole && !(*value >= 0 && *value <= INT32_MAX && *value == floor(*value))) {
        return CRK_LINE_FAILURE(lexer, "%s is %.*s; make it a whole number from 0 to %d",
                                labels[field], CRK_SHOW(token), INT32_MAX);
    }
    return CRK_OK;
}

static double pixel_size_in(const values *row) {
    const double sizes[] = {row->of[CRK_FIELD_PIXEL_SIZE], row->of[CRK_FIELD_WARP_PIXEL_SIZE],
                            CRK_ANGSTROMS_PER_MICRON * row->of[CRK_FIELD_DETECTOR_PIXEL] /
                                row->of[CRK_FIELD_MAGNIFICATION]};
    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
        if (isfinite(sizes[i]) && sizes[i] > 0) {
            return sizes[i];
        }
    }
    return 0;
}

static int32_t whole_value(const values *row, crk_field field, int32_t absent) {
    return isnan(row->of[field]) ? absent : (int32_t)row->of[field];
}

typedef struct {
    crk_star *star;
    crk_lexer *lexer;
    char *block;
    bool in_optics;
    int64_t loop_line;
    int column[CRK_FIELD_SHIFT]; /* of each field in the current loop, from 1; 0 for none */
    values pairs;                /* of an optics block that is no loop */
    int64_t pairs_line;
} parser;

static crk_status add_group(crk_star *star, const values *row, int64_t line) {
    CRK_TRY(crk_grow(&star->groups, star->group_count, sizeof *star->groups));
    star->groups[star->group_count] =
        (crk_optics){whole_value(row, CRK_FIELD_GROUP, 1), line, pixel_size_in(row),
                     row->of[CRK_FIELD_MAGNIFICATION], whole_value(row, CRK_FIELD_BOX, 0)};
    star->group_count++;
    return CRK_OK;
}

static crk_status read_image_name(const parser *state, crk_particle *row) {
    const crk_lexer *lexer = state->lexer;
    const crk_token whole = crk_unquote(lexer->tokens[state->column[CRK_FIELD_NAME] - 1]);
    int64_t number = 0;
    const size_t prefix = crk_split_index(whole.text, &number);
    if (prefix == whole.length) {
        return CRK_LINE_FAILURE(lexer, "_rlnImageName is '%.*s', which names no file; write N@file",
                                CRK_SHOW(whole));
    }
    if (number > INT32_MAX) {
        return CRK_LINE_FAILURE(lexer, "%.*s is past the %d images that a stack can hold; mend it",
                                CRK_SHOW(whole), INT32_MAX);
    }
    if (prefix > 0 && number == 0) {
        return CRK_LINE_FAILURE(lexer,
                                "%.*s names image 0, but images count from 1; if all rows "
                                "count from 0, add one to each",
                                CRK_SHOW(whole));
    }
    row->image = (int32_t)(number - 1);
    const crk_token name = {whole.text + prefix, whole.length - prefix};
    return crk_star_intern(state->star, name, prefix == 0, &row->stack);
}

static crk_status add_particle(const parser *state, const values *row) {
    crk_star *star = state->star;
    if (star->row_count == INT32_MAX) {
        return CRK_LINE_FAILURE(state->lexer, "it is past the limit of %d rows; split the file",
                                INT32_MAX);
    }
    CRK_TRY(crk_grow(&star->rows, star->row_count, sizeof *star->rows));
    crk_particle *added = &star->rows[star->row_count++];
    *added = (crk_particle){.line = state->lexer->line,
                            .group = whole_value(row, CRK_FIELD_GROUP, -1),
                            .pixel_size = pixel_size_in(row),
                            .psi = row->of[CRK_FIELD_PSI],
                            .tilt = row->of[CRK_FIELD_TILT],
                            .box = whole_value(row, CRK_FIELD_BOX, 0)};
    CRK_TRY(read_image_name(state, added));
    added->position = (int32_t)star->stacks[added->stack].count++;
    star->columns = state->lexer->columns;
    return CRK_OK;
}

static crk_status on_row(const parser *state) {
    const crk_lexer *lexer = state->lexer;
    const bool particle = state->column[CRK_FIELD_NAME] != 0;
    if (!particle && !state->in_optics) {
        return CRK_OK;
    }
    values row = no_values();
    for (int field = CRK_FIELD_GROUP; field < CRK_FIELD_SHIFT; field++) {
        if (state->column[field] != 0) {
            CRK_TRY(
                read_value(lexer, (crk_field)field, lexer->tokens[state->column[field] - 1], &row));
        }
    }
    return particle ? add_particle(state, &row) : add_group(state->star, &row, lexer->line);
}

static crk_status on_label(parser *state) {
    const crk_lexer *lexer = state->lexer;
    crk_star *star = state->star;
    const crk_field field = crk_field_of(lexer->tokens[0]);
    if (field == CRK_FIELD_OTHER || field >= CRK_FIELD_SHIFT) {
        return CRK_OK;
    }
    if (state->column[field] != 0) {
        return CRK_LINE_FAILURE(lexer, "the loop has %s twice; remove one of the columns",
                                labels[field]);
    }
    state->column[field] = lexer->columns;
    if (field != CRK_FIELD_NAME) {
        return CRK_OK;
    }
    if (star->block != NULL) {
        return CRK_LINE_FAILURE(
            lexer,
            "a second loop has _rlnImageName, after that at line %" PRId64
            "; split the file, or join the two with relion_star_handler --combine",
            star->loop_line);
    }
    star->loop_line = state->loop_line;
    star->block = strdup(state->block == NULL ? "" : state->block);
    return star->block == NULL ? CRK_OUT_OF_MEMORY("a STAR file") : CRK_OK;
}

static crk_status on_pair(parser *state) {
    const crk_lexer *lexer = state->lexer;
    const crk_field field = crk_field_of(lexer->tokens[0]);
    if (!state->in_optics || lexer->count < 2 || field <= CRK_FIELD_NAME) {
        return CRK_OK;
    }
    state->pairs_line = lexer->line;
    return read_value(lexer, field, lexer->tokens[1], &state->pairs);
}

static crk_status end_pairs(parser *state) {
    CRK_TRY(state->pairs_line > 0 ? add_group(state->star, &state->pairs, state->pairs_line)
                                  : CRK_OK);
    state->pairs = no_values();
    state->pairs_line = 0;
    return CRK_OK;
}

static crk_status on_block(parser *state) {
    const crk_token name = state->lexer->tokens[0];
    CRK_TRY(end_pairs(state));
    free(state->block);
    state->block = strndup(name.text, name.length);
    state->in_optics = crk_is_optics_block(name);
    return state->block == NULL ? CRK_OUT_OF_MEMORY("a STAR file") : CRK_OK;
}

static crk_status on_line(parser *state) {
    switch (state->lexer->kind) {
    case CRK_LINE_ROW:
        return on_row(state);
    case CRK_LINE_LABEL:
        return on_label(state);
    case CRK_LINE_PAIR:
        return on_pair(state);
    case CRK_LINE_BLOCK:
        return on_block(state);
    case CRK_LINE_END:
        return end_pairs(state);
    case CRK_LINE_LOOP:
        state->loop_line = state->lexer->line;
        memset(state->column, 0, sizeof state->column);
        return end_pairs(state);
    case CRK_LINE_COMMENT:
        break;
    }
    return CRK_OK;
}

crk_status crk_star_parse(crk_star *star, crk_lexer *lexer) {
    parser state = {.star = star, .lexer = lexer, .pairs = no_values()};
    crk_status status;
    do {
        status = crk_lexer_next(lexer);
        status = status == CRK_OK ? on_line(&state) : status;
    } while (status == CRK_OK && lexer->kind != CRK_LINE_END);
    const bool has_blocks = state.block != NULL;
    free(state.block);
    star->checksum = lexer->checksum;
    if (status != CRK_OK || star->row_count > 0) {
        return status;
    }
    return CRK_FAIL(CRK_ERROR_FORMAT, "%s %s; name a STAR file that lists particles", star->path,
                    !has_blocks           ? "is empty, or has no line that begins with data_"
                    : star->block == NULL ? "has no loop with an _rlnImageName column"
                                          : "has no rows in its loop of particles");
}
