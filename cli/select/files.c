/* The files that are written. All are begun before the work, and committed together after it. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/output/targets.h"
#include "cli/output/temporary.h"
#include "cli/select/select.h"

/* RELION takes any MRC file for a map unless its name, as it was given, says otherwise. */
static void warn_of_stack_name(const job *input) {
    const char *name = input->chosen->input;
    const char *ending = name + strlen(name) - smaller((int64_t)strlen(name), 5);
    const crk_file_info *file = &input->stacks->file;
    if (file->format == CRK_FORMAT_MRC && !(file->flags & CRK_FILE_COMPRESSED) &&
        strcmp(ending, ".mrcs") != 0 && strcmp(ending, ":mrcs") != 0) {
        print_warning(
            "RELION cannot read the images that %s lists, as %s does not end in .mrcs; for "
            "RELION, give the input as %s:mrcs",
            input->chosen->output, name, input->stacks->source.path);
    }
}

/* A stack has no table to copy, so one is made of it. */
static bool check_lone_stack(const job *input, const char *table) {
    const char *path = input->chosen->input;
    if (crk_format_of_name(table) != CRK_FORMAT_STAR) {
        return FAIL("%s: the images of a stack can only be listed in a STAR file; give a name that "
                    "ends in .star",
                    table);
    }
    if (input->images == 1) {
        return FAIL("%s is a single %s, which has no others to be compared with; give a table of "
                    "particles, or a stack (with --stack if it is taken for a map)",
                    path, image_noun(input));
    }
    warn_of_stack_name(input);
    return crk_star_quote(path) ||
           FAIL("%s cannot hold the name %s, for its line break or its quotes; rename that file",
                table, path);
}

static bool check_table(const job *input, const char *path) {
    return !path || (input->star ? succeeded(crk_star_check_output(input->star, path))
                                 : check_lone_stack(input, path));
}

static bool check_all_names(const selection *self) {
    char *kept = csg_beside(self->paths[KEPT_TABLE]),
         *rejected = csg_beside(self->paths[REJECTED_TABLE]);
    const char *names[SELECTION_FILES + 2] = {[SELECTION_FILES] = kept, rejected};
    memcpy(names, self->paths, sizeof self->paths);
    const bool ok = check_names(self->job, names, SELECTION_FILES + 2);
    free(kept);
    free(rejected);
    return ok;
}

bool create_selection_files(selection *self) {
    const settings *chosen = self->job->chosen;
    const char **paths = self->paths;
    paths[REJECTED_TABLE] = chosen->rejected;
    paths[REASON_LIST] = chosen->reasons;
    paths[PREVIEW_IMAGE] = chosen->preview;
    paths[JSON_REPORT] = chosen->report;
    paths[KEPT_TABLE] = chosen->output;
    bool ok = check_table(self->job, chosen->output) && check_table(self->job, chosen->rejected) &&
              make_folders(chosen->output, OWN_FOLDERS) &&
              (!chosen->rejected || make_folders(chosen->rejected, OWN_FOLDERS)) &&
              check_all_names(self);
    for (int i = 0; ok && i < SELECTION_FILES; i++) {
        ok = !paths[i] || create_output(&self->outputs[i], paths[i]);
    }
    return ok;
}

void close_selection_files(selection *self) {
    for (int i = 0; i < SELECTION_FILES; i++) {
        close_output(self->outputs[i]);
    }
}

static void list_images(const selection *self, const uint8_t *wanted, FILE *stream) {
    const char *path = self->job->chosen->input;
    char *name = format_text("1@%s", path);
    const char *quote = crk_star_quote(name);
    fputs("data_\n\nloop_\n_rlnImageName #1\n", stream);
    for (int64_t i = 0; i < self->row_count; i++) {
        if (wanted[i]) {
            fprintf(stream, "%s%06" PRId64 "@%s%s\n", quote, i + 1, path, quote);
        }
    }
    free(name);
}

static bool write_table(const selection *self, int which) {
    const crk_star *star = self->job->star;
    uint8_t *wanted = allocate((size_t)self->row_count, sizeof *wanted);
    for (int64_t i = 0; i < self->row_count; i++) {
        wanted[i] = (self->rows[i].reason == KEPT) == (which == KEPT_TABLE);
    }
    bool ok = true;
    if (star) {
        ok = succeeded(crk_star_write_rows(star, wanted, self->outputs[which]));
        print_star_warnings(star);
    } else {
        list_images(self, wanted, crk_output_stream(self->outputs[which]));
    }
    free(wanted);
    return ok;
}

static FILE *stream_of(const selection *self, int which) {
    return self->outputs[which] ? crk_output_stream(self->outputs[which]) : NULL;
}

static bool remove_earlier(const char *path) {
    return !path || unlink(path) == 0 || errno == ENOENT ||
           FAIL("no row was dropped, but the earlier %s cannot be removed: %s", path,
                strerror(errno));
}

/* No program reads a table without rows, so none is written. One of an earlier run must not be
 * taken for this run's. */
static bool remove_earlier_table(const char *path) {
    char *csg = csg_beside(path);
    const bool ok = remove_earlier(csg) && remove_earlier(path);
    free(csg);
    return ok;
}

bool write_selection_files(selection *self) {
    const bool none_rejected = self->outputs[REJECTED_TABLE] && dropped_rows(self) == 0;
    if (none_rejected) {
        close_output(self->outputs[REJECTED_TABLE]);
        self->outputs[REJECTED_TABLE] = NULL;
    }
    if (!write_table(self, KEPT_TABLE) ||
        (self->outputs[REJECTED_TABLE] && !write_table(self, REJECTED_TABLE)) ||
        (self->outputs[PREVIEW_IMAGE] &&
         !preview_selection(self, stream_of(self, PREVIEW_IMAGE)))) {
        return false;
    }
    if (self->outputs[REASON_LIST]) {
        list_reasons(self, stream_of(self, REASON_LIST));
    }
    if (self->outputs[JSON_REPORT]) {
        report_selection(self, stream_of(self, JSON_REPORT));
    }
    if (!check_inputs(self->job)) {
        return false;
    }
    delay_signals();
    const bool ok = commit_outputs(self->outputs, SELECTION_FILES) &&
                    (!none_rejected || remove_earlier_table(self->paths[REJECTED_TABLE]));
    allow_signals();
    return ok;
}
