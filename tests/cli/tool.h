/* Running the tool as a user would, in a fresh folder that is the test's working directory. */
#ifndef CRK_TESTS_CLI_TOOL_H
#define CRK_TESTS_CLI_TOOL_H

#include <criterion/criterion.h>
#include <jansson.h>
#include <sys/types.h>

#include "cryokern_io.h"
#include "tests/sanitizer.h"

#define FORMATTED(index) __attribute__((format(printf, index, (index) + 1)))

void enter_scratch(void);
void leave_scratch(void);
#define SCRATCH_SUITE(name) TestSuite(name, .init = enter_scratch, .fini = leave_scratch)

/* All text and pixels that these helpers return last until the test ends. */
void *keep(void *allocation);
char *text_of(const char *format, ...) FORMATTED(1);

typedef struct ran {
    int status; /* 128 + the signal, if one ended it */
    const char *out, *err;
    long peak_kilobytes;
} ran;

/* A line for sh, in which `cryokern` is the tool and `hooked` the one of hook/hook.c. */
ran shell(const char *format, ...) FORMATTED(1);

/* Each runs the tool with these arguments. The first expects success; the others expect that exit
 * status, an error holding each of the `|`-separated words, and no file or folder more or less. */
ran succeeds(const char *format, ...) FORMATTED(1);
void fails(const char *words, const char *format, ...) FORMATTED(2);
void is_misuse(const char *words, const char *format, ...) FORMATTED(2);

/* Starts the hooked tool and returns once it is held at that image. */
pid_t start_held(int image, const char *arguments);
ran await(pid_t process);

void expect_words(const char *text, const char *words);
const char *listing(void); /* every file below the working directory, a line each, sorted */
bool exists(const char *path);
char *read_text(const char *path);
void write_text(const char *path, const char *text);

/* The value at a path of keys and indices, such as "steps.0.name"; it must be there. */
json_t *json_at(const char *text, const char *path);
double number_at(const char *text, const char *path);
const char *string_at(const char *text, const char *path);

/* These skip the test if what they name is absent. The first sets $DATA. */
void need_samples(void);
void need_gpu(void);
void need_mpi(void);
void need_xmllint(void);

#endif
