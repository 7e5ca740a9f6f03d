#include "cli/output/temporary.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/text.h"

typedef struct temporary {
    struct temporary *next;
    const void *owner;
    char *path;
} temporary;

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static temporary *temporaries;
static sigset_t watched;
static _Atomic bool exit_expected;

static void remember(const void *owner, const char *path) {
    temporary *entry = allocate(1, sizeof *entry);
    *entry = (temporary){NULL, owner, format_text("%s", path)};
    pthread_mutex_lock(&list_lock);
    entry->next = temporaries;
    temporaries = entry;
    pthread_mutex_unlock(&list_lock);
}

static void forget(const void *owner) {
    pthread_mutex_lock(&list_lock);
    for (temporary **link = &temporaries; *link; link = &(*link)->next) {
        temporary *entry = *link;
        if (entry->owner == owner) {
            *link = entry->next;
            free(entry->path);
            free(entry);
            break;
        }
    }
    pthread_mutex_unlock(&list_lock);
}

/* The newest come first, so a folder follows the files in it. One that is not empty stays. */
void remove_temporaries(void) {
    pthread_mutex_lock(&list_lock);
    for (const temporary *entry = temporaries; entry; entry = entry->next) {
        (void)remove(entry->path);
    }
    pthread_mutex_unlock(&list_lock);
}

/* A thread, not a handler, so that it may take locks. It ends the program by the signal itself,
 * which is what tells a shell to stop its script too. */
static void *await_signal(void *unused) {
    int number = 0;
    sigwait(&watched, &number);
    pthread_rwlock_wrlock(&gate);
    remove_temporaries();
    print_error("stopped by a signal (%s); unfinished files were removed", strsignal(number));
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
    raise(number);
    return unused;
}

/* When OpenMP cannot start a thread, GCC's calls exit() and LLVM's abort(). The wait for other
 * threads has a limit, as this one may itself be between delay_signals() and allow_signals(). */
static void clean_up_after_library(void) {
    if (!exit_expected) {
        const struct timespec limit = {.tv_sec = time(NULL) + 5};
        (void)pthread_rwlock_timedwrlock(&gate, &limit);
        remove_temporaries();
        print_error("stopped by the failure above, and unfinished files were removed; if a thread "
                    "could not start, try a lower --threads");
        release_errors();
    }
}

static void on_abort(int number) {
    (void)number;
    alarm(10); /* an abort from within malloc() would leave the message waiting for its lock */
    clean_up_after_library();
}

void expect_exit(void) {
    exit_expected = true;
}

void watch_signals(void) {
    (void)atexit(clean_up_after_library);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort, .sa_flags = SA_RESETHAND}, NULL);
    /* Batch systems announce a time limit with any of the last three. */
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGXCPU, SIGUSR1, SIGUSR2};
    sigemptyset(&watched);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        struct sigaction inherited;
        if (sigaction(endings[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN) {
            sigaddset(&watched, endings[i]);
        }
    }
    /* A file size limit then fails the write, as a full disk does. */
    signal(SIGXFSZ, SIG_IGN);
    pthread_sigmask(SIG_BLOCK, &watched, NULL);
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, await_signal, NULL) == 0) {
        pthread_detach(watcher);
    } else {
        pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
    }
}

void delay_signals(void) {
    pthread_rwlock_rdlock(&gate);
}

void allow_signals(void) {
    pthread_rwlock_unlock(&gate);
}

static bool make_folder(const char *path, folder_use use) {
    delay_signals();
    const bool made = mkdir(path, ACCESSPERMS) == 0;
    const bool ok =
        made || errno == EEXIST || FAIL("cannot make the folder %s: %s", path, strerror(errno));
    if (made && use == OWN_FOLDERS) {
        remember(&temporaries, path); /* an owner that nobody closes */
    }
    allow_signals();
    return ok;
}

bool make_folders(const char *path, folder_use use) {
    bool ok = true;
    for (int end = 1; ok && path[end]; end++) {
        if (path[end] == '/') {
            char *folder = format_text("%.*s", end, path);
            ok = access(folder, F_OK) == 0 || make_folder(folder, use);
            free(folder);
        }
    }
    return ok;
}

bool create_writer(crk_writer **writer, const char *path, const crk_write_options *options) {
    delay_signals();
    const bool ok = succeeded(crk_writer_create(writer, path, options));
    if (ok) {
        remember(*writer, crk_writer_temporary_path(*writer));
    }
    allow_signals();
    return ok;
}

/* If the owner is killed outright, it falls to those who joined to remove its file. */
bool join_writer(crk_writer **writer, const char *path, const char *temporary_path,
                 const crk_write_options *options) {
    const bool ok = succeeded(crk_writer_join(writer, path, temporary_path, options));
    if (ok) {
        remember(*writer, temporary_path);
    }
    return ok;
}

bool finish_writer(crk_writer *writer, crk_output **output) {
    if (!succeeded(crk_writer_finish(writer, output))) {
        return false;
    }
    for (size_t i = 0; crk_writer_warning(writer, i); i++) {
        print_warning("%s", crk_writer_warning(writer, i));
    }
    return true;
}

void close_writer(crk_writer *writer) {
    delay_signals();
    forget(writer);
    crk_writer_close(writer);
    allow_signals();
}

bool create_output(crk_output **output, const char *path) {
    delay_signals();
    const bool ok = succeeded(crk_output_create(output, path));
    if (ok) {
        remember(*output, crk_output_temporary_path(*output));
    }
    allow_signals();
    return ok;
}

void close_output(crk_output *output) {
    delay_signals();
    forget(output);
    crk_output_close(output);
    allow_signals();
}

bool commit_outputs(crk_output *const *outputs, size_t count) {
    crk_output **present = allocate(count, sizeof(crk_output *));
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        present[found] = outputs[i];
        found += outputs[i] != NULL;
    }
    delay_signals();
    const bool ok = succeeded(crk_output_commit_all(present, found));
    allow_signals();
    free(present);
    return ok;
}

bool can_create(const char *path) {
    crk_output *trial = NULL;
    const bool ok = create_output(&trial, path);
    close_output(trial);
    return ok;
}
