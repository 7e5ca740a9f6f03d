#include "cli/options/units.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* Returns what follows the number, or NULL. */
static const char *read_number(const char *text, double *value) {
    char *end = NULL;
    *value = strtod(text, &end);
    /* strtod also takes "nan", "inf" and hexadecimal, in which "0x1A" would swallow the unit. */
    bool decimal = end > text && strspn(text, "+-.0123456789eE") >= (size_t)(end - text);
    return decimal && fabs(*value) <= FLT_MAX ? end : NULL;
}

bool parse_real(const char *text, double *value) {
    const char *rest = read_number(text, value);
    return rest && *rest == '\0';
}

bool parse_length(const char *text, unit bare, length *result) {
    const char *suffix = read_number(text, &result->value);
    if (!suffix) {
        return false;
    }
    result->value = as_relion_reads(result->value);
    suffix += strspn(suffix, " ");
    if (*suffix == '\0') {
        result->unit = bare;
    } else if (strcasecmp(suffix, "px") == 0) {
        result->unit = UNIT_PIXEL;
    } else if (strcmp(suffix, "%") == 0) {
        result->unit = UNIT_PERCENT;
    } else if (strcasecmp(suffix, "A") == 0 || strcmp(suffix, "\u00C5") == 0 ||
               strcmp(suffix, "\u212B") == 0) {
        result->unit = UNIT_ANGSTROM;
    } else {
        return false;
    }
    return true;
}

double length_in_pixels(length amount, double pixel_size) {
    if (amount.unit != UNIT_ANGSTROM) {
        return amount.value;
    }
    /* Headers hold pixel sizes in float32. Without this, 44 A at 1.1 A/px would be 39.999999 px
     * and the background radius would round down to 19. */
    double pixels = amount.value / pixel_size;
    return fabs(pixels - round(pixels)) <= 2 * FLT_EPSILON * fabs(pixels) ? round(pixels) : pixels;
}

double length_in_box(length amount, double pixel_size, crk_shape box) {
    return amount.unit == UNIT_PERCENT ? amount.value * (double)shortest_side(box) / 100
                                       : length_in_pixels(amount, pixel_size);
}

phrase exact_phrase(double value) {
    int digits = FLT_DIG;
    while (digits < FLT_DECIMAL_DIG &&
           (float)strtod(phrase_of("%.*g", digits, value).text, NULL) != (float)value) {
        digits++;
    }
    return phrase_of("%.*g", digits, value);
}

phrase pixels_phrase(double pixels, double pixel_size) {
    phrase result = phrase_of("%.5g px", pixels);
    if (pixel_size > 0) {
        phrase_append(&result, " (%.5g A)", pixels * pixel_size);
    }
    return result;
}

phrase box_phrase(crk_shape shape, double pixel_size) {
    phrase result = phrase_of("%s px", shape_phrase(shape).text);
    if (pixel_size > 0) {
        phrase_append(&result, " (%.5g x %.5g", (double)shape.nx * pixel_size,
                      (double)shape.ny * pixel_size);
        if (shape.nz > 1) {
            phrase_append(&result, " x %.5g", (double)shape.nz * pixel_size);
        }
        phrase_append(&result, " A) at %.5g A/px", pixel_size);
    }
    return result;
}
