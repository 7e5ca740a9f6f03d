/* Decides what a file leaves open: stack or volume, and the pixel size. A doubt is only raised when
 * the caller's work depends on the answer. */
#include "host/io/reader.h"

#include <math.h>

/* Headers round their cells and angles; these are the differences that are more than that. */
#define VOXEL_TOLERANCE 1e-3
#define ANGLE_TOLERANCE 0.01
#define SOURCE_TOLERANCE 0.01

#define CHOOSE "give --stack if its sections are separate images, or --volume if they are one map"

static const char likely_stack[] = "its sections are square, and its header is not a map's";
static const char tiff_pages[] = "TIFF pages are a stack unless --volume is given";

static bool differ(double a, double b, double tolerance) {
    return a > 0 && b > 0 && fabs(a - b) > tolerance * fmin(a, b);
}

static double header_pixel_size(const crk_file_info *info) {
    const double size = info->voxel_size[0];
    return size >= (float)CRK_LEAST_PIXEL_SIZE && size <= CRK_MOST_PIXEL_SIZE ? size : 0;
}

typedef struct {
    crk_layout layout; /* CRK_LAYOUT_AUTO for undecided */
    const char *reason;
} verdict;

static verdict judge_name(const char *path) {
    static const struct {
        const char *extension;
        verdict verdict;
    } names[] = {{".mrcs", {CRK_LAYOUT_STACK, "its name ends in .mrcs"}},
                 {".st", {CRK_LAYOUT_STACK, "its name ends in .st"}},
                 {".map", {CRK_LAYOUT_VOLUME, "its name ends in .map"}},
                 {".ccp4", {CRK_LAYOUT_VOLUME, "its name ends in .ccp4"}},
                 {".rec", {CRK_LAYOUT_VOLUME, "its name ends in .rec"}}};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        if (crk_has_extension(path, names[i].extension)) {
            return names[i].verdict;
        }
    }
    return (verdict){CRK_LAYOUT_AUTO, NULL};
}

crk_layout crk_layout_of_name(const char *path) {
    return judge_name(path).layout;
}

static verdict judge_header(const crk_reader *reader) {
    const crk_shape size = reader->info.stored;
    const int32_t group = reader->info.space_group;
    const bool square = size.nx == size.ny, scaled = header_pixel_size(&reader->info) > 0;
    if (group == 0 && reader->mrc.sampling[2] == 1) {
        return (verdict){CRK_LAYOUT_STACK, "its header has space group 0 and mz = 1"};
    }
    if (square && size.nz == size.nx) {
        return (verdict){CRK_LAYOUT_VOLUME, "it is a cube"};
    }
    if (square && (group == 0 || !scaled)) {
        return (verdict){CRK_LAYOUT_STACK, likely_stack};
    }
    if (!square && crk_is_space_group(group) && scaled) {
        return (verdict){CRK_LAYOUT_VOLUME,
                         "its sections are not square, and it has a space group and a pixel size"};
    }
    return (verdict){CRK_LAYOUT_AUTO, "neither its name nor its header decides"};
}

static verdict judge(const crk_reader *reader) {
    if (reader->options.layout != CRK_LAYOUT_AUTO) {
        return (verdict){reader->options.layout, reader->options.layout == CRK_LAYOUT_STACK
                                                     ? "--stack was given"
                                                     : "--volume was given"};
    }
    if (crk_is_volume_stack(reader->info.space_group) && reader->info.stored.nz > 1) {
        return (verdict){CRK_LAYOUT_VOLUME, "its space group marks a stack of volumes"};
    }
    const crk_shape size = reader->info.stored;
    const bool cube = size.nz == size.nx && size.nz == size.ny;
    const verdict named = judge_name(reader->path);
    const crk_hints *hints = &reader->hints;
    if (hints->cube_is_volume && cube && named.layout != CRK_LAYOUT_STACK) {
        return (verdict){CRK_LAYOUT_VOLUME, "it is a cube, in a STAR file of tomography"};
    }
    if (hints->indexed) {
        return (verdict){CRK_LAYOUT_STACK, "it is named as N@file"};
    }
    if (reader->info.stored.nz == 1) {
        return (verdict){CRK_LAYOUT_STACK, "it has one section"};
    }
    /* Tilt stacks are listed with three dimensions by some programs, but are seldom cubes. */
    if (hints->layout == CRK_LAYOUT_STACK ||
        (hints->layout == CRK_LAYOUT_VOLUME && (named.layout != CRK_LAYOUT_STACK || cube))) {
        return (verdict){hints->layout, hints->layout_reason};
    }
    if (reader->info.format == CRK_FORMAT_TIFF) {
        return (verdict){CRK_LAYOUT_STACK, tiff_pages};
    }
    return named.layout != CRK_LAYOUT_AUTO ? named : judge_header(reader);
}

