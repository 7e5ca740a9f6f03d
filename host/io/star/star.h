/* The inside of a parsed STAR file.
 *
 * A category is a loop, or a run of label-value pairs, which counts as a loop of one row. One
 * category lists the images. A row of any other that gives a pixel size or a box is a size row, and
 * the size rows of the optics category are the optics groups. */
#ifndef CRK_HOST_IO_STAR_STAR_H
#define CRK_HOST_IO_STAR_STAR_H

#include "host/io/list.h"
#include "host/io/star/fields.h"

#define CRK_ANGSTROMS_PER_MICRON 1e4

/* Pixel sizes that agree to this are one size, rounded or refined in different ways. */
#define CRK_SAME_PIXEL_SIZE 1e-3

typedef struct crk_particle {
    int64_t line;
    double pixel_size, psi, tilt;
    int32_t group, stack, image, position, box;
    crk_field size_field; /* that its pixel size came from */
} crk_particle;

typedef struct crk_size_row {
    int64_t line;
    crk_values values;
    crk_fields fields;
    int32_t number;  /* of its optics group, or -1 */
    int optics_rank; /* how surely its category is the optics: 0, 1, or 2 for data_optics */
    bool pairs, is_group;
} crk_size_row;

typedef struct crk_stack {
    char *name;
    char *visible_frames; /* NULL, or '1' for each frame that any row shows and '0' for the rest */
    char *coordinates;    /* of a micrograph: the file that its rows' lines are in */
    bool whole_file;
    int32_t dimensions;   /* 0 if the table does not say */
    int shared_parts;     /* how many of its path's last parts another stack's path ends in too */
    int64_t first, count; /* in crk_star.order */
} crk_stack;

typedef struct crk_cs crk_cs;

struct crk_star {
    char *path, *absolute_path, *stack_dir;
    unsigned long checksum;
    crk_notes *warnings;
    crk_cs *cs; /* of a cryoSPARC table, which has no categories or size rows; otherwise NULL */

    /* The category of images. */
    char *block;
    int64_t category_line, columns;
    crk_field name_field;
    crk_fields fields;
    crk_values pair_values; /* if it is a run of pairs */
    /* By field: the label of a column that names further images, or NULL. */
    const char *further_images[CRK_READ_FIELDS];
    int32_t last_image; /* the highest that any row names */
    bool from_warp;
    bool tilt_stacks; /* each row names the 2D tilts of one particle */

    crk_particle *rows;
    crk_stack *stacks;
    crk_size_row *size_rows;
    int64_t row_count, stack_count, size_row_count, group_count;
    int64_t *order;              /* the rows, stack by stack */
    const crk_size_row **groups; /* by number */
    crk_fields group_fields;

    /* Of a table that was composed from micrographs and coordinates; otherwise zeros. */
    char *text;
    size_t text_bytes;
    double (*points)[2]; /* each row's x and y */
    int64_t missing_micrographs, empty_micrographs, stray_rows, dropped_segments;

    void *stack_names;                       /* a tsearch() tree, while parsing */
    crk_fields conflicts[CRK_NUMBER_FIELDS]; /* the pairs of pixel sizes already warned of */
};

static inline const crk_particle *crk_first_row(const crk_star *star, const crk_stack *stack) {
    return &star->rows[star->order[stack->first]];
}

/* What a particle's `line` counts, for messages. */
static inline const char *crk_line_noun(const crk_star *star) {
    return star->cs != NULL ? "row" : "line";
}

/* star.c: makes one with no rows. Whatever the status, call crk_star_close(). */
crk_status crk_star_create(crk_star **made, const char *path, const char *stack_dir);

/* star.c: these two read its text if it has one, and otherwise its file. */
crk_status crk_star_load(crk_star *star);
crk_status crk_star_reopen(const crk_star *star, crk_lexer **lexer);

/* parse.c: reads the rows, stacks and size rows. */
crk_status crk_star_parse(crk_star *star, crk_lexer *lexer);

/* star.c: the number of the stack of this name, which is added if it is new. */
crk_status crk_star_intern(crk_star *star, crk_token name, bool whole_file, int32_t *stack);
void crk_star_forget_rows(crk_star *star);

/* optics.c: sets a row's pixel size from its own values, and warns if they conflict. */
crk_status crk_star_set_pixel_size(crk_star *star, const crk_values *values, crk_particle *row);

/* optics.c: chooses the groups, and gives each row its group's pixel size and box. */
crk_status crk_star_join_optics(crk_star *star);

/* optics.c: NULL if there is none. */
const crk_size_row *crk_star_group(const crk_star *star, int64_t number);

/* optics.c: the pixel size that a group gives, by any of RELION's fallbacks, or 0. */
double crk_group_pixel_size(const crk_size_row *group);

/* find.c: sets `shared_parts`. */
crk_status crk_star_compare_names(crk_star *star);

/* find.c: the name under which a stack is found, and that of a different file which matches too or
 * NULL. Both keep any :mrcs, and are for the caller to free. A message names `line`, unless it is
 * 0.
 */
crk_status crk_star_find_stack(const crk_star *star, const crk_stack *stack, int64_t line,
                               char **found, char **rival);

/* find.c: the file from whose folder the stacks' paths start. */
const char *crk_star_anchor(const crk_star *star);

/* find.c: where cryoSPARC's rule puts a stack of a table at `table`, for the caller to free. NULL
 * without memory. */
char *crk_cs_place(const char *table, const char *name);

/* find.c: the search of crk_star_find_stack() as if the table were at `table`. *found is NULL if
 * there is no match. */
crk_status crk_star_seek_stack(const crk_star *star, const char *table, const crk_stack *stack,
                               char **found);

/* find.c: whether two names that were found lead to one file. */
bool crk_one_stack(const char *a, const char *b);

#endif
