/* Finds the file that a STAR file's rows name, and checks the rows against it. */
#include "host/io/reader.h"
#include "host/io/star/star.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { PLACES = 3 };

/* The different paths to try, best first. */
typedef struct {
    char *paths[PLACES];
    int count;
} places;

/* Takes over `path`, which is NULL if there was no memory for it. */
static crk_status add_place(places *list, char *path) {
    if (path == NULL) {
        return CRK_OUT_OF_MEMORY("a file name");
    }
    for (int i = 0; i < list->count; i++) {
        if (strcmp(list->paths[i], path) == 0) {
            free(path);
            return CRK_OK;
        }
    }
    list->paths[list->count++] = path;
    return CRK_OK;
}

static crk_status list_places(const crk_star *star, const char *name, places *list) {
    if (star->stack_dir != NULL && star->stack_dir[0] != '\0' && name[0] != '/') {
        char *path = NULL;
        const char *slash = crk_ends_with(star->stack_dir, "/") ? "" : "/";
        CRK_TRY(add_place(
            list, asprintf(&path, "%s%s%s", star->stack_dir, slash, name) < 0 ? NULL : path));
    }
    CRK_TRY(add_place(list, strdup(name)));
    CRK_TRY(add_place(list, crk_path_beside(star->path, name)));
    /* RELION's way of saying that a file of any name is a stack. */
    for (int i = 0; i < list->count; i++) {
        char *path = list->paths[i];
        if ((crk_ends_with(path, ":mrcs") || crk_ends_with(path, ":mrc")) &&
            access(path, F_OK) != 0) {
            *strrchr(path, ':') = '\0';
        }
    }
    return CRK_OK;
}

/* RELION's paths start at the project's folder, which lies somewhere above the STAR file. Returns
 * the length of the nearest such folder that has `name`, or 0. */
static int project_folder(const char *star_path, const char *name) {
    for (int length = (int)strlen(star_path) - 1; length > 0; length--) {
        char path[PATH_MAX];
        if (star_path[length] == '/' &&
            snprintf(path, sizeof path, "%.*s/%s", length, star_path, name) < PATH_MAX &&
            access(path, F_OK) == 0) {
            return length;
        }
    }
    return 0;
}

static void describe_missing(const crk_star *star, const crk_star_stack *stack,
                             const places *list) {
    crk_set_error("%s, line %" PRId64 ": cannot find %s; tried %s", star->path,
                  star->rows[stack->rows[0]].line, stack->name, list->paths[0]);
    for (int i = 1; i < list->count; i++) {
        crk_set_error("%s and %s", crk_last_error(), list->paths[i]);
    }
    const bool absolute = stack->name[0] == '/';
    const int folder = absolute ? 0 : project_folder(star->absolute_path, stack->name);
    crk_set_error("%s; %s%s%.*s", crk_last_error(),
                  strchr(stack->name, '\\') != NULL ? "write its paths with / in place of \\"
                  : absolute                        ? "mend the paths in the STAR file"
                             : "run from the project's folder, or name it with --stack-dir",
                  folder > 0 ? " " : "", folder, star->absolute_path);
}

static crk_status open_first(const crk_star *star, const crk_star_stack *stack, const places *list,
                             const crk_read_options *options, crk_reader **reader) {
    const crk_star_hints hints = {!stack->whole_file, star->rows[stack->rows[0]].pixel_size};
    for (int i = 0; i < list->count; i++) {
        const char *path = list->paths[i];
        if (access(path, F_OK) != 0) {
            continue;
        }
        if (*reader == NULL) {
            CRK_TRY(crk_reader_open_file(reader, path, options, hints));
        } else if (!crk_same_file((*reader)->path, path)) {
            CRK_TRY(
                crk_note(&(*reader)->warnings,
                         "%s names %s, which matches two different files: %s was used and not %s; "
                         "choose with --stack-dir",
                         star->path, stack->name, (*reader)->path, path));
        }
    }
    if (*reader == NULL) {
        describe_missing(star, stack, list);
        return CRK_ERROR_FILE;
    }
    return CRK_OK;
}

static crk_status check_row(const crk_star *star, const crk_particle *row,
                            const crk_particle *first, const crk_reader *reader) {
    const crk_file_info *info = &reader->info;
    if (row->image >= info->count) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s, line %" PRId64 ": it names image %d of %s, which has %" PRId64
                        "; check that the STAR file belongs with this stack",
                        star->path, row->line, row->image + 1, reader->path, info->count);
    }
    if (row->box > 0 && row->box != info->shape.nx) {
        return CRK_FAIL(
            CRK_ERROR_FORMAT,
            "%s, line %" PRId64 ": its _rlnImageSize is %d, but the images of %s are %" PRId64
            " x %" PRId64 "; check that the STAR file belongs with this stack",
            star->path, row->line, row->box, reader->path, info->shape.nx, info->shape.ny);
    }
    if (info->pixel_source != CRK_PIXEL_SIZE_USER &&
        fabs(row->pixel_size - first->pixel_size) > CRK_SAME_PIXEL_SIZE * first->pixel_size) {
        return CRK_FAIL(
            CRK_ERROR_FORMAT,
            "%s, lines %" PRId64 " and %" PRId64 ": they give the one stack %s pixel sizes of "
            "%g and %g A; split the STAR file by optics group, or give --angpix",
            star->path, first->line, row->line, reader->path, first->pixel_size, row->pixel_size);
    }
    return CRK_OK;
}

crk_status crk_star_open_stack(const crk_star *star, int64_t index, const crk_read_options *options,
                               crk_reader **reader) {
    CRK_REQUIRE(reader != NULL);
    *reader = NULL;
    crk_star_stack stack = {.size = sizeof stack};
    crk_read_options settings;
    CRK_TRY(crk_star_get_stack(star, index, &stack));
    CRK_TRY(crk_copy_read_options(&settings, options));
    places list = {{NULL}, 0};
    crk_status status = list_places(star, stack.name, &list);
    status = status == CRK_OK ? open_first(star, &stack, &list, &settings, reader) : status;
    for (int i = 0; i < list.count; i++) {
        free(list.paths[i]);
    }
    for (int64_t i = 0; status == CRK_OK && i < stack.row_count; i++) {
        status = check_row(star, &star->rows[stack.rows[i]], &star->rows[stack.rows[0]], *reader);
    }
    if (status != CRK_OK) {
        crk_reader_close(*reader);
        *reader = NULL;
    }
    return status;
}
