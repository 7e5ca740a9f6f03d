/* Joins a STAR file's rows to their stacks, and answers for them. */
#include "host/io/star/star.h"

#include "common/sized.h"
#include "host/io/cs/cs.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>

typedef struct {
    crk_token name;
    bool whole_file;
    int32_t stack;
} known_name;

static int compare_names(const void *left, const void *right) {
    const known_name *a = left, *b = right;
    if (a->name.length != b->name.length) {
        return a->name.length < b->name.length ? -1 : 1;
    }
    const int order = memcmp(a->name.text, b->name.text, a->name.length);
    return order != 0 ? order : a->whole_file - b->whole_file;
}

crk_status crk_star_intern(crk_star *star, crk_token name, bool whole_file, int32_t *stack) {
    const known_name sought = {name, whole_file, (int32_t)star->stack_count};
    known_name *const *found = tfind(&sought, &star->stack_names, compare_names);
    *stack = found != NULL ? (*found)->stack : sought.stack;
    if (found != NULL) {
        return CRK_OK;
    }
    CRK_TRY(crk_grow(&star->stacks, star->stack_count, sizeof *star->stacks));
    char *copy = strndup(name.text, name.length);
    star->stacks[star->stack_count++] = (crk_stack){.name = copy, .whole_file = whole_file};
    known_name *added = copy == NULL ? NULL : malloc(sizeof *added);
    if (added != NULL) {
        *added = (known_name){{copy, name.length}, whole_file, sought.stack};
    }
    if (added == NULL || tsearch(added, &star->stack_names, compare_names) == NULL) {
        free(added);
        return CRK_OUT_OF_MEMORY("the names of stacks");
    }
    return CRK_OK;
}

void crk_star_forget_rows(crk_star *star) {
    tdestroy(star->stack_names, free);
    for (int64_t i = 0; i < star->stack_count; i++) {
        free(star->stacks[i].name);
        free(star->stacks[i].visible_frames);
        free(star->stacks[i].coordinates);
    }
    free(star->block);
    star->stack_names = star->block = NULL;
    star->row_count = star->stack_count = star->last_image = 0;
    memset(star->further_images, 0, sizeof star->further_images);
}

static crk_status index_rows(crk_star *star) {
    tdestroy(star->stack_names, free);
    star->stack_names = NULL;
    star->order = malloc((size_t)star->row_count * sizeof *star->order);
    if (star->order == NULL) {
        return CRK_OUT_OF_MEMORY("a STAR file's rows");
    }
    for (int64_t i = 1; i < star->stack_count; i++) {
        star->stacks[i].first = star->stacks[i - 1].first + star->stacks[i - 1].count;
    }
    for (int64_t i = 0; i < star->row_count; i++) {
        const crk_particle *row = &star->rows[i];
        star->order[star->stacks[row->stack].first + row->position] = i;
    }
    CRK_TRY(star->cs == NULL ? crk_star_join_optics(star) : CRK_OK);
    return star->stack_dir != NULL ? crk_star_compare_names(star) : CRK_OK;
}

crk_status crk_star_create(crk_star **made, const char *path, const char *stack_dir) {
    crk_star *star = *made = calloc(1, sizeof *star);
    if (star == NULL || (star->warnings = malloc(sizeof *star->warnings)) == NULL) {
        return CRK_OUT_OF_MEMORY("a STAR file");
    }
    *star->warnings = CRK_NO_NOTES;
    star->path = strdup(path);
    star->stack_dir = stack_dir == NULL ? NULL : strdup(stack_dir);
    if (star->path == NULL || (stack_dir != NULL && star->stack_dir == NULL)) {
        return CRK_OUT_OF_MEMORY("a file name");
    }
    star->absolute_path = realpath(path, NULL);
    return star->absolute_path == NULL ? CRK_FILE_FAILURE("open", path) : CRK_OK;
}

static crk_status open_lexer(const crk_star *star, const char *file, crk_lexer **lexer) {
    return star->text != NULL
               ? crk_lexer_open_text(lexer, (crk_token){star->text, star->text_bytes}, star->path)
               : crk_lexer_open(lexer, file, star->path);
}

crk_status crk_star_reopen(const crk_star *star, crk_lexer **lexer) {
    return open_lexer(star, star->absolute_path, lexer);
}

crk_status crk_star_load(crk_star *star) {
    crk_lexer *lexer = NULL;
    crk_status status = open_lexer(star, star->path, &lexer);
    status = status == CRK_OK ? crk_star_parse(star, lexer) : status;
    crk_lexer_close(lexer);
    return status == CRK_OK ? index_rows(star) : status;
}

