/* Commits several outputs as one. Each file that is replaced is first moved aside, so that a
 * failure can put everything back. */
#include "host/io/file/output.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Where the finished file is until it is placed. */
static const char *source_of(const crk_output *output) {
    return output->file.owned ? output->file.temporary : output->waiting;
}

/* Of processes that would commit the same waiting files, only one can move the first of them. That
 * one is placed last, so that the set looks incomplete to the others until it is all in place. */
static crk_status claim(crk_output *output) {
    if (rename(output->waiting, output->file.temporary) == 0) {
        output->file.owned = true;
        return CRK_OK;
    }
    return errno == ENOENT
               ? CRK_FAIL(CRK_ERROR_UNFINISHED,
                          "%s is gone, or another run is committing it; run again", output->waiting)
               : CRK_FILE_FAILURE("rename", output->waiting);
}

static crk_status move_aside(crk_output *output) {
    CRK_TRY(crk_staged_sibling(&output->file, "earlier", &output->earlier));
    if (rename(output->file.target, output->earlier) == 0) {
        return CRK_OK;
    }
    const crk_status status =
        errno == ENOENT ? CRK_OK : CRK_FILE_FAILURE("replace", output->file.path);
    free(output->earlier);
    output->earlier = NULL;
    return status;
}

static crk_status place(crk_output *output) {
    output->placed = rename(source_of(output), output->file.target) == 0;
    return output->placed ? CRK_OK
                          : CRK_FILE_FAILURE("rename the finished output to", output->file.path);
}

static bool share_folder(const crk_staged *a, const crk_staged *b) {
    const ptrdiff_t length = basename(a->target) - a->target;
    return length == basename(b->target) - b->target &&
           memcmp(a->target, b->target, (size_t)length) == 0;
}

/* Waiting files take the names of those that the last output's earlier version describes, so that
 * version goes before any of them comes. */
static crk_status place_all(crk_output *const *outputs, size_t count, crk_output *first_waiting) {
    crk_output *last = outputs[count - 1];
    if (first_waiting != NULL) {
        CRK_TRY(claim(first_waiting));
        CRK_TRY(move_aside(last));
        crk_staged_flush_folder(&last->file);
    }
    for (size_t i = count - 1; i-- > 0;) {
        CRK_TRY(move_aside(outputs[i]));
        CRK_TRY(place(outputs[i]));
        if (i == 0 || !share_folder(&outputs[i]->file, &outputs[i - 1]->file)) {
            crk_staged_flush_folder(&outputs[i]->file);
        }
    }
    CRK_TRY(place(last));
    crk_staged_flush_folder(&last->file);
    return CRK_OK;
}

/* Returns whether the target is as it was before. */
static bool put_back(crk_output *output) {
    const char *target = output->file.target;
    const bool cleared = !output->placed || rename(target, source_of(output)) == 0;
    output->placed = false;
    if (output->waiting != NULL && output->file.owned &&
        rename(output->file.temporary, output->waiting) == 0) {
        output->file.owned = false;
    }
    return output->earlier == NULL ? cleared : rename(output->earlier, target) == 0;
}

/* The last file's earlier version comes back only beside all of those that it describes. */
static void roll_back(crk_output *const *outputs, size_t count) {
    bool whole = true;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count || whole) {
            whole &= put_back(outputs[i]);
        }
    }
    if (!whole) {
        crk_set_error("%s; nor could the earlier files be put back, so they are kept as "
                      "NAME.*.earlier",
                      crk_last_error());
    }
}

static crk_status commit_each(crk_output *const *outputs, size_t count) {
    crk_output *first_waiting = NULL;
    for (size_t i = count; i-- > 0;) {
        CRK_TRY(crk_output_seal(outputs[i]));
        CRK_TRY(crk_staged_succeed(&outputs[i]->file, source_of(outputs[i])));
        first_waiting = outputs[i]->waiting != NULL ? outputs[i] : first_waiting;
    }
    const crk_status status = count == 0 ? CRK_OK : place_all(outputs, count, first_waiting);
    if (status != CRK_OK) {
        roll_back(outputs, count);
    }
    for (size_t i = 0; i < count; i++) {
        crk_output *output = outputs[i];
        if (status == CRK_OK) {
            output->spent = true;
            output->file.owned = false;
            (void)(output->earlier != NULL && unlink(output->earlier));
        }
        free(output->earlier);
        output->earlier = NULL;
    }
    return status;
}

static crk_status make_companion(const crk_output *of, crk_output *const *outputs, size_t count,
                                 crk_output **made) {
    for (size_t i = 0; i < count; i++) {
        if (crk_same_file(of->companion_path, outputs[i]->file.target)) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "%s needs the name %s, which another output has; choose another",
                            of->file.path, of->companion_path);
        }
    }
    CRK_TRY(crk_output_create(made, of->companion_path));
    (void)fputs(of->companion_text, (*made)->stream);
    return CRK_OK;
}

/* The companions go first in the list, so that the caller's last output is still the last. They are
 * made only now, so that a program which is ended before its commit has none to remove. */
crk_status crk_output_commit_all(crk_output *const *outputs, size_t count) {
    CRK_REQUIRE(outputs != NULL || count == 0);
    for (size_t i = 0; i < count; i++) {
        CRK_REQUIRE(outputs[i] != NULL);
    }
    crk_output **all = calloc(2 * count + 1, sizeof(crk_output *));
    if (all == NULL) {
        return CRK_OUT_OF_MEMORY("a list of outputs");
    }
    size_t companions = 0;
    crk_status status = CRK_OK;
    for (size_t i = 0; status == CRK_OK && i < count; i++) {
        if (outputs[i]->companion_path != NULL && !outputs[i]->spoilt) {
            status = make_companion(outputs[i], outputs, count, &all[companions++]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        all[companions + i] = outputs[i];
    }
    status = status == CRK_OK ? commit_each(all, companions + count) : status;
    while (companions > 0) {
        crk_output_close(all[--companions]);
    }
    free(all);
    return status;
}

crk_status crk_output_commit(crk_output *output) {
    CRK_REQUIRE(output != NULL);
    return crk_output_commit_all(&output, 1);
}
