/* Walks the pages of a TIFF file once, to check each and to note where it lies. */
#include "host/io/pixels.h"
#include "host/io/tiff/tiff.h"

#include <stdlib.h>

enum { FIRST_EER = 65000, LAST_EER = 65002 };

typedef struct {
    int64_t width, height;
    crk_pixel_type type;
    bool compressed;
    int64_t run; /* the offset of its pixels if they lie unpacked in one run, or else 0 */
} page;

static uint16_t short_tag(TIFF *library, uint32_t tag, uint16_t absent) {
    uint16_t value = absent;
    (void)TIFFGetField(library, tag, &value);
    return value;
}

static crk_status check_codec(const char *path, uint16_t compression) {
    if (compression >= FIRST_EER && compression <= LAST_EER) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s is an EER movie (compression %d), which holds electron events and not "
                        "images; render it first, as relion_convert_to_tiff does",
                        path, compression);
    }
    if (!TIFFIsCODECConfigured(compression)) {
        const TIFFCodec *codec = TIFFFindCODEC(compression);
        return CRK_FAIL(
            CRK_ERROR_FORMAT,
            "%s uses TIFF compression %d (%s), which this libtiff cannot unpack; save it "
            "uncompressed or with LZW",
            path, compression, codec == NULL ? "unknown" : codec->name);
    }
    return CRK_OK;
}

static crk_status read_type(const char *path, TIFF *library, int64_t index, crk_pixel_type *type) {
    const uint16_t channels = short_tag(library, TIFFTAG_SAMPLESPERPIXEL, 1);
    const uint16_t photometric = short_tag(library, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    if (channels != 1 || photometric > PHOTOMETRIC_MINISBLACK) {
        const bool planes = short_tag(library, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "page %" PRId64
                        " of %s is a %s image (%d channels, photometric %d); save it "
                        "in greyscale%s",
                        index + 1, path, photometric == PHOTOMETRIC_PALETTE ? "palette" : "colour",
                        channels, photometric,
                        planes ? " (tifffile takes a stack of 3 or 4 images for colour unless "
                                 "given photometric='minisblack')"
                               : "");
    }
    const uint16_t bits = short_tag(library, TIFFTAG_BITSPERSAMPLE, 1);
    const uint16_t format = short_tag(library, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    if (!crk_tiff_type(bits, format, type)) {
        static const char *const kinds[] = {"unknown", "unsigned", "signed", "floating-point",
                                            "untyped", "complex",  "complex"};
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "page %" PRId64 " of %s has %d-bit %s samples, which are not read; save it "
                        "with 8- or 16-bit integers or 32-bit floats",
                        index + 1, path, bits,
                        kinds[format <= SAMPLEFORMAT_COMPLEXIEEEFP ? format : 0]);
    }
    return CRK_OK;
}

static crk_status check_sizes(const char *path, const page *found, crk_tiff_blocks blocks,
                              int64_t index) {
    if (!crk_shape_fits((crk_shape){found->width, found->height, 1})) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "page %" PRId64 " of %s is %" PRId64 " x %" PRId64
                        " pixels, where a side may be 1 to %" PRId64 " and an image up to %" PRId64
                        " pixels; check how it was made",
                        index + 1, path, found->width, found->height, CRK_MAX_SIDE, CRK_MAX_PIXELS);
    }
    if (blocks.width < 1 || blocks.height < 1 ||
        blocks.row_bytes > CRK_MAX_TIFF_BLOCK / blocks.height) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "page %" PRId64 " of %s has strips or tiles of %" PRId64 " x %" PRId64
                        " pixels, outside the limit of 1 to %" PRId64
                        " bytes; save it with smaller ones",
                        index + 1, path, blocks.width, blocks.height, CRK_MAX_TIFF_BLOCK);
    }
    return CRK_OK;
}

/* No codec unpacks to more than this many times its input, so a damaged size is found before the
 * caller allocates for it. Those that code a blank block in a few bytes have no bound. */
static int64_t best_ratio(uint16_t compression) {
    switch (compression) {
    case COMPRESSION_NONE:
        return 1;
    case COMPRESSION_PACKBITS:
        return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
        return CRK_GZIP_BEST_RATIO;
    case COMPRESSION_LZW:
        return 4096;
    default:
        return CRK_MAX_TIFF_BLOCK;
    }
}

