#include "bench/support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* That of a page, as pinned and device memory have. */
enum { ALIGNMENT = 4096 };

void die(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("cryokern-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(status);
}

void require(crk_status status) {
    if (status != CRK_OK) {
        die(EXIT_FAILURE, "%s", crk_last_error());
    }
}

float *allocate_pixels(int64_t pixels) {
    void *memory = NULL;
    if (posix_memalign(&memory, ALIGNMENT, bytes_of(pixels)) != 0) {
        die(EXIT_FAILURE, "no memory for %zu bytes; choose smaller --bytes or --boxes",
            bytes_of(pixels));
    }
    return memory;
}

void *allocate_zeros(int64_t count, size_t size) {
    void *memory = calloc((size_t)count, size);
    if (memory == NULL) {
        die(EXIT_FAILURE, "out of memory");
    }
    return memory;
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

const char *shape_text(crk_shape shape, char text[SHAPE_TEXT]) {
    const long long nx = shape.nx, ny = shape.ny, nz = shape.nz;
    if (box_of(shape) > 0) {
        snprintf(text, SHAPE_TEXT, "%lld%s", nx, is_map(shape) ? "^3" : "");
    } else if (is_map(shape)) {
        snprintf(text, SHAPE_TEXT, "%lldx%lldx%lld", nx, ny, nz);
    } else {
        snprintf(text, SHAPE_TEXT, "%lldx%lld", nx, ny);
    }
    return text;
}
