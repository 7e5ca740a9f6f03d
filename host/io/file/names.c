/* What a file's name says, and which file it leads to. */
#include "host/io/file/file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_LINKS = 40 }; /* the kernel's own limit */

static bool ends_at(const char *path, size_t length, const char *ending) {
    const size_t tail = strlen(ending);
    return length >= tail && strncasecmp(path + length - tail, ending, tail) == 0;
}

bool crk_ends_with(const char *path, const char *ending) {
    return ends_at(path, strlen(path), ending);
}

bool crk_has_extension(const char *path, const char *extension) {
    return ends_at(path, strlen(path) - (crk_ends_with(path, ".gz") ? 3 : 0), extension);
}

crk_format crk_format_of_name(const char *path) {
    if (path != NULL && (crk_has_extension(path, ".tif") || crk_has_extension(path, ".tiff"))) {
        return CRK_FORMAT_TIFF;
    }
    if (path != NULL && crk_has_extension(path, ".cs")) {
        return CRK_FORMAT_CS;
    }
    return path != NULL && crk_has_extension(path, ".star") ? CRK_FORMAT_STAR : CRK_FORMAT_MRC;
}

int crk_names_table(const char *path) {
    const crk_format format = crk_format_of_name(path);
    return format == CRK_FORMAT_STAR || format == CRK_FORMAT_CS;
}

const char *crk_format_name(crk_format format) {
    static const char *const names[] = {"auto", "MRC", "TIFF", "STAR", "cryoSPARC"};
    return (unsigned)format <= CRK_FORMAT_CS ? names[format] : "unknown";
}

const char *crk_format_suffix(const char *name) {
    return crk_ends_with(name, ":mrcs") || crk_ends_with(name, ":mrc") ? strrchr(name, ':') : "";
}

size_t crk_path_length(const char *name) {
    if (name == NULL) {
        return 0;
    }
    const size_t suffix = strlen(crk_format_suffix(name));
    return strlen(name) - (suffix > 0 && access(name, F_OK) != 0 ? suffix : 0);
}

size_t crk_split_index(const char *name, int64_t *number) {
    const size_t digits = strspn(name, "0123456789");
    if (digits == 0 || name[digits] != '@') {
        return 0;
    }
    *number = strtoll(name, NULL, 10);
    return digits + 1;
}

char *crk_path_beside(const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    const int folder = slash == NULL || name[0] == '/' ? 0 : (int)(slash - path) + 1;
    char *joined = NULL;
    return asprintf(&joined, "%.*s%s", folder, path, name) < 0 ? NULL : joined;
}

/* The absolute name of the folder that holds `path`, ending in a slash. One that does not exist is
 * taken as it is spelt, from the nearest above it that does. */
static bool folder_of(const char *path, char folder[PATH_MAX]) {
    const size_t length = (size_t)(basename(path) - path);
    for (size_t end = length + 1; end-- > 0;) {
        char head[PATH_MAX], real[PATH_MAX];
        if ((end == 0 || path[end - 1] == '/') &&
            snprintf(head, sizeof head, "%.*s.", (int)end, path) < PATH_MAX &&
            realpath(head, real) != NULL) {
            errno = ENAMETOOLONG;
            return snprintf(folder, PATH_MAX, "%s/%.*s", real[1] == '\0' ? "" : real,
                            (int)(length - end), path + end) < PATH_MAX;
        }
    }
    return false;
}

crk_status crk_path_from(const char *start, const char *path, const char *prefix, char **way) {
    char from[PATH_MAX], to[PATH_MAX];
    if (!folder_of(start, from) || !folder_of(path, to)) {
        return CRK_FILE_FAILURE("find the way to", path);
    }
    size_t shared = 0;
    for (size_t i = 0; from[i] != '\0' && from[i] == to[i]; i++) {
        shared = from[i] == '/' ? i + 1 : shared;
    }
    char up[2 * PATH_MAX] = "", *end = up; /* each part of `from` takes at least two bytes */
    for (const char *at = strchr(from + shared, '/'); at != NULL; at = strchr(at + 1, '/')) {
        end = stpcpy(end, "../");
    }
    if (asprintf(way, "%s%s%s%s", prefix, up, to + shared, basename(path)) < 0) {
        *way = NULL;
        return CRK_OUT_OF_MEMORY("a file name");
    }
    return CRK_OK;
}

/* Unlike realpath(), this follows a link whose target does not exist yet. */
static char *follow_links(const char *path) {
    char *current = strdup(path);
    for (int links = 0; current != NULL && links < MOST_LINKS; links++) {
        char target[PATH_MAX];
        const ssize_t length = readlink(current, target, sizeof target - 1);
        if (length < 0) {
            return current;
        }
        target[length] = '\0';
        char *next = crk_path_beside(current, target);
        free(current);
        current = next;
    }
    errno = current == NULL ? ENOMEM : ELOOP;
    free(current);
    return NULL;
}

char *crk_resolve_path(const char *path) {
    char *target = follow_links(path);
    char *folder = target == NULL ? NULL : crk_path_beside(target, ".");
    char real[PATH_MAX];
    char *resolved = NULL;
    if (folder != NULL && realpath(folder, real) != NULL &&
        asprintf(&resolved, "%s/%s", real[1] == '\0' ? "" : real, basename(target)) < 0) {
        resolved = NULL;
    }
    free(folder);
    free(target);
    return resolved;
}

char *crk_waiting_path(const char *path) {
    char *target = path == NULL ? NULL : follow_links(path);
    const char *name = target == NULL ? NULL : basename(target);
    char *waiting = NULL;
    if (name != NULL && asprintf(&waiting, "%.*s.new-%s", (int)(name - target), target, name) < 0) {
        waiting = NULL;
    }
    free(target);
    return waiting;
}

int crk_same_file(const char *a, const char *b) {
    if (a == NULL || b == NULL) {
        return 0;
    }
    struct stat first, second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0) {
        return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    }
    char *real_a = crk_resolve_path(a);
    char *real_b = crk_resolve_path(b);
    const int same = strcmp(real_a == NULL ? a : real_a, real_b == NULL ? b : real_b) == 0;
    free(real_a);
    free(real_b);
    return same;
}
