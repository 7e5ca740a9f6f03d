#include "host/io/star/change.h"

#include "common/sized.h"

#include <math.h>
#include <stdlib.h>

/* ---- Targets --------------------------------------------------------------------------------- */

crk_status crk_check_stack_name(const char *name, bool whole_file) {
    int64_t number = 0;
    if (crk_quote_for(name, whole_file) == NULL ||
        (whole_file && crk_split_index(name, &number) > 0)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the name %s cannot be written in a STAR file; choose one with no line "
                        "break, quote or @",
                        name);
    }
    return CRK_OK;
}

static crk_status read_target(const crk_star *star, const crk_star_target *targets, int64_t index,
                              crk_changes *changes) {
    crk_star_target *target = &changes->targets[index];
    const crk_stack *stack = &star->stacks[index];
    const size_t least = CRK_SIZE_THROUGH(crk_star_target, box);
    CRK_TRY(crk_sized_check(targets->size, least, "crk_star_target"));
    CRK_TRY(crk_sized_read(target, sizeof *target,
                           (const char *)targets + (size_t)index * targets->size, targets->size,
                           least, "crk_star_target"));
    if (target->name == NULL || target->name[0] == '\0' || target->box < 0 ||
        !(isfinite(target->pixel_size) && target->pixel_size >= 0) ||
        !(isfinite(target->scale) && target->scale >= 0)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the target for %s needs a name, and a pixel size, scale and box that are "
                        "finite and not negative",
                        stack->name);
    }
    if (!target->premultiplied != !changes->targets[0].premultiplied) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the targets for %s must all be premultiplied, or none",
                        star->path);
    }
    target->scale = target->scale == 0 ? 1 : target->scale;
    target->whole_file |= stack->whole_file;
    if (star->cs != NULL) {
        return CRK_OK;
    }
    CRK_TRY(crk_check_stack_name(target->name, target->whole_file));
    return target->original == NULL || CRK_HAS(star->fields, CRK_FIELD_ORIGINAL_NAME)
               ? CRK_OK
               : crk_check_stack_name(target->original, stack->whole_file);
}

crk_change crk_change_of_row(const crk_changes *changes, const crk_particle *row) {
    const crk_star_target *target = &changes->targets[row->stack];
    return (crk_change){.applies = target->scale != 1 || target->box > 0 || target->pixel_size > 0,
                        .old_pixel_size = row->pixel_size,
                        .pixel_size = target->pixel_size > 0 ? target->pixel_size
                                                             : row->pixel_size / target->scale,
                        .scale = target->scale,
                        .box = target->box,
                        .input = target->input,
                        .output = target->output};
}

/* ---- Size rows ------------------------------------------------------------------------------- */

/* The rows of an optics group, or of the whole table. */
typedef struct {
    const crk_particle *first;
    const crk_particle *other_size, *other_box; /* a row that ends up unlike the first, or NULL */
} members;

static int64_t new_box(const crk_changes *changes, const crk_particle *row) {
    return changes->targets[row->stack].box > 0 ? changes->targets[row->stack].box : row->box;
}

static void add_member(members *self, const crk_changes *changes, const crk_particle *row) {
    self->first = self->first == NULL ? row : self->first;
    const crk_change first = crk_change_of_row(changes, self->first);
    const crk_change own = crk_change_of_row(changes, row);
    if ((first.applies || own.applies) &&
        !(fabs(own.pixel_size - first.pixel_size) <= CRK_SAME_PIXEL_SIZE * first.pixel_size)) {
        self->other_size = row;
    }
    if ((first.applies || own.applies) && new_box(changes, row) != new_box(changes, self->first)) {
        self->other_box = row;
    }
}

/* Refuses rows that would need two values where their size row has room for one. */
static crk_status change_of_members(const crk_star *star, const crk_changes *changes,
                                    const crk_size_row *size_row, members rows,
                                    crk_change *change) {
    const crk_particle *other = rows.other_size != NULL && crk_group_pixel_size(size_row) > 0
                                    ? rows.other_size
                                : size_row->values.of[CRK_FIELD_BOX] > 0 ? rows.other_box
                                                                         : NULL;
    *change = crk_change_of_row(changes, rows.first);
    if (other == NULL) {
        change->pixel_size = rows.other_size == NULL ? change->pixel_size : 0;
        change->box = rows.other_box == NULL ? change->box : 0;
        return rows.other_size == NULL
                   ? CRK_OK
                   : crk_note(
                         star->warnings,
                         "%s, line %" PRId64 ": no pixel size can be given here, as %s and %s "
                         "differ in theirs; put them in separate optics groups, or give --angpix",
                         star->path, size_row->line, star->stacks[rows.first->stack].name,
                         star->stacks[rows.other_size->stack].name);
    }
    char holder[32] = "the whole table";
    if (size_row->number >= 0) {
        (void)snprintf(holder, sizeof holder, "optics group %d", size_row->number);
    }
    return CRK_FAIL(
        CRK_ERROR_FORMAT,
        "%s, line %" PRId64 ": %s would have %s at %g A in a box of %" PRId64
        ", and %s at %g A in a box of %" PRId64 "; put the stacks in separate optics groups",
        star->path, size_row->line, holder, changes->targets[rows.first->stack].name,
        change->pixel_size, new_box(changes, rows.first), changes->targets[other->stack].name,
        crk_change_of_row(changes, other).pixel_size, new_box(changes, other));
}

