#include "host/io/number.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static void print_digits(char text[CRK_NUMBER_BYTES], double value, bool fixed, int decimals) {
    locale_t plain = plain_locale();
    locale_t callers = uselocale(plain);
    (void)snprintf(text, CRK_NUMBER_BYTES, fixed ? "%.*f" : "%.*e", decimals, value);
    (void)uselocale(callers);
    freelocale(plain);
}

void crk_print_number(char text[CRK_NUMBER_BYTES], double value) {
    print_digits(text, value, value == 0 || (fabs(value) >= 1e-3 && fabs(value) < 1e15), 6);
}

void crk_print_exact_number(char text[CRK_NUMBER_BYTES], double value) {
    double read = 0;
    crk_print_number(text, value);
    for (int decimals = 7;
         decimals <= 16 && !(crk_parse_number(text, strlen(text), &read) && read == value);
         decimals++) {
        print_digits(text, value, value >= 0.1 && value < 1e4, decimals);
    }
}
