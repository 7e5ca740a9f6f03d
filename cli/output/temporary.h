/* Outputs whose temporary files are removed if a signal or a library ends the program. */
#ifndef CRK_CLI_OUTPUT_TEMPORARY_H
#define CRK_CLI_OUTPUT_TEMPORARY_H

#include <stdbool.h>

#include "cryokern_io.h"

/* Call before any thread starts. */
void watch_signals(void);

/* Removes the files that are still open, and the OWN_FOLDERS that have come to hold nothing. */
void remove_temporaries(void);

/* Until this is called, an exit() or abort() is taken for a library that has given up. */
void expect_exit(void);

/* A signal that comes between these two takes effect at the second. They may be nested. */
void delay_signals(void);
void allow_signals(void);

/* Makes the folders that lead to a file. They are shared if another process may be about to write
 * there, and then they stay even if they are empty. */
typedef enum folder_use { OWN_FOLDERS, SHARED_FOLDERS } folder_use;
bool make_folders(const char *path, folder_use use);

/* The library's functions of these names. A failure is printed. */
bool create_writer(crk_writer **writer, const char *path, const crk_write_options *options);
bool join_writer(crk_writer **writer, const char *path, const char *temporary_path,
                 const crk_write_options *options);
bool finish_writer(crk_writer *writer, crk_output **output); /* close the output first */
void close_writer(crk_writer *writer);
bool create_output(crk_output **output, const char *path);
void close_output(crk_output *output);

/* Commits as one all that are not NULL. */
bool commit_outputs(crk_output *const *outputs, size_t count);

/* Refuses, and leaves no trace of, an output that is to be written later and could not be. */
bool can_create(const char *path);

#endif
