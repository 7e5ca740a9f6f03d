/* Writes the values of a copied STAR file's rows, and the columns that it gains. */
#include "host/io/number.h"
#include "host/io/star/copier.h"

#include <math.h>

/* A value that has only been through a float32 header has not changed. */
#define ROUNDING 1e-6

/* ---- Values ---------------------------------------------------------------------------------- */

static void put_number(const crk_copier *copy, crk_field field, double value) {
    char text[CRK_NUMBER_BYTES];
    if (field == CRK_FIELD_BOX || (field >= CRK_FIELD_SIDE_X && field <= CRK_FIELD_SIDE_Z)) {
        (void)snprintf(text, sizeof text, "%" PRId64, (int64_t)value);
    } else {
        crk_print_number(text, value);
    }
    (void)fputs_unlocked(text, copy->out);
}

/* `image` is negative for a whole file. */
static void put_name(const crk_copier *copy, int32_t image, const char *name, const char *suffix) {
    const char *quote = crk_quote_for(name, image < 0);
    if (image < 0) {
        (void)fprintf(copy->out, "%s%s%s%s", quote, name, suffix, quote);
    } else {
        (void)fprintf(copy->out, "%s%06d@%s%s%s", quote, image + 1, name, suffix, quote);
    }
}

crk_status crk_put_value(const crk_copier *copy, const crk_label *label, crk_token token) {
    const crk_particle *row = copy->particle;
    if (row != NULL && label->field == copy->star->name_field) {
        const crk_star_target *target = &copy->changes->targets[row->stack];
        if (copy->changes->keep == NULL) {
            put_name(copy, target->whole_file ? -1 : row->position, target->name, "");
        } else if (target->name != NULL) {
            put_name(copy, row->image, target->name, "");
        } else {
            crk_put_token(copy->out, token);
        }
        return CRK_OK;
    }
    if (label->field == CRK_FIELD_PREMULTIPLIED && copy->changes->targets[0].premultiplied) {
        (void)putc_unlocked('1', copy->out);
        return CRK_OK;
    }
    double old = NAN, value = NAN;
    if (crk_is_rewritten(&copy->row, label->field)) {
        CRK_TRY(crk_star_number(copy->lexer, label, token, &old));
        value = crk_new_value(&copy->row, label->field, old);
    }
    const bool scaled = label->field == CRK_FIELD_SHIFT || label->field == CRK_FIELD_BINNING;
    if (isfinite(value) && (scaled || !(fabs(value - old) <= ROUNDING * fabs(value)))) {
        put_number(copy, label->field, value);
    } else {
        crk_put_token(copy->out, token);
    }
    return CRK_OK;
}

/* The row's own text, unless its stack was found under another path than the table gives. */
static void put_original_name(const crk_copier *copy, const crk_particle *row) {
    const char *name = copy->star->stacks[row->stack].name;
    const char *found = copy->changes->targets[row->stack].original;
    if (copy->state == CRK_COPYING_ROWS && strcmp(name, found) == 0) {
        int column = 0;
        while (copy->labels[column]->field != CRK_FIELD_NAME) {
            column++;
        }
        crk_put_token(copy->out, copy->lexer->tokens[column]);
    } else {
        const char *suffix = crk_format_suffix(name);
        put_name(copy, row->image, found, crk_ends_with(found, suffix) ? "" : suffix);
    }
}

/* ---- Added columns --------------------------------------------------------------------------- */

static bool is_added(const crk_copier *copy, int field) {
    return CRK_HAS(copy->wanted & ~copy->fields, field);
}

static void put_added_value(const crk_copier *copy, crk_field field) {
    if (field == CRK_FIELD_ORIGINAL_NAME) {
        put_original_name(copy, copy->particle);
    } else if (field == CRK_FIELD_PREMULTIPLIED) {
        (void)putc_unlocked('1', copy->out);
    } else {
        const double value = crk_new_value(&copy->row, field, NAN);
        put_number(copy, field, isfinite(value) ? value : 0);
    }
}

crk_status crk_put_added_labels(const crk_copier *copy) {
    int columns = copy->lexer->columns;
    for (int field = 0; field < CRK_READ_FIELDS; field++) {
        if (is_added(copy, field)) {
            (void)fprintf(copy->out, "%s #%d\n", crk_field_name((crk_field)field), ++columns);
        }
    }
    return columns <= CRK_MAX_STAR_COLUMNS
               ? CRK_OK
               : CRK_LINE_FAILURE(copy->lexer,
                                  "the columns that the output needs would pass the limit of %d; "
                                  "drop some",
                                  CRK_MAX_STAR_COLUMNS);
}

void crk_put_added_values(const crk_copier *copy) {
    const bool pairs = copy->state == CRK_COPYING_PAIRS;
    for (int field = 0; (copy->wanted & ~copy->fields) >> field != 0; field++) {
        if (is_added(copy, field)) {
            (void)fputs_unlocked(pairs ? crk_field_name((crk_field)field) : "", copy->out);
            (void)putc_unlocked(' ', copy->out);
            put_added_value(copy, (crk_field)field);
            (void)fputs_unlocked(pairs ? "\n" : "", copy->out);
        }
    }
}
