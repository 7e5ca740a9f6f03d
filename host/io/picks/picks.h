/* Joins a table of micrographs to their coordinates.
 *
 * The result is the text of the particle table that the boxes would have if they were cut and left
 * as they are, with each micrograph in the place of a stack. That text is then parsed, and later
 * copied, as any particle STAR file is. */
#ifndef CRK_HOST_IO_PICKS_PICKS_H
#define CRK_HOST_IO_PICKS_PICKS_H

#include "host/io/star/star.h"
#include "host/io/star/table.h"

#define CRK_MICROGRAPH_NAME "_rlnMicrographName"
#define CRK_COORDINATE_X "_rlnCoordinateX"
#define CRK_COORDINATE_Y "_rlnCoordinateY"

/* A row of the micrographs' table. */
typedef struct crk_micrograph {
    const char *name;
    char *stem;     /* the name without its extension, and without all up to a /jobNNN/ */
    char *found;    /* its path, or NULL if it is missing */
    bool rare_name; /* no other micrograph has its file name */
    int64_t group;  /* its row of the optics */
    double pixel_size;

    crk_document file;  /* of its own coordinates, if it has one */
    crk_table segments; /* that were cut from its tubes */

    /* Its boxes: some rows of one of those two, or of a table that all micrographs share. */
    const crk_table *table;
    int64_t *rows;
    int64_t count;
} crk_micrograph;

typedef struct crk_picker {
    crk_star *star;
    crk_pick_options options;
    crk_read_options reading;

    crk_document listing;
    const crk_table *table; /* of the micrographs, in the listing */
    crk_micrograph *micrographs;
    crk_micrograph **by_stem;
    int64_t count;

    crk_document shared; /* the particles, or what `coordinates` names */
} crk_picker;

/* micrographs.c: reads their table and finds their files. */
crk_status crk_list_micrographs(crk_picker *self);

/* micrographs.c: the one that a row of `table` names, or NULL. */
crk_status crk_match_micrograph(const crk_picker *self, const crk_table *table, int64_t row,
                                crk_micrograph **found);

/* micrographs.c: refuses a document that lacks optics groups. */
crk_status crk_require_optics(const crk_document *document);

/* micrographs.c: the length of a path less its extension. */
int crk_length_to_extension(const char *path);

/* coordinates.c: gives each micrograph its rows. */
crk_status crk_find_coordinates(crk_picker *self);

/* coordinates.c: gives a micrograph all the rows of a table. */
crk_status crk_take_all_rows(crk_micrograph *micrograph, const crk_table *table);

/* coordinates.c: a row's x and y. */
crk_status crk_read_point(const crk_table *table, int64_t row, double point[2]);

/* text.c: reads a .box or text file as a document with one table of centres. */
crk_status crk_load_text_coordinates(crk_document *document, const char *path);

/* helix.c: cuts tubes into segments if asked to, and drops segments that are near the border. */
crk_status crk_prepare_segments(crk_picker *self, crk_micrograph *micrograph);

/* recenter.c: the point of the reference that becomes the centre, in Angstrom. */
crk_status crk_recentering_point(const crk_picker *self, double target[3]);

/* recenter.c: moves a row's `point` by whole pixels, and gives the origin that is left. */
crk_status crk_recenter(const crk_micrograph *micrograph, int64_t row, const double target[3],
                        double point[2], double origin[2]);

/* compose.c: writes the star's text and picks. */
crk_status crk_compose_particles(const crk_picker *picker);

#endif