/* Checks that the file holds every strip or tile, and whether they make one run. */
static crk_status locate_blocks(const crk_reader *reader, TIFF *library, crk_tiff_blocks blocks,
                                int64_t index, page *found) {
    const uint64_t length = (uint64_t)reader->info.file_bytes;
    const uint32_t count = blocks.tiled ? TIFFNumberOfTiles(library) : TIFFNumberOfStrips(library);
    const uint64_t ratio = (uint64_t)best_ratio(short_tag(library, TIFFTAG_COMPRESSION, 1));
    const uint64_t first = TIFFGetStrileOffset(library, 0);
    bool one_run = !blocks.tiled && !found->compressed &&
                   short_tag(library, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) == FILLORDER_MSB2LSB;
    for (uint32_t i = 0; i < count; i++) {
        const int64_t rows = blocks.tiled
                                 ? blocks.height
                                 : crk_least(blocks.height, found->height - i * blocks.height);
        const uint64_t least = ((uint64_t)(rows * blocks.row_bytes) + ratio - 1) / ratio;
        const uint64_t offset = TIFFGetStrileOffset(library, i);
        const uint64_t given = TIFFGetStrileByteCount(library, i);
        const uint64_t bytes = found->compressed && given > least ? given : least;
        if (offset == 0 || given < least || offset > length || bytes > length - offset) {
            return CRK_FAIL(CRK_ERROR_FORMAT,
                            "%s is cut short or damaged: page %" PRId64 " needs %" PRIu64
                            " bytes at offset %" PRIu64 ", where it lists %" PRIu64
                            ", in a file of %" PRIu64 "; copy it again",
                            reader->path, index + 1, bytes, offset, given, length);
        }
        one_run &= offset == first + (uint64_t)(i * blocks.height * blocks.row_bytes);
    }
    found->run = one_run ? (int64_t)first : 0;
    return CRK_OK;
}

static crk_status read_page(const crk_reader *reader, TIFF *library, int64_t index, page *found) {
    uint32_t width = 0, height = 0;
    (void)TIFFGetField(library, TIFFTAG_IMAGEWIDTH, &width);
    (void)TIFFGetField(library, TIFFTAG_IMAGELENGTH, &height);
    const uint16_t compression = short_tag(library, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    *found =
        (page){.width = width, .height = height, .compressed = compression != COMPRESSION_NONE};
    CRK_TRY(check_codec(reader->path, compression));
    CRK_TRY(read_type(reader->path, library, index, &found->type));
    uint32_t depth = 1;
    if (TIFFGetField(library, TIFFTAG_IMAGEDEPTH, &depth) && depth != 1) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "page %" PRId64 " of %s is %u sections deep; save it with a page for each",
                        index + 1, reader->path, depth);
    }
    const crk_tiff_blocks blocks = crk_tiff_blocks_of(library);
    CRK_TRY(check_sizes(reader->path, found, blocks, index));
    return locate_blocks(reader, library, blocks, index, found);
}

static crk_status check_alike(const char *path, const page *first, const page *next,
                              int64_t index) {
    if (next->width == first->width && next->height == first->height && next->type == first->type) {
        return CRK_OK;
    }
    return CRK_FAIL(CRK_ERROR_FORMAT,
                    "page %" PRId64 " of %s is %" PRId64 " x %" PRId64 " %s, but page 1 is %" PRId64
                    " x %" PRId64 " %s; split the file (tiffsplit), or drop any thumbnail",
                    index + 1, path, next->width, next->height, crk_pixel_type_name(next->type),
                    first->width, first->height, crk_pixel_type_name(first->type));
}

static crk_status add_page(crk_reader *reader, TIFF *library) {
    int64_t *count = &reader->info.stored.nz;
    if (*count == CRK_MAX_TIFF_PAGES) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s has more than the limit of %" PRId64 " pages; split it", reader->path,
                        CRK_MAX_TIFF_PAGES);
    }
    CRK_TRY(crk_grow(&reader->pages->directories, *count, sizeof(uint64_t)));
    reader->pages->directories[(*count)++] = TIFFCurrentDirOffset(library);
    return CRK_OK;
}

