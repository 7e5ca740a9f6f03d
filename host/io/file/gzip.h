/* Reads any part of a gzip stream, from several threads, in bounded memory. */
#ifndef CRK_HOST_IO_FILE_GZIP_H
#define CRK_HOST_IO_FILE_GZIP_H

#include "host/io/file/file.h"

/* Deflate packs 258 bytes into two bits at best. */
enum { CRK_GZIP_BEST_RATIO = 1032 };

typedef struct crk_gzip crk_gzip;

/* Borrows the descriptor and the path. Whatever the status, call crk_gzip_close(). */
crk_status crk_gzip_open(crk_gzip **gzip, int descriptor, const char *path, int64_t file_bytes);
void crk_gzip_close(crk_gzip *gzip);

/* Unpacks the first `count` bytes, or all if there are fewer. */
crk_status crk_gzip_peek(crk_gzip *gzip, void *bytes, int64_t count, int64_t *got);

/* Unpacks the stream once, to test its checksums and to note places from which reads can start. It
 * stops at `most` bytes. Call it once, before any crk_gzip_read(). */
crk_status crk_gzip_survey(crk_gzip *gzip, int64_t most, int64_t *length);

crk_status crk_gzip_read(crk_gzip *gzip, int64_t offset, void *bytes, int64_t count);

#endif
