/* Errors and warnings on standard error. All of these may be called from any thread. */
#ifndef CRK_CLI_MESSAGE_H
#define CRK_CLI_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>

#include "cryokern.h"

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

/* Prints only a run's first error: those of other threads are its echoes. */
void print_error(const char *format, ...) PRINTF_LIKE(1);

/* For `return FAIL(...)`. */
#define FAIL(...) (print_error(__VA_ARGS__), false)

/* Whether a library call worked. If not, prints the library's message. */
bool succeeded(crk_status status);

/* A job of thousands of stacks may have the same flaw in each, so after a few warnings of one
 * format the rest are only counted, for finish_warnings(). */
void print_warning(const char *format, ...) PRINTF_LIKE(1);
void finish_warnings(void);

/* The warnings printed so far, then NULL. */
const char *printed_warning(size_t index);

/* Replaces the last line of a terminal, which the next message clears again. */
void print_status_line(const char *line);

#endif
