#include "host/io/pixels.h"

#include "host/io/file/file.h"
#include "host/io/vector.h"

#include <float.h>
#include <math.h>

static const struct {
    const char *name;
    int bits;
    double lowest, highest;
} types[] = {
    [CRK_PIXEL_FLOAT32] = {"float32", 32, -FLT_MAX, FLT_MAX},
    [CRK_PIXEL_FLOAT16] = {"float16", 16, -65504, 65504},
    [CRK_PIXEL_INT8] = {"int8", 8, INT8_MIN, INT8_MAX},
    [CRK_PIXEL_UINT8] = {"uint8", 8, 0, UINT8_MAX},
    [CRK_PIXEL_INT16] = {"int16", 16, INT16_MIN, INT16_MAX},
    [CRK_PIXEL_UINT16] = {"uint16", 16, 0, UINT16_MAX},
    [CRK_PIXEL_UINT4] = {"uint4", 4, 0, 15},
    [CRK_PIXEL_INT32] = {"int32", 32, INT32_MIN, INT32_MAX},
    [CRK_PIXEL_UINT32] = {"uint32", 32, 0, UINT32_MAX},
    [CRK_PIXEL_FLOAT64] = {"float64", 64, -DBL_MAX, DBL_MAX},
};

const char *crk_pixel_type_name(crk_pixel_type type) {
    return (unsigned)type <= CRK_PIXEL_FLOAT64 ? types[type].name : "unknown";
}

int64_t crk_stored_bytes(crk_pixel_type type, int64_t count) {
    return type == CRK_PIXEL_UINT4 ? (count + 1) / 2 : count * (types[type].bits / 8);
}

double crk_type_lowest(crk_pixel_type type) {
    return types[type].lowest;
}

double crk_type_highest(crk_pixel_type type) {
    return types[type].highest;
}

/* ---- Reading --------------------------------------------------------------------------------- */

#define SWAP_EACH(type, swapped)                                                                   \
    _Pragma("omp simd") for (int64_t i = 0; i < bytes / (int64_t)sizeof(type); i++) {              \
        const type word = ((type *)stored)[i];                                                     \
        ((type *)stored)[i] = (type)(swapped);                                                     \
    }                                                                                              \
    break

CRK_VECTOR_LOOP void crk_swap_pixels_loop(crk_pixel_type type, void *stored, int64_t bytes) {
    switch (types[type].bits) {
    // NOLINTNEXTLINE(bugprone-branch-clone): the check cannot see into a simd loop
    case 4:
        SWAP_EACH(uint8_t, word << 4 | word >> 4);
    case 16:
        SWAP_EACH(uint16_t, __builtin_bswap16(word));
    case 32:
        SWAP_EACH(uint32_t, __builtin_bswap32(word));
    case 64:
        SWAP_EACH(uint64_t, __builtin_bswap64(word));
    default:
        break;
    }
}

CRK_VECTORISED(crk_swap_pixels, (crk_pixel_type type, void *stored, int64_t bytes),
               (type, stored, bytes))

CRK_VECTOR_LOOP void decode_nibbles(const uint8_t *stored, int64_t count, float *pixels) {
#pragma omp simd
    for (int64_t i = 0; i < count / 2; i++) {
        pixels[2 * i] = (float)(stored[i] & 15);
        pixels[2 * i + 1] = (float)(stored[i] >> 4);
    }
    if (count % 2 != 0) {
        pixels[count - 1] = (float)(stored[count / 2] & 15);
    }
}

#define DECODE_EACH(type, convert)                                                                 \
    _Pragma("omp simd") for (int64_t i = 0; i < count; i++) {                                      \
        pixels[i] = convert(((const type *)stored)[i]);                                            \
    }                                                                                              \
    break

CRK_VECTOR_LOOP void crk_decode_pixels_loop(crk_pixel_type type, const void *stored, int64_t count,
                                            float *pixels) {
    switch (type) {
    case CRK_PIXEL_FLOAT32:
        memcpy(pixels, stored, (size_t)count * sizeof(float));
        break;
    case CRK_PIXEL_UINT4:
        decode_nibbles(stored, count, pixels);
        break;
    // NOLINTNEXTLINE(bugprone-branch-clone): the check cannot see into a simd loop
    case CRK_PIXEL_FLOAT16:
        DECODE_EACH(uint16_t, crk_from_float16);
    case CRK_PIXEL_INT8:
        DECODE_EACH(int8_t, (float));
    case CRK_PIXEL_UINT8:
        DECODE_EACH(uint8_t, (float));
    case CRK_PIXEL_INT16:
        DECODE_EACH(int16_t, (float));
    case CRK_PIXEL_UINT16:
        DECODE_EACH(uint16_t, (float));
    case CRK_PIXEL_INT32:
        DECODE_EACH(int32_t, (float));
    case CRK_PIXEL_UINT32:
        DECODE_EACH(uint32_t, (float));
    case CRK_PIXEL_FLOAT64:
        DECODE_EACH(double, (float));
    }
}

CRK_VECTORISED(crk_decode_pixels,
               (crk_pixel_type type, const void *stored, int64_t count, float *pixels),
               (type, stored, count, pixels))

/* ---- Writing --------------------------------------------------------------------------------- */

