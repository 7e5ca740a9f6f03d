/* Numbers in files, which have a decimal point whatever the host program's locale. */
#ifndef CRK_HOST_IO_NUMBER_H
#define CRK_HOST_IO_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

enum { CRK_NUMBER_BYTES = 32 };

/* Whether all `length` bytes are one finite number. What follows them must not go on with it. */
bool crk_parse_number(const char *text, size_t length, double *value);

/* With six decimals, as RELION writes them, unless that would lose a small value or be very long.
 */
void crk_print_number(char text[CRK_NUMBER_BYTES], double value);

/* The same, with as many more digits as it takes to read the value back. */
void crk_print_exact_number(char text[CRK_NUMBER_BYTES], double value);

#endif
