/* The inside of a reader. A format's own code describes the file; layout.c then decides what its
 * sections are and how large its pixels. */
#ifndef CRK_HOST_IO_READER_H
#define CRK_HOST_IO_READER_H

#include "host/io/file/gzip.h"
#include "host/io/list.h"
#include "host/io/mrc/mrc.h"

#include <stdatomic.h>

/* Pixel sizes outside this range, in Angstrom, are placeholders or nonsense. */
#define CRK_LEAST_PIXEL_SIZE 0.01
#define CRK_MOST_PIXEL_SIZE 10000.0

/* Pixels that lie unpacked in the file, at even steps. */
typedef struct crk_raster {
    int64_t offset, row_bytes, section_step;
    bool swapped; /* in the sense of crk_swap_pixels() */
} crk_raster;

typedef struct crk_tiff_pages crk_tiff_pages;

/* What is said of a file outside it: by the way it was named, or by a STAR file. */
typedef struct crk_hints {
    bool indexed; /* named as "N@file" */
    crk_layout layout;
    const char *layout_reason;
    bool cube_is_volume; /* even if it is named as "1@file" */
    double pixel_size;
    bool of_micrograph; /* that pixel size is only RELION's fallback, which a header outranks */
    bool from_cs;       /* the table is cryoSPARC's */
} crk_hints;

struct crk_reader {
    crk_file_info info;
    crk_read_options options;
    char *path;
    int descriptor;
    crk_notes warnings, labels;

    crk_raster raster;
    crk_gzip *gzip;        /* NULL for a plain file */
    crk_tiff_pages *pages; /* NULL unless libtiff must unpack the pixels */
    crk_mrc_header mrc;    /* zeros for TIFF */

    crk_hints hints;
    int64_t first_section;
    atomic_bool sign_in_doubt; /* nothing told the sign of mode 0, and no byte has needed it yet */
};

/* Checks the caller's options, which may be NULL. */
crk_status crk_copy_read_options(crk_read_options *copy, const crk_read_options *options);

/* Opens a name that has no "N@", but may end in :mrcs or :mrc. */
crk_status crk_reader_open_file(crk_reader **reader, const char *name,
                                const crk_read_options *options, crk_hints hints);

/* Each sets the stored shape, the type, what the file claims and how its pixels are reached. */
crk_status crk_mrc_open(crk_reader *reader, bool gzipped);
crk_status crk_tiff_open(crk_reader *reader);

/* Unpacks a gzipped MRC file once, to check its length, before any pixel can be read. */
crk_status crk_mrc_survey(crk_reader *reader);

/* Makes an 8-bit file one of twice as many 4-bit pixels. */
crk_status crk_unpack_nibbles(crk_reader *reader);

/* Decides the layout, the shape and count of images, the pixel size and the flags. */
crk_status crk_interpret(crk_reader *reader);

/* CRK_LAYOUT_AUTO for an extension that does not say. */
crk_layout crk_layout_of_name(const char *path);

/* Bytes of the file, after any gzip. */
crk_status crk_reader_bytes(const crk_reader *reader, int64_t offset, void *bytes, int64_t count);

/* Each reads whole sections. */
crk_status crk_read_raster(const crk_reader *reader, int64_t first, int64_t count, float *pixels);
crk_status crk_tiff_read(const crk_reader *reader, int64_t first, int64_t count, float *pixels);
void crk_tiff_pages_free(crk_tiff_pages *pages);

#endif
