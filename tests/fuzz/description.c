/* Any bytes as the description of a sound TIFF file, whose one page has room for more after it. */
#include "tests/fuzz/fuzz.h"

#include <tiffio.h>

enum { SIDE = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *description = strndup((const char *)data, size);
    uint8_t page[SIDE * SIDE] = {0};
    TIFF *file = TIFFOpen("input.tif", "w");
    CHECK(file != NULL && description != NULL);
    TIFFSetField(file, TIFFTAG_IMAGEWIDTH, SIDE);
    TIFFSetField(file, TIFFTAG_IMAGELENGTH, SIDE);
    TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, 8);
    TIFFSetField(file, TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
    TIFFSetField(file, TIFFTAG_XRESOLUTION, 4.0);
    TIFFSetField(file, TIFFTAG_YRESOLUTION, 4.0);
    TIFFSetField(file, TIFFTAG_IMAGEDESCRIPTION, description);
    CHECK(TIFFWriteRawStrip(file, 0, page, sizeof page) == sizeof page);
    TIFFClose(file);
    free(description);
    exercise_images("input.tif", (unsigned)size);
    return 0;
}
