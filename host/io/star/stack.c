/* Opens the file that a STAR file's rows name, and checks the rows against it. */
#include "host/io/reader.h"
#include "host/io/star/star.h"

#include <math.h>
#include <stdlib.h>

/* Older tables name each subtomogram as 1@file. Without a word on their dimensions, columns that
 * only tomography has make a cube a volume. */
static crk_hints hints_for(const crk_star *star, const crk_stack *stack,
                           const crk_read_options *options) {
    const crk_particle *first = crk_first_row(star, stack);
    if (stack->coordinates != NULL) {
        return (crk_hints){.pixel_size = first->pixel_size};
    }
    crk_hints hints = {.indexed = !stack->whole_file,
                       .from_cs = star->cs != NULL,
                       .pixel_size = first->pixel_size,
                       .of_micrograph = first->size_field == CRK_FIELD_MICROGRAPH_PIXEL ||
                                        first->size_field == CRK_FIELD_MOVIE_PIXEL};
    const bool may_be_whole = stack->whole_file || star->last_image == 0;
    if (star->tilt_stacks || stack->visible_frames != NULL) {
        hints.layout = CRK_LAYOUT_STACK;
        hints.layout_reason = "its STAR file lists stacks of tilts";
    } else if (may_be_whole && (stack->dimensions == 3 || options->layout == CRK_LAYOUT_VOLUME)) {
        hints.layout = CRK_LAYOUT_VOLUME;
        hints.layout_reason = "its STAR file gives three dimensions";
        hints.indexed = false;
    } else {
        hints.cube_is_volume = hints.indexed && may_be_whole && stack->dimensions == 0 &&
                               (CRK_HAS(star->fields, CRK_FIELD_COORDINATE_Z) ||
                                star->further_images[CRK_FIELD_CTF_IMAGE] != NULL);
    }
    return hints;
}

static crk_status doubt_layout(const crk_star *star, const crk_stack *stack, crk_reader *reader) {
    const crk_file_info *info = &reader->info;
    const int dimensions = info->shape.nz > 1 ? 3 : 2;
    if (reader->options.layout != CRK_LAYOUT_AUTO || reader->hints.layout == CRK_LAYOUT_STACK) {
        return CRK_OK;
    }
    if (stack->dimensions > 1 && stack->dimensions != dimensions) {
        return crk_note(&reader->warnings,
                        "%s gives _rlnImageDimensionality %d, but %s was read in %d dimensions, as "
                        "%s; give --stack or --volume",
                        star->path, stack->dimensions, reader->path, dimensions,
                        info->layout_reason);
    }
    if (stack->dimensions == 0 && reader->hints.indexed && star->last_image == 0 &&
        info->count > 1 && info->count == info->shape.nx && crk_is_space_group(info->space_group) &&
        crk_layout_of_name(reader->path) != CRK_LAYOUT_STACK) {
        return crk_note(&reader->warnings,
                        "%s names only the first section of %s, which looks like a volume; give "
                        "--volume if it is one, or else --stack",
                        star->path, reader->path);
    }
    return CRK_OK;
}

/* Warp stores all frames, and RELION only the visible ones. */
static crk_status check_frames(const crk_star *star, const crk_stack *stack, crk_reader *reader) {
    int64_t listed = 0, visible = 0;
    for (const char *frame = stack->visible_frames; frame != NULL && *frame != '\0'; frame++) {
        listed++;
        visible += *frame == '1';
    }
    if (listed == visible || reader->info.count == listed || reader->info.count == visible) {
        return CRK_OK;
    }
    return crk_note(&reader->warnings,
                    "%s has %" PRId64 " frames, but _rlnTomoVisibleFrames in %s lists %" PRId64
                    ", so all were taken to be visible; check that the two belong together",
                    reader->path, reader->info.count, star->path, listed);
}

