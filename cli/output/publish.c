/* Puts the finished outputs in place. At no moment does a STAR file stand beside stacks of another
 * run, and a failure leaves the earlier output whole. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/output/targets.h"
#include "cli/output/temporary.h"

/* A table is given a header's pixel size, unless that is only a placeholder. */
static crk_star_target change_of(const settings *chosen, const stack *input, const target *file) {
    const recipe *steps = input->recipe;
    const bool reboxed = chosen->resize || chosen->window;
    const bool from_header = input->file.pixel_source == CRK_PIXEL_SIZE_HEADER &&
                             !(input->file.flags & CRK_FILE_PLACEHOLDER_PIXEL);
    crk_star_target change = crk_star_target_of(file->path);
    change.scale = steps->scale;
    change.pixel_size =
        (reboxed && from_header ? input->file.pixel_size : chosen->angpix.value) / steps->scale;
    change.box = reboxed ? steps->output.nx : 0;
    change.input = steps->input;
    change.output = steps->output;
    change.original = steps->extracts ? NULL : input->source.path;
    change.premultiplied = chosen->premultiply_ctf;
    change.inverted = chosen->invert;
    change.whole_file = input->whole_file;
    return change;
}

bool write_star(const targets *self, crk_output *output) {
    const job *input = self->job;
    crk_star_target *changes = allocate((size_t)self->count, sizeof *changes);
    for (int64_t i = 0; i < self->count; i++) {
        changes[i] = change_of(input->chosen, &input->stacks[i], &self->files[i]);
    }
    const bool ok = succeeded(crk_star_write(input->star, changes, (size_t)self->count, output));
    free(changes);
    if (ok) {
        print_star_warnings(input->star);
    }
    return ok;
}

/* The user may hold this lock too, with flock(1), so the wait has an end, after which no more are
 * made. */
int lock_folder(const targets *self, bool shared) {
    enum { PAUSE_MICROSECONDS = 2000, PATIENCE_SECONDS = 30 };
    static _Atomic bool given_up;
    char *folder = path_beside(self->job->chosen->output, ".");
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const double started = seconds_now();
    while (flock(descriptor, (shared ? LOCK_SH : LOCK_EX) | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           !given_up) {
        usleep(PAUSE_MICROSECONDS);
        given_up |= seconds_now() - started > PATIENCE_SECONDS;
    }
    free(folder);
    return descriptor;
}

bool store_stack(const targets *self, const stack *input) {
    target *file = &self->files[input->index];
    crk_output *finished = NULL;
    bool ok = finish_writer(file->writer, &finished) && check_unchanged(&input->source);
    const int lock = lock_folder(self, true);
    const bool waits =
        access(self->job->chosen->output, F_OK) == 0 || access(file->path, F_OK) == 0;
    ok = ok && succeeded(waits ? crk_output_leave_waiting(finished) : crk_output_commit(finished));
    close(lock);
    crk_output_close(finished);
    close_writer(file->writer);
    file->writer = NULL;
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

/* Appends the stacks that wait, and then the STAR file. */
static bool add_star(const targets *self, crk_output **outputs, size_t *count) {
    bool ok = true;
    for (const target *file = self->files; ok && file < self->files + self->count; file++) {
        if (file->found != file->path) {
            ok = check_still_ours(self, file) &&
                 succeeded(crk_output_open_waiting(&outputs[(*count)++], file->path));
        }
    }
    crk_output **table = &outputs[(*count)++];
    return ok && create_output(table, self->job->chosen->output) && write_star(self, *table);
}

static void tidy_up(const targets *self) {
    for (const target *file = self->files; file < self->files + self->count; file++) {
        if (file->found == file->path) {
            unlink(file->waiting_path); /* of a run that was given up, if any */
        }
    }
    if (self->job->chosen->resume) {
        remove_earlier_files(self);
    }
    remove_backend_note(self);
}

/* Of two shards that end together on different machines, one commits the stacks and the other only
 * its own files. */
bool publish(const targets *self, crk_output *const *others, size_t other_count, bool with_star) {
    crk_output **outputs = allocate(other_count + (size_t)self->count + 1, sizeof(crk_output *));
    size_t count = 0;
    for (size_t i = 0; i < other_count; i++) {
        outputs[count] = others[i];
        count += others[i] != NULL;
    }
    const size_t own_count = count;
    bool ok = (!with_star || add_star(self, outputs, &count)) && check_inputs(self->job);
    delay_signals();
    const crk_status status = ok ? crk_output_commit_all(outputs, count) : CRK_OK;
    const bool outrun = status == CRK_ERROR_UNFINISHED && self->job->chosen->shard.count > 0;
    ok = ok && succeeded(outrun ? crk_output_commit_all(outputs, own_count) : status);
    if (ok && with_star && !outrun) {
        tidy_up(self);
    }
    allow_signals();
    while (count > own_count) {
        close_output(outputs[--count]);
    }
    free(outputs);
    return ok;
}
