/* Any bytes as a file of images. The seeds make it a target for MRC or for TIFF. The last byte
 * chooses the options. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    put_file("input.mrc", data, size);
    exercise_images("input.mrc", size == 0 ? 0 : data[size - 1]);
    return 0;
}
