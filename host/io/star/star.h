/* The inside of a parsed STAR file. */
#ifndef CRK_HOST_IO_STAR_STAR_H
#define CRK_HOST_IO_STAR_STAR_H

#include "host/io/list.h"
#include "host/io/star/lex.h"

/* The labels that are understood. All others are only copied. */
typedef enum crk_field {
    CRK_FIELD_OTHER,
    CRK_FIELD_NAME,
    CRK_FIELD_GROUP,
    CRK_FIELD_BOX,
    CRK_FIELD_PIXEL_SIZE,
    CRK_FIELD_WARP_PIXEL_SIZE,
    CRK_FIELD_DETECTOR_PIXEL,
    CRK_FIELD_MAGNIFICATION,
    CRK_FIELD_PSI,
    CRK_FIELD_TILT,
    /* These are only rewritten, after a resize. */
    CRK_FIELD_SHIFT, /* any shift or distance in pixels */
    CRK_FIELD_BINNING,
    CRK_FIELD_COUNT
} crk_field;

crk_field crk_field_of(crk_token label);

#define CRK_ANGSTROMS_PER_MICRON 1e4

/* Pixel sizes that agree to this are one size, rounded or refined in different ways. */
#define CRK_SAME_PIXEL_SIZE 1e-3

typedef struct crk_particle {
    int64_t line, group;
    double pixel_size, psi, tilt;
    int32_t stack, image, position, box;
} crk_particle;

typedef struct crk_optics {
    int64_t number, line;
    double pixel_size, magnification;
    int32_t box;
} crk_optics;

typedef struct crk_stack {
    char *name;
    bool whole_file;
    int64_t first, count; /* in crk_star.order */
} crk_stack;

struct crk_star {
    char *path, *absolute_path, *stack_dir;
    unsigned long checksum;

    char *block;
    int64_t loop_line, columns; /* of the particles' loop */
    crk_particle *rows;
    crk_stack *stacks;
    crk_optics *groups;
    int64_t row_count, stack_count, group_count;
    int64_t *order;            /* the rows, stack by stack */
    const crk_optics **sorted; /* the groups, by number */

    void *stack_names; /* a tsearch() tree, while parsing */
};

/* Reads the rows, stacks and groups. */
crk_status crk_star_parse(crk_star *star, crk_lexer *lexer);

/* The number of the stack of this name, which is added if it is new. */
crk_status crk_star_intern(crk_star *star, crk_token name, bool whole_file, int32_t *stack);

/* NULL if there is none. */
const crk_optics *crk_star_group(const crk_star *star, int64_t number);

bool crk_is_optics_block(crk_token block);

/* Fails with the label and the line, unless the token is a number. */
crk_status crk_star_number(const crk_lexer *lexer, crk_field field, crk_token token, double *value);

#endif
