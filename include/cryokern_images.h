/* cryokern: reading and writing MRC and TIFF images. The conventions of cryokern_io.h hold. */
#ifndef CRK_CRYOKERN_IMAGES_H
#define CRK_CRYOKERN_IMAGES_H

#include "cryokern_output.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Files are also held to CRK_MAX_SIDE for columns and rows, and to CRK_MAX_PIXELS for an image. */
#define CRK_MAX_EXTENDED_HEADER ((int64_t)1 << 30) /* bytes */
#define CRK_MAX_TIFF_PAGES ((int64_t)1000000)
#define CRK_MAX_TIFF_BLOCK ((int64_t)1 << 31) /* bytes of one unpacked strip or tile */
#define CRK_MAX_LABEL 80                      /* bytes */

/* ---- Kinds of file --------------------------------------------------------------------------- */

typedef enum crk_format {
    CRK_FORMAT_AUTO = 0,
    CRK_FORMAT_MRC = 1,
    CRK_FORMAT_TIFF = 2,
    CRK_FORMAT_STAR = 3,
    CRK_FORMAT_CS = 4 /* a cryoSPARC table */
} crk_format;

/* By the name alone, in either case and less any ".gz": TIFF for .tif and .tiff, STAR for .star,
 * CS for .cs, and otherwise MRC. A reader goes by the contents instead. */
CRK_API crk_format crk_format_of_name(const char *path);

/* Whether that is a table of particles, STAR or cryoSPARC, and so a file for crk_star_open(). */
CRK_API int crk_names_table(const char *path);

/* "auto", "MRC", "TIFF", "STAR" or "cryoSPARC". Never NULL. */
CRK_API const char *crk_format_name(crk_format format);

/* How a pixel is stored. Those up to CRK_PIXEL_UINT16 can be written, but uint8 only to TIFF. */
typedef enum crk_pixel_type {
    CRK_PIXEL_FLOAT32 = 0, /* MRC mode 2 */
    CRK_PIXEL_FLOAT16 = 1, /* mode 12 */
    CRK_PIXEL_INT8 = 2,    /* mode 0 */
    CRK_PIXEL_UINT8 = 3,   /* mode 0 */
    CRK_PIXEL_INT16 = 4,   /* mode 1 */
    CRK_PIXEL_UINT16 = 5,  /* mode 6 */
    CRK_PIXEL_UINT4 = 6,   /* mode 101 */
    CRK_PIXEL_INT32 = 7,
    CRK_PIXEL_UINT32 = 8,
    CRK_PIXEL_FLOAT64 = 9
} crk_pixel_type;

/* "float32", "uint4" and so on. Never NULL. */
CRK_API const char *crk_pixel_type_name(crk_pixel_type type);

/* What a file's sections are. */
typedef enum crk_layout {
    CRK_LAYOUT_AUTO = 0,
    CRK_LAYOUT_STACK = 1, /* each is a 2D image; --stack */
    CRK_LAYOUT_VOLUME = 2 /* together they are one 3D image, or in MRC several; --volume */
} crk_layout;

/* The length of `name` less RELION's suffix ":mrcs" or ":mrc", by which a file of any name is a
 * stack or a map in MRC format. Readers and writers take such names. If a file has that very name,
 * it is the whole length. */
CRK_API size_t crk_path_length(const char *name);

/* 1 if both paths name one file, through symbolic and hard links too, or would once it exists. */
CRK_API int crk_same_file(const char *a, const char *b);

/* ---- Reading images -------------------------------------------------------------------------- */

/* The sign of MRC mode 0. */
typedef enum crk_bytes {
    CRK_BYTES_AUTO = 0,
    CRK_BYTES_SIGNED = 1,  /* --signed-bytes */
    CRK_BYTES_UNSIGNED = 2 /* --unsigned-bytes */
} crk_bytes;

/* Start from crk_default_read_options(). */
typedef struct crk_read_options {
    size_t size;
    double pixel_size; /* overrides every other source; 0 for none; --angpix */
    crk_layout layout;
    crk_bytes bytes;
    int32_t no_flip;     /* keep a TIFF's rows top first, as stored; --no-flip */
    int32_t unpack_4bit; /* an 8-bit file holds two pixels in each byte; --unpack-4bit */

    /* Refuse a file of which one image, as floats, takes more bytes than this, and do so before any
     * gzip is unpacked. 0 for no limit. */
    int64_t memory;
} crk_read_options;

static inline crk_read_options crk_default_read_options(void) {
    crk_read_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    return options;
}

typedef enum crk_pixel_source {
    CRK_PIXEL_SIZE_UNKNOWN = 0,
    CRK_PIXEL_SIZE_HEADER = 1,
    CRK_PIXEL_SIZE_STAR = 2,
    CRK_PIXEL_SIZE_USER = 3
} crk_pixel_source;