/* Clears raster.offset unless all pages lie unpacked at even steps. */
static crk_status walk_pages(crk_reader *reader, crk_tiff *tiff, const page *first) {
    crk_raster *raster = &reader->raster;
    CRK_TRY(add_page(reader, tiff->library));
    for (int64_t index = 1; !TIFFLastDirectory(tiff->library); index++) {
        /* A chain that breaks off would otherwise pass for a shorter stack. */
        if (!TIFFReadDirectory(tiff->library) || tiff->ran_out) {
            return crk_tiff_failure(tiff, index);
        }
        tiff->error[0] = '\0';
        page next;
        CRK_TRY(read_page(reader, tiff->library, index, &next));
        CRK_TRY(check_alike(reader->path, first, &next, index));
        CRK_TRY(add_page(reader, tiff->library));
        reader->info.flags |= next.compressed ? CRK_FILE_COMPRESSED : 0;
        if (index == 1 && next.run > first->run) {
            raster->section_step = next.run - first->run;
        }
        if (raster->offset != 0 && next.run != first->run + index * raster->section_step) {
            raster->offset = 0;
        }
    }
    return CRK_OK;
}

/* ImageJ past 4 GB, and tifffile on request, write one directory and let the other images follow
 * the first. */
static crk_status add_hidden_pages(crk_reader *reader, int64_t images) {
    const crk_raster *raster = &reader->raster;
    crk_shape *stored = &reader->info.stored;
    const int64_t room = stored->nz == 1 && raster->offset != 0
                             ? (reader->info.file_bytes - raster->offset) / raster->section_step
                             : stored->nz;
    if (images > room) {
        return CRK_FAIL(
            CRK_ERROR_FORMAT,
            "%s is cut short: its description promises %" PRId64 " images, but its %" PRId64
            " bytes hold %" PRId64
            "; copy it again, or if it is an extract remove the description (tiffset -u 270)",
            reader->path, images, reader->info.file_bytes, room);
    }
    stored->nz = images;
    return CRK_OK;
}

static crk_status survey(crk_reader *reader, crk_tiff *tiff) {
    crk_file_info *info = &reader->info;
    page first;
    int64_t promised = 0;
    if (tiff->ran_out) {
        return crk_tiff_failure(tiff, 0);
    }
    tiff->error[0] = '\0';
    CRK_TRY(read_page(reader, tiff->library, 0, &first));
    info->stored = (crk_shape){first.width, first.height, 0};
    info->type = reader->pages->type = first.type;
    reader->pages->width = first.width;
    info->flags |= (first.compressed ? CRK_FILE_COMPRESSED : 0) |
                   (TIFFIsBigEndian(tiff->library) ? CRK_FILE_BIG_ENDIAN : 0) |
                   (reader->options.no_flip ? 0 : CRK_FILE_FLIPPED);
    const int64_t row_bytes = crk_stored_bytes(first.type, first.width);
    /* TIFF's own 4-bit samples have the high nibble first; bytes have no order. */
    const bool swapped = first.type == CRK_PIXEL_UINT4 ||
                         (TIFFIsByteSwapped(tiff->library) && row_bytes > first.width);
    reader->raster = (crk_raster){first.run, row_bytes, row_bytes * first.height, swapped};
    CRK_TRY(crk_tiff_describe(reader, tiff->library, &promised));
    CRK_TRY(walk_pages(reader, tiff, &first));
    CRK_TRY(promised > info->stored.nz ? add_hidden_pages(reader, promised) : CRK_OK);
    return reader->options.unpack_4bit ? crk_unpack_nibbles(reader) : CRK_OK;
}

crk_status crk_tiff_open(crk_reader *reader) {
    reader->info.format = CRK_FORMAT_TIFF;
    reader->info.mode = -1;
    crk_tiff_pages *pages = reader->pages = malloc(sizeof *pages);
    if (pages == NULL) {
        return CRK_OUT_OF_MEMORY("a TIFF file's pages");
    }
    *pages = (crk_tiff_pages){.lock = PTHREAD_MUTEX_INITIALIZER};
    CRK_TRY(crk_tiff_connect(&pages->idle, reader->descriptor, reader->path, CRK_TIFF_READ,
                             reader->info.file_bytes));
    CRK_TRY(survey(reader, pages->idle));
    if (reader->raster.offset != 0) {
        crk_tiff_pages_free(pages);
        reader->pages = NULL;
    }
    return CRK_OK;
}