static crk_status depth_of_volume(const crk_reader *reader, int64_t *depth) {
    const crk_file_info *info = &reader->info;
    const int64_t sampling = reader->mrc.sampling[2];
    const bool several = crk_is_volume_stack(info->space_group);
    if (several && sampling > 0 && info->stored.nz % sampling == 0) {
        *depth = sampling;
    } else if (several && reader->options.layout == CRK_LAYOUT_AUTO) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s is marked as a stack of volumes (space group %d), but its %" PRId64
                        " sections do not divide into volumes of mz = %" PRId64 "; " CHOOSE,
                        reader->path, info->space_group, info->stored.nz, sampling);
    } else if (reader->hints.indexed && !reader->hints.cube_is_volume && info->stored.nz > 1) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s is named as N@file, which makes it a stack; leave out --volume",
                        reader->path);
    } else {
        *depth = info->stored.nz;
    }
    return CRK_OK;
}

static crk_status choose_layout(crk_reader *reader) {
    crk_file_info *info = &reader->info;
    const verdict chosen = judge(reader);
    info->layout = chosen.layout == CRK_LAYOUT_AUTO ? CRK_LAYOUT_STACK : chosen.layout;
    info->layout_reason = chosen.reason;
    info->flags |= chosen.layout == CRK_LAYOUT_AUTO ? CRK_FILE_AMBIGUOUS : 0;
    info->shape = (crk_shape){info->stored.nx, info->stored.ny, 1};
    if (info->layout == CRK_LAYOUT_VOLUME) {
        CRK_TRY(depth_of_volume(reader, &info->shape.nz));
    }
    info->count = info->stored.nz / info->shape.nz;
    if (!crk_shape_fits(info->shape)) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s has an image of %" PRId64 " x %" PRId64 " x %" PRId64
                        " pixels, past the limit of %" PRId64 " a side or %" PRId64
                        " in all; if it is a stack, give --stack",
                        reader->path, info->shape.nx, info->shape.ny, info->shape.nz, CRK_MAX_SIDE,
                        CRK_MAX_PIXELS);
    }
    if (chosen.reason != likely_stack) {
        return CRK_OK;
    }
    return crk_note(&reader->warnings,
                    "%s was taken for a stack of %" PRId64 " images, as %s; " CHOOSE, reader->path,
                    info->count, likely_stack);
}

static void choose_pixel_size(crk_reader *reader) {
    crk_file_info *info = &reader->info;
    const double header = header_pixel_size(info);
    const bool outranked = reader->hints.of_micrograph && header > 0 && header != 1;
    const double sizes[] = {[CRK_PIXEL_SIZE_HEADER] = header,
                            [CRK_PIXEL_SIZE_STAR] = outranked ? 0 : reader->hints.pixel_size,
                            [CRK_PIXEL_SIZE_USER] = reader->options.pixel_size};
    for (int source = CRK_PIXEL_SIZE_HEADER; source <= CRK_PIXEL_SIZE_USER; source++) {
        if (sizes[source] > 0) {
            info->pixel_source = (crk_pixel_source)source;
            info->pixel_size = sizes[source];
        }
    }
    if (info->pixel_source == CRK_PIXEL_SIZE_HEADER && info->pixel_size == 1) {
        info->flags |= CRK_FILE_PLACEHOLDER_PIXEL;
    }
}

/* Each cell angle lies between the other two axes, so an image has only that of its sections' axis.
 */
static void inspect_grid(crk_file_info *info) {
    const bool flat = info->shape.nz == 1;
    for (int i = flat ? 2 : 0; i < 3; i++) {
        if (fabs(info->cell_angles[info->axes[i] - 1] - 90) > ANGLE_TOLERANCE) {
            info->flags |= CRK_FILE_SKEWED;
        }
    }
    for (int i = 1; i < (flat ? 2 : 3); i++) {
        if (differ(header_pixel_size(info), info->voxel_size[i], VOXEL_TOLERANCE)) {
            info->flags |= CRK_FILE_UNEQUAL_VOXELS;
        }
    }
}

crk_status crk_interpret(crk_reader *reader) {
    CRK_TRY(choose_layout(reader));
    choose_pixel_size(reader);
    inspect_grid(&reader->info);
    return CRK_OK;
}

static const char *table_noun(const crk_reader *reader) {
    return reader->hints.from_cs ? "the .cs file" : "the STAR file";
}

static crk_status compare_source(crk_reader *reader, const char *source, double size) {
    const crk_file_info *info = &reader->info;
    if (!differ(info->pixel_size, size, SOURCE_TOLERANCE)) {
        return CRK_OK;
    }
    return crk_note(
        &reader->warnings, "%s has a pixel size of %g A in %s, but the %g A from %s was used%s",
        reader->path, size, source, info->pixel_size,
        info->pixel_source == CRK_PIXEL_SIZE_USER   ? "--angpix"
        : info->pixel_source == CRK_PIXEL_SIZE_STAR ? table_noun(reader)
                                                    : "its header",
        info->pixel_source == CRK_PIXEL_SIZE_USER ? "" : "; if that is wrong, give --angpix");
}

