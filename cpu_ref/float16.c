/* Conversions from and to IEEE float16. Below its sign bit that has an exponent e of five bits and
 * a fraction f of ten, which stand for (1024 + f) 2^(e - 25), or for f 2^-24 where e is 0. */
#include "cpu_ref/reference.h"

enum { SIGN = 0x8000, INFINITE = 0x7c00, NOT_A_NUMBER = 0x7e00 };

static double value_of(uint16_t bits) {
    const int e = (bits & INFINITE) / 1024;
    const int f = bits % 1024;
    double size = e == 0 ? ldexp(f, -24) : ldexp(1024 + f, e - 25);
    if (e == 31) {
        size = f == 0 ? INFINITY : NAN;
    }
    return bits & SIGN ? -size : size;
}

/* To nearest, and from halfway to an even fraction. */
static uint16_t bits_of(double value) {
    const int sign = signbit(value) ? SIGN : 0;
    if (!(fabs(value) < 65520)) {
        return (uint16_t)(sign | (isnan(value) ? NOT_A_NUMBER : INFINITE));
    }
    const int e = ilogb(fmax(fabs(value), 0x1p-14)) + 15;
    return (uint16_t)(sign | ((e - 1) * 1024 + (int)nearbyint(ldexp(fabs(value), 25 - e))));
}

bool crk_ref_float16(crk_ref_image *image) {
    const bool to_float16 = image->stage->to_float16;
    uint16_t *stored = crk_operand_of(
        &image->job, to_float16 ? CRK_OPERAND_FLOAT16_OUTPUT : CRK_OPERAND_FLOAT16_INPUT, 0);
    for (int64_t i = 0; i < crk_pixels(image->stage->input); i++) {
        crk_ref_count(image, CRK_PASS_WRITE, CRK_INSIDE, i);
        if (to_float16) {
            /* The float32 output is what is rounded, as on the other back ends. */
            stored[i] = bits_of((float)image->pixels[i]);
            crk_ref_checked(image, value_of(stored[i]));
        } else {
            image->pixels[i] = value_of(stored[i]);
        }
    }
    return true;
}
