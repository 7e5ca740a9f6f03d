/* The labels that are understood, and the numbers under them. All other labels are only copied. */
#ifndef CRK_HOST_IO_STAR_FIELDS_H
#define CRK_HOST_IO_STAR_FIELDS_H

#include "host/io/star/lex.h"

/* What a label stands for. fields.c has the labels of each. */
typedef enum crk_field {
    /* Numbers that are read. */
    CRK_FIELD_GROUP,
    CRK_FIELD_BOX,
    CRK_FIELD_DIMENSIONS,
    CRK_FIELD_TILT_STACKS,
    CRK_FIELD_PIXEL_SIZE,
    CRK_FIELD_WARP_PIXEL_SIZE,
    CRK_FIELD_DETECTOR_PIXEL,
    CRK_FIELD_MAGNIFICATION,
    CRK_FIELD_MICROGRAPH_PIXEL,
    CRK_FIELD_MOVIE_PIXEL,
    CRK_FIELD_PSI,
    CRK_FIELD_TILT,

    /* Text that is read. */
    CRK_FIELD_NAME,
    CRK_FIELD_REFERENCE, /* names the images of a table that lacks the one above */
    CRK_FIELD_ORIGINAL_NAME,
    CRK_FIELD_FRAMES,
    CRK_FIELD_CTF_IMAGE,
    CRK_FIELD_SECOND_IMAGE, /* that RELION reconstructs from, in place of the row's own */
    CRK_FIELD_OTHER_IMAGE,
    CRK_FIELD_MICROGRAPH,
    CRK_FIELD_PREMULTIPLIED,

    /* Numbers that are only rewritten; the coordinates come last, as only Warp's are. */
    CRK_FIELD_SIDE_X,
    CRK_FIELD_SIDE_Y,
    CRK_FIELD_SIDE_Z,
    CRK_FIELD_SAMPLING,
    CRK_FIELD_SHIFT, /* any shift or distance in the image's pixels */
    CRK_FIELD_BINNING,
    CRK_FIELD_COORDINATE,
    CRK_FIELD_COORDINATE_Z,

    CRK_FIELD_OTHER
} crk_field;

enum { CRK_NUMBER_FIELDS = CRK_FIELD_NAME, CRK_READ_FIELDS = CRK_FIELD_SIDE_X };

/* A set of fields. */
typedef uint32_t crk_fields;
#define CRK_BIT(field) ((crk_fields)1 << (field))
#define CRK_HAS(fields, field) (((fields)&CRK_BIT(field)) != 0)

typedef struct crk_label {
    const char *text;
    crk_field field;
} crk_label;

/* Never NULL. */
const crk_label *crk_label_of(crk_token token);

/* The usual label of a field. */
const char *crk_field_name(crk_field field);

/* Whether a token is one of the ways in which programs write that they have no value. */
bool crk_is_placeholder(crk_token token);

/* NaN for a placeholder. Fails with the label and the line on other text. */
crk_status crk_star_number(const crk_lexer *lexer, const crk_label *label, crk_token token,
                           double *value);

/* The numbers of one row or one run of pairs, by field. NaN for those that it lacks. */
typedef struct crk_values {
    double of[CRK_NUMBER_FIELDS];
} crk_values;

crk_values crk_no_values(void);

/* Does nothing unless the label's field is one of those numbers. */
crk_status crk_read_value(const crk_lexer *lexer, const crk_label *label, crk_token token,
                          crk_values *values);

static inline int32_t crk_whole_value(const crk_values *values, crk_field field, int32_t absent) {
    return values->of[field] >= 0 ? (int32_t)values->of[field] : absent;
}

#endif
