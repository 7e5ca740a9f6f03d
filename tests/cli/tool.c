#include "tests/cli/tool.h"

#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_KEPT = 4096 };
static void *kept[MAX_KEPT];
static json_t *parsed;
static size_t kept_count;
static char *scratch;

void *keep(void *allocation) {
    cr_assert(allocation && kept_count < MAX_KEPT);
    return kept[kept_count++] = allocation;
}

__attribute__((format(printf, 1, 0))) static char *text_of_list(const char *format, va_list list) {
    char *text = NULL;
    return keep(vasprintf(&text, format, list) < 0 ? NULL : text);
}

#define TEXT_OF_ARGUMENTS(text, format)                                                            \
    va_list list;                                                                                  \
    va_start(list, format);                                                                        \
    char *const text = text_of_list(format, list);                                                 \
    va_end(list)

char *text_of(const char *format, ...) {
    TEXT_OF_ARGUMENTS(text, format);
    return text;
}

/* The tool's streams and the links to it lie beside the working directory, not in it. */
void enter_scratch(void) {
    const char *tool = getenv("CRYOKERN_TOOL");
    const char *hooked = getenv("CRYOKERN_HOOKED_TOOL");
    const char *folder = getenv("TMPDIR");
    cr_assert(tool, "set CRYOKERN_TOOL, as `make check-cli` does");
    scratch = mkdtemp(text_of("%s/cryokern-test-XXXXXX", folder ? folder : "/tmp"));
    cr_assert(scratch && chdir(scratch) == 0 && symlink(tool, "cryokern") == 0);
    cr_assert(!hooked || symlink(hooked, "hooked") == 0);
    cr_assert(mkdir("work", 0700) == 0 && chdir("work") == 0);
    setenv("PATH", text_of("%s:%s", scratch, getenv("PATH")), 1);
    setenv("LC_ALL", "C", 1); /* for the order of ls */
    parsed = json_array();
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void leave_scratch(void) {
    nftw(scratch, remove_one, 16, FTW_DEPTH | FTW_PHYS);
    json_decref(parsed);
    while (kept_count > 0) {
        free(kept[--kept_count]);
    }
}

static pid_t start(const char *line) {
    char *arguments[] = {"sh", "-c", text_of("exec >../out 2>../err; %s", line), NULL};
    /* A test runner in the background inherits an ignored SIGINT. */
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    pid_t process = 0;
    cr_assert_eq(posix_spawnp(&process, "sh", NULL, &attributes, arguments, environ), 0);
    posix_spawnattr_destroy(&attributes);
    return process;
}

ran await(pid_t process) {
    int status = 0;
    struct rusage usage;
    cr_assert_eq(wait4(process, &status, 0, &usage), process);
    return (ran){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                 read_text("../out"), read_text("../err"), usage.ru_maxrss};
}

ran shell(const char *format, ...) {
    TEXT_OF_ARGUMENTS(line, format);
    return await(start(line));
}

pid_t start_held(int image, const char *arguments) {
    const pid_t process =
        start(text_of("HOOK=hold HOOK_IMAGE=%d exec hooked %s", image, arguments));
    while (!exists("held")) {
        cr_assert_eq(waitpid(process, NULL, WNOHANG), 0, "it ended early: %s", read_text("../err"));
        usleep(1000);
    }
    return process;
}

ran succeeds(const char *format, ...) {
    TEXT_OF_ARGUMENTS(arguments, format);
    const ran result = shell("cryokern %s", arguments);
    cr_assert_eq(result.status, 0, "`%s` gave %d: %s", arguments, result.status, result.err);
    return result;
}

static void expect_refusal(int status, const char *words, const char *arguments) {
    static const char files_and_folders[] = "find . | LC_ALL=C sort";
    const char *before = shell(files_and_folders).out;
    const ran result = shell("cryokern %s", arguments);
    cr_expect_eq(result.status, status, "`%s` gave %d: %s", arguments, result.status, result.err);
    expect_words(result.err, text_of("cryokern: error: |%s", words));
    cr_expect_str_empty(result.out, "`%s` printed %s", arguments, result.out);
    cr_expect_str_eq(shell(files_and_folders).out, before, "`%s` changed the files", arguments);
}

void fails(const char *words, const char *format, ...) {
    TEXT_OF_ARGUMENTS(arguments, format);
    expect_refusal(1, words, arguments);
}

void is_misuse(const char *words, const char *format, ...) {
    TEXT_OF_ARGUMENTS(arguments, format);
    expect_refusal(2, words, arguments);
}

void expect_words(const char *text, const char *words) {
    char *rest = text_of("%s", words);
    for (const char *word; (word = strsep(&rest, "|"));) {
        cr_expect(strstr(text, word) != NULL, "no \"%s\" in: %s", word, text);
    }
}

const char *listing(void) {
    return shell("find . ! -type d | cut -c3- | LC_ALL=C sort").out;
}

bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

char *read_text(const char *path) {
    struct stat status;
    cr_assert_eq(stat(path, &status), 0, "there is no %s", path);
    char *text = keep(calloc((size_t)status.st_size + 1, 1));
    FILE *file = fopen(path, "r");
    cr_assert(file && fread(text, 1, (size_t)status.st_size, file) == (size_t)status.st_size);
    fclose(file);
    return text;
}

void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

json_t *json_at(const char *text, const char *path) {
    json_t *value = json_loads(text, 0, NULL);
    json_array_append_new(parsed, value);
    char *rest = text_of("%s", path);
    for (const char *key; (key = strsep(&rest, "."));) {
        value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
                                     : json_object_get(value, key);
    }
    cr_assert(value, "no %s in: %s", path, text);
    return value;
}

double number_at(const char *text, const char *path) {
    cr_assert(json_is_number(json_at(text, path)), "%s is no number in: %s", path, text);
    return json_number_value(json_at(text, path));
}

const char *string_at(const char *text, const char *path) {
    cr_assert(json_is_string(json_at(text, path)), "%s is no string in: %s", path, text);
    return json_string_value(json_at(text, path));
}

static void skip(const char *reason) {
    fprintf(stderr, "[SKIP] %s/%s: %s\n", criterion_current_suite->name,
            criterion_current_test->name, reason);
    cr_skip_test();
}

void need_samples(void) {
    const char *folder = getenv("CRYOKERN_DATA_DIR");
    if (!folder || !exists(text_of("%s/sample.mrcs", folder))) {
        skip("the public sample files are not in CRYOKERN_DATA_DIR");
    } else {
        setenv("DATA", folder, 1);
    }
}

void need_gpu(void) {
    int32_t count = 0;
    if (crk_device_count(&count) != CRK_OK) {
        const char *required = getenv("CRYOKERN_REQUIRE_GPU");
        cr_assert(!required || strcmp(required, "1") != 0, "a GPU is required: %s",
                  crk_last_error());
        skip(crk_last_error());
    }
}

void need_mpi(void) {
    if (!getenv("CRYOKERN_MPI_TOOL")) {
        skip("`make check-mpi` runs this");
    }
}

void need_xmllint(void) {
    static bool found;
    found = found || shell("command -v xmllint").status == 0;
    if (!found) {
        skip("xmllint, of the package libxml2-utils, is not on PATH");
    }
}