typedef struct {
    int32_t stored; /* its low bits */
    int clamped, zero;
} rounded;

CRK_VECTOR_LOOP rounded round_to_half(float value) {
    const int32_t bits = crk_bits_of(value), size = bits & CRK_MAGNITUDE_BITS;
    const int32_t highest = crk_widen_normal(CRK_FLOAT16_HIGHEST);
    const int nan = size > CRK_INFINITY_BITS, beyond = size > highest;
    const int32_t half =
        crk_pick(nan, CRK_FLOAT16_NAN, crk_to_float16(crk_pick(beyond, highest, size)));
    return (rounded){crk_pick(bits < 0, half | CRK_FLOAT16_SIGN, half), beyond & !nan, half == 0};
}

CRK_VECTOR_LOOP rounded round_to_integer(float value, int32_t lowest, int32_t highest) {
    const int32_t bits = crk_bits_of(value), size = bits & CRK_MAGNITUDE_BITS;
    const int32_t far = crk_bits_of(0x1p22F);
    const int nan = size > CRK_INFINITY_BITS;
    /* The last place of 2^23 is one, so the addition does the rounding. */
    const float near = crk_float_of(crk_pick(size > far, far, size));
    const int32_t steps = crk_bits_of(near + 0x1p23F) - crk_bits_of(0x1p23F);
    const int32_t whole = crk_pick(nan, 0, crk_pick(bits < 0, -steps, steps));
    const int32_t kept = whole < lowest ? lowest : whole > highest ? highest : whole;
    return (rounded){kept, nan | (kept != whole), (whole == 0) & !nan};
}

#define ENCODE_EACH(type, rounding)                                                                \
    _Pragma("omp simd reduction(+ : clamped, zeros, nonzero)") for (int32_t i = 0; i < count;      \
                                                                    i++) {                         \
        const rounded pixel = rounding;                                                            \
        ((type *)stored)[i] = (type)pixel.stored;                                                  \
        clamped += pixel.clamped;                                                                  \
        zeros += pixel.zero;                                                                       \
        nonzero += (crk_bits_of(pixels[i]) & CRK_MAGNITUDE_BITS) != 0;                             \
    }

CRK_VECTOR_LOOP void crk_encode_pixels_loop(crk_pixel_type type, const float *pixels, int32_t count,
                                            void *stored, crk_losses *losses) {
    if (type == CRK_PIXEL_FLOAT32) {
        memcpy(stored, pixels, (size_t)count * sizeof(float));
        return;
    }
    const int32_t lowest = (int32_t)types[type].lowest, highest = (int32_t)types[type].highest;
    int32_t clamped = 0, zeros = 0, nonzero = 0;
    if (type == CRK_PIXEL_FLOAT16) {
        ENCODE_EACH(uint16_t, round_to_half(pixels[i]))
    } else if (types[type].bits == 16) {
        ENCODE_EACH(uint16_t, round_to_integer(pixels[i], lowest, highest))
    } else {
        ENCODE_EACH(uint8_t, round_to_integer(pixels[i], lowest, highest))
    }
    losses->clamped += (uint64_t)clamped;
    losses->vanished += (uint64_t)(zeros - (count - nonzero));
    losses->nonzero += (uint64_t)nonzero;
}

CRK_VECTORISED(crk_encode_pixels,
               (crk_pixel_type type, const float *pixels, int32_t count, void *stored,
                crk_losses *losses),
               (type, pixels, count, stored, losses))

/* ---- NaN and infinity ------------------------------------------------------------------------ */

CRK_VECTOR_LOOP void crk_peak_bits_loop(const float *pixels, int64_t count, int32_t *peak) {
    int32_t largest = 0;
#pragma omp simd reduction(max : largest)
    for (int64_t i = 0; i < count; i++) {
        const int32_t size = crk_bits_of(pixels[i]) & CRK_MAGNITUDE_BITS;
        largest = size > largest ? size : largest;
    }
    *peak = largest;
}

CRK_VECTORISED(crk_peak_bits, (const float *pixels, int64_t count, int32_t *peak),
               (pixels, count, peak))

int64_t crk_find_nonfinite(const float *pixels, int64_t count) {
    enum { RUN = 4096 };
    for (int64_t at = 0; pixels != NULL && at < count; at += RUN) {
        int32_t peak = 0;
        crk_peak_bits(pixels + at, crk_least(RUN, count - at), &peak);
        if (peak >= CRK_INFINITY_BITS) {
            while (isfinite(pixels[at])) {
                at++;
            }
            return at;
        }
    }
    return -1;
}

static float finite_mean(const float *pixels, int64_t count) {
    double sum = 0;
    int64_t finite = 0;
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(pixels[i])) {
            sum += pixels[i];
            finite++;
        }
    }
    return finite == 0 ? 0 : (float)(sum / (double)finite);
}

int64_t crk_replace_nonfinite(float *pixels, int64_t count, float value) {
    const int64_t first = crk_find_nonfinite(pixels, count);
    if (first < 0) {
        return 0;
    }
    const float fill = isnan(value) ? finite_mean(pixels, count) : value;
    int64_t replaced = 0;
    for (int64_t i = first; i < count; i++) {
        if (!isfinite(pixels[i])) {
            pixels[i] = fill;
            replaced++;
        }
    }
    return replaced;
}
