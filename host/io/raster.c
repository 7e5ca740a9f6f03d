/* Reads pixels that lie unpacked in a file: all of MRC, and most TIFF. */
#include "host/io/pixels.h"
#include "host/io/reader.h"

#include <stdlib.h>

/* Small enough to stay in the L2 cache between the read and the conversion. */
enum { BLOCK_BYTES = 1 << 17 };

crk_status crk_reader_bytes(const crk_reader *reader, int64_t offset, void *bytes, int64_t count) {
    return reader->gzip != NULL
               ? crk_gzip_read(reader->gzip, offset, bytes, count)
               : crk_read_at(reader->descriptor, reader->path, offset, bytes, count);
}

/* Converts `count` rows that follow one another from `offset`, a block at a time. */
static crk_status read_rows(const crk_reader *reader, int64_t offset, int64_t count, char *block,
                            int64_t block_rows, float *pixels) {
    const crk_pixel_type type = reader->info.type;
    const int64_t width = reader->info.stored.nx, row_bytes = reader->raster.row_bytes;
    const bool flipped = (reader->info.flags & CRK_FILE_FLIPPED) != 0;
    const bool padded = type == CRK_PIXEL_UINT4 && width % 2 != 0;
    for (int64_t row = 0; row < count; row += block_rows) {
        const int64_t rows = crk_least(block_rows, count - row);
        CRK_TRY(crk_reader_bytes(reader, offset + row * row_bytes, block, rows * row_bytes));
        if (reader->raster.swapped) {
            crk_swap_pixels(type, block, rows * row_bytes);
        }
        const int64_t together = flipped || padded ? 1 : rows;
        for (int64_t i = 0; i < rows; i += together) {
            const int64_t to = flipped ? count - 1 - (row + i) : row + i;
            crk_decode_pixels(type, block + i * row_bytes, together * width, pixels + to * width);
        }
    }
    return CRK_OK;
}

crk_status crk_read_raster(const crk_reader *reader, int64_t first, int64_t count, float *pixels) {
    const crk_raster *raster = &reader->raster;
    const crk_shape stored = reader->info.stored;
    const int64_t offset = raster->offset + first * raster->section_step;
    const bool one_run = raster->section_step == raster->row_bytes * stored.ny &&
                         (reader->info.flags & CRK_FILE_FLIPPED) == 0;
    if (one_run && reader->info.type == CRK_PIXEL_FLOAT32 && !raster->swapped) {
        return crk_reader_bytes(reader, offset, pixels, count * raster->section_step);
    }
    const int64_t runs = one_run ? 1 : count, rows = one_run ? count * stored.ny : stored.ny;
    const int64_t block_rows = crk_least(rows, BLOCK_BYTES / raster->row_bytes + 1);
    char *block = malloc((size_t)(block_rows * raster->row_bytes));
    crk_status status = block == NULL ? CRK_OUT_OF_MEMORY("reading pixels") : CRK_OK;
    for (int64_t run = 0; status == CRK_OK && run < runs; run++) {
        status = read_rows(reader, offset + run * raster->section_step, rows, block, block_rows,
                           pixels + run * rows * stored.nx);
    }
    free(block);
    return status;
}
