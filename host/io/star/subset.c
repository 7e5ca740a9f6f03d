/* Plans the copy of some of a table's rows. Their images stay where they are, so a copy in another
 * folder may need other paths to them. */
#include "host/io/star/change.h"

#include <stdlib.h>

static bool has_kept_row(const crk_star *star, const crk_stack *stack, const uint8_t *keep) {
    for (int64_t i = 0; i < stack->count; i++) {
        if (keep[star->order[stack->first + i]]) {
            return true;
        }
    }
    return false;
}

/* Leaves *name NULL if the old one will do: it leads to the same file from both tables, as RELION's
 * paths from the project's folder do, or it led nowhere before. */
static crk_status rename_stack(const crk_star *star, const crk_stack *stack, const char *path,
                               char **name) {
    char *before = NULL, *after = NULL;
    crk_status status = crk_star_seek_stack(star, star->path, stack, &before);
    status = status == CRK_OK ? crk_star_seek_stack(star, path, stack, &after) : status;
    if (status == CRK_OK && before != NULL && (after == NULL || !crk_one_stack(before, after))) {
        status = crk_path_from(path, before, stack->name[0] == '>' ? ">" : "", name);
        status = status == CRK_OK ? crk_check_stack_name(*name, stack->whole_file) : status;
        status = status == CRK_OK
                     ? crk_note(star->warnings,
                                "the stacks of %s were found from its own folder, so the image "
                                "names in %s now start from the output's folder; to keep them as "
                                "they were, write it beside the input",
                                star->path, path)
                     : status;
    }
    free(before);
    free(after);
    return status;
}

/* A cryoSPARC table gets marked paths, which hold wherever the project is. A stack that is missing
 * is taken to be where cryoSPARC would look, and an absolute path stays unless it is out of date.
 */
static crk_status rename_cs_stack(const crk_star *star, const crk_stack *stack, const char *path,
                                  char **name) {
    char *found = NULL;
    crk_status status = crk_star_seek_stack(star, crk_star_anchor(star), stack, &found);
    if (status == CRK_OK && found == NULL) {
        found = crk_cs_place(crk_star_anchor(star), stack->name);
        status = found == NULL ? CRK_OUT_OF_MEMORY("a file name") : CRK_OK;
    }
    if (status == CRK_OK && (found[0] != '/' || strcmp(found, stack->name) != 0)) {
        status = crk_path_from(path, found, ">", name);
    }
    free(found);
    return status;
}

crk_status crk_changes_plan_subset(crk_changes *changes, const crk_star *star, const uint8_t *keep,
                                   const char *path) {
    *changes = (crk_changes){
        .keep = keep,
        .targets = calloc((size_t)star->stack_count, sizeof *changes->targets),
        .size_rows = calloc((size_t)star->size_row_count + 1, sizeof *changes->size_rows),
        .names = calloc((size_t)star->stack_count, sizeof(char *))};
    if (changes->targets == NULL || changes->size_rows == NULL || changes->names == NULL) {
        return CRK_OUT_OF_MEMORY("the names of stacks");
    }
    changes->name_count = star->stack_count;
    bool any = false;
    for (int64_t i = 0; i < star->stack_count; i++) {
        const crk_stack *stack = &star->stacks[i];
        if (has_kept_row(star, stack, keep)) {
            any = true;
            CRK_TRY((star->cs != NULL ? rename_cs_stack : rename_stack)(star, stack, path,
                                                                        &changes->names[i]));
        }
        changes->targets[i] = (crk_star_target){.name = changes->names[i], .scale = 1};
    }
    return any ? CRK_OK
               : CRK_FAIL(CRK_ERROR_ARGUMENT,
                          "%s would have none of the %" PRId64 " rows of %s, and other programs "
                          "cannot read an empty table; keep at least one",
                          path, star->row_count, star->path);
}
