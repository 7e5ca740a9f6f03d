/* cryokern: STAR and cryoSPARC tables of particles, STAR files of micrographs, coordinates, and a
 * detector's MTF. The conventions of cryokern_io.h hold. */
#ifndef CRK_CRYOKERN_STAR_H
#define CRK_CRYOKERN_STAR_H

#include "cryokern_images.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CRK_MAX_STAR_LINE ((int64_t)1 << 20) /* bytes */
#define CRK_MAX_STAR_COLUMNS 4096

#define CRK_MAX_CS_HEADER ((int64_t)1 << 20) /* bytes */
#define CRK_MAX_CS_ROW ((int64_t)1 << 20)    /* bytes */
#define CRK_MAX_CS_FIELDS 4096
#define CRK_MAX_CS_NAME 127 /* characters in a field's name */

/* ---- Tables of particles --------------------------------------------------------------------- */

/* The rows that name images, by _rlnImageName or else _rlnReferenceImage, grouped by their stack.
 * A cryoSPARC .cs file is such a table too, whose rows name images by blob/path and blob/idx; what
 * is said of a STAR file holds for it unless there is a word to the contrary. It holds a few
 * numbers for each row and not the text. Any of its functions but crk_star_close() may be called
 * from several threads at once. */
typedef struct crk_star crk_star;

/* Parses the file, whose contents tell its format, without opening any stack. Stacks are later
 * sought in `stack_dir` (--stack-dir; may be NULL), the working directory and the table's folder,
 * and for a .cs file in the project's folder above that. On failure *star is NULL. */
CRK_API crk_status crk_star_open(crk_star **star, const char *path, const char *stack_dir);
CRK_API void crk_star_close(crk_star *star);

/* Start from crk_default_star_options(). */
typedef struct crk_star_options {
    size_t size;
    const char *stack_dir; /* --stack-dir */

    /* The other .cs file of a cryoSPARC job, which must have every uid of the first and gives the
     * fields that it lacks; --passthrough. With NULL, a table that lacks its images or CTFs is
     * joined to the file beside it that has them and is named as a passthrough file, with a
     * warning. */
    const char *passthrough;
} crk_star_options;

static inline crk_star_options crk_default_star_options(void) {
    crk_star_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    return options;
}

/* crk_star_open() with more to say. `options` may be NULL. */
CRK_API crk_status crk_star_open_with(crk_star **star, const char *path,
                                      const crk_star_options *options);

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
    const char *block; /* that holds the rows, such as "data_particles"; "" in a .cs file */
    int64_t rows, columns, stacks;
    int64_t optics_groups; /* 0 with no optics block; of a .cs file, its exposure groups */

    /* What crk_star_open_picks() left out. */
    int64_t missing_micrographs;
    int64_t empty_micrographs; /* that have no coordinates */
    int64_t stray_rows;        /* whose micrograph is missing or not listed */
    int64_t dropped_segments;

    const char *passthrough; /* the file that was joined to a .cs file, or NULL */
    crk_format format;       /* CRK_FORMAT_STAR or CRK_FORMAT_CS */
    int32_t reserved;
} crk_star_info;

CRK_API crk_status crk_star_get_info(const crk_star *star, crk_star_info *info);

/* The caller sets `size`. */
typedef struct crk_star_row {
    size_t size;
    int64_t stack;
    int64_t image;        /* in that stack; -1 if the row names the whole file */
    int64_t position;     /* among that stack's rows: its image in the stack written for them */
    int64_t line;         /* of the STAR file, or the row of a .cs file, counting from 1 */
    int64_t optics_group; /* 0 for none; a .cs file's ctf/exp_group_id, which may be 0 */
    int64_t box;          /* 0 if the STAR file does not say */
    double pixel_size;    /* 0 if the STAR file does not say */
    double psi, tilt;     /* the priors of a helical segment in degrees; NaN where absent */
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
    const char *name;    /* as the STAR file has it, less "N@" but with any ">" */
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
    const char *name;  /* of the new stack; a .cs file gets the way there from its own folder */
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
    int32_t inverted;      /* their contrast was reversed, which a .cs file records in blob/sign */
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
 * STAR file that has changed since it was opened. A table keeps its format, and a .cs file cannot
 * record `premultiplied`. After a failure `output` cannot be committed. With a NULL `output` it
 * only checks the targets, and the values that it would rewrite. */
CRK_API crk_status crk_star_write(const crk_star *star, const crk_star_target *targets,
                                  size_t target_count, crk_output *output);

/* Copies the table to `output`, which the caller then commits, less the rows whose byte of `keep`
 * is 0. The rows go on naming the same images, and no stack is written. A path that would not lead
 * to its stack from the output's folder is replaced by one that does, with a warning. Refuses to
 * keep no row. After a failure `output` cannot be committed.
 *
 * After this or crk_star_write(), the commit of a cryoSPARC table also puts its .csg file beside
 * it, both or neither; the caller has nothing more to do. */
CRK_API crk_status crk_star_write_rows(const crk_star *star, const uint8_t *keep,
                                       crk_output *output);

/* Refuses a name under which those two would not write the table, so that a program can tell before
 * its work: the table's own file, a name of the other format, one that ends in .gz, or one whose
 * .csg file describes another table. */
CRK_API crk_status crk_star_check_output(const crk_star *star, const char *path);

/* The name of the .csg file that goes with a .cs file, for the caller to free(). NULL without
 * memory. */
CRK_API char *crk_csg_path(const char *table);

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
