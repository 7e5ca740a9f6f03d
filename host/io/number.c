#include "host/io/number.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The C library keeps this locale ready, so asking for it allocates nothing and cannot fail. */
static locale_t plain_locale(void) {
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

bool crk_parse_number(const char *text, size_t length, double *value) {
    locale_t plain = plain_locale();
    char *end = NULL;
    *value = strtod_l(text, &end, plain);
    freelocale(plain);
    return length > 0 && end == text + length && isfinite(*value);
}

void crk_print_number(char text[CRK_NUMBER_BYTES], double value) {
    locale_t plain = plain_locale();
    locale_t callers = uselocale(plain);
    const bool fixed = value == 0 || (fabs(value) >= 1e-3 && fabs(value) < 1e15);
    (void)snprintf(text, CRK_NUMBER_BYTES, fixed ? "%.6f" : "%.6e", value);
    (void)uselocale(callers);
    freelocale(plain);
}
