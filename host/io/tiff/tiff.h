/* libtiff handles that share a descriptor and keep their errors for our messages. */
#ifndef CRK_HOST_IO_TIFF_TIFF_H
#define CRK_HOST_IO_TIFF_TIFF_H

#include "host/io/reader.h"

#include <tiffio.h>

/* With no mapping, since a file that shrank under one would raise SIGBUS. */
#define CRK_TIFF_READ "rm"

/* A handle has a current page and position, so it serves one thread at a time. */
typedef struct crk_tiff {
    TIFF *library;
    int descriptor;
    const char *path;
    bool writes;
    int64_t position, length;

    /* While this is not 0, libtiff finds the end of the file here, and what it writes is dropped.
     */
    int64_t pretended_end;

    bool ran_out;          /* a read met the end of the file */
    int system_error;      /* errno of a failed read or write */
    char error[256];       /* libtiff's first complaint, or empty */
    struct crk_tiff *next; /* among idle handles */
} crk_tiff;

/* Borrows the descriptor and the path. `length` is that of the file. Whatever the status, call
 * crk_tiff_close(). */
crk_status crk_tiff_connect(crk_tiff **tiff, int descriptor, const char *path, const char *mode,
                            int64_t length);
void crk_tiff_close(crk_tiff *tiff);

/* Fails with what went wrong on a page, which counts from 0. */
crk_status crk_tiff_failure(const crk_tiff *tiff, int64_t page);

/* BitsPerSample and SampleFormat. crk_tiff_type() is false for a pair that is not read. */
bool crk_tiff_type(uint16_t bits, uint16_t format, crk_pixel_type *type);
uint16_t crk_tiff_sample_format(crk_pixel_type type);

/* The strips or tiles of the current page. A strip is a tile as wide as the page. */
typedef struct crk_tiff_blocks {
    bool tiled;
    int64_t width, height; /* of one, in samples */
    int64_t row_bytes;
} crk_tiff_blocks;

crk_tiff_blocks crk_tiff_blocks_of(TIFF *library);

struct crk_tiff_pages {
    uint64_t *directories; /* the offset of each page's */
    int64_t width;         /* in samples, each of which may be unpacked into two pixels */
    crk_pixel_type type;   /* of a sample */
    pthread_mutex_t lock;
    crk_tiff *idle;
};

/* Sets a reader's pixel size and labels from the current page, and warns of its oddities. `images`
 * gets the number that the page's description promises, or 0. */
crk_status crk_tiff_describe(crk_reader *reader, TIFF *library, int64_t *images);

#endif
