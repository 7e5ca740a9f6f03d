/* The STAR output. At no moment does a STAR file stand beside stacks of another run. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output/targets.h"
#include "cli/output/temporary.h"

static bool write_star(const targets *self, crk_output *output) {
    const settings *chosen = self->job->chosen;
    crk_star_target *changes = allocate((size_t)self->count, sizeof *changes);
    for (int64_t i = 0; i < self->count; i++) {
        const stack *input = &self->job->stacks[i];
        changes[i] = crk_star_target_of(self->files[i].path);
        changes[i].scale = input->recipe->scale;
        changes[i].pixel_size = chosen->angpix.value / input->recipe->scale;
        changes[i].box = chosen->resize || chosen->window ? input->recipe->output.nx : 0;
    }
    const bool ok =
        succeeded(crk_star_write(self->job->star, changes, (size_t)self->count, output));
    free(changes);
    return ok;
}

bool make_folders(const char *path) {
    bool ok = true;
    for (int end = 1; ok && path[end]; end++) {
        if (path[end] == '/') {
            char *folder = format_text("%.*s", end, path);
            ok = access(folder, F_OK) == 0 || mkdir(folder, ACCESSPERMS) == 0 || errno == EEXIST ||
                 FAIL("cannot make the folder %s: %s", folder, strerror(errno));
            free(folder);
        }
    }
    return ok;
}

bool prepare_star(const targets *self) {
    const char *path = self->job->chosen->output;
    return write_star(self, NULL) && make_folders(path) && can_create(path);
}

/* Two shards that end together may both do this, so a file may have been moved already. */
static bool put_in_place(const targets *self) {
    const char *star = self->job->chosen->output;
    bool star_removed = false;
    for (int64_t i = 0; i < self->count; i++) {
        const target *file = &self->files[i];
        if (file->found == file->path) {
            unlink(file->waiting_path); /* of a run that was given up, if any */
            continue;
        }
        if (!star_removed && unlink(star) != 0 && errno != ENOENT) {
            return FAIL("cannot replace %s: %s", star, strerror(errno));
        }
        star_removed = true;
        if (rename(file->waiting_path, file->path) != 0) {
            const char *cause = strerror(errno);
            if (finished_path(file) != file->path) {
                return FAIL("cannot rename %s to %s: %s", file->waiting_path, file->path, cause);
            }
        }
    }
    return true;
}

bool publish_star(const targets *self) {
    crk_output *star = NULL;
    /* A full disk must show before the earlier output is touched. */
    bool ok = create_output(&star, self->job->chosen->output) && write_star(self, star) &&
              flush_output(star, self->job->chosen->output);
    delay_signals();
    ok = ok && put_in_place(self) && succeeded(crk_output_commit(star));
    if (ok) {
        remove_backend_note(self);
    }
    allow_signals();
    close_output(star);
    return ok;
}

/* Without this, shards that disagree would each end well and wait for the others for ever. */
static void warn_of_strangers(const targets *self) {
    /* Beside a STAR file, the stacks that are in place are the earlier output's. */
    const bool replacing = access(self->job->chosen->output, F_OK) == 0;
    for (int64_t i = 0; i < self->count; i++) {
        const target *file = &self->files[i];
        const char *path = replacing ? file->waiting_path : file->path;
        if (!file->found && access(path, F_OK) == 0 && !finished_path(file)) {
            print_warning("%s was made with other settings, inputs or another back end, so it does "
                          "not count as finished; give all shards the same flags and --backend",
                          path);
            return;
        }
    }
}

int64_t count_missing(const targets *self) {
    int64_t missing = 0;
    for (target *file = self->files; file < self->files + self->count; file++) {
        file->found = finished_path(file);
        missing += !file->found;
    }
    warn_of_strangers(self);
    return missing;
}
