#include "host/io/file/output.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The stream has a descriptor of its own, so that both closes can be checked. */
static crk_status open_stream(crk_output *output, const char *path) {
    CRK_TRY(crk_staged_create(&output->file, path));
    const int descriptor = fcntl(output->file.descriptor, F_DUPFD_CLOEXEC, 0);
    output->stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (output->stream != NULL) {
        return CRK_OK;
    }
    crk_describe_errno("create", output->file.path);
    if (descriptor >= 0) {
        (void)close(descriptor);
    }
    return CRK_ERROR_FILE;
}

static crk_status find_waiting(crk_output *output, const char *path) {
    CRK_TRY(crk_staged_name(&output->file, path));
    output->waiting = crk_waiting_path(path);
    return output->waiting == NULL ? CRK_FILE_FAILURE("find", path) : CRK_OK;
}

static crk_status start(crk_output **output, const char *path,
                        crk_status (*fill)(crk_output *output, const char *path)) {
    crk_output *made = malloc(sizeof *made);
    if (made == NULL) {
        return CRK_OUT_OF_MEMORY("an output");
    }
    *made = (crk_output){.file = CRK_NOT_STAGED};
    const crk_status status = fill(made, path);
    if (status == CRK_OK) {
        *output = made;
    } else {
        crk_output_close(made);
    }
    return status;
}

crk_status crk_output_create(crk_output **output, const char *path) {
    CRK_REQUIRE(output != NULL);
    *output = NULL;
    CRK_REQUIRE(path != NULL);
    return start(output, path, open_stream);
}

crk_status crk_output_open_waiting(crk_output **output, const char *path) {
    CRK_REQUIRE(output != NULL);
    *output = NULL;
    CRK_REQUIRE(path != NULL);
    return start(output, path, find_waiting);
}

crk_status crk_output_take_over(crk_output **output, crk_staged *file) {
    crk_output *made = malloc(sizeof *made);
    if (made != NULL) {
        *made = (crk_output){.file = {.path = strdup(file->path),
                                      .target = strdup(file->target),
                                      .temporary = strdup(file->temporary),
                                      .descriptor = -1}};
    }
    if (made == NULL || !made->file.path || !made->file.target || !made->file.temporary) {
        crk_output_close(made);
        return CRK_OUT_OF_MEMORY("an output");
    }
    made->file.owned = true;
    file->owned = false;
    *output = made;
    return CRK_OK;
}

FILE *crk_output_stream(crk_output *output) {
    return output == NULL ? NULL : output->stream;
}

const char *crk_output_temporary_path(const crk_output *output) {
    return output == NULL ? NULL : output->file.temporary;
}

static crk_status close_stream(crk_output *output) {
    FILE *stream = output->stream;
    output->stream = NULL;
    const bool failed_before = ferror(stream) != 0;
    if (fclose(stream) != 0) {
        return CRK_FILE_FAILURE("write", output->file.path);
    }
    if (failed_before || output->spoilt) {
        return CRK_FAIL(CRK_ERROR_FILE,
                        "cannot finish %s: an earlier write failed; check the free space and the "
                        "limit on file size",
                        output->file.path);
    }
    return crk_staged_seal(&output->file);
}

crk_status crk_output_seal(crk_output *output) {
    if (output->spent) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, CRK_COMMITTED, output->file.path);
    }
    const crk_status status = output->stream == NULL ? CRK_OK : close_stream(output);
    output->spent = status != CRK_OK;
    return status;
}

crk_status crk_output_leave_waiting(crk_output *output) {
    CRK_REQUIRE(output != NULL);
    if (output->companion_path != NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "%s cannot wait without %s; commit it instead",
                        output->file.path, output->companion_path);
    }
    CRK_TRY(crk_output_seal(output));
    char *waiting = crk_waiting_path(output->file.target);
    const crk_status status = waiting == NULL ? CRK_FILE_FAILURE("finish", output->file.path)
                                              : crk_staged_rename(&output->file, waiting);
    free(waiting);
    output->spent = true;
    return status;
}

void crk_output_close(crk_output *output) {
    if (output == NULL) {
        return;
    }
    if (output->stream != NULL) {
        (void)fclose(output->stream);
    }
    crk_staged_close(&output->file);
    free(output->companion_path);
    free(output->companion_text);
    free(output->waiting);
    free(output);
}
