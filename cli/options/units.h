/* Lengths as the user gives them, in pixels or Angstrom. A pixel size of 0 is unknown. */
#ifndef CRK_CLI_OPTIONS_UNITS_H
#define CRK_CLI_OPTIONS_UNITS_H

#include "cli/text.h"

typedef enum unit { UNIT_NOT_GIVEN, UNIT_PIXEL, UNIT_ANGSTROM } unit;

typedef struct length {
    double value;
    unit unit;
} length;

static inline bool given(length amount) {
    return amount.unit != UNIT_NOT_GIVEN;
}

/* A finite decimal number and nothing else. */
bool parse_real(const char *text, double *value);

/* "200A", "150px" or a bare number, which takes the unit `bare`. */
bool parse_length(const char *text, unit bare, length *result);

/* A length in Angstrom needs a known pixel size. */
double length_in_pixels(length amount, double pixel_size);

/* "150 px (200.7 A)", or "150 px" if the pixel size is unknown. */
phrase pixels_phrase(double pixels, double pixel_size);

/* "200 x 200 px (267.6 x 267.6 A) at 1.338 A/px" */
phrase box_phrase(crk_shape shape, double pixel_size);

/* RELION rounds its real options to float32, which can decide a shell or a tie. */
static inline double as_relion_reads(double value) {
    return (float)value;
}

#endif
