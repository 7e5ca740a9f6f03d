/* cryokern's files: MRC and TIFF images, STAR files of particles and of micrographs, coordinates,
 * and outputs that appear whole or not at all. The conventions of cryokern.h hold here too;
 * docs/formats.md gives the rules and limits.
 *
 * Pixels are float32 in the file's own axis order, columns fastest and bottom row first. Images,
 * rows and stacks count from 0 in this interface and from 1 in messages. Pixel sizes and origins
 * are in Angstrom.
 *
 * A warning is one sentence that names the file; nothing is printed. Where the way out is a
 * setting, messages name the flag of the cryokern tool, which stands beside each setting below.
 * Text that a handle returns lasts until the handle is closed. Every close function allows NULL.
 */
#ifndef CRK_CRYOKERN_IO_H
#define CRK_CRYOKERN_IO_H

#include "cryokern.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Files are also held to CRK_MAX_SIDE for columns and rows, and to CRK_MAX_PIXELS for an image. */
#define CRK_MAX_EXTENDED_HEADER ((int64_t)1 << 30) /* bytes */
#define CRK_MAX_TIFF_PAGES ((int64_t)1000000)
#define CRK_MAX_TIFF_BLOCK ((int64_t)1 << 31) /* bytes of one unpacked strip or tile */
#define CRK_MAX_STAR_LINE ((int64_t)1 << 20)  /* bytes */
#define CRK_MAX_STAR_COLUMNS 4096
#define CRK_MAX_LABEL 80 /* bytes */

/* ---- Kinds of file --------------------------------------------------------------------------- */

typedef enum crk_format {
    CRK_FORMAT_AUTO = 0,
    CRK_FORMAT_MRC = 1,
    CRK_FORMAT_TIFF = 2,
    CRK_FORMAT_STAR = 3
} crk_format;

/* By the name alone, in either case and less any ".gz": TIFF for .tif and .tiff, STAR for .star,
 * and otherwise MRC. A reader goes by the contents instead. */
CRK_API crk_format crk_format_of_name(const char *path);

/* "auto", "MRC", "TIFF" or "STAR". Never NULL. */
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
typedef struct crk_output crk_output;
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

/* ---- Any other output ------------------------------------------------------------------------ */

/* An output grows under a temporary name and takes the place of `path` only at its commit. As with
 * a writer, a symbolic link at `path` is followed, an earlier file's permissions are kept, and
 * anything there but a regular file that may be written is refused. The folder must exist. On
 * failure *output is NULL. */
CRK_API crk_status crk_output_create(crk_output **output, const char *path);

/* The stream to write to, which the caller does not close. The commit reports any failed write. */
CRK_API FILE *crk_output_stream(crk_output *output);
CRK_API const char *crk_output_temporary_path(const crk_output *output);

/* Flushes to storage, closes the stream and renames. */
CRK_API crk_status crk_output_commit(crk_output *output);

/* Commits all of the outputs or, on a failure, leaves every path as it was. The last appears last,
 * so it should be the one that describes the others, such as a STAR file. If any was waiting, the
 * last one's earlier version goes first. While this runs, the files that are replaced are named
 * NAME.*.earlier, which is where a kill or a power cut would leave them. */
CRK_API crk_status crk_output_commit_all(crk_output *const *outputs, size_t count);

/* A finished output can wait beside the file that it will replace, to be committed later with
 * others, by any process. The first gives the name under which it waits, for the caller to free(),
 * or NULL with errno set. The second takes the place of a commit. The third makes an output of the
 * waiting file, which closing it leaves alone. If several processes commit the same waiting files,
 * one does, and the others change nothing and get CRK_ERROR_UNFINISHED. */
CRK_API char *crk_waiting_path(const char *path);
CRK_API crk_status crk_output_leave_waiting(crk_output *output);
CRK_API crk_status crk_output_open_waiting(crk_output **output, const char *path);

/* Frees the output. Without a successful commit, it removes the temporary file. */
CRK_API void crk_output_close(crk_output *output);

/* ---- Particle STAR files --------------------------------------------------------------------- */

