/* A file that grows under a temporary name, and takes its real one only when it is whole. */
#ifndef CRK_HOST_IO_FILE_STAGED_H
#define CRK_HOST_IO_FILE_STAGED_H

#include "host/io/file/file.h"

typedef struct crk_staged {
    char *path;      /* as the caller gave it, for messages */
    char *target;    /* absolute, with links followed */
    char *temporary; /* beside the target, as a rename cannot cross file systems */
    int descriptor;
    bool owned; /* the temporary file exists and is ours to remove */
} crk_staged;

#define CRK_NOT_STAGED ((crk_staged){.descriptor = -1})

/* After either, whatever the status, call crk_staged_close(). */
crk_status crk_staged_create(crk_staged *file, const char *path);
crk_status crk_staged_join(crk_staged *file, const char *path, const char *temporary);

crk_status crk_staged_flush(const crk_staged *file);

/* Flushes, closes the descriptor and renames. */
crk_status crk_staged_commit(crk_staged *file);
void crk_staged_close(crk_staged *file);

struct crk_output {
    crk_staged file;
    FILE *stream; /* NULL after a commit */
    bool spoilt;  /* the library left it half written */
};

#endif
