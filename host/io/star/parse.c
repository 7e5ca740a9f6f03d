/* Takes from a STAR file's lines the few numbers that processing needs. */
#include "host/io/star/star.h"

#include <ctype.h>
#include <stdlib.h>

/* The row, or the run of pairs, that is being read. */
typedef struct {
    int64_t line;
    crk_values values;
    crk_token text[CRK_READ_FIELDS]; /* unquoted; only of the fields that are text */
} row_in_hand;

typedef struct {
    int64_t line; /* 0 between categories */
    bool pairs;
    bool of_images, passed_over; /* of a category that names images: the best so far, or not */
    int columns;
    crk_fields fields;
    const crk_label *labels[CRK_READ_FIELDS];
    int column[CRK_READ_FIELDS];
} category;

typedef struct {
    crk_star *star;
    crk_lexer *lexer;
    char *block;
    category current;
    row_in_hand row;
    char *pair_text[CRK_READ_FIELDS]; /* a pair's line is gone before its run ends */
    int rank;                         /* of the category of images so far */
    const char *package;              /* other than RELION, whose labels were seen */
    bool names_micrographs;
} parser;

static crk_token block_of(const parser *state) {
    const char *name = state->block == NULL ? "" : state->block;
    return (crk_token){name, strlen(name)};
}

/* ---- Rows ------------------------------------------------------------------------------------ */

static crk_status add_size_row(const parser *state) {
    const category *own = &state->current;
    const crk_fields sizes = CRK_BIT(CRK_FIELD_BOX) | CRK_BIT(CRK_FIELD_PIXEL_SIZE);
    /* In a loop these may well be a micrograph's or a tomogram's. */
    const crk_fields pair_sizes = CRK_BIT(CRK_FIELD_WARP_PIXEL_SIZE) |
                                  CRK_BIT(CRK_FIELD_DETECTOR_PIXEL) | CRK_BIT(CRK_FIELD_SIDE_X) |
                                  CRK_BIT(CRK_FIELD_SAMPLING);
    const bool sized = (own->fields & (own->pairs ? sizes | pair_sizes : sizes)) != 0;
    const bool optics = crk_token_is(block_of(state), "data_optics") &&
                        (!own->pairs || own->fields != CRK_BIT(CRK_FIELD_OTHER));
    const bool like_optics = CRK_HAS(own->fields, CRK_FIELD_GROUP) &&
                             (sized || crk_token_starts(block_of(state), "data_optics"));
    if (!optics && !like_optics && !sized) {
        return CRK_OK;
    }
    crk_star *star = state->star;
    CRK_TRY(crk_grow(&star->size_rows, star->size_row_count, sizeof *star->size_rows));
    star->size_rows[star->size_row_count++] =
        (crk_size_row){.line = state->row.line,
                       .values = state->row.values,
                       .fields = own->fields,
                       .number = crk_whole_value(&state->row.values, CRK_FIELD_GROUP, -1),
                       .optics_rank = optics ? 2 : like_optics,
                       .pairs = own->pairs};
    return CRK_OK;
}

