/* The inside of an output: a staged file behind a stdio stream, or one that is already finished. */
#ifndef CRK_HOST_IO_FILE_OUTPUT_H
#define CRK_HOST_IO_FILE_OUTPUT_H

#include "host/io/file/staged.h"

struct crk_output {
    crk_staged file;
    FILE *stream;  /* NULL once it is sealed */
    bool spoilt;   /* the library left it half written */
    bool spent;    /* committed, left waiting, or failed in being sealed */
    char *waiting; /* where its contents are, if it came from crk_output_open_waiting() */

    /* A small text file that is made at the commit and shares its fate, or NULLs. */
    char *companion_path, *companion_text;

    /* During crk_output_commit_all(). */
    char *earlier; /* the name to which the file that it replaces was moved, or NULL */
    bool placed;
};

/* An output that takes over a sealed file. `file` keeps its names, and no longer removes it. */
crk_status crk_output_take_over(crk_output **output, crk_staged *file);

/* Takes all that was written to storage, so that only renames are left to fail. */
crk_status crk_output_seal(crk_output *output);

#endif
