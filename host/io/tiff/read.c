/* Reads TIFF pages that libtiff must unpack or find: compressed, tiled or scattered ones. */
#include "host/io/pixels.h"
#include "host/io/tiff/tiff.h"

#include <stdlib.h>

static crk_status take_handle(const crk_reader *reader, crk_tiff **tiff) {
    crk_tiff_pages *pages = reader->pages;
    pthread_mutex_lock(&pages->lock);
    *tiff = pages->idle;
    if (*tiff != NULL) {
        pages->idle = (*tiff)->next;
    }
    pthread_mutex_unlock(&pages->lock);
    return *tiff != NULL ? CRK_OK
                         : crk_tiff_connect(tiff, reader->descriptor, reader->path, CRK_TIFF_READ,
                                            reader->info.file_bytes);
}

static void return_handle(crk_tiff_pages *pages, crk_tiff *tiff) {
    pthread_mutex_lock(&pages->lock);
    tiff->next = pages->idle;
    pages->idle = tiff;
    pthread_mutex_unlock(&pages->lock);
}

/* Converts the part of a block, whose corner is sample (x, y), that lies within the page. */
static void place_block(const crk_reader *reader, crk_tiff_blocks blocks, int64_t x, int64_t y,
                        const char *block, float *pixels) {
    const crk_shape size = reader->info.stored;
    const int64_t per_sample = size.nx / reader->pages->width;
    const int64_t width = crk_least(blocks.width, reader->pages->width - x) * per_sample;
    const bool flipped = (reader->info.flags & CRK_FILE_FLIPPED) != 0;
    for (int64_t row = y; row < crk_least(y + blocks.height, size.ny); row++) {
        float *to = pixels + (flipped ? size.ny - 1 - row : row) * size.nx + x * per_sample;
        crk_decode_pixels(reader->info.type, block + (row - y) * blocks.row_bytes, width, to);
    }
}

static bool read_blocks(const crk_reader *reader, crk_tiff *tiff, crk_tiff_blocks blocks,
                        char *block, float *pixels) {
    const int64_t height = reader->info.stored.ny;
    uint32_t index = 0;
    for (int64_t y = 0; y < height; y += blocks.height) {
        const int64_t rows = blocks.tiled ? blocks.height : crk_least(blocks.height, height - y);
        const tmsize_t bytes = rows * blocks.row_bytes;
        for (int64_t x = 0; x < reader->pages->width; x += blocks.width, index++) {
            const tmsize_t got = blocks.tiled
                                     ? TIFFReadEncodedTile(tiff->library, index, block, bytes)
                                     : TIFFReadEncodedStrip(tiff->library, index, block, bytes);
            if (got != bytes || tiff->error[0] != '\0') {
                return false;
            }
            /* libtiff has undone the byte order, but leaves the high nibble first. */
            if (reader->pages->type == CRK_PIXEL_UINT4) {
                crk_swap_pixels(CRK_PIXEL_UINT4, block, bytes);
            }
            place_block(reader, blocks, x, y, block, pixels);
        }
    }
    return true;
}

static crk_status read_page(const crk_reader *reader, crk_tiff *tiff, int64_t page, float *pixels) {
    /* By offset, since finding a page by its number starts from the first each time. */
    tiff->error[0] = '\0';
    if (!TIFFSetSubDirectory(tiff->library, reader->pages->directories[page])) {
        return crk_tiff_failure(tiff, page);
    }
    tiff->error[0] = '\0';
    const crk_tiff_blocks blocks = crk_tiff_blocks_of(tiff->library);
    if (blocks.width < 1 || blocks.height < 1 ||
        blocks.row_bytes != crk_stored_bytes(reader->pages->type, blocks.width) ||
        blocks.row_bytes > CRK_MAX_TIFF_BLOCK / blocks.height) {
        return CRK_FAIL(CRK_ERROR_FILE, CRK_CHANGED, reader->path);
    }
    char *block = malloc((size_t)(blocks.row_bytes * blocks.height));
    if (block == NULL) {
        return CRK_OUT_OF_MEMORY("a TIFF strip or tile");
    }
    const bool read = read_blocks(reader, tiff, blocks, block, pixels);
    free(block);
    return read ? CRK_OK : crk_tiff_failure(tiff, page);
}

crk_status crk_tiff_read(const crk_reader *reader, int64_t first, int64_t count, float *pixels) {
    const int64_t section = reader->info.stored.nx * reader->info.stored.ny;
    crk_tiff *tiff = NULL;
    crk_status status = take_handle(reader, &tiff);
    for (int64_t i = 0; status == CRK_OK && i < count; i++) {
        status = read_page(reader, tiff, first + i, pixels + i * section);
    }
    if (status == CRK_OK) {
        return_handle(reader->pages, tiff);
    } else {
        crk_tiff_close(tiff);
    }
    return status;
}

void crk_tiff_pages_free(crk_tiff_pages *pages) {
    if (pages == NULL) {
        return;
    }
    while (pages->idle != NULL) {
        crk_tiff *tiff = pages->idle;
        pages->idle = tiff->next;
        crk_tiff_close(tiff);
    }
    pthread_mutex_destroy(&pages->lock);
    free(pages->directories);
    free(pages);
}
