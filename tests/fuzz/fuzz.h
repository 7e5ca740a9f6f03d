/* What the fuzz targets share. Each runs in a folder of its own, where it writes its input. */
#ifndef CRK_TESTS_FUZZ_FUZZ_H
#define CRK_TESTS_FUZZ_FUZZ_H

#include "cryokern_io.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            (void)fprintf(stderr, "%s:%d: %s is false; last message: %s\n", __FILE__, __LINE__,    \
                          #condition, crk_last_error());                                           \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define OK(call) CHECK((call) == CRK_OK)

/* Bad contents are the only fair ground for a refusal, and it names the file. */
#define CHECK_REFUSAL(status, path)                                                                \
    CHECK((status) == CRK_ERROR_FORMAT && strstr(crk_last_error(), (path)) != NULL)

static inline void put_file(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    CHECK(file != NULL && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

/* Opens a file of images. If it is accepted and small, also reads it, writes it again and checks
 * that the copy reads the same. The bits of `choices` pick the options. */
void exercise_images(const char *path, unsigned choices);

#endif
