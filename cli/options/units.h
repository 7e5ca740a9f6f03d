/* Lengths as the user gives them, in pixels, Angstrom or percent of the box. A pixel size of 0 is
 * unknown. */
#ifndef CRK_CLI_OPTIONS_UNITS_H
#define CRK_CLI_OPTIONS_UNITS_H

#include "cli/text.h"

typedef enum unit { UNIT_NOT_GIVEN, UNIT_PIXEL, UNIT_ANGSTROM, UNIT_PERCENT } unit;

typedef struct length {
    double value;
    unit unit;
} length;

static inline bool given(length amount) {
    return amount.unit != UNIT_NOT_GIVEN;
}

/* A finite decimal number and nothing else. */
bool parse_real(const char *text, double *value);

/* "200A", "150px", "85%" or a bare number, which takes the unit `bare`. */
bool parse_length(const char *text, unit bare, length *result);

/* Of a length that is not in percent. One in Angstrom needs a known pixel size. */
double length_in_pixels(length amount, double pixel_size);

/* The same for any length. A percentage is of the box's shortest side. */
double length_in_box(length amount, double pixel_size, crk_shape box);

/* The fewest digits that give this float32 when they are read again. */
phrase exact_phrase(double value);

/* "150 px (200.7 A)", or "150 px" if the pixel size is unknown. */
phrase pixels_phrase(double pixels, double pixel_size);

/* "200 x 200 px (267.6 x 267.6 A) at 1.338 A/px" */
phrase box_phrase(crk_shape shape, double pixel_size);

/* RELION rounds its real options to float32, which can decide a shell or a tie. */
static inline double as_relion_reads(double value) {
    return (float)value;
}

#endif
