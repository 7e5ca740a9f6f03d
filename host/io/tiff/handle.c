#include "host/io/tiff/tiff.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The handle that this thread last moved, by which a process-wide handler knows one of ours. */
static _Thread_local crk_tiff *last_used;

/* ---- The file, as libtiff sees it ------------------------------------------------------------ */

static tmsize_t read_bytes(thandle_t handle, void *bytes, tmsize_t count) {
    crk_tiff *tiff = handle;
    tmsize_t done = 0;
    while (done < count && tiff->position < tiff->length) {
        const ssize_t got =
            pread(tiff->descriptor, (char *)bytes + done, (size_t)(count - done), tiff->position);
        if (got > 0) {
            done += got;
            tiff->position += got;
        } else if (got == 0 || errno != EINTR) {
            tiff->system_error = got == 0 ? 0 : errno;
            break;
        }
    }
    /* libtiff takes a link to the next page that it cannot read for the end of the chain. */
    tiff->ran_out |= done < count;
    if (done < count && tiff->error[0] == '\0') {
        (void)snprintf(tiff->error, sizeof tiff->error,
                       "it needs %" PRId64 " bytes at offset %" PRId64 ", past the end of the file",
                       (int64_t)count, tiff->position - done);
    }
    return done;
}

static tmsize_t write_bytes(thandle_t handle, void *bytes, tmsize_t count) {
    crk_tiff *tiff = handle;
    if (tiff->pretended_end == 0 &&
        crk_write_at(tiff->descriptor, tiff->path, tiff->position, bytes, count) != CRK_OK) {
        tiff->system_error = errno;
        return -1;
    }
    tiff->position += count;
    tiff->length = tiff->position > tiff->length ? tiff->position : tiff->length;
    return count;
}

static toff_t length_of(thandle_t handle) {
    const crk_tiff *tiff = handle;
    return (toff_t)(tiff->pretended_end != 0 ? tiff->pretended_end : tiff->length);
}

static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    crk_tiff *tiff = last_used = handle;
    offset += whence == SEEK_CUR   ? (toff_t)tiff->position
              : whence == SEEK_END ? length_of(tiff)
                                   : 0;
    if (offset > INT64_MAX / 2) {
        return (toff_t)-1;
    }
    tiff->position = (int64_t)offset;
    return offset;
}

static int keep_open(thandle_t handle) {
    (void)handle;
    return 0;
}

/* ---- Its complaints -------------------------------------------------------------------------- */

__attribute__((format(printf, 2, 0))) static void keep_error(crk_tiff *tiff, const char *format,
                                                             va_list arguments) {
    if (tiff->error[0] == '\0') {
        (void)vsnprintf(tiff->error, sizeof tiff->error, format, arguments);
    }
}

#if TIFFLIB_VERSION >= 20221213 /* 4.5 gives each handle its own handlers */

__attribute__((format(printf, 4, 0))) static int
on_error(TIFF *library, void *tiff, const char *module, const char *format, va_list arguments) {
    (void)library, (void)module;
    keep_error(tiff, format, arguments);
    return 1;
}

/* Cameras' private tags raise a warning on every page. */
static int on_warning(TIFF *library, void *tiff, const char *module, const char *format,
                      va_list arguments) {
    (void)library, (void)tiff, (void)module, (void)format, (void)arguments;
    return 1;
}

static TIFF *open_library(crk_tiff *tiff, const char *path, const char *mode) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (options == NULL) {
        tiff->system_error = ENOMEM;
        return NULL;
    }
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, tiff);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, NULL);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, CRK_MAX_TIFF_BLOCK);
    TIFF *library = TIFFClientOpenExt(path, mode, tiff, read_bytes, write_bytes, seek, keep_open,
                                      length_of, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return library;
}

#else /* Earlier releases have one set of handlers for the whole process. */

__attribute__((format(printf, 3, 0))) static void on_error(thandle_t handle, const char *module,
                                                           const char *format, va_list arguments) {
    (void)module;
    if (handle != NULL && handle == last_used) {
        keep_error(handle, format, arguments);
    }
}

