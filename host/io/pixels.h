/* Conversion between stored pixels and float32. */
#ifndef CRK_HOST_IO_PIXELS_H
#define CRK_HOST_IO_PIXELS_H

#include "cryokern_io.h"

/* The bytes that `count` pixels take, rounded up. */
int64_t crk_stored_bytes(crk_pixel_type type, int64_t count);

/* The range of a type that can be written. */
double crk_type_lowest(crk_pixel_type type);
double crk_type_highest(crk_pixel_type type);

/* Reverses the bytes of each pixel, or for uint4 the two pixels of each byte. */
void crk_swap_pixels(crk_pixel_type type, void *stored, int64_t bytes);

/* `stored` is aligned for its type. */
void crk_decode_pixels(crk_pixel_type type, const void *stored, int64_t count, float *pixels);

typedef struct crk_losses {
    uint64_t clamped, vanished;
    uint64_t nonzero; /* before rounding */
} crk_losses;

/* Rounds to nearest, ties to even, and adds to `losses`. An integer type stores NaN as a clamped 0.
 */
void crk_encode_pixels(crk_pixel_type type, const float *pixels, int32_t count, void *stored,
                       crk_losses *losses);

/* The bits of the largest magnitude, which order as integers with infinity and NaN on top. */
void crk_peak_bits(const float *pixels, int64_t count, int32_t *peak);

#endif