/* A damaged file that is named .cs gets that format's message. */
static crk_status load_either(crk_star *star, const char *passthrough) {
    if (crk_npy_is_table(star->path) || crk_format_of_name(star->path) == CRK_FORMAT_CS) {
        CRK_TRY(crk_cs_load(star, passthrough));
        return index_rows(star);
    }
    return passthrough == NULL
               ? crk_star_load(star)
               : CRK_FAIL(CRK_ERROR_ARGUMENT,
                          "%s is not a cryoSPARC table, so %s cannot be joined to it; leave out "
                          "--passthrough",
                          star->path, passthrough);
}

crk_status crk_star_open(crk_star **star, const char *path, const char *stack_dir) {
    crk_star_options options = crk_default_star_options();
    options.stack_dir = stack_dir;
    return crk_star_open_with(star, path, &options);
}

crk_status crk_star_open_with(crk_star **star, const char *path, const crk_star_options *options) {
    CRK_REQUIRE(star != NULL);
    *star = NULL;
    CRK_REQUIRE(path != NULL);
    crk_star_options ours = crk_default_star_options();
    CRK_TRY(options == NULL ? CRK_OK
                            : crk_sized_read(&ours, sizeof ours, options, options->size,
                                             CRK_SIZE_THROUGH(crk_star_options, passthrough),
                                             "crk_star_options"));
    crk_star *made = NULL;
    crk_status status = crk_star_create(&made, path, ours.stack_dir);
    status = status == CRK_OK ? load_either(made, ours.passthrough) : status;
    if (status == CRK_OK) {
        *star = made;
    } else {
        crk_star_close(made);
    }
    return status;
}

void crk_star_close(crk_star *star) {
    if (star == NULL) {
        return;
    }
    crk_star_forget_rows(star);
    if (star->warnings != NULL) {
        crk_notes_free(star->warnings);
    }
    crk_cs_free(star->cs);
    free(star->warnings);
    free(star->text);
    free(star->points);
    free(star->stacks);
    free(star->rows);
    free(star->groups);
    free(star->order);
    free(star->size_rows);
    free(star->stack_dir);
    free(star->absolute_path);
    free(star->path);
    free(star);
}

const char *crk_star_warning(const crk_star *star, size_t index) {
    return star == NULL ? NULL : crk_note_at(star->warnings, index);
}

crk_status crk_star_get_info(const crk_star *star, crk_star_info *info) {
    CRK_REQUIRE(star != NULL);
    const crk_cs *cs = star->cs;
    const crk_star_info ours = {.block = star->block,
                                .rows = star->row_count,
                                .columns = star->columns,
                                .stacks = star->stack_count,
                                .optics_groups =
                                    cs != NULL ? cs->exposure_groups : star->group_count,
                                .missing_micrographs = star->missing_micrographs,
                                .empty_micrographs = star->empty_micrographs,
                                .stray_rows = star->stray_rows,
                                .dropped_segments = star->dropped_segments,
                                .passthrough = cs != NULL ? cs->passthrough.path : NULL,
                                .format = cs != NULL ? CRK_FORMAT_CS : CRK_FORMAT_STAR};
    return crk_sized_write(info, &ours, sizeof ours, CRK_SIZE_THROUGH(crk_star_info, optics_groups),
                           "crk_star_info");
}

static crk_status check_index(const crk_star *star, int64_t index, int64_t count,
                              const char *things) {
    if (index < 0 || index >= count) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "%s has %" PRId64 " %s, so none has index %" PRId64,
                        star->path, count, things, index);
    }
    return CRK_OK;
}

crk_status crk_star_get_row(const crk_star *star, int64_t index, crk_star_row *row) {
    CRK_REQUIRE(star != NULL);
    CRK_TRY(check_index(star, index, star->row_count, "rows"));
    const crk_particle *held = &star->rows[index];
    const crk_star_row ours = {.stack = held->stack,
                               .image = held->image,
                               .position = held->position,
                               .line = held->line,
                               .optics_group = held->group,
                               .box = held->box,
                               .pixel_size = held->pixel_size,
                               .psi = held->psi,
                               .tilt = held->tilt,
                               .x = star->points != NULL ? star->points[index][0] : NAN,
                               .y = star->points != NULL ? star->points[index][1] : NAN};
    return crk_sized_write(row, &ours, sizeof ours, CRK_SIZE_THROUGH(crk_star_row, tilt),
                           "crk_star_row");
}

crk_status crk_star_get_stack(const crk_star *star, int64_t index, crk_star_stack *stack) {
    CRK_REQUIRE(star != NULL);
    CRK_TRY(check_index(star, index, star->stack_count, "stacks"));
    const crk_stack *held = &star->stacks[index];
    const crk_star_stack ours = {.name = held->name,
                                 .rows = star->order + held->first,
                                 .row_count = held->count,
                                 .whole_file = held->whole_file,
                                 .visible_frames = held->visible_frames,
                                 .coordinates = held->coordinates};
    return crk_sized_write(stack, &ours, sizeof ours, CRK_SIZE_THROUGH(crk_star_stack, reserved),
                           "crk_star_stack");
}
