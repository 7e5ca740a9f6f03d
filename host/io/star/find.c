/* Finds the file that a table's rows name. */
#include "host/io/cs/cs.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* ---- Names that end alike -------------------------------------------------------------------- */

/* cryoSPARC puts this before a path that starts at its table's folder. */
static const char *unmarked(const char *name) {
    return name + (name[0] == '>');
}

/* Compares paths from their ends, and counts the whole parts in which they agree. */
static int compare_ends(const char *a, const char *b, int *parts) {
    size_t i = strlen(a), j = strlen(b);
    for (*parts = 0;; i--, j--) {
        const int left = i == 0 ? 0 : a[i - 1] == '/' ? 1 : 2 + (unsigned char)a[i - 1];
        const int right = j == 0 ? 0 : b[j - 1] == '/' ? 1 : 2 + (unsigned char)b[j - 1];
        *parts += left <= 1 && right <= 1;
        if (left != right || left == 0) {
            return left - right;
        }
    }
}

static int by_ends(const void *left, const void *right) {
    int parts = 0;
    return compare_ends(unmarked((*(crk_stack *const *)left)->name),
                        unmarked((*(crk_stack *const *)right)->name), &parts);
}

/* In that order, the names that end most alike are neighbours. Equal ones are the same file. */
crk_status crk_star_compare_names(crk_star *star) {
    crk_stack **sorted = calloc((size_t)star->stack_count, sizeof(crk_stack *));
    if (sorted == NULL) {
        return CRK_OUT_OF_MEMORY("the names of stacks");
    }
    for (int64_t i = 0; i < star->stack_count; i++) {
        sorted[i] = &star->stacks[i];
    }
    qsort(sorted, (size_t)star->stack_count, sizeof(crk_stack *), by_ends);
    for (int64_t i = 0; i < star->stack_count; i++) {
        for (int step = -1; step <= 1; step += 2) {
            int parts = 0;
            int64_t j = i + step;
            while (j >= 0 && j < star->stack_count &&
                   compare_ends(unmarked(sorted[i]->name), unmarked(sorted[j]->name), &parts) ==
                       0) {
                parts = 0;
                j += step;
            }
            sorted[i]->shared_parts =
                parts > sorted[i]->shared_parts ? parts : sorted[i]->shared_parts;
        }
    }
    free(sorted);
    return CRK_OK;
}

/* ---- The search ------------------------------------------------------------------------------ */

typedef struct {
    const char *table; /* the path of the table, or of a copy of it */
    char *found, *rival;
    crk_notes tried;
    bool ambiguous; /* a match in --stack-dir could as well be another of the table's stacks */
} search;

static bool exists(const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%.*s", (int)crk_path_length(name), name) < PATH_MAX &&
           access(path, F_OK) == 0;
}

bool crk_one_stack(const char *a, const char *b) {
    char first[PATH_MAX], second[PATH_MAX];
    (void)snprintf(first, sizeof first, "%.*s", (int)crk_path_length(a), a);
    (void)snprintf(second, sizeof second, "%.*s", (int)crk_path_length(b), b);
    return strcmp(a, b) == 0 || crk_same_file(first, second);
}

/* Takes over `name`, which is NULL if there was no memory for it. */
static crk_status try_place(search *self, char *name) {
    if (name == NULL) {
        return CRK_OUT_OF_MEMORY("a file name");
    }
    crk_status status = CRK_OK;
    if (!exists(name)) {
        status = crk_note(&self->tried, "%.*s", (int)crk_path_length(name), name);
    } else if (self->found == NULL) {
        self->found = name;
        return CRK_OK;
    } else if (self->rival == NULL && !crk_one_stack(self->found, name)) {
        self->rival = name;
        return CRK_OK;
    }
    free(name);
    return status;
}

static char *in_folder(const char *folder, const char *name) {
    char *path = NULL;
    return asprintf(&path, "%s%s%s", folder, crk_ends_with(folder, "/") ? "" : "/", name) < 0
               ? NULL
               : path;
}

/* Stacks that were moved keep only the end of their path, the longer the likelier. */
static crk_status try_ends(const crk_star *star, const crk_stack *stack, search *self) {
    int parts = 0;
    for (const char *at = strchr(stack->name, '/'); at != NULL; at = strchr(at + 1, '/')) {
        parts++;
    }
    for (const char *at = strchr(stack->name, '/'); at != NULL; at = strchr(at + 1, '/'), parts--) {
        char *name = in_folder(star->stack_dir, at + 1);
        const bool present = name != NULL && exists(name);
        if (name == NULL || (parts > stack->shared_parts && (present || parts == 1))) {
            return try_place(self, name);
        }
        self->ambiguous |= present;
        free(name);
    }
    return CRK_OK;
}

