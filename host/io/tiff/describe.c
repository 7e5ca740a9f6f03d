/* What the first page of a TIFF file says about all of them. */
#include "host/io/number.h"
#include "host/io/tiff/tiff.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum { MOST_LABELS = 100 };

typedef struct {
    const char *text;
    size_t length;
} span;

/* What ImageJ's lines of "key=value" say in a description. Zeros for what they do not. */
typedef struct {
    int64_t images, channels;
    double unit;    /* in Angstrom */
    double spacing; /* between pages, in that unit */
} imagej_notes;

/* What follows `key` at the start of a line. */
static span value_of(const char *description, const char *key) {
    for (const char *line = description; *line != '\0'; line += strspn(line, "\r\n")) {
        const size_t length = strcspn(line, "\r\n");
        if (strncmp(line, key, strlen(key)) == 0) {
            return (span){line + strlen(key), length - strlen(key)};
        }
        line += length;
    }
    return (span){"", 0};
}

static double positive_value(const char *description, const char *key) {
    const span value = value_of(description, key);
    double number = 0;
    return crk_parse_number(value.text, value.length, &number) && number > 0 ? number : 0;
}

static double angstroms_in(span unit) {
    /* ImageJ writes the micro and Angstrom signs as escapes; other programs in UTF-8 or Latin-1. */
    static const struct {
        double angstroms;
        const char *names[9];
    } units[] = {
        {0.01, {"pm"}},
        {1,
         {"A", "angstrom", "angstroms", "\\u00C5", "\\u212B", "\xc3\x85", "\xe2\x84\xab", "\xc5"}},
        {10, {"nm", "nanometer", "nanometre"}},
        {1e4,
         {"micron", "microns", "um", "\\u00B5m", "\\u03BCm", "\xc2\xb5m", "\xce\xbcm", "\xb5m"}},
        {1e7, {"mm"}},
    };
    for (size_t i = 0; i < sizeof units / sizeof units[0]; i++) {
        for (const char *const *name = units[i].names; *name != NULL; name++) {
            if (strlen(*name) == unit.length && strncasecmp(*name, unit.text, unit.length) == 0) {
                return units[i].angstroms;
            }
        }
    }
    return 0;
}

static imagej_notes parse_imagej(const char *description) {
    imagej_notes imagej = {.unit = angstroms_in(value_of(description, "unit=")),
                           .spacing = positive_value(description, "spacing=")};
    if (strncmp(description, "ImageJ=", strlen("ImageJ=")) == 0) {
        imagej.images = (int64_t)fmin(positive_value(description, "images="), 0x1p53);
        imagej.channels = (int64_t)fmin(positive_value(description, "channels="), 0x1p53);
    }
    return imagej;
}

/* tifffile's {"shape": [5, 37, 50], "truncated": true} has one directory for all five images. */
static int64_t truncated_images(const char *description, crk_shape page) {
    static const char key[] = "\"shape\": [";
    const char *shape = strstr(description, key);
    if (shape == NULL || strstr(description, "\"truncated\": true") == NULL) {
        return 0;
    }
    double pixels = 1;
    const char *at = shape + strlen(key);
    char *end = NULL;
    do {
        pixels = fmin(pixels * (double)strtoull(at, &end, 10), 0x1p53);
        at = end + 1;
    } while (*end == ',');
    return (int64_t)pixels / (page.nx * page.ny);
}

static double credible(double size) {
    return size > 0 && size <= CRK_MOST_PIXEL_SIZE ? size : 0;
}

static void read_pixel_size(TIFF *library, const imagej_notes *imagej, double voxel_size[3]) {
    /* Not TIFF's default of inches: libtiff drops a unit that it does not know, such as tifffile's
     * millimetres, and that would then pass for one. */
    uint16_t unit = RESUNIT_NONE;
    (void)TIFFGetField(library, TIFFTAG_RESOLUTIONUNIT, &unit);
    const double angstroms = unit == RESUNIT_CENTIMETER ? 1e8
                             : unit == RESUNIT_INCH     ? 2.54e8
                                                        : imagej->unit;
    for (int i = 0; i < 2; i++) {
        float resolution = 0;
        (void)TIFFGetField(library, i == 0 ? TIFFTAG_XRESOLUTION : TIFFTAG_YRESOLUTION,
                           &resolution);
        voxel_size[i] = resolution > 0 ? credible(angstroms / resolution) : 0;
    }
    voxel_size[2] = credible(imagej->spacing * imagej->unit);
}

static crk_status read_labels(crk_reader *reader, const char *description) {
    while (*description != '\0' && reader->labels.count < MOST_LABELS) {
        const size_t length = strcspn(description, "\n");
        CRK_TRY(crk_note_label(&reader->labels, description, length));
        description += length + (description[length] != '\0');
    }
    return CRK_OK;
}

/* The super-resolution frames of K2 and K3 cameras, at half their width. */
static bool may_be_packed(const crk_reader *reader) {
    static const int64_t sizes[][2] = {{3710, 7676}, {3838, 7420}, {5760, 8184}, {4092, 11520}};
    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
        if (reader->info.stored.nx == sizes[i][0] && reader->info.stored.ny == sizes[i][1]) {
            return reader->info.type == CRK_PIXEL_UINT8 && !reader->options.unpack_4bit;
        }
    }
    return false;
}

static crk_status warn_of_oddities(crk_reader *reader, TIFF *library, const imagej_notes *imagej) {
    uint16_t orientation = ORIENTATION_TOPLEFT, photometric = PHOTOMETRIC_MINISBLACK;
    (void)TIFFGetField(library, TIFFTAG_ORIENTATION, &orientation);
    (void)TIFFGetField(library, TIFFTAG_PHOTOMETRIC, &photometric);
    if (orientation != ORIENTATION_TOPLEFT) {
        CRK_TRY(
            crk_note(&reader->warnings,
                     "%s has TIFF orientation %d, which was ignored as RELION ignores it; if its "
                     "bottom row comes first, give --no-flip",
                     reader->path, orientation));
    }
    if (photometric == PHOTOMETRIC_MINISWHITE) {
        CRK_TRY(
            crk_note(&reader->warnings,
                     "%s is marked min-is-white, and was read as stored; to reverse its contrast "
                     "give --invert",
                     reader->path));
    }
    /* With no other axis, channels are only what tifffile calls the images of a plain stack. */
    if (imagej->channels > 1 && imagej->channels < imagej->images) {
        CRK_TRY(crk_note(&reader->warnings,
                         "%s has %" PRId64 " ImageJ channels, each page of which was read as an "
                         "image of its own; split them in ImageJ",
                         reader->path, imagej->channels));
    }
    if (may_be_packed(reader)) {
        CRK_TRY(crk_note(&reader->warnings,
                         "%s is %" PRId64 " x %" PRId64
                         ", the size of a movie with two 4-bit pixels "
                         "in each byte, but was read as 8-bit; if it is one, give --unpack-4bit",
                         reader->path, reader->info.stored.nx, reader->info.stored.ny));
    }
    return CRK_OK;
}

crk_status crk_tiff_describe(crk_reader *reader, TIFF *library, int64_t *images) {
    const char *description = NULL;
    if (!TIFFGetField(library, TIFFTAG_IMAGEDESCRIPTION, &description) || description == NULL) {
        description = "";
    }
    const imagej_notes imagej = parse_imagej(description);
    *images =
        imagej.images > 0 ? imagej.images : truncated_images(description, reader->info.stored);
    read_pixel_size(library, &imagej, reader->info.voxel_size);
    CRK_TRY(read_labels(reader, description));
    return warn_of_oddities(reader, library, &imagej);
}