static crk_status read_image_name(const parser *state, crk_particle *row) {
    const crk_lexer *lexer = state->lexer;
    const crk_token whole = state->row.text[state->star->name_field];
    int64_t number = 0;
    const size_t prefix = crk_split_index(whole.text, &number);
    if (prefix == whole.length) {
        return CRK_LINE_FAILURE(lexer, "%s is '%.*s', which names no file; write N@file",
                                crk_field_name(state->star->name_field), CRK_SHOW(whole));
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

/* `list` is like [1,0,1] or [True,False]. A frame that any of a stack's rows shows is visible. */
static crk_status read_frames(crk_stack *stack, crk_token list) {
    char *frames = calloc(list.length + 1, 1);
    if (frames == NULL) {
        return CRK_OUT_OF_MEMORY("a STAR file's rows");
    }
    const char *before = stack->visible_frames == NULL ? "" : stack->visible_frames;
    for (size_t i = 1, count = 0; i < list.length; i++) {
        if (isalnum((unsigned char)list.text[i]) && strchr("[, ", list.text[i - 1]) != NULL) {
            frames[count++] = strchr("0Ff", list.text[i]) == NULL || *before == '1' ? '1' : '0';
            before += *before != '\0';
        }
    }
    free(stack->visible_frames);
    stack->visible_frames = frames;
    return CRK_OK;
}

static bool has_text(const parser *state, crk_field field) {
    return CRK_HAS(state->current.fields, field) && !crk_is_placeholder(state->row.text[field]);
}

static bool contains(crk_token token, const char *text) {
    return token.length > 0 && memmem(token.text, token.length, text, strlen(text)) != NULL;
}

/* A particle's _rlnCtfImage is mostly the plot of its micrograph's fit, whose name ends in .ctf. */
static void note_further_images(const parser *state) {
    static const crk_field fields[] = {CRK_FIELD_REFERENCE, CRK_FIELD_CTF_IMAGE,
                                       CRK_FIELD_SECOND_IMAGE, CRK_FIELD_OTHER_IMAGE};
    crk_star *star = state->star;
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        const crk_field field = fields[i];
        if (field != star->name_field && star->further_images[field] == NULL &&
            !contains(state->row.text[field], ".ctf:") && has_text(state, field) &&
            !crk_token_ends(state->row.text[field], ".ctf")) {
            star->further_images[field] = state->current.labels[field]->text;
        }
    }
    star->from_warp |= crk_token_ends(state->row.text[CRK_FIELD_MICROGRAPH], ".tomostar");
}

static crk_status add_particle(const parser *state) {
    crk_star *star = state->star;
    const crk_values *values = &state->row.values;
    if (star->row_count == INT32_MAX) {
        return CRK_LINE_FAILURE(state->lexer, "it is past the limit of %d rows; split the file",
                                INT32_MAX);
    }
    CRK_TRY(crk_grow(&star->rows, star->row_count, sizeof *star->rows));
    crk_particle *added = &star->rows[star->row_count++];
    *added = (crk_particle){.line = state->row.line,
                            .group = crk_whole_value(values, CRK_FIELD_GROUP, -1),
                            .psi = values->of[CRK_FIELD_PSI],
                            .tilt = values->of[CRK_FIELD_TILT],
                            .box = crk_whole_value(values, CRK_FIELD_BOX, 0)};
    CRK_TRY(crk_star_set_pixel_size(star, values, added));
    CRK_TRY(read_image_name(state, added));
    crk_stack *stack = &star->stacks[added->stack];
    added->position = (int32_t)stack->count++;
    star->last_image = added->image > star->last_image ? added->image : star->last_image;
    stack->dimensions = crk_whole_value(values, CRK_FIELD_DIMENSIONS, stack->dimensions);
    star->columns = state->current.columns;
    star->fields = state->current.fields;
    star->pair_values = *values;
    note_further_images(state);
    return stack->whole_file && has_text(state, CRK_FIELD_FRAMES)
               ? read_frames(stack, state->row.text[CRK_FIELD_FRAMES])
               : CRK_OK;
}

static crk_status end_row(const parser *state) {
    state->star->tilt_stacks |= state->row.values.of[CRK_FIELD_TILT_STACKS] == 1;
    return state->current.of_images     ? add_particle(state)
           : state->current.passed_over ? CRK_OK
                                        : add_size_row(state);
}

static crk_status on_row(parser *state) {
    const crk_lexer *lexer = state->lexer;
    const category *own = &state->current;
    const bool may_count = own->of_images || crk_token_starts(block_of(state), "data_optics") ||
                           CRK_HAS(own->fields, CRK_FIELD_BOX) ||
                           CRK_HAS(own->fields, CRK_FIELD_PIXEL_SIZE) ||
                           CRK_HAS(own->fields, CRK_FIELD_TILT_STACKS);
    if (!may_count) {
        return CRK_OK;
    }
    state->row.line = lexer->line;
    for (int field = 0; field < CRK_READ_FIELDS; field++) {
        /* RELION falls back on these two only in an optics group. */
        const bool unused = own->of_images &&
                            (field == CRK_FIELD_MICROGRAPH_PIXEL || field == CRK_FIELD_MOVIE_PIXEL);
        if (own->labels[field] != NULL && !unused) {
            const crk_token token = lexer->tokens[own->column[field]];
            state->row.text[field] = crk_unquote(token);
            CRK_TRY(crk_read_value(lexer, own->labels[field], token, &state->row.values));
        }
    }
    return end_row(state);
}

/* ---- Categories ------------------------------------------------------------------------------ */

static crk_status pass_over(crk_star *star, int64_t line) {
    return crk_note(star->warnings,
                    "%s, line %" PRId64
                    ": the images listed here are not read, and an output still "
                    "names them; give them a file of their own to process them",
                    star->path, line);
}

/* As in RELION, data_particles goes before any other category that names images. */
static crk_status on_image_label(parser *state, crk_field field) {
    crk_star *star = state->star;
    category *own = &state->current;
    const int rank = field == CRK_FIELD_REFERENCE                      ? 1
                     : crk_token_is(block_of(state), "data_particles") ? 3
                                                                       : 2;
    if (rank == state->rank && rank > 1 && !own->of_images) {
        return CRK_LINE_FAILURE(
            state->lexer,
            "a second loop has _rlnImageName, after that at line %" PRId64
            "; split the file, or join the two with relion_star_handler --combine",
            star->category_line);
    }
    if (rank <= state->rank) {
        own->passed_over = !own->of_images;
        return own->passed_over ? pass_over(star, own->line) : CRK_OK;
    }
    CRK_TRY(star->row_count > 0 ? pass_over(star, star->category_line) : CRK_OK);
    crk_star_forget_rows(star);
    state->rank = rank;
    own->of_images = true;
    star->name_field = field;
    star->category_line = own->line;
    star->block = strdup(block_of(state).text);
    return star->block == NULL ? CRK_OUT_OF_MEMORY("a STAR file") : CRK_OK;
}

static const char *package_of(crk_token label) {
    static const char *const prefixes[][2] = {{"_cisTEM", "a cisTEM table"},
                                              {"_wrp", "a Warp or M table"},
                                              {"_motl_idx", "a STOPGAP motive list"},
                                              {"_image", "an Xmipp table"},
                                              {"_atom_site", "an atomic model"}};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (crk_token_starts(label, prefixes[i][0])) {
            return prefixes[i][1];
        }
    }
    return NULL;
}

