/* A staged file behind a stdio stream. */
#include "host/io/file/staged.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The stream has a descriptor of its own, so that both closes can be checked. */
static crk_status open_stream(crk_output *output) {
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

crk_status crk_output_create(crk_output **output, const char *path) {
    CRK_REQUIRE(output != NULL);
    *output = NULL;
    CRK_REQUIRE(path != NULL);
    crk_output *made = malloc(sizeof *made);
    if (made == NULL) {
        return CRK_OUT_OF_MEMORY("an output");
    }
    *made = (crk_output){.file = CRK_NOT_STAGED};
    crk_status status = crk_staged_create(&made->file, path);
    if (status == CRK_OK) {
        status = open_stream(made);
    }
    if (status == CRK_OK) {
        *output = made;
    } else {
        crk_output_close(made);
    }
    return status;
}

FILE *crk_output_stream(crk_output *output) {
    return output == NULL ? NULL : output->stream;
}

const char *crk_output_temporary_path(const crk_output *output) {
    return output == NULL ? NULL : output->file.temporary;
}

crk_status crk_output_commit(crk_output *output) {
    CRK_REQUIRE(output != NULL);
    FILE *stream = output->stream;
    if (stream == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, CRK_COMMITTED, output->file.path);
    }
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
    return crk_staged_commit(&output->file);
}

void crk_output_close(crk_output *output) {
    if (output == NULL) {
        return;
    }
    if (output->stream != NULL) {
        (void)fclose(output->stream);
    }
    crk_staged_close(&output->file);
    free(output);
}
