/* Puts bytes into a file of known length from many threads at once. */
#ifndef CRK_HOST_IO_FILE_SINK_H
#define CRK_HOST_IO_FILE_SINK_H

#include "host/io/file/staged.h"

#include <stdatomic.h>

typedef struct crk_sink {
    const crk_staged *file;
    int64_t length;
    bool in_memory;      /* the file is on tmpfs */
    char *mapping;       /* of the whole file, or NULL */
    atomic_bool writing; /* a thread is in pwrite() */
} crk_sink;

void crk_sink_open(crk_sink *sink, const crk_staged *file, int64_t length);
crk_status crk_sink_put(crk_sink *sink, int64_t offset, const void *bytes, int64_t count);

/* Says that a range is complete, so that storage can take it while the work goes on. */
void crk_sink_release(const crk_sink *sink, int64_t offset, int64_t count);

/* Allows a sink of zeros, and a second call. */
void crk_sink_close(crk_sink *sink);

#endif
