#include "host/io/file/staged.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Room in a name for ".0123456789ab.partial". */
enum { SUFFIX_BYTES = 21 };

crk_status crk_staged_sibling(const crk_staged *file, const char *ending, char **name) {
    uint64_t random = 0;
    if (getentropy(&random, 6) != 0) {
        return CRK_FILE_FAILURE("choose a temporary name for", file->path);
    }
    const char *own = basename(file->target);
    const int kept = (int)(own - file->target) + (int)strnlen(own, NAME_MAX - SUFFIX_BYTES);
    if (asprintf(name, "%.*s.%012" PRIx64 ".%s", kept, file->target, random, ending) < 0) {
        *name = NULL;
        return CRK_OUT_OF_MEMORY("a file name");
    }
    return CRK_OK;
}

/* `earlier` gets a mode of 0 if nothing is at `path`. */
static crk_status check_replaceable(const char *path, struct stat *earlier) {
    if (stat(path, earlier) != 0) {
        earlier->st_mode = 0;
        return errno == ENOENT ? CRK_OK : CRK_FILE_FAILURE("create", path);
    }
    if (!S_ISREG(earlier->st_mode)) {
        return CRK_FAIL(CRK_ERROR_FILE, "%s is %s; name a regular file for the output", path,
                        S_ISDIR(earlier->st_mode) ? "a folder" : "a pipe or a device");
    }
    /* A rename would pass over the protection of a read-only file. So would root, as whom a
     * container's user often runs. */
    if ((earlier->st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0) {
        return CRK_FAIL_AS(EACCES,
                           "cannot replace %s: it is write-protected; change its permissions, or "
                           "choose another name",
                           path);
    }
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 || errno == ENOENT
               ? CRK_OK
               : CRK_FILE_FAILURE("replace", path);
}

/* Some file systems have no permissions to set, and only root may give a file away, so none of
 * this can fail the output. */
static void copy_permissions(const char *from, const struct stat *earlier, const char *to) {
    static const char access_list[] = "system.posix_acl_access";
    char entries[4096];
    if (chown(to, earlier->st_uid, earlier->st_gid) != 0) {
        (void)!chown(to, (uid_t)-1, earlier->st_gid);
    }
    const ssize_t bytes = getxattr(from, access_list, entries, sizeof entries);
    (void)(bytes > 0 ? setxattr(to, access_list, entries, (size_t)bytes, 0)
                     : removexattr(to, access_list));
    (void)chmod(to, earlier->st_mode & ACCESSPERMS);
}

crk_status crk_staged_succeed(const crk_staged *file, const char *successor) {
    struct stat earlier;
    CRK_TRY(check_replaceable(file->target, &earlier));
    if (earlier.st_mode != 0) {
        copy_permissions(file->target, &earlier, successor);
    }
    return CRK_OK;
}

/* In a folder like /tmp, one may be allowed to write a file but not to rename another over it. */
static bool is_held_by_sticky_folder(const char *target, uid_t owner) {
    struct stat status;
    char *folder = crk_path_beside(target, ".");
    const uid_t user = geteuid();
    const bool held = user != 0 && user != owner && folder != NULL && stat(folder, &status) == 0 &&
                      (status.st_mode & S_ISVTX) != 0 && status.st_uid != user;
    free(folder);
    return held;
}

crk_status crk_staged_name(crk_staged *file, const char *path) {
    if (path[0] == '\0') {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the name of an output is empty");
    }
    file->path = strdup(path);
    if (file->path == NULL) {
        return CRK_OUT_OF_MEMORY("a file name");
    }
    struct stat earlier;
    CRK_TRY(check_replaceable(path, &earlier));
    file->target = crk_resolve_path(path);
    if (file->target == NULL) {
        return CRK_FILE_FAILURE("create", path);
    }
    if (earlier.st_mode != 0 && is_held_by_sticky_folder(file->target, earlier.st_uid)) {
        return CRK_FAIL_AS(
            EPERM, "cannot replace %s: in its folder only its owner may; choose another name",
            path);
    }
    return crk_staged_sibling(file, "partial", &file->temporary);
}

/* Not mkstemp(), whose files are private: an output should get the permissions that the umask and
 * the folder's access list give any new file. */
crk_status crk_staged_create(crk_staged *file, const char *path) {
    CRK_TRY(crk_staged_name(file, path));
    file->descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    file->owned = file->descriptor >= 0;
    return file->owned ? crk_staged_succeed(file, file->temporary)
                       : CRK_FILE_FAILURE("create", file->path);
}

crk_status crk_staged_join(crk_staged *file, const char *path, const char *temporary) {
    file->path = strdup(path);
    file->temporary = strdup(temporary);
    if (file->path == NULL || file->temporary == NULL) {
        return CRK_OUT_OF_MEMORY("a file name");
    }
    file->descriptor = open(temporary, O_WRONLY | O_CLOEXEC);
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

crk_status crk_staged_seal(crk_staged *file) {
    CRK_TRY(crk_staged_flush(file));
    const int closed = close(file->descriptor);
    file->descriptor = -1;
    return closed == 0 ? CRK_OK : CRK_FILE_FAILURE("write", file->path);
}

crk_status crk_staged_reopen(crk_staged *file) {
    CRK_TRY(crk_staged_seal(file));
    file->descriptor = open(file->temporary, O_RDWR | O_CLOEXEC);
    return file->descriptor >= 0 ? CRK_OK : CRK_FILE_FAILURE("finish", file->path);
}

/* The output is whole either way, so a folder that cannot be flushed is no failure. */
void crk_staged_flush_folder(const crk_staged *file) {
    char *folder = crk_path_beside(file->target, ".");
    const int descriptor = folder == NULL ? -1 : open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        (void)fsync(descriptor);
        (void)close(descriptor);
    }
    free(folder);
}

crk_status crk_staged_rename(crk_staged *file, const char *name) {
    CRK_TRY(crk_staged_succeed(file, file->temporary));
    if (rename(file->temporary, name) != 0) {
        return CRK_FILE_FAILURE("rename the finished output to", file->path);
    }
    file->owned = false;
    crk_staged_flush_folder(file);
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
