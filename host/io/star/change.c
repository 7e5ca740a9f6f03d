#include "host/io/star/change.h"

#include "common/sized.h"

#include <math.h>
#include <stdlib.h>

/* A pixel size that has only been through a float32 header has not changed. */
#define ROUNDING 1e-6

/* A quote can enclose any text in which it does not come before a blank. */
static bool can_enclose(char quote, const char *text) {
    for (const char *at = strchr(text, quote); at != NULL; at = strchr(at + 1, quote)) {
        if (at[1] != '\0' && (unsigned char)at[1] <= ' ') {
            return false;
        }
    }
    return true;
}

static crk_status choose_quote(const char *name, bool whole_file, char *quote) {
    int64_t number = 0;
    const bool quoted = crk_needs_quotes(name, whole_file);
    *quote = (char)(!quoted ? '\0' : can_enclose('"', name) ? '"' : '\'');
    if (strpbrk(name, "\r\n") != NULL || (quoted && !can_enclose(*quote, name)) ||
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
                        star->stacks[index].name);
    }
    target->scale = target->scale == 0 ? 1 : target->scale;
    return choose_quote(target->name, star->stacks[index].whole_file, &changes->quotes[index]);
}

static crk_change change_from(double pixel_size, int64_t box, const crk_star_target *target) {
    const double size = target->pixel_size > 0 ? target->pixel_size : pixel_size / target->scale;
    return (crk_change){fabs(size - pixel_size) > ROUNDING * size ? size : 0, target->scale,
                        target->box == box ? 0 : target->box};
}

crk_change crk_change_of_row(const crk_changes *changes, const crk_particle *row) {
    return change_from(row->pixel_size, row->box, &changes->targets[row->stack]);
}

static crk_status check_agreement(const crk_star *star, const crk_optics *group,
                                  const crk_star_target *a, const crk_star_target *b) {
    const crk_change first = change_from(group->pixel_size, group->box, a);
    const crk_change second = change_from(group->pixel_size, group->box, b);
    const double sizes[2] = {first.pixel_size > 0 ? first.pixel_size : group->pixel_size,
                             second.pixel_size > 0 ? second.pixel_size : group->pixel_size};
    if ((group->pixel_size == 0 || fabs(sizes[0] - sizes[1]) <= CRK_SAME_PIXEL_SIZE * sizes[0]) &&
        (group->box == 0 || first.box == second.box)) {
        return CRK_OK;
    }
    return CRK_FAIL(CRK_ERROR_FORMAT,
                    "%s: optics group %" PRId64 " would have %s at %g A in a box of %" PRId64
                    ", and %s at %g A in a box of %" PRId64 "; put the stacks in separate groups",
                    star->path, group->number, a->name, sizes[0], a->box > 0 ? a->box : group->box,
                    b->name, sizes[1], b->box > 0 ? b->box : group->box);
}

/* Finds a target for each group that has rows, and checks that the others agree with it. */
static crk_status match_groups(const crk_star *star, const crk_changes *changes,
                               const crk_star_target **chosen) {
    for (int64_t i = 0; i < star->row_count; i++) {
        const crk_optics *group = crk_star_group(star, star->rows[i].group);
        const crk_star_target *target = &changes->targets[star->rows[i].stack];
        const crk_star_target **slot = &chosen[group - star->groups];
        *slot = *slot == NULL ? target : *slot;
        CRK_TRY(check_agreement(star, group, *slot, target));
    }
    return CRK_OK;
}

static crk_status plan_groups(crk_changes *changes, const crk_star *star) {
    const crk_star_target **chosen = calloc((size_t)star->group_count, sizeof(crk_star_target *));
    changes->groups = calloc((size_t)star->group_count, sizeof *changes->groups);
    const crk_status status = chosen == NULL || changes->groups == NULL
                                  ? CRK_OUT_OF_MEMORY("optics groups")
                                  : match_groups(star, changes, chosen);
    /* RELION takes its model's size from the first group even if a subset has left that with no
     * rows. So such a group follows the first row's, if the two were alike. */
    const crk_optics *lead = crk_star_group(star, star->rows[0].group);
    for (int64_t i = 0; status == CRK_OK && i < star->group_count; i++) {
        const crk_optics *group = &star->groups[i];
        const bool alike = group->pixel_size == lead->pixel_size && group->box == lead->box;
        const crk_star_target *target =
            chosen[i] == NULL && alike ? chosen[lead - star->groups] : chosen[i];
        changes->groups[i] = target == NULL ? (crk_change){.scale = 1}
                                            : change_from(group->pixel_size, group->box, target);
    }
    free(chosen);
    return status;
}

crk_status crk_changes_plan(crk_changes *changes, const crk_star *star,
                            const crk_star_target *targets) {
    *changes = (crk_changes){.targets = calloc((size_t)star->stack_count, sizeof *targets),
                             .quotes = calloc((size_t)star->stack_count, 1)};
    if (changes->targets == NULL || changes->quotes == NULL) {
        return CRK_OUT_OF_MEMORY("the names of stacks");
    }
    for (int64_t i = 0; i < star->stack_count; i++) {
        CRK_TRY(read_target(star, targets, i, changes));
    }
    return star->group_count > 0 ? plan_groups(changes, star) : CRK_OK;
}

void crk_changes_free(crk_changes *changes) {
    free(changes->targets);
    free(changes->quotes);
    free(changes->groups);
}
