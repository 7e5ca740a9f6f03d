#include "host/io/file/gzip.h"

#include <pthread.h>
#include <stdlib.h>
#include <zlib.h>

/* A cursor takes about 40 kB, so all of them stay near 12 MB however long the stream is. */
enum { MARKS = 256, LEAST_SPACING = 1 << 18, SPARES = 32, BUFFER = 1 << 15 };

/* A place in the stream, from which unpacking can go on. */
typedef struct {
    z_stream stream;
    int64_t packed, unpacked;
    bool ended;
} cursor;

struct crk_gzip {
    int descriptor;
    const char *path;
    int64_t file_bytes;
    int64_t spacing;
    cursor *marks[MARKS]; /* at multiples of the spacing; constant after the survey */
    pthread_mutex_t lock;
    cursor *spares[SPARES]; /* where recent reads ended, as the next often begins there */
    unsigned turn;
};

static void free_cursor(cursor *at) {
    if (at != NULL) {
        (void)inflateEnd(&at->stream);
        free(at);
    }
}

/* A copy of `from`, or with NULL the start of the stream. */
static crk_status new_cursor(cursor *from, cursor **made) {
    cursor *at = calloc(1, sizeof *at);
    if (at != NULL && from != NULL) {
        *at = *from;
    }
    if (at == NULL || (from == NULL ? inflateInit2(&at->stream, 16 + MAX_WBITS)
                                    : inflateCopy(&at->stream, &from->stream)) != Z_OK) {
        free(at);
        return CRK_OUT_OF_MEMORY("unpacking gzip");
    }
    *made = at;
    return CRK_OK;
}

/* Streams may be joined end to end, as bgzip does. Like gunzip, this ignores any other tail. */
static crk_status next_member(const crk_gzip *gzip, cursor *at) {
    char magic[3];
    const int64_t count = crk_least(sizeof magic, gzip->file_bytes - at->packed);
    CRK_TRY(crk_read_at(gzip->descriptor, gzip->path, at->packed, magic, count));
    at->ended = !crk_starts_gzip(magic, (size_t)count);
    (void)inflateReset(&at->stream);
    return CRK_OK;
}

static crk_status check_progress(const crk_gzip *gzip, cursor *at, int result) {
    switch (result) {
    case Z_OK:
        return CRK_OK;
    case Z_STREAM_END:
        return next_member(gzip, at);
    case Z_MEM_ERROR:
        return CRK_OUT_OF_MEMORY("unpacking gzip");
    case Z_BUF_ERROR:
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s is cut short: its gzip stream breaks off after %" PRId64
                        " bytes, which unpack to %" PRId64 "; copy it again",
                        gzip->path, at->packed, at->unpacked);
    default:
        return CRK_FAIL(CRK_ERROR_FORMAT, "%s has a damaged gzip stream (%s); copy it again",
                        gzip->path, at->stream.msg == NULL ? "no cause given" : at->stream.msg);
    }
}

/* Unpacks as far as `goal` or the end of the stream, into `bytes` unless that is NULL. */
static crk_status advance(const crk_gzip *gzip, cursor *at, int64_t goal, unsigned char *bytes) {
    unsigned char input[BUFFER], discard[BUFFER];
    z_stream *stream = &at->stream;
    const int64_t start = at->unpacked;
    crk_status status = CRK_OK;
    while (status == CRK_OK && at->unpacked < goal && !at->ended) {
        if (stream->avail_in == 0) {
            stream->next_in = input;
            stream->avail_in = (uInt)crk_least(BUFFER, gzip->file_bytes - at->packed);
            status = crk_read_at(gzip->descriptor, gzip->path, at->packed, input, stream->avail_in);
        }
        if (status == CRK_OK) {
            const uInt offered = stream->avail_in;
            const uInt room = (uInt)crk_least(goal - at->unpacked, bytes ? INT32_MAX : BUFFER);
            stream->next_out = bytes == NULL ? discard : bytes + (at->unpacked - start);
            stream->avail_out = room;
            const int result = inflate(stream, Z_NO_FLUSH);
            at->packed += offered - stream->avail_in;
            at->unpacked += room - stream->avail_out;
            status = check_progress(gzip, at, result);
        }
    }
    stream->next_in = stream->next_out = NULL;
    stream->avail_in = 0;
    return status;
}