/* relion_refine takes its model's box and pixel size from the first group, even if a subset has
 * left that with no rows. So such a group follows the first row's if the two were alike, and
 * otherwise goes when the box changes, as no values would be true of it. */
static crk_status change_empty_group(const crk_star *star, const crk_changes *changes,
                                     const crk_size_row *group, crk_change *change) {
    const crk_particle *lead = star->rows;
    const double size = crk_group_pixel_size(group);
    *change = crk_change_of_row(changes, lead);
    if (group->pairs || (size == lead->pixel_size &&
                         crk_whole_value(&group->values, CRK_FIELD_BOX, 0) == lead->box)) {
        return CRK_OK;
    }
    *change = (crk_change){.dropped = change->scale != 1 || change->box > 0, .pixel_size = size};
    return change->dropped ? crk_note(star->warnings,
                                      "%s: optics group %d has no rows, and is left out so that "
                                      "RELION cannot take its old box",
                                      star->path, group->number)
                           : CRK_OK;
}

/* `by_group` has an entry for each size row. */
static crk_status plan_size_rows(crk_changes *changes, const crk_star *star, members *by_group) {
    members all = {NULL, NULL, NULL};
    for (const crk_particle *row = star->rows; row < star->rows + star->row_count; row++) {
        add_member(&all, changes, row);
        if (star->group_count > 0) {
            add_member(&by_group[crk_star_group(star, row->group) - star->size_rows], changes, row);
        }
    }
    for (int64_t i = 0; all.first != NULL && i < star->size_row_count; i++) {
        const crk_size_row *size_row = &star->size_rows[i];
        const crk_size_row *group = crk_star_group(star, size_row->number);
        const members rows = group == NULL ? all : by_group[group - star->size_rows];
        CRK_TRY(rows.first != NULL
                    ? change_of_members(star, changes, size_row, rows, &changes->size_rows[i])
                    : change_empty_group(star, changes, size_row, &changes->size_rows[i]));
    }
    return CRK_OK;
}

/* ---- Columns that are added ------------------------------------------------------------------ */

/* RELION reads _rlnImagePixelSize in an optics group, and without groups only the old pair. */
static void choose_columns(crk_changes *changes, const crk_star *star) {
    bool applies = false, originals = star->name_field == CRK_FIELD_NAME;
    for (int64_t i = 0; i < star->stack_count; i++) {
        applies |= crk_change_of_row(changes, crk_first_row(star, &star->stacks[i])).applies;
        originals &= changes->targets[i].original != NULL;
    }
    changes->applies = applies;
    changes->for_rows = originals ? CRK_BIT(CRK_FIELD_ORIGINAL_NAME) : 0;
    bool any_size = false, all_sizes = applies, all_boxes = applies;
    for (int64_t i = 0; i < star->size_row_count; i++) {
        const crk_change *change = &changes->size_rows[i];
        if (star->size_rows[i].is_group && !change->dropped) {
            any_size |= applies && change->pixel_size > 0;
            all_boxes &= change->box > 0 && change->box == change->output.ny;
        }
    }
    for (int64_t i = 0; all_sizes && i < star->row_count; i++) {
        all_sizes = crk_change_of_row(changes, &star->rows[i]).pixel_size > 0;
    }
    changes->for_groups =
        (any_size ? CRK_BIT(CRK_FIELD_PIXEL_SIZE) : 0) | (all_boxes ? CRK_BIT(CRK_FIELD_BOX) : 0);
    if (star->group_count == 0 && star->name_field == CRK_FIELD_NAME && all_sizes) {
        changes->for_rows |= CRK_BIT(CRK_FIELD_DETECTOR_PIXEL) | CRK_BIT(CRK_FIELD_MAGNIFICATION);
    }
    if (changes->targets[0].premultiplied) {
        *(star->group_count > 0 ? &changes->for_groups : &changes->for_rows) |=
            CRK_BIT(CRK_FIELD_PREMULTIPLIED);
    }
}

crk_status crk_changes_plan(crk_changes *changes, const crk_star *star,
                            const crk_star_target *targets) {
    const size_t size_rows = (size_t)star->size_row_count + 1;
    *changes = (crk_changes){.targets = calloc((size_t)star->stack_count, sizeof *targets),
                             .size_rows = calloc(size_rows, sizeof *changes->size_rows)};
    members *by_group = calloc(size_rows, sizeof *by_group);
    crk_status status = changes->targets == NULL || changes->size_rows == NULL || by_group == NULL
                            ? CRK_OUT_OF_MEMORY("the names of stacks")
                            : CRK_OK;
    for (int64_t i = 0; status == CRK_OK && i < star->stack_count; i++) {
        status = read_target(star, targets, i, changes);
    }
    status = status == CRK_OK ? plan_size_rows(changes, star, by_group) : status;
    free(by_group);
    CRK_TRY(status);
    choose_columns(changes, star);
    return crk_check_unchanged(star, changes);
}

void crk_changes_free(crk_changes *changes) {
    for (int64_t i = 0; i < changes->name_count; i++) {
        free(changes->names[i]);
    }
    free(changes->names);
    free(changes->targets);
    free(changes->size_rows);
}
