/* Reads and writes public structs that carry their own size, so that a program built against an
 * older or newer header keeps working. */
#ifndef CRK_COMMON_SIZED_H
#define CRK_COMMON_SIZED_H

#include "cryokern.h"

/* The size of `type` up to the end of `field`. With the last field that the first release had, it
 * is the least size that any caller can give. */
#define CRK_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* Copies the caller's `their_size` bytes into ours, with zeros in the fields that they lack.
 * Refuses fewer than `least` bytes, and a newer struct that sets a field unknown here. */
crk_status crk_sized_read(void *ours, size_t our_size, const void *theirs, size_t their_size,
                          size_t least, const char *type);

/* Fills the caller's struct, which begins with its size, from ours. It keeps that size, and gets
 * zeros in the fields unknown here. */
crk_status crk_sized_write(void *theirs, const void *ours, size_t our_size, size_t least,
                           const char *type);

/* Refuses a size that no release of `type` can have. */
crk_status crk_sized_check(size_t size, size_t least, const char *type);

#endif
