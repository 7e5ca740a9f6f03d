/* Copies a STAR file line by line, so that its text is never held in memory, in the form that
 * RELION's reader needs. The output's commit reports any write that failed. */
#include "host/io/cs/cs.h"
#include "host/io/file/output.h"
#include "host/io/star/copier.h"

#include <stdlib.h>

static void end_line(const crk_copier *copy) {
    if (copy->lexer->comment.length > 0) {
        (void)putc_unlocked(' ', copy->out);
        crk_put_token(copy->out, copy->lexer->comment);
    }
    (void)putc_unlocked('\n', copy->out);
}

/* Finds what becomes of the row, or run of pairs, that begins at this line. */
static crk_status begin_row(crk_copier *copy) {
    const crk_star *star = copy->star;
    crk_rewrite *row = &copy->row;
    copy->particle = NULL;
    copy->wanted = 0;
    row->change = (crk_change){0};
    if (copy->in_images) {
        if (copy->rows_done == star->row_count ||
            (copy->state != CRK_COPYING_PAIRS && copy->fields != star->fields)) {
            return CRK_FAIL(CRK_ERROR_FILE, CRK_CHANGED, star->path);
        }
        copy->particle = &star->rows[copy->rows_done++];
        copy->wanted = copy->changes->for_rows;
        row->change = crk_change_of_row(copy->changes, copy->particle);
        row->change.dropped = copy->changes->keep && !copy->changes->keep[copy->rows_done - 1];
        row->values = star->pair_values;
        row->fields = star->fields | copy->wanted;
    } else if (copy->size_rows_done < star->size_row_count &&
               star->size_rows[copy->size_rows_done].line == copy->lexer->line) {
        const crk_size_row *size_row = &star->size_rows[copy->size_rows_done];
        copy->wanted = size_row->is_group ? copy->changes->for_groups : 0;
        row->change = copy->changes->size_rows[copy->size_rows_done++];
        row->values = size_row->values;
        row->fields = size_row->fields | copy->wanted;
    }
    row->has_detector =
        CRK_HAS(row->fields | star->fields | star->group_fields, CRK_FIELD_DETECTOR_PIXEL);
    return CRK_OK;
}

/* Of an image's row only a few numbers were kept, so the rest are read again. */
static crk_status read_values(crk_copier *copy) {
    const crk_lexer *lexer = copy->lexer;
    for (int i = 0; i < lexer->count; i++) {
        const crk_field field = copy->labels[i]->field;
        if (field >= CRK_FIELD_WARP_PIXEL_SIZE && field <= CRK_FIELD_MAGNIFICATION) {
            CRK_TRY(crk_read_value(lexer, copy->labels[i], lexer->tokens[i], &copy->row.values));
        }
    }
    return CRK_OK;
}

static crk_status copy_row(crk_copier *copy) {
    const crk_lexer *lexer = copy->lexer;
    CRK_TRY(begin_row(copy));
    CRK_TRY(copy->state == CRK_COPYING_LABELS ? crk_put_added_labels(copy) : CRK_OK);
    copy->state = CRK_COPYING_ROWS;
    if (copy->row.change.dropped) {
        return CRK_OK;
    }
    CRK_TRY(copy->particle != NULL && copy->row.change.applies ? read_values(copy) : CRK_OK);
    for (int i = 0; i < lexer->count; i++) {
        if (i > 0) {
            (void)putc_unlocked(' ', copy->out);
        }
        CRK_TRY(crk_put_value(copy, copy->labels[i], lexer->tokens[i]));
    }
    crk_put_added_values(copy);
    end_line(copy);
    return CRK_OK;
}

static void begin_category(crk_copier *copy, bool pairs) {
    copy->state = pairs ? CRK_COPYING_PAIRS : CRK_COPYING_LABELS;
    copy->in_images = copy->lexer->line == copy->star->category_line;
    copy->fields = 0;
}

static crk_status copy_pair(crk_copier *copy) {
    const crk_lexer *lexer = copy->lexer;
    const crk_label *label = crk_label_of(lexer->tokens[0]);
    if (copy->state != CRK_COPYING_PAIRS) {
        begin_category(copy, true);
        CRK_TRY(begin_row(copy));
    }
    crk_put_token(copy->out, lexer->tokens[0]);
    for (int i = 1; i < lexer->count; i++) {
        (void)putc_unlocked(' ', copy->out);
        if (i == 1) {
            copy->fields |= CRK_BIT(label->field);
            CRK_TRY(crk_put_value(copy, label, lexer->tokens[i]));
        } else {
            crk_put_token(copy->out, lexer->tokens[i]);
        }
    }
    end_line(copy);
    return CRK_OK;
}