static crk_status on_label(parser *state, const crk_label *label) {
    const crk_lexer *lexer = state->lexer;
    category *own = &state->current;
    const crk_field field = label->field;
    const bool repeated = CRK_HAS(own->fields, field);
    const int column = own->columns++;
    own->fields |= CRK_BIT(field);
    state->names_micrographs |= crk_token_is(lexer->tokens[0], "_rlnMicrographName");
    state->package = state->package != NULL ? state->package : package_of(lexer->tokens[0]);
    if (repeated && field <= CRK_FIELD_REFERENCE && !own->pairs) {
        return CRK_LINE_FAILURE(lexer, "the loop has %s twice; remove one of the columns",
                                label->text);
    }
    if ((int)field >= CRK_READ_FIELDS) {
        return CRK_OK;
    }
    own->labels[field] = label;
    own->column[field] = column;
    return field == CRK_FIELD_NAME || field == CRK_FIELD_REFERENCE ? on_image_label(state, field)
                                                                   : CRK_OK;
}

static void begin_category(parser *state, bool pairs) {
    state->current = (category){.line = state->lexer->line, .pairs = pairs};
    state->row = (row_in_hand){.line = state->lexer->line, .values = crk_no_values()};
}

static crk_status end_category(parser *state) {
    const crk_status status = state->current.pairs ? end_row(state) : CRK_OK;
    state->current = (category){0};
    return status;
}

static crk_status on_pair(parser *state) {
    const crk_lexer *lexer = state->lexer;
    if (!state->current.pairs) {
        begin_category(state, true);
    }
    if (lexer->count < 2) {
        state->current.fields |= CRK_BIT(CRK_FIELD_OTHER);
        return CRK_OK;
    }
    const crk_label *label = crk_label_of(lexer->tokens[0]);
    CRK_TRY(on_label(state, label));
    if ((int)label->field >= CRK_READ_FIELDS) {
        return CRK_OK;
    }
    const crk_token value = crk_unquote(lexer->tokens[1]);
    char **text = &state->pair_text[label->field];
    free(*text);
    *text = strndup(value.text, value.length);
    state->row.text[label->field] = (crk_token){*text, value.length};
    return *text == NULL ? CRK_OUT_OF_MEMORY("a STAR file")
                         : crk_read_value(lexer, label, lexer->tokens[1], &state->row.values);
}

static crk_status on_block(parser *state) {
    const crk_token name = state->lexer->tokens[0];
    CRK_TRY(end_category(state));
    free(state->block);
    state->block = strndup(name.text, name.length);
    return state->block == NULL ? CRK_OUT_OF_MEMORY("a STAR file") : CRK_OK;
}

static crk_status on_line(parser *state) {
    switch (state->lexer->kind) {
    case CRK_LINE_ROW:
        return on_row(state);
    case CRK_LINE_LABEL:
        return on_label(state, crk_label_of(state->lexer->tokens[0]));
    case CRK_LINE_PAIR:
        return on_pair(state);
    case CRK_LINE_BLOCK:
        return on_block(state);
    case CRK_LINE_END:
        return end_category(state);
    case CRK_LINE_LOOP:
        CRK_TRY(end_category(state));
        begin_category(state, false);
        break;
    case CRK_LINE_COMMENT:
        break;
    }
    return CRK_OK;
}

static crk_status refuse_empty(const crk_star *star, const parser *state) {
    if (star->block == NULL && state->package != NULL) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s looks like %s, and has no _rlnImageName; export the particles for "
                        "RELION, or name their stack",
                        star->path, state->package);
    }
    if (star->block == NULL && state->names_micrographs) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s names micrographs, and has no loop with an _rlnImageName column; name "
                        "a STAR file that lists particles, or make one with cryokern extract",
                        star->path);
    }
    return CRK_FAIL(CRK_ERROR_FORMAT, "%s %s; name a STAR file that lists particles", star->path,
                    state->block == NULL  ? "is empty, or has no line that begins with data_"
                    : star->block == NULL ? "has no loop with an _rlnImageName column"
                                          : "has no rows in its loop of particles");
}

crk_status crk_star_parse(crk_star *star, crk_lexer *lexer) {
    parser state = {.star = star, .lexer = lexer};
    crk_status status;
    do {
        status = crk_lexer_next(lexer);
        status = status == CRK_OK ? on_line(&state) : status;
    } while (status == CRK_OK && lexer->kind != CRK_LINE_END);
    star->checksum = lexer->checksum;
    if (status == CRK_OK && star->row_count == 0) {
        status = refuse_empty(star, &state);
    }
    free(state.block);
    for (int field = 0; field < CRK_READ_FIELDS; field++) {
        free(state.pair_text[field]);
    }
    return status;
}
