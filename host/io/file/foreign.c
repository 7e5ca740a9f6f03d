/* Tells what a file is that cannot be read, so that the message does not call it damaged. */
#include "host/io/file/file.h"

#include <ctype.h>

#define CONVERT "; convert it to MRC or TIFF"
#define TO_STAR "; convert it to a RELION STAR file"

static const char spider[] = "looks like a SPIDER file" CONVERT ", as relion_image_handler does";
static const char imagic[] = "looks like an IMAGIC file" CONVERT ", as relion_image_handler does";
static const char gatan[] = "looks like a Gatan DigitalMicrograph file" CONVERT ", as dm2mrc does";

typedef struct {
    size_t offset, length;
    const char *magic, *likeness;
} signature;

#define SIGNATURE(offset, magic, likeness)                                                         \
    { offset, sizeof(magic) - 1, magic, likeness }

static const signature signatures[] = {
    SIGNATURE(0, "BZh", "looks like bzip2 data; unpack it with bunzip2"),
    SIGNATURE(0, "\xfd\x37zXZ", "looks like an xz archive; unpack it"),
    SIGNATURE(0, "\x28\xb5\x2f\xfd", "looks like a zstd archive; unpack it"),
    SIGNATURE(0, "PK\3\4", "looks like a zip archive; unpack it"),
    SIGNATURE(257, "ustar", "looks like a tar archive; unpack it"),
    SIGNATURE(0, "\x89HDF", "looks like HDF5, as EMAN2 and Velox write" CONVERT),
    SIGNATURE(0, "\x89PNG", "looks like PNG" CONVERT),
    SIGNATURE(0, "\xff\xd8\xff", "looks like JPEG" CONVERT),
    SIGNATURE(0, "\x93NUMPY",
              "looks like a cryoSPARC .cs table or another NumPy array; give a table a name that "
              "ends in .cs, "
              "or where only STAR will do convert it with csparc2star.py, and save images as MRC"),
    SIGNATURE(0, "\x95\x43SDAT",
              "looks like a compressed cryoSPARC .cs table; convert it with cryosparc-tools, by a "
              "load and a save: Dataset.load('in.cs').save('plain.cs')"),
    SIGNATURE(0, "II\x97\x01", "looks like a TIA .ser file" CONVERT),
    SIGNATURE(344, "n+1\0", "looks like NIfTI" CONVERT),
    SIGNATURE(56, "REAL", imagic),
    SIGNATURE(56, "INTG", imagic),
    SIGNATURE(56, "PACK", imagic),
    SIGNATURE(0, "#LSX", "looks like an EMAN2 list of particles" TO_STAR),
    SIGNATURE(0, "# XMIPP_STAR", "looks like an Xmipp table" TO_STAR),
    SIGNATURE(0, "\xff\xfe", "looks like UTF-16 text; save it as UTF-8"),
    SIGNATURE(0, "\xfe\xff", "looks like UTF-16 text; save it as UTF-8")};

/* These formats have no signature, or one so short that an MRC header could begin with it. */
static const struct {
    const char *extension, *likeness;
} extensions[] = {{".spi", spider},
                  {".img", imagic},
                  {".hed", imagic},
                  {".dm3", gatan},
                  {".dm4", gatan},
                  {".em", "looks like an EM file of TOM or Dynamo" CONVERT},
                  {".par", "looks like a Frealign or cisTEM parameter file" TO_STAR},
                  {".tbl", "looks like a Dynamo table" TO_STAR},
                  {".csg", "looks like cryoSPARC's list of results; name the .cs file that it "
                           "gives as the metafile of blob"},
                  {".pdb", "looks like an atomic model; name a map"},
                  {".cif", "looks like an atomic model; name a map"}};

static bool has(const void *bytes, size_t count, signature sought) {
    return count >= sought.offset + sought.length &&
           memcmp((const char *)bytes + sought.offset, sought.magic, sought.length) == 0;
}

#define STARTS(magic) has(bytes, count, (signature)SIGNATURE(0, magic, NULL))

bool crk_starts_gzip(const void *bytes, size_t count) {
    return STARTS("\x1f\x8b\x08");
}

bool crk_starts_tiff(const void *bytes, size_t count) {
    return STARTS("II*\0") || STARTS("MM\0*") || STARTS("II+\0") || STARTS("MM\0+");
}

/* SPIDER's header is all floats. Its length is given twice: in bytes, and in rows of the image. */
static bool is_spider(const void *bytes, size_t count, bool swapped) {
    enum { COLUMNS = 11, HEADER_ROWS = 12, HEADER_BYTES = 21, ROW_BYTES = 22, WORDS = 23 };
    uint32_t words[WORDS] = {0};
    float values[WORDS];
    memcpy(words, bytes, count < sizeof words ? count : sizeof words);
    for (int i = 0; swapped && i < WORDS; i++) {
        words[i] = __builtin_bswap32(words[i]);
    }
    memcpy(values, words, sizeof values);
    return values[COLUMNS] >= 1 && values[HEADER_ROWS] >= 1 &&
           values[ROW_BYTES] == 4 * values[COLUMNS] &&
           values[HEADER_BYTES] == values[HEADER_ROWS] * values[ROW_BYTES];
}

static bool is_text(const unsigned char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (bytes[i] < ' ' && !isspace(bytes[i])) {
            return false;
        }
    }
    return true;
}

const char *crk_named_like(const char *path) {
    for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++) {
        if (crk_has_extension(path, extensions[i].extension)) {
            return extensions[i].likeness;
        }
    }
    return NULL;
}

const char *crk_looks_like(const char *path, const void *bytes, size_t count) {
    if (count == 0) {
        return "is empty; copy or make it again";
    }
    if (crk_starts_gzip(bytes, count)) {
        return "looks like gzip data inside gzip; unpack it with gunzip";
    }
    if (crk_starts_tiff(bytes, count)) {
        return "looks like TIFF; unpack it if it is compressed, and name it .tif";
    }
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++) {
        if (has(bytes, count, signatures[i])) {
            return signatures[i].likeness;
        }
    }
    if (is_spider(bytes, count, false) || is_spider(bytes, count, true)) {
        return spider;
    }
    const char *named = crk_named_like(path);
    return named == NULL && is_text(bytes, count)
               ? "looks like text; check the download, or if it is a STAR file name it .star"
               : named;
}