static void copy_label(crk_copier *copy) {
    const crk_lexer *lexer = copy->lexer;
    const crk_label *label = copy->labels[lexer->columns - 1] = crk_label_of(lexer->tokens[0]);
    copy->fields |= CRK_BIT(label->field);
    crk_put_token(copy->out, lexer->tokens[0]);
    (void)fprintf(copy->out, " #%d\n", lexer->columns);
}

static void hold_comment(const crk_copier *copy) {
    const crk_token comment = copy->lexer->comment;
    (void)fputs_unlocked(comment.text[0] == '#' ? "" : "# ", copy->comments);
    crk_put_token(copy->comments, comment);
    (void)putc_unlocked('\n', copy->comments);
}

/* Ends a loop with a blank line, and lets out the comments that have waited. A pair goes on with
 * any run of pairs before it. */
static crk_status end_category(crk_copier *copy) {
    if (fflush(copy->comments) != 0 || ferror(copy->comments)) {
        return CRK_OUT_OF_MEMORY("a STAR file's comments");
    }
    const crk_line_kind next = copy->lexer->kind;
    const bool in_loop = copy->state == CRK_COPYING_LABELS || copy->state == CRK_COPYING_ROWS;
    if (copy->state == CRK_COPYING_PAIRS && next != CRK_LINE_PAIR) {
        crk_put_added_values(copy);
    }
    (void)fputs_unlocked(in_loop || next == CRK_LINE_BLOCK ? "\n" : "", copy->out);
    crk_put_token(copy->out, (crk_token){copy->comment_text, copy->comment_bytes});
    (void)fputs_unlocked(copy->comment_bytes > 0 && next == CRK_LINE_BLOCK ? "\n" : "", copy->out);
    rewind(copy->comments);
    copy->state = in_loop || next != CRK_LINE_PAIR ? CRK_BETWEEN : copy->state;
    return CRK_OK;
}

/* RELION knows its keywords only in lower case. */
static void copy_keyword(crk_copier *copy) {
    const crk_lexer *lexer = copy->lexer;
    const crk_token word = lexer->tokens[0];
    if (lexer->kind == CRK_LINE_LOOP) {
        begin_category(copy, false);
        (void)fputs_unlocked("loop_\n", copy->out);
    } else {
        const int keyword = (int)strlen("data_");
        (void)fprintf(copy->out, "data_%.*s\n\n", (int)word.length - keyword, word.text + keyword);
    }
    if (lexer->comment.length > 0) {
        hold_comment(copy);
    }
}

static crk_status copy_line(crk_copier *copy) {
    const crk_line_kind kind = copy->lexer->kind;
    if (kind == CRK_LINE_ROW) {
        return copy_row(copy);
    }
    if (kind == CRK_LINE_LABEL) {
        copy_label(copy);
    } else if (kind == CRK_LINE_COMMENT) {
        hold_comment(copy);
    } else {
        CRK_TRY(end_category(copy));
    }
    if (kind == CRK_LINE_BLOCK || kind == CRK_LINE_LOOP) {
        copy_keyword(copy);
    }
    return kind == CRK_LINE_PAIR ? copy_pair(copy) : CRK_OK;
}

static crk_status copy_lines(crk_copier *copy) {
    const crk_star *star = copy->star;
    CRK_TRY(crk_star_reopen(star, &copy->lexer));
    do {
        /* The whole file was lexed before, so a fault in its syntax is a new one. */
        const crk_status status = crk_lexer_next(copy->lexer);
        CRK_TRY(status == CRK_ERROR_FORMAT ? CRK_FAIL(CRK_ERROR_FILE, CRK_CHANGED, star->path)
                                           : status);
        CRK_TRY(copy_line(copy));
    } while (copy->lexer->kind != CRK_LINE_END);
    return copy->lexer->checksum == star->checksum
               ? CRK_OK
               : CRK_FAIL(CRK_ERROR_FILE, CRK_CHANGED, star->path);
}

static crk_status copy_file(const crk_star *star, const crk_changes *changes, FILE *out) {
    crk_copier copy = {.star = star, .changes = changes, .out = out};
    copy.comments = open_memstream(&copy.comment_text, &copy.comment_bytes);
    if (copy.comments == NULL) {
        return CRK_OUT_OF_MEMORY("a STAR file's comments");
    }
    const crk_status status = copy_lines(&copy);
    crk_lexer_close(copy.lexer);
    (void)fclose(copy.comments);
    free(copy.comment_text);
    return status;
}