static crk_status check_row(const crk_star *star, const crk_particle *row,
                            const crk_particle *first, const crk_reader *reader) {
    const crk_file_info *info = &reader->info;
    const char *line = crk_line_noun(star), *table = star->cs != NULL ? "table" : "STAR file";
    if (row->image >= info->count) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s, %s %" PRId64 ": it names image %d of %s, which has %" PRId64
                        "; check that the %s belongs with this stack",
                        star->path, line, row->line, row->image + 1, reader->path, info->count,
                        table);
    }
    if (row->box > 0 && row->box != info->shape.nx) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s, %s %" PRId64 ": its %s is %d, but the images of %s are %" PRId64
                        " x %" PRId64 "; check that the %s belongs with this stack",
                        star->path, line, row->line,
                        star->cs != NULL ? "blob/shape" : "_rlnImageSize", row->box, reader->path,
                        info->shape.nx, info->shape.ny, table);
    }
    if (info->pixel_source != CRK_PIXEL_SIZE_USER &&
        fabs(row->pixel_size - first->pixel_size) > CRK_SAME_PIXEL_SIZE * first->pixel_size) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s, %ss %" PRId64 " and %" PRId64
                        ": they give the one stack %s pixel sizes of "
                        "%g and %g A; split the %s by optics group, or give --angpix",
                        star->path, line, first->line, row->line, reader->path, first->pixel_size,
                        row->pixel_size, table);
    }
    return CRK_OK;
}

static crk_status check_rows(const crk_star *star, const crk_stack *stack,
                             const crk_reader *reader) {
    const int64_t *rows = star->order + stack->first;
    for (int64_t i = 0; i < stack->count; i++) {
        CRK_TRY(check_row(star, &star->rows[rows[i]], crk_first_row(star, stack), reader));
    }
    return CRK_OK;
}

static crk_status check_micrograph(const crk_star *star, const crk_reader *reader) {
    const crk_file_info *info = &reader->info;
    return info->count == 1 && info->shape.nz == 1
               ? CRK_OK
               : CRK_FAIL(CRK_ERROR_FORMAT,
                          "%s names %s as a micrograph, but it has %" PRId64
                          " sections; list single images, such as the sums of aligned movies",
                          star->path, reader->path, info->stored.nz);
}

static crk_status check_stack(const crk_star *star, const crk_stack *stack, const char *rival,
                              crk_reader *reader) {
    CRK_TRY(stack->coordinates != NULL ? check_micrograph(star, reader)
                                       : check_rows(star, stack, reader));
    if (rival != NULL) {
        CRK_TRY(crk_note(&reader->warnings,
                         "%s names %s, which matches two different files: %s was used and not %s; "
                         "choose with --stack-dir, or move one of them",
                         star->path, stack->name, reader->path, rival));
    }
    /* An output's header gets the chosen size, so a conflict matters whatever the steps. */
    if (reader->hints.pixel_size > 0 && reader->info.pixel_source != CRK_PIXEL_SIZE_USER) {
        CRK_TRY(crk_reader_require(reader, CRK_NEED_SCALE));
    }
    CRK_TRY(doubt_layout(star, stack, reader));
    return check_frames(star, stack, reader);
}

crk_status crk_star_open_stack(const crk_star *star, int64_t index, const crk_read_options *options,
                               crk_reader **reader) {
    CRK_REQUIRE(reader != NULL);
    *reader = NULL;
    crk_read_options settings;
    CRK_TRY(crk_star_get_stack(star, index, &(crk_star_stack){.size = sizeof(crk_star_stack)}));
    CRK_TRY(crk_copy_read_options(&settings, options));
    const crk_stack *stack = &star->stacks[index];
    char *found = NULL, *rival = NULL;
    const int64_t line = stack->coordinates != NULL ? 0 : crk_first_row(star, stack)->line;
    crk_status status = crk_star_find_stack(star, stack, line, &found, &rival);
    if (status == CRK_OK) {
        status = crk_reader_open_file(reader, found, &settings, hints_for(star, stack, &settings));
    }
    status = status == CRK_OK ? check_stack(star, stack, rival, *reader) : status;
    free(found);
    free(rival);
    if (status != CRK_OK) {
        crk_reader_close(*reader);
        *reader = NULL;
    }
    return status;
}