const char *crk_star_anchor(const crk_star *star) {
    return star->cs != NULL ? crk_cs_file_of(star->cs, star->cs->path)->path : star->path;
}

/* An unmarked path starts at the project's folder, which holds the folder of the table's job. */
char *crk_cs_place(const char *table, const char *name) {
    if (name[0] == '>' || name[0] == '/') {
        return crk_path_beside(table, unmarked(name));
    }
    char *from_project = in_folder("..", name);
    char *place = from_project == NULL ? NULL : crk_path_beside(table, from_project);
    free(from_project);
    return place;
}

static crk_status try_places(const crk_star *star, const crk_stack *stack, search *self) {
    const bool marked = unmarked(stack->name) != stack->name && !exists(stack->name);
    const char *name = marked ? unmarked(stack->name) : stack->name;
    const bool has_folder = star->stack_dir != NULL && star->stack_dir[0] != '\0';
    CRK_TRY(has_folder && name[0] != '/' ? try_place(self, in_folder(star->stack_dir, name))
                                         : CRK_OK);
    CRK_TRY(has_folder ? try_ends(star, stack, self) : CRK_OK);
    if (star->cs != NULL) {
        CRK_TRY(try_place(self, crk_cs_place(self->table, stack->name)));
        CRK_TRY(try_place(self, crk_path_beside(self->table, name)));
        return try_place(self, strdup(name));
    }
    CRK_TRY(try_place(self, marked ? crk_path_beside(self->table, name) : strdup(name)));
    return try_place(self, marked ? strdup(name) : crk_path_beside(self->table, name));
}

/* RELION's paths start at the project's folder, which lies somewhere above the STAR file. Returns
 * the length of the nearest such folder that has `name`, or 0. */
static int project_folder(const char *star_path, const char *name) {
    for (int length = (int)strlen(star_path) - 1; length > 0; length--) {
        char path[PATH_MAX];
        if (star_path[length] == '/' &&
            snprintf(path, sizeof path, "%.*s/%s", length, star_path, name) < PATH_MAX &&
            exists(path)) {
            return length;
        }
    }
    return 0;
}

static void describe_missing(const crk_star *star, const crk_stack *stack, int64_t line,
                             const search *self) {
    const char *name = unmarked(stack->name);
    crk_set_error("%s, %s %" PRId64, star->path, crk_line_noun(star), line);
    crk_set_error("%s: cannot find %s; tried", line > 0 ? crk_last_error() : star->path,
                  stack->name);
    crk_set_errno(ENOENT);
    for (size_t i = 0; crk_note_at(&self->tried, i) != NULL; i++) {
        crk_set_error("%s%s %s", crk_last_error(), i > 0 ? " and" : "",
                      crk_note_at(&self->tried, i));
    }
    const int folder = name[0] == '/' ? 0 : project_folder(star->absolute_path, name);
    crk_set_error("%s; %s%s%.*s", crk_last_error(),
                  strchr(name, '\\') != NULL ? "write its paths with / in place of \\"
                  : self->ambiguous
                      ? "the file of that name in --stack-dir could as well be another of the "
                        "table's stacks, so keep the folders that tell them apart"
                  : name[0] == '/' ? "name the folder that now holds it with --stack-dir"
                                   : "run from the project's folder, or name it with --stack-dir",
                  folder > 0 ? " " : "", folder, star->absolute_path);
}

crk_status crk_star_find_stack(const crk_star *star, const crk_stack *stack, int64_t line,
                               char **found, char **rival) {
    search self = {.table = crk_star_anchor(star), .tried = CRK_NO_NOTES};
    crk_status status = try_places(star, stack, &self);
    if (status == CRK_OK && self.found == NULL) {
        describe_missing(star, stack, line, &self);
        status = CRK_ERROR_FILE;
    }
    crk_notes_free(&self.tried);
    *found = self.found;
    *rival = self.rival;
    return status;
}

crk_status crk_star_seek_stack(const crk_star *star, const char *table, const crk_stack *stack,
                               char **found) {
    search self = {.table = table, .tried = CRK_NO_NOTES};
    const crk_status status = try_places(star, stack, &self);
    crk_notes_free(&self.tried);
    free(self.rival);
    *found = self.found;
    return status;
}