/* Whether the copy could still refuse the table: for a value that it is the first to read, or for
 * too many columns. RELION's own tables, whose shifts are in Angstrom, have neither. */
static bool could_fail(const crk_star *star, const crk_changes *changes) {
    crk_fields fields = star->fields;
    for (int64_t i = 0; i < star->size_row_count; i++) {
        fields |= star->size_rows[i].fields;
    }
    const crk_fields unread = CRK_BIT(CRK_FIELD_COORDINATE) - CRK_BIT(CRK_READ_FIELDS);
    return (changes->applies && ((fields & unread) != 0 || crk_has_warp_coordinates(fields))) ||
           star->columns + __builtin_popcount(changes->for_rows) > CRK_MAX_STAR_COLUMNS;
}

/* Copies the file to nowhere. */
static crk_status rehearse(const crk_star *star, const crk_changes *changes) {
    FILE *nowhere = fopen("/dev/null", "we");
    if (nowhere == NULL) {
        return CRK_FILE_FAILURE("open", "/dev/null");
    }
    const crk_status status = copy_file(star, changes, nowhere);
    (void)fclose(nowhere);
    return status;
}

crk_status crk_star_check_output(const crk_star *star, const char *path) {
    CRK_REQUIRE(star != NULL && path != NULL);
    if (crk_same_file(path, star->absolute_path)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, CRK_OVERWRITES_INPUT, path, star->path);
    }
    if (crk_ends_with(path, ".gz")) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, CRK_NOT_COMPRESSED, path);
    }
    const crk_cs *cs = star->cs;
    if (crk_format_of_name(path) == (cs != NULL ? CRK_FORMAT_STAR : CRK_FORMAT_CS)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "a table keeps its format, so %s cannot become %s; %s",
                        star->path, path,
                        cs != NULL
                            ? "name the output .cs, and convert it with pyem's csparc2star.py"
                            : "name the output .star, which cryoSPARC's Import Particle "
                              "Stack job reads");
    }
    if (cs != NULL && crk_same_file(path, cs->passthrough.absolute_path)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, CRK_OVERWRITES_INPUT, path, cs->passthrough.path);
    }
    return cs != NULL ? crk_cs_check_group(path) : CRK_OK;
}

static crk_status fill_output(const crk_star *star, const crk_changes *changes,
                              crk_output *output) {
    const char *path = output->file.path;
    if (output->stream == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, CRK_COMMITTED, path);
    }
    CRK_TRY(crk_star_check_output(star, path));
    return star->cs != NULL ? crk_cs_write(star, changes, output)
                            : copy_file(star, changes, output->stream);
}

crk_status crk_star_write(const crk_star *star, const crk_star_target *targets, size_t target_count,
                          crk_output *output) {
    CRK_REQUIRE(star != NULL && targets != NULL);
    crk_changes changes = {0};
    crk_status status = target_count == (size_t)star->stack_count
                            ? crk_changes_plan(&changes, star, targets)
                            : CRK_FAIL(CRK_ERROR_ARGUMENT,
                                       "%s names %" PRId64 " stacks, but %zu targets were given",
                                       star->path, star->stack_count, target_count);
    if (output != NULL) {
        status = status == CRK_OK ? fill_output(star, &changes, output) : status;
        output->spoilt |= status != CRK_OK;
    } else if (status == CRK_OK && star->cs != NULL) {
        status = crk_cs_write(star, &changes, NULL);
    } else if (status == CRK_OK && could_fail(star, &changes)) {
        status = rehearse(star, &changes);
    }
    crk_changes_free(&changes);
    return status;
}

crk_status crk_star_write_rows(const crk_star *star, const uint8_t *keep, crk_output *output) {
    CRK_REQUIRE(star != NULL && keep != NULL && output != NULL);
    crk_changes changes = {0};
    crk_status status =
        star->points == NULL
            ? crk_changes_plan_subset(&changes, star, keep, output->file.path)
            : CRK_FAIL(CRK_ERROR_ARGUMENT, "the boxes of %s are yet to be cut; extract them first",
                       star->path);
    status = status == CRK_OK ? fill_output(star, &changes, output) : status;
    output->spoilt |= status != CRK_OK;
    crk_changes_free(&changes);
    return status;
}
