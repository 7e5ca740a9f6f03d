/* The runs that share one output, whether shards or a run and its resumption, may each have other
 * threads or hardware, and must still make one choice for `--backend auto`. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/output/targets.h"
#include "cli/output/temporary.h"

static char *path_of_note(const char *star) {
    const char *name = file_name(star);
    return format_text("%.*s.backend-%s", (int)(name - star), star, name);
}

static bool finished_any(targets *self, crk_backend backend) {
    label_targets(self, backend);
    for (int64_t i = 0; i < self->count; i++) {
        if (finished_path(&self->files[i])) {
            return true;
        }
    }
    return false;
}

static bool can_follow(crk_backend backend, const char *source, const char *way_out) {
    int32_t count = 0;
    return backend != CRK_BACKEND_CUDA || crk_device_count(&count) == CRK_OK ||
           FAIL("%s was begun on a GPU, which cannot be used here (%s); run where there is one, or "
                "%s",
                source, crk_last_error(), way_out);
}

/* The note is a symbolic link to the back end's name: it comes into being together with that text,
 * and for only one of the shards that try at once, on network file systems too. */
static bool settle_by_note(const char *star, crk_backend *backend) {
    char *note = path_of_note(star);
    char name[sizeof "cuda"] = "";
    bool ok = symlink(crk_backend_name(*backend), note) == 0 || errno == EEXIST ||
              FAIL("cannot make %s: %s; give all shards the same --backend instead", note,
                   strerror(errno));
    if (ok && readlink(note, name, sizeof name - 1) > 0) {
        const bool gpu = strcmp(name, crk_backend_name(CRK_BACKEND_CUDA)) == 0;
        *backend = gpu ? CRK_BACKEND_CUDA : CRK_BACKEND_CPU;
        ok = can_follow(*backend, star, "give all shards --backend cpu");
    }
    free(note);
    return ok;
}

bool follow_other_runs(targets *self, crk_backend *backend) {
    const settings *chosen = self->job->chosen;
    const bool sharded = chosen->shard.count > 0;
    if (chosen->backend != CRK_BACKEND_AUTO || !(sharded || chosen->resume)) {
        return true;
    }
    if (finished_any(self, CRK_BACKEND_CPU)) {
        *backend = CRK_BACKEND_CPU;
        return true;
    }
    if (finished_any(self, CRK_BACKEND_CUDA)) {
        *backend = CRK_BACKEND_CUDA;
        return can_follow(*backend, chosen->output, "redo all of it with --backend cpu");
    }
    return !sharded || (make_folders(chosen->output, SHARED_FOLDERS) &&
                        settle_by_note(chosen->output, backend));
}

void remove_backend_note(const targets *self) {
    char *note = path_of_note(self->job->chosen->output);
    unlink(note);
    free(note);
}