/* The rows that name images, by _rlnImageName or else _rlnReferenceImage, grouped by their stack.
 * It holds a few numbers for each row and not the text. Any of its functions but crk_star_close()
 * may be called from several threads at once. */
typedef struct crk_star crk_star;

/* Parses the file without opening any stack. Stacks are later sought in `stack_dir` (--stack-dir;
 * may be NULL), the working directory and the STAR file's folder. On failure *star is NULL. */
CRK_API crk_status crk_star_open(crk_star **star, const char *path, const char *stack_dir);
CRK_API void crk_star_close(crk_star *star);

/* Where the boxes of crk_star_open_picks() come from. Start from crk_pick_options_of(). */
typedef struct crk_pick_options {
    size_t size;
    int64_t box;                     /* the even side of a box; --box */
    const crk_read_options *reading; /* of the micrographs; may be NULL */

    /* One of these three. A file of coordinates is STAR, .box or plain text, by its name. */
    const char *coordinates; /* a STAR list of such files, or one for all micrographs; --coords */
    const char *particles;   /* a table whose rows keep their CTFs and optics; --reextract */
    const char *suffix;      /* of each micrograph's file; --coord-suffix */
    const char *folder;      /* of those files, or NULL for beside the micrographs; --coord-dir */

    /* Only for `particles`. */
    int32_t micrograph_ctfs;  /* take the micrographs' CTFs and optics; --micrograph-ctfs */
    int32_t reset_offsets;    /* zero the origins, and recentre nothing; --reset-offsets */
    int32_t recenter;         /* move each box onto `center`, by its origin; --recenter */
    int32_t center_in_pixels; /* of the particles, rather than in Angstrom */
    double center[3];         /* x, y, z in the reference; --recenter-at */

    int32_t helix;          /* rows are segments, and those near the border go; --helix */
    int32_t bimodal_priors; /* a segment's direction is not known; --bimodal-priors */
    double segment_step; /* if not 0, rows are tubes' ends, cut every so many A; --helical-step */
} crk_pick_options;

static inline crk_pick_options crk_pick_options_of(int64_t box) {
    crk_pick_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.box = box;
    return options;
}

/* Joins a STAR file of micrographs to their coordinates, as the table of particles that are yet to
 * be cut. Its stacks are the micrographs that have boxes, and are sought as other stacks are. Those
 * that are missing or have no coordinates are skipped with a warning. Unlike any other, this table
 * holds its text. On failure *star is NULL. */
CRK_API crk_status crk_star_open_picks(crk_star **star, const char *path, const char *stack_dir,
                                       const crk_pick_options *options);

/* NULL past the last. Later calls may add warnings at the end, each only once. */
CRK_API const char *crk_star_warning(const crk_star *star, size_t index);

/* The caller sets `size`. */
typedef struct crk_star_info {
    size_t size;
    const char *block; /* that holds the rows, such as "data_particles" */
    int64_t rows, columns, stacks;
    int64_t optics_groups; /* 0 with no optics block */

    /* What crk_star_open_picks() left out. */
    int64_t missing_micrographs;
    int64_t empty_micrographs; /* that have no coordinates */
    int64_t stray_rows;        /* whose micrograph is missing or not listed */
    int64_t dropped_segments;
} crk_star_info;

CRK_API crk_status crk_star_get_info(const crk_star *star, crk_star_info *info);

/* The caller sets `size`. */
typedef struct crk_star_row {
    size_t size;
    int64_t stack;
    int64_t image;        /* in that stack; -1 if the row names the whole file */
    int64_t position;     /* among that stack's rows: its image in the stack written for them */
    int64_t line;         /* of the STAR file, counting from 1 */
    int64_t optics_group; /* 0 for none */
    int64_t box;          /* 0 if the STAR file does not say */
    double pixel_size;    /* 0 if the STAR file does not say */
    double psi, tilt;     /* _rlnAnglePsiPrior and _rlnAngleTiltPrior; NaN where absent */
    double x, y;          /* the coordinate of a box that is to be cut; otherwise NaN */
} crk_star_row;