static void take_over_handlers(void) {
    (void)TIFFSetErrorHandler(NULL);
    (void)TIFFSetWarningHandler(NULL);
    (void)TIFFSetErrorHandlerExt(on_error);
}

static TIFF *open_library(crk_tiff *tiff, const char *path, const char *mode) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, take_over_handlers);
    return TIFFClientOpen(path, mode, tiff, read_bytes, write_bytes, seek, keep_open, length_of,
                          NULL, NULL);
}

#endif

crk_status crk_tiff_failure(const crk_tiff *tiff, int64_t page) {
    if (tiff->system_error != 0) {
        errno = tiff->system_error;
        return CRK_FILE_FAILURE(tiff->writes ? "write" : "read", tiff->path);
    }
    return CRK_FAIL(
        CRK_ERROR_FORMAT, "%s is cut short or damaged at TIFF page %" PRId64 " (%s); copy it again",
        tiff->path, page + 1, tiff->error[0] == '\0' ? "libtiff gives no cause" : tiff->error);
}

crk_status crk_tiff_connect(crk_tiff **tiff, int descriptor, const char *path, const char *mode,
                            int64_t length) {
    crk_tiff *made = *tiff = last_used = malloc(sizeof *made);
    if (made == NULL) {
        return CRK_OUT_OF_MEMORY("a TIFF handle");
    }
    *made = (crk_tiff){
        .descriptor = descriptor, .path = path, .writes = mode[0] == 'w', .length = length};
    made->library = open_library(made, path, mode);
    return made->library == NULL ? crk_tiff_failure(made, 0) : CRK_OK;
}

void crk_tiff_close(crk_tiff *tiff) {
    if (tiff != NULL && tiff->library != NULL) {
        TIFFClose(tiff->library);
    }
    if (last_used == tiff) {
        last_used = NULL;
    }
    free(tiff);
}

/* ---- Samples --------------------------------------------------------------------------------- */

static const struct {
    uint16_t bits, format;
} samples[] = {
    [CRK_PIXEL_FLOAT32] = {32, SAMPLEFORMAT_IEEEFP},
    [CRK_PIXEL_FLOAT16] = {16, SAMPLEFORMAT_IEEEFP},
    [CRK_PIXEL_INT8] = {8, SAMPLEFORMAT_INT},
    [CRK_PIXEL_UINT8] = {8, SAMPLEFORMAT_UINT},
    [CRK_PIXEL_INT16] = {16, SAMPLEFORMAT_INT},
    [CRK_PIXEL_UINT16] = {16, SAMPLEFORMAT_UINT},
    [CRK_PIXEL_UINT4] = {4, SAMPLEFORMAT_UINT},
    [CRK_PIXEL_INT32] = {32, SAMPLEFORMAT_INT},
    [CRK_PIXEL_UINT32] = {32, SAMPLEFORMAT_UINT},
    [CRK_PIXEL_FLOAT64] = {64, SAMPLEFORMAT_IEEEFP},
};

bool crk_tiff_type(uint16_t bits, uint16_t format, crk_pixel_type *type) {
    for (size_t i = 0; i < sizeof samples / sizeof samples[0]; i++) {
        if (samples[i].bits == bits && samples[i].format == format) {
            *type = (crk_pixel_type)i;
            return true;
        }
    }
    return false;
}

uint16_t crk_tiff_sample_format(crk_pixel_type type) {
    return samples[type].format;
}

crk_tiff_blocks crk_tiff_blocks_of(TIFF *library) {
    uint32_t width = 0, height = 0, page_height = 0;
    uint16_t bits = 0;
    const bool tiled = TIFFIsTiled(library) != 0;
    (void)TIFFGetField(library, TIFFTAG_IMAGELENGTH, &page_height);
    (void)TIFFGetField(library, tiled ? TIFFTAG_TILEWIDTH : TIFFTAG_IMAGEWIDTH, &width);
    (void)TIFFGetFieldDefaulted(library, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
                                &height);
    (void)TIFFGetFieldDefaulted(library, TIFFTAG_BITSPERSAMPLE, &bits);
    return (crk_tiff_blocks){tiled, width, tiled ? height : crk_least(height, page_height),
                             ((int64_t)width * bits + 7) / 8};
}
