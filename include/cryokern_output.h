/* cryokern: outputs that appear whole or not at all. The conventions of cryokern_io.h hold. */
#ifndef CRK_CRYOKERN_OUTPUT_H
#define CRK_CRYOKERN_OUTPUT_H

#include "cryokern.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A file of any kind in the making. */
typedef struct crk_output crk_output;

/* An output grows under a temporary name and takes the place of `path` only at its commit. As with
 * a writer, a symbolic link at `path` is followed, an earlier file's permissions are kept, and
 * anything there but a regular file that may be written is refused. The folder must exist. On
 * failure *output is NULL. */
CRK_API crk_status crk_output_create(crk_output **output, const char *path);

/* The stream to write to, which the caller does not close. The commit reports any failed write. */
CRK_API FILE *crk_output_stream(crk_output *output);
CRK_API const char *crk_output_temporary_path(const crk_output *output);

/* Flushes to storage, closes the stream and renames. */
CRK_API crk_status crk_output_commit(crk_output *output);

/* Commits all of the outputs or, on a failure, leaves every path as it was. The last appears last,
 * so it should be the one that describes the others, such as a STAR file. If any was waiting, the
 * last one's earlier version goes first. While this runs, the files that are replaced are named
 * NAME.*.earlier, which is where a kill or a power cut would leave them. */
CRK_API crk_status crk_output_commit_all(crk_output *const *outputs, size_t count);

/* A finished output can wait beside the file that it will replace, to be committed later with
 * others, by any process. The first gives the name under which it waits, for the caller to free(),
 * or NULL with errno set. The second takes the place of a commit. The third makes an output of the
 * waiting file, which closing it leaves alone. If several processes commit the same waiting files,
 * one does, and the others change nothing and get CRK_ERROR_UNFINISHED. */
CRK_API char *crk_waiting_path(const char *path);
CRK_API crk_status crk_output_leave_waiting(crk_output *output);
CRK_API crk_status crk_output_open_waiting(crk_output **output, const char *path);

/* Frees the output. Without a successful commit, it removes the temporary file. */
CRK_API void crk_output_close(crk_output *output);

#ifdef __cplusplus
}
#endif

#endif
