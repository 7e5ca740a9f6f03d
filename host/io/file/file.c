#include "host/io/file/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const char *way_out(int error) {
    switch (error) {
    case ENOSPC:
    case EDQUOT:
        return "; free some space or write somewhere else";
    case EFBIG:
        return "; raise the limit on file size (ulimit -f) or write somewhere else";
    case EMFILE:
        return "; raise the limit on open files (ulimit -n)";
    case ENOENT:
    case ENOTDIR:
        return "; check the name, and that its folder exists";
    case EACCES:
        return "; check the permissions of the file and its folder";
    default:
        return "";
    }
}

void crk_describe_errno(const char *verb, const char *path) {
    const int error = errno;
    char text[128];
    crk_set_error("cannot %s %s: %s%s", verb, path, strerror_r(error, text, sizeof text),
                  way_out(error));
    crk_set_errno(error);
}

bool crk_shape_fits(crk_shape shape) {
    return shape.nx > 0 && shape.ny > 0 && shape.nz > 0 && shape.nx <= CRK_MAX_SIDE &&
           shape.ny <= CRK_MAX_SIDE && shape.nz <= CRK_MAX_SIDE &&
           shape.nx * shape.ny <= CRK_MAX_PIXELS / shape.nz;
}

crk_status crk_check_range(const char *path, int64_t first, int64_t count, int64_t total) {
    if (first < 0 || count < 0 || first > total || count > total - first) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "%s has %" PRId64 " images, so a range of %" PRId64 " from index %" PRId64
                        " lies outside it",
                        path, total, count, first);
    }
    return CRK_OK;
}

crk_status crk_open_input(const char *path, int *descriptor, struct stat *status) {
    /* Without O_NONBLOCK a named pipe would wait here for a writer. */
    const int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (opened < 0) {
        return CRK_FILE_FAILURE("open", path);
    }
    crk_status result = CRK_OK;
    if (fstat(opened, status) != 0 || fcntl(opened, F_SETFL, 0) != 0) {
        result = CRK_FILE_FAILURE("open", path);
    } else if (!S_ISREG(status->st_mode)) {
        result = CRK_FAIL(CRK_ERROR_FILE, "%s is %s; name a regular file", path,
                          S_ISDIR(status->st_mode) ? "a folder" : "a pipe or a device");
    }
    if (result == CRK_OK) {
        *descriptor = opened;
    } else {
        (void)close(opened);
    }
    return result;
}

crk_status crk_read_at(int descriptor, const char *path, int64_t offset, void *bytes,
                       int64_t count) {
    for (int64_t done = 0; done < count;) {
        const ssize_t got =
            pread(descriptor, (char *)bytes + done, (size_t)(count - done), offset + done);
        if (got > 0) {
            done += got;
        } else if (got == 0) {
            return CRK_FAIL(CRK_ERROR_FILE,
                            "%s shrank while it was being read, and now ends before byte %" PRId64
                            "; run again when nothing is changing it",
                            path, offset + count);
        } else if (errno != EINTR) {
            return CRK_FILE_FAILURE("read", path);
        }
    }
    return CRK_OK;
}

crk_status crk_write_at(int descriptor, const char *path, int64_t offset, const void *bytes,
                        int64_t count) {
    for (int64_t done = 0; done < count;) {
        const ssize_t put =
            pwrite(descriptor, (const char *)bytes + done, (size_t)(count - done), offset + done);
        if (put > 0) {
            done += put;
        } else if (put == 0 || errno != EINTR) {
            errno = put == 0 ? ENOSPC : errno;
            return CRK_FILE_FAILURE("write", path);
        }
    }
    return CRK_OK;
}
