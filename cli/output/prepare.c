/* Whatever would stop an output from being written should show before the work, not after it. */
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/limits.h"
#include "cli/output/targets.h"
#include "cli/output/temporary.h"

/* ---- What a killed run left ------------------------------------------------------------------ */

/* `folders` maps each folder to the set of names in it. A temporary file lies beside the file that
 * `path` leads to, and release 1.0 also named it after the waiting file. */
static void add_names(json_t *folders, const char *path) {
    char *waiting = crk_waiting_path(path);
    if (!waiting) {
        return;
    }
    char *folder = path_beside(waiting, ".");
    if (!json_object_get(folders, folder)) {
        json_object_set_new_nocheck(folders, folder, needed(json_object()));
    }
    json_t *names = json_object_get(folders, folder);
    json_object_set_new_nocheck(names, file_name(waiting), json_true());
    json_object_set_new_nocheck(names, strchr(file_name(waiting), '-') + 1, json_true());
    free(folder);
    free(waiting);
}

static void remove_from(const char *folder, const json_t *names, const char *suffix) {
    DIR *listing = opendir(folder);
    for (const struct dirent *item; listing && (item = readdir(listing));) {
        const int stem = (int)strlen(item->d_name) - (int)strlen(suffix);
        if (stem > 0 && fnmatch(suffix, item->d_name + stem, 0) == 0 &&
            json_object_get(names, phrase_of("%.*s", stem, item->d_name).text)) {
            unlinkat(dirfd(listing), item->d_name, 0);
        }
    }
    if (listing) {
        closedir(listing);
    }
}

/* `suffix` is a pattern of the library's names. */
static void remove_leftovers(const targets *self, const char *suffix, bool of_all_shards) {
    json_t *folders = needed(json_object());
    for (int64_t i = 0; i < self->count; i++) {
        if (of_all_shards || in_this_shard(self->job, &self->job->stacks[i])) {
            add_names(folders, self->files[i].path);
        }
    }
    if (self->to_star && of_all_shards) {
        add_names(folders, self->job->chosen->output);
    }
    if (self->group_path && of_all_shards) {
        add_names(folders, self->group_path);
    }
    const char *folder = NULL;
    json_t *names = NULL;
    json_object_foreach(folders, folder, names) {
        remove_from(folder, names, suffix);
    }
    json_decref(folders);
}

void remove_earlier_files(const targets *self) {
    remove_leftovers(self, ".????????????.earlier", true);
}

/* ---- Room and permission --------------------------------------------------------------------- */

static int64_t size_of(const char *path) {
    struct stat status;
    return path && stat(path, &status) == 0 ? status.st_size : 0;
}

/* Only a waiting stack frees space, as an earlier output stays until the new one is whole. */
static bool check_target(const targets *self, int64_t index, disk_budget *budget) {
    const job *whole = self->job;
    const stack *input = &whole->stacks[index];
    const target *file = &self->files[index];
    const char *kept = whole->chosen->resume ? finished_path(file) : NULL;
    struct stat status;
    if (self->to_star && kept != file->path && lstat(file->path, &status) == 0 &&
        !can_create(file->path)) {
        return false;
    }
    const int64_t bytes =
        stored_bytes(input->recipe->output, self->merges ? whole->images : input->images,
                     whole->chosen->float16);
    return kept || budget_file(budget, file->path, bytes, size_of(file->waiting_path));
}

static bool check_room(const targets *self) {
    const job *whole = self->job;
    const char *output = whole->chosen->output;
    disk_budget budget = {NULL};
    const int64_t table_bytes = whole->table.status.st_size + whole->passthrough.status.st_size;
    bool ok = !self->to_star || budget_file(&budget, output, table_bytes, 0);
    for (int64_t i = 0; ok && i < self->count; i++) {
        ok = !in_this_shard(whole, &whole->stacks[i]) || check_target(self, i, &budget);
    }
    return fits_on_disk(&budget, output) && ok;
}

/* RELION takes these for the start of a format, and @ in the name of a volume for a number. */
static void warn_of_path(const targets *self) {
    const char *output = self->job->chosen->output;
    const char *path = self->files->path;
    const bool numbered = self->to_star && !self->job->stacks->whole_file;
    const char *special = strpbrk(path, numbered ? ":%#" : ":%#@");
    if (special && !self->group_path) {
        print_warning("RELION cannot read %s%s, as it gives the '%c' in a path a meaning; choose a "
                      "name and folder without one",
                      self->to_star ? "the stacks of " : "", output, *special);
    }
}

bool prepare_outputs(const targets *self) {
    const settings *chosen = self->job->chosen;
    if (chosen->resume) {
        /* Other shards may be writing the other stacks, and the STAR file. */
        remove_leftovers(self, ".????????????.partial", chosen->shard.count == 0);
    }
    warn_of_path(self);
    const folder_use use = chosen->shard.count > 0 ? SHARED_FOLDERS : OWN_FOLDERS;
    return check_room(self) &&
           (!self->to_star || (make_folders(chosen->output, use) && can_create(chosen->output) &&
                               (!(chosen->report || chosen->preview) || check_collisions(self)))) &&
           (!self->group_path || can_create(self->group_path)) &&
           (!chosen->report || can_create(chosen->report)) &&
           (!chosen->preview || can_create(chosen->preview));
}
