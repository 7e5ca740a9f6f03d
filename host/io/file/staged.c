#include "host/io/file/staged.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

/* Room in a name for ".0123456789ab.partial". */
enum { SUFFIX_BYTES = 21 };

/* Not mkstemp(), whose files are private: an output should get the permissions that the umask and
 * the folder's access list give any new file. */
static crk_status create_temporary(crk_staged *file) {
    uint64_t random = 0;
    if (getentropy(&random, 6) != 0) {
        return CRK_FILE_FAILURE("choose a temporary name for", file->path);
    }
    const char *name = basename(file->target);
    const int kept = (int)(name - file->target) + (int)strnlen(name, NAME_MAX - SUFFIX_BYTES);
    if (asprintf(&file->temporary, "%.*s.%012" PRIx64 ".partial", kept, file->target, random) < 0) {
        file->temporary = NULL;
        return CRK_OUT_OF_MEMORY("a file name");
    }
    file->descriptor = open(file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    file->owned = file->descriptor >= 0;
    return file->owned ? CRK_OK : CRK_FILE_FAILURE("create", file->path);
}

crk_status crk_staged_create(crk_staged *file, const char *path) {
    if (path[0] == '\0') {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the name of an output is empty");
    }
    file->path = strdup(path);
    if (file->path == NULL) {
        return CRK_OUT_OF_MEMORY("a file name");
    }
    struct stat earlier;
    const bool replaces = stat(path, &earlier) == 0;
    if (replaces && !S_ISREG(earlier.st_mode)) {
        return CRK_FAIL(CRK_ERROR_FILE, "%s is %s; name a regular file for the output", path,
                        S_ISDIR(earlier.st_mode) ? "a folder" : "a pipe or a device");
    }
    /* A rename would pass over the protection of a read-only file. */
    if (replaces ? faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 : errno != ENOENT) {
        return CRK_FILE_FAILURE(replaces ? "replace" : "create", path);
    }
    file->target = crk_resolve_path(path);
    if (file->target == NULL) {
        return CRK_FILE_FAILURE("create", path);
    }
    CRK_TRY(create_temporary(file));
    if (replaces) {
        /* Some file systems have no permissions to set. */
        (void)fchmod(file->descriptor, earlier.st_mode & 0777);
    }
    return CRK_OK;
}

crk_status crk_staged_join(crk_staged *file, const char *path, const char *temporary) {
    file->path = strdup(path);
    file->temporary = strdup(temporary);
    if (file->path == NULL || file->temporary == NULL) {
        return CRK_OUT_OF_MEMORY("a file name");
    }
    file->descriptor = open(temporary, O_RDWR | O_CLOEXEC);
    if (file->descriptor < 0) {
        crk_describe_errno("open", temporary);
        return CRK_FAIL(CRK_ERROR_FILE, "%s; every process must see the folder of %s",
                        crk_last_error(), path);
    }
    return CRK_OK;
}

crk_status crk_staged_flush(const crk_staged *file) {
    /* EINVAL comes from file systems that have nothing to flush to. */
    return fsync(file->descriptor) == 0 || errno == EINVAL ? CRK_OK
                                                           : CRK_FILE_FAILURE("write", file->path);
}

/* Makes the new name outlast a power cut, so that files appear in the order of their commits. The
 * output is whole either way, so a folder that cannot be flushed is no failure. */
static void flush_folder(const char *target) {
    char *folder = crk_path_beside(target, ".");
    const int descriptor = folder == NULL ? -1 : open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        (void)fsync(descriptor);
        (void)close(descriptor);
    }
    free(folder);
}

crk_status crk_staged_commit(crk_staged *file) {
    CRK_TRY(crk_staged_flush(file));
    const int closed = close(file->descriptor);
    file->descriptor = -1;
    if (closed != 0) {
        return CRK_FILE_FAILURE("write", file->path);
    }
    if (rename(file->temporary, file->target) != 0) {
        return CRK_FILE_FAILURE("rename the finished output to", file->path);
    }
    file->owned = false;
    flush_folder(file->target);
    return CRK_OK;
}

void crk_staged_close(crk_staged *file) {
    if (file->descriptor >= 0) {
        (void)close(file->descriptor);
    }
    if (file->owned) {
        (void)unlink(file->temporary);
    }
    free(file->path);
    free(file->target);
    free(file->temporary);
}