/* Bits of crk_file_info.flags. */
enum {
    CRK_FILE_AMBIGUOUS = 1,         /* stack or volume is undecided; it is read as a stack */
    CRK_FILE_PLACEHOLDER_PIXEL = 2, /* the pixel size is a header's 1.0, which is seldom true */
    CRK_FILE_SKEWED = 4,            /* the image's axes are not at right angles */
    CRK_FILE_UNEQUAL_VOXELS = 8,    /* the pixel size differs between the image's axes */
    CRK_FILE_BIG_ENDIAN = 16,
    CRK_FILE_COMPRESSED = 32,
    CRK_FILE_FLIPPED = 64 /* rows are reversed on reading */
};

/* The caller sets `size`. */
typedef struct crk_file_info {
    size_t size;
    const char *path; /* of the file that was opened */
    crk_shape stored; /* columns, rows and sections of the whole file */
    crk_shape shape;  /* of one image */
    int64_t count;    /* of images */

    crk_format format;
    crk_pixel_type type;
    int32_t mode;              /* MRC's number; -1 for TIFF */
    crk_layout layout;         /* never CRK_LAYOUT_AUTO */
    const char *layout_reason; /* for people, such as "its name ends in .mrcs" */
    uint32_t flags;

    crk_pixel_source pixel_source;
    double pixel_size; /* along the columns, from the best source; 0 if unknown or not credible */
    double voxel_size[3]; /* what the file claims along columns, rows and sections; 0 for nothing */

    double cell_angles[3];
    double origin[3]; /* X, Y, Z */
    int32_t axes[3];  /* which of X, Y, Z (1, 2, 3) runs along columns, rows and sections */
    int32_t start[3]; /* of columns, rows and sections */
    int32_t space_group;
    int32_t reserved;
    int64_t extended_bytes; /* of MRC's extended header */
    int64_t file_bytes;
    int64_t modified; /* nanoseconds since 1970 */
} crk_file_info;

/* An open MRC (plain or gzip) or TIFF file. It holds one descriptor. Any of its functions but
 * crk_reader_close() may be called from several threads at once. */
typedef struct crk_reader crk_reader;

/* Checks the file's structure and length without reading its pixels, though gzip must be unpacked
 * once for that. Unless a file has that very name, "12@file" opens image 12 of a stack, counting
 * from 1, as a stack of one. `options` may be NULL. On failure *reader is NULL. */
CRK_API crk_status crk_reader_open(crk_reader **reader, const char *path,
                                   const crk_read_options *options);
CRK_API void crk_reader_close(crk_reader *reader);

CRK_API crk_status crk_reader_info(const crk_reader *reader, crk_file_info *info);

/* What the caller's work depends on. */
enum {
    CRK_NEED_LAYOUT = 1,     /* knowing a stack from a volume */
    CRK_NEED_PIXEL_SIZE = 2, /* a setting in Angstrom */
    CRK_NEED_EVEN_GRID = 4, /* right angles and equal voxels, as a sphere or a radial filter does */
    CRK_NEED_SURE_LAYOUT = 8, /* the same as the first, where even a likely guess will not do */
    CRK_NEED_SCALE = 16       /* a new pixel size is made from this one, which may be unknown */
};

/* Refuses, naming the cause and the way out, a file that cannot meet the CRK_NEED_* bits of
 * `needs`. Doubts that are not worth a refusal become warnings. */
CRK_API crk_status crk_reader_require(crk_reader *reader, uint32_t needs);

/* Reads images first .. first + count - 1 into `pixels`. Ranges may come in any order. A NaN or
 * infinity is returned as it is stored. */
CRK_API crk_status crk_reader_read(crk_reader *reader, int64_t first, int64_t count, float *pixels);

/* Reads the whole file as a mask of `shape` for the images of `like`, in their axis order; with
 * NULL, in its own. Refuses another shape and values outside 0..1 by more than 0.01, and clamps
 * the rest. */
CRK_API crk_status crk_reader_read_mask(crk_reader *reader, const crk_reader *like, crk_shape shape,
                                        float *weights);

/* The same for images of `like` that are Fourier-resized to `resized` (zeros for not at all) and
 * then windowed to `shape`. A mask that spans as many Angstrom as those images, before or after, is
 * resampled to fit; another shape is refused. The ringing that a Fourier resize leaves beside a
 * mask's edge is clamped, with a warning. */
CRK_API crk_status crk_reader_fit_mask(crk_reader *reader, const crk_reader *like,
                                       crk_shape resized, crk_shape shape, float *weights);

/* Each gives NULL past the last. Reading and crk_reader_require() may add warnings at the end, each
 * only once. Labels are MRC's, or the lines of a TIFF's description, in printable ASCII. */
CRK_API const char *crk_reader_warning(const crk_reader *reader, size_t index);
CRK_API const char *crk_reader_label(const crk_reader *reader, size_t index);

/* The index of the first NaN or infinity among `count` pixels, or -1. */
CRK_API int64_t crk_find_nonfinite(const float *pixels, int64_t count);