crk_status crk_gzip_open(crk_gzip **gzip, int descriptor, const char *path, int64_t file_bytes) {
    *gzip = malloc(sizeof **gzip);
    if (*gzip == NULL) {
        return CRK_OUT_OF_MEMORY("unpacking gzip");
    }
    **gzip = (crk_gzip){.descriptor = descriptor,
                        .path = path,
                        .file_bytes = file_bytes,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    return CRK_OK;
}

void crk_gzip_close(crk_gzip *gzip) {
    if (gzip == NULL) {
        return;
    }
    for (int i = 0; i < MARKS; i++) {
        free_cursor(gzip->marks[i]);
    }
    for (int i = 0; i < SPARES; i++) {
        free_cursor(gzip->spares[i]);
    }
    pthread_mutex_destroy(&gzip->lock);
    free(gzip);
}

crk_status crk_gzip_peek(crk_gzip *gzip, void *bytes, int64_t count, int64_t *got) {
    cursor *at = NULL;
    CRK_TRY(new_cursor(NULL, &at));
    const crk_status status = advance(gzip, at, count, bytes);
    *got = at->unpacked;
    free_cursor(at);
    return status;
}

crk_status crk_gzip_survey(crk_gzip *gzip, int64_t most, int64_t *length) {
    gzip->spacing = most / MARKS < LEAST_SPACING ? LEAST_SPACING : most / MARKS + 1;
    cursor *at = NULL;
    crk_status status = new_cursor(NULL, &at);
    for (int i = 0; status == CRK_OK && at->unpacked < most && !at->ended; i++) {
        status = new_cursor(at, &gzip->marks[i]);
        if (status == CRK_OK) {
            status = advance(gzip, at, crk_least(most, at->unpacked + gzip->spacing), NULL);
        }
        *length = at->unpacked;
    }
    free_cursor(at);
    return status;
}

/* The spare that is nearest before `offset`, if it is no further than the mark. */
static cursor *take_spare(crk_gzip *gzip, int64_t offset) {
    int64_t nearest = offset - offset % gzip->spacing;
    cursor **best = NULL, *taken = NULL;
    pthread_mutex_lock(&gzip->lock);
    for (cursor **spare = gzip->spares; spare < gzip->spares + SPARES; spare++) {
        if (*spare != NULL && (*spare)->unpacked >= nearest && (*spare)->unpacked <= offset) {
            nearest = (*spare)->unpacked;
            best = spare;
        }
    }
    if (best != NULL) {
        taken = *best;
        *best = NULL;
    }
    pthread_mutex_unlock(&gzip->lock);
    return taken;
}

static void keep_spare(crk_gzip *gzip, cursor *at) {
    pthread_mutex_lock(&gzip->lock);
    cursor **slot = &gzip->spares[gzip->turn++ % SPARES];
    free_cursor(*slot);
    *slot = at;
    pthread_mutex_unlock(&gzip->lock);
}

crk_status crk_gzip_read(crk_gzip *gzip, int64_t offset, void *bytes, int64_t count) {
    cursor *at = take_spare(gzip, offset);
    if (at == NULL) {
        CRK_TRY(new_cursor(gzip->marks[offset / gzip->spacing], &at));
    }
    crk_status status = advance(gzip, at, offset, NULL);
    if (status == CRK_OK) {
        status = advance(gzip, at, offset + count, bytes);
    }
    if (status == CRK_OK && at->unpacked != offset + count) {
        status = CRK_FAIL(CRK_ERROR_FILE, CRK_CHANGED, gzip->path);
    }
    if (status == CRK_OK) {
        keep_spare(gzip, at);
    } else {
        free_cursor(at);
    }
    return status;
}
