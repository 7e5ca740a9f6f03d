/* The user never types the names of a STAR output's stacks, so a file that has one of them is
 * replaced only if it belongs to that very output. */
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/output/targets.h"

/* Both map stacks to a table that lists them. A stack goes by its identity if the table's path to
 * it leads anywhere from here, and otherwise by its name. */
typedef struct listings {
    json_t *own;       /* of the table that the output would replace; NULL until it is needed */
    json_t *by_folder; /* of the other tables in each folder */
} listings;

/* A table that cannot be read lists nothing. */
static void add_table(json_t *stacks, const char *path) {
    crk_star *table = NULL;
    crk_star_stack named = {.size = sizeof named};
    json_t *owner = needed(json_string_nocheck(path));
    (void)crk_star_open(&table, path, NULL);
    for (int64_t i = 0; table && crk_star_get_stack(table, i, &named) == CRK_OK; i++) {
        struct stat status;
        json_object_set_nocheck(stacks,
                                stat(named.name, &status) == 0
                                    ? identity_of(&status).text
                                    : file_name(named.name + (named.name[0] == '>')),
                                owner);
    }
    json_decref(owner);
    crk_star_close(table);
}

/* NULL if there is none. */
static const char *table_that_lists(const json_t *stacks, const char *path) {
    struct stat status;
    const json_t *table =
        stat(path, &status) == 0 ? json_object_get(stacks, identity_of(&status).text) : NULL;
    return json_string_value(table ? table : json_object_get(stacks, file_name(path)));
}

static bool own_table_lists(listings *tables, const char *output, const target *file) {
    if (!tables->own) {
        tables->own = needed(json_object());
        add_table(tables->own, output);
    }
    return table_that_lists(tables->own, file->path) != NULL;
}

/* Another table in the folder where the file really is, such as the output itself after the user
 * renamed it to keep it. The input is left out, as its stacks are known to be others. */
static const char *neighbour_that_lists(listings *tables, const settings *chosen,
                                        const target *file) {
    char *folder = path_beside(file->waiting_path, ".");
    json_t *stacks = json_object_get(tables->by_folder, folder);
    DIR *listing = stacks ? NULL : opendir(folder);
    if (!stacks) {
        stacks = needed(json_object());
        json_object_set_new_nocheck(tables->by_folder, folder, stacks);
    }
    for (const struct dirent *item; listing && (item = readdir(listing));) {
        char *path = path_beside(file->waiting_path, item->d_name);
        if (crk_names_table(path) && !crk_same_file(path, chosen->output) &&
            !crk_same_file(path, chosen->input)) {
            add_table(stacks, path);
        }
        free(path);
    }
    if (listing) {
        closedir(listing);
    }
    free(folder);
    return table_that_lists(stacks, file->path);
}

static bool refuse(const targets *self, const char *path, const char *holder, const char *table) {
    return FAIL("%s would need the name %s, which belongs to %s%s; move that, or choose another "
                "name or folder",
                self->job->chosen->output, path, holder, table);
}

static bool check_provenance(const targets *self, const char *path, provenance found) {
    static const char *const strangers[] = {
        [FROM_ELSEWHERE] = "a file that cryokern did not write, or cannot read",
        [FROM_NAMED_OUTPUT] = "a file that cryokern wrote under a name that it was given",
        [FROM_OTHER_TABLE] = "a stack of another STAR file",
        [FROM_OWN_TABLE] = NULL};
    return !strangers[found.kind] || refuse(self, path, strangers[found.kind], "");
}

static bool is_link(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

/* A stack with this job's fingerprint would get the same pixels again. Release 1.0 did not record
 * whose any other is, and a link may lead to the stack of a table of the same name, so for those
 * two another table's claim is enough. Otherwise that table is a copy or a subset of the output. */
static bool check_owner(targets *self, listings *tables, int64_t index) {
    const settings *chosen = self->job->chosen;
    const target *file = &self->files[index];
    const provenance found = read_provenance(self, file->path);
    if (!check_provenance(self, file->waiting_path, read_provenance(self, file->waiting_path)) ||
        !check_provenance(self, file->path, found)) {
        return false;
    }
    if (found.kind == NO_FILE || is_own_fingerprint(self, index, found.fingerprint)) {
        return true;
    }
    const char *neighbour = neighbour_that_lists(tables, chosen, file);
    if (!neighbour) {
        return found.kind == FROM_OWN_TABLE || own_table_lists(tables, chosen->output, file) ||
               refuse(self, file->path, "a file that another job wrote", "");
    }
    if (found.kind != FROM_OWN_TABLE || is_link(file->path) ||
        !own_table_lists(tables, chosen->output, file)) {
        return refuse(self, file->path, "a stack of ", neighbour);
    }
    print_warning("%s lists stacks of %s, which this run replaces; make that table again from the "
                  "new one, or to keep it stop now and choose another name",
                  neighbour, chosen->output);
    return true;
}

bool check_owners(targets *self) {
    listings tables = {NULL, needed(json_object())};
    bool ok = true;
    for (int64_t i = 0; ok && i < self->count; i++) {
        ok = check_owner(self, &tables, i);
    }
    json_decref(tables.own);
    json_decref(tables.by_folder);
    return ok;
}

bool check_still_ours(const targets *self, const target *file) {
    return check_provenance(self, file->path, read_provenance(self, file->path));
}