/* Replaces every NaN and infinity by `value`, or if that is NaN by the mean of the finite pixels
 * (0 with none). Returns how many it replaced. */
CRK_API int64_t crk_replace_nonfinite(float *pixels, int64_t count, float value);

/* ---- Writing images -------------------------------------------------------------------------- */

/* Start from crk_write_options_of(). */
typedef struct crk_write_options {
    size_t size;
    crk_shape shape; /* of one image; nz > 1 makes a volume */
    int64_t count;

    crk_format format;   /* CRK_FORMAT_AUTO goes by crk_format_of_name() */
    crk_pixel_type type; /* values are rounded to nearest and clamped to its range */

    /* Of the output. 0 takes that of `like`, scaled for `resized`, and otherwise means unknown. */
    double pixel_size;

    /* Optional: the input, which is needed only until the writer has been created and may not be
     * the output. Its axis order, placement, space group, labels and extended header carry over.
     * It is taken to have been Fourier-resized to `resized` (zeros for not at all) and then
     * windowed about its centre to `shape`, and a map stays where it was in space. */
    const crk_reader *like;
    crk_shape resized;
    int32_t reordered; /* the images are not those of `like` in their order */

    int32_t no_flip; /* write a TIFF's rows in the order given; --no-flip */

    /* Optional: up to CRK_MAX_LABEL bytes of printable ASCII, which become the last label. */
    const char *label;
} crk_write_options;

static inline crk_write_options crk_write_options_of(crk_shape shape, int64_t count) {
    crk_write_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.shape = shape;
    options.count = count;
    return options;
}

/* An MRC or TIFF file in the making. It grows under a temporary name beside `path`, without the
 * header that would let a program read it, and an earlier file at `path` stays until the commit. */
typedef struct crk_writer crk_writer;

/* The folder must exist. On failure *writer is NULL. */
CRK_API crk_status crk_writer_create(crk_writer **writer, const char *path,
                                     const crk_write_options *options);

/* Writes images first .. first + count - 1. Calls may come in any order and from several threads at
 * once, and none waits for another's range. The file's bytes do not depend on how it was split. */
CRK_API crk_status crk_writer_write(crk_writer *writer, int64_t first, int64_t count,
                                    const float *pixels);

/* Checks that every image was written once (else CRK_ERROR_COVERAGE), writes the header, flushes to
 * storage and renames. Call it when every write has returned; it fails if one of them did. */
CRK_API crk_status crk_writer_commit(crk_writer *writer);

/* Does all of the commit but the rename, and hands the file over as an output with no stream. */
CRK_API crk_status crk_writer_finish(crk_writer *writer, crk_output **output);

/* Frees the writer. Without a successful commit, it removes the temporary file. */
CRK_API void crk_writer_close(crk_writer *writer);

/* For a signal handler to unlink, and for crk_writer_join(). */
CRK_API const char *crk_writer_temporary_path(const crk_writer *writer);

/* NULL past the last. The commit adds those on clamped and vanished values. */
CRK_API const char *crk_writer_warning(const crk_writer *writer, size_t index);

/* The pixels written so far, as stored. The caller sets `size`. */
typedef struct crk_write_summary {
    size_t size;
    int64_t images;
    double pixel_size; /* as recorded; 0 for unknown */

    /* All four are NaN with no pixel, or with one that is not finite. */
    double minimum, maximum, mean, deviation;

    uint64_t clamped;  /* were beyond the type's range */
    uint64_t vanished; /* were not zero, and are stored as zero */
} crk_write_summary;

CRK_API crk_status crk_writer_summary(const crk_writer *writer, crk_write_summary *summary);

/* Several processes can write disjoint ranges of one file. Its owner creates it and sends the
 * others its temporary path. Each joins with the owner's `path` and options, writes, and sends back
 * its share, which the owner merges before it commits. A writer that joined cannot commit, and
 * closing it removes nothing. */
CRK_API crk_status crk_writer_join(crk_writer **writer, const char *path,
                                   const char *temporary_path, const crk_write_options *options);

/* Locks the images that this process will write, until crk_writer_share(); it may then write no
 * others. On NFS, which keeps machines' caches coherent only under locks, the owner must call this
 * before it writes, even for no images. A writer that joined otherwise locks and flushes each
 * write, which is safe but slow there. */
CRK_API crk_status crk_writer_lock(crk_writer *writer, int64_t first, int64_t count);

/* Plain bytes, for processes of one release and byte order. This struct never grows. */
typedef struct crk_share {
    uint64_t opaque[128];
} crk_share;

/* Flushes what this writer wrote to storage, and describes it. */
CRK_API crk_status crk_writer_share(crk_writer *writer, crk_share *share);
CRK_API crk_status crk_writer_merge(crk_writer *writer, const crk_share *share);

#ifdef __cplusplus
}
#endif

#endif