CRK_API crk_status crk_star_get_row(const crk_star *star, int64_t index, crk_star_row *row);

/* Reads the table again for each row's CTF, from the row or else its optics group. `ctfs` has room
 * for all rows, and a `scale` in it is 0 only if the table says so. Refuses a table that lacks a
 * CTF or is premultiplied, and warns of aberrations that a crk_ctf cannot hold. */
CRK_API crk_status crk_star_read_ctfs(const crk_star *star, crk_ctf *ctfs);

/* Stacks are numbered in the order of their first rows. The caller sets `size`. */
typedef struct crk_star_stack {
    size_t size;
    const char *name;    /* as the STAR file has it, less "N@" */
    const int64_t *rows; /* the rows that name it, in order: rows[position] */
    int64_t row_count;
    int32_t whole_file; /* its rows have no "N@", and each stands for all of its images */
    int32_t reserved;

    /* From _rlnTomoVisibleFrames: '1' or '0' for each frame of the tilt series, or NULL. If the
     * file has fewer frames than this, it holds only the visible ones. */
    const char *visible_frames;

    /* Of a micrograph: the file of coordinates that its rows' lines are in. Otherwise NULL. */
    const char *coordinates;
} crk_star_stack;

CRK_API crk_status crk_star_get_stack(const crk_star *star, int64_t index, crk_star_stack *stack);

/* Finds and opens a stack, with its rows' pixel size ranking between the user's and the header's.
 * Refuses a row past its end, a box size that contradicts it, rows of mixed pixel sizes and a
 * micrograph of several images. The reader tells the path that was found and any warnings, and may
 * outlive `star`. */
CRK_API crk_status crk_star_open_stack(const crk_star *star, int64_t index,
                                       const crk_read_options *options, crk_reader **reader);

/* What became of one stack. Start from crk_star_target_of(). */
typedef struct crk_star_target {
    size_t size;
    const char *name;  /* of the new stack, as the STAR file is to have it */
    double pixel_size; /* 0 for the STAR file's own, divided by `scale` */
    double scale;      /* M / N after a Fourier resize from N to M; 0 or 1 for none */
    int64_t box;       /* 0 for unchanged */

    /* Optional: one image, before and after. Without them, a window that spoils the table's CTF
     * volumes only gets a warning. */
    crk_shape input, output;

    /* Optional: the path under which the old stack was found. If all targets have one, a table that
     * lacks _rlnImageOriginalName gets it. */
    const char *original;

    int32_t whole_file; /* the rows are to name it without "N@", as RELION needs of a volume */
    int32_t reserved;

    int32_t premultiplied; /* its images were multiplied by their CTFs; the same for all targets */
    int32_t reserved_2;
} crk_star_target;

static inline crk_star_target crk_star_target_of(const char *name) {
    crk_star_target target;
    memset(&target, 0, sizeof target);
    target.size = sizeof target;
    target.name = name;
    return target;
}

/* Copies the STAR file to `output`, which the caller then commits, with one target for each stack.
 * Each row comes to name its `position` in its target, and pixel sizes, box sizes, binning and
 * lengths in pixels follow, in added columns where RELION would otherwise misread them. Refuses
 * targets that disagree within an optics group or spoil the files that another column names, and a
 * STAR file that has changed since it was opened. After a failure `output` cannot be committed.
 * With a NULL `output` it only checks the targets, and the values that it would rewrite. */
CRK_API crk_status crk_star_write(const crk_star *star, const crk_star_target *targets,
                                  size_t target_count, crk_output *output);

/* ---- Other STAR files ------------------------------------------------------------------------ */

/* Reads a detector's MTF as `count` pairs of _rlnResolutionInversePixel and _rlnMtfValue, for
 * crk_mtf_gain(). The caller frees *rows with free(). On failure it is NULL. */
CRK_API crk_status crk_star_read_mtf(const char *path, double **rows, int64_t *count);

/* What must stand on both sides of `text` for it to be read back as one value: "", or a quote. NULL
 * if nothing can, as with a line break. */
CRK_API const char *crk_star_quote(const char *text);

#ifdef __cplusplus
}
#endif

#endif