/* A header's 1.0 is compared with a better source only for a setting in Angstrom. */
static crk_status doubt_pixel_size(crk_reader *reader, bool in_angstrom) {
    const crk_file_info *info = &reader->info;
    const double header = header_pixel_size(info);
    if ((info->flags & CRK_FILE_PLACEHOLDER_PIXEL) != 0) {
        return crk_note(&reader->warnings,
                        "%s gives a pixel size of exactly 1.0 A, which is usually a placeholder; "
                        "give the true one with --angpix",
                        reader->path);
    }
    CRK_TRY(compare_source(reader, table_noun(reader), reader->hints.pixel_size));
    return header == 1 && !in_angstrom ? CRK_OK : compare_source(reader, "its header", header);
}

static crk_status require_pixel_size(crk_reader *reader) {
    const crk_file_info *info = &reader->info;
    const double claimed = info->pixel_size > 0 ? info->pixel_size : info->voxel_size[0];
    if (claimed == 0) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s has no pixel size, and a setting in Angstrom needs one; give --angpix, "
                        "or lengths in px",
                        reader->path);
    }
    if (info->pixel_size < (float)CRK_LEAST_PIXEL_SIZE) {
        return CRK_FAIL(
            CRK_ERROR_FORMAT,
            "%s has a pixel size of %g A, which is not credible; give the true one with "
            "--angpix, or lengths in px",
            reader->path, claimed);
    }
    return doubt_pixel_size(reader, true);
}

static crk_status require_even_grid(crk_reader *reader) {
    const crk_file_info *info = &reader->info;
    if ((info->flags & CRK_FILE_SKEWED) != 0) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s has a skewed cell (angles %g, %g, %g), in which a round mask or filter "
                        "would not be round; resample it on a right-angled grid first",
                        reader->path, info->cell_angles[0], info->cell_angles[1],
                        info->cell_angles[2]);
    }
    if ((info->flags & CRK_FILE_UNEQUAL_VOXELS) == 0) {
        return CRK_OK;
    }
    char sizes[64];
    const int length =
        snprintf(sizes, sizeof sizes, "%g x %g", info->voxel_size[0], info->voxel_size[1]);
    if (info->shape.nz > 1) {
        (void)snprintf(sizes + length, sizeof sizes - (size_t)length, " x %g", info->voxel_size[2]);
    }
    if (info->pixel_source != CRK_PIXEL_SIZE_HEADER) {
        return crk_note(
            &reader->warnings,
            "%s has unequal voxels of %s A in its header, but %g A was used on every axis",
            reader->path, sizes, info->pixel_size);
    }
    return CRK_FAIL(CRK_ERROR_FORMAT,
                    "%s has unequal voxels of %s A, in which a round mask or filter would not be "
                    "round; resample it first, or if the header is wrong give --angpix",
                    reader->path, sizes);
}

static crk_status require_layout(crk_reader *reader, bool sure) {
    const crk_file_info *info = &reader->info;
    if ((info->flags & CRK_FILE_AMBIGUOUS) != 0 || (sure && info->layout_reason == likely_stack)) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s (%" PRId64 " x %" PRId64 " x %" PRId64
                        ", space group %d) could be a stack or a volume; " CHOOSE,
                        reader->path, info->stored.nx, info->stored.ny, info->stored.nz,
                        info->space_group);
    }
    if (sure && info->layout_reason == tiff_pages) {
        return crk_note(&reader->warnings,
                        "%s was taken for a stack of %" PRId64 " images; " CHOOSE, reader->path,
                        info->count);
    }
    return CRK_OK;
}

crk_status crk_reader_require(crk_reader *reader, uint32_t needs) {
    CRK_REQUIRE(reader != NULL);
    const uint32_t known = CRK_NEED_LAYOUT | CRK_NEED_PIXEL_SIZE | CRK_NEED_EVEN_GRID |
                           CRK_NEED_SURE_LAYOUT | CRK_NEED_SCALE;
    if ((needs & ~known) != 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the needs %#x have a bit that is no CRK_NEED_*",
                        needs);
    }
    const bool sure = (needs & CRK_NEED_SURE_LAYOUT) != 0;
    CRK_TRY(sure || (needs & CRK_NEED_LAYOUT) != 0 ? require_layout(reader, sure) : CRK_OK);
    CRK_TRY((needs & CRK_NEED_EVEN_GRID) != 0 ? require_even_grid(reader) : CRK_OK);
    CRK_TRY((needs & CRK_NEED_PIXEL_SIZE) != 0 ? require_pixel_size(reader) : CRK_OK);
    return (needs & CRK_NEED_SCALE) != 0 ? doubt_pixel_size(reader, false) : CRK_OK;
}
