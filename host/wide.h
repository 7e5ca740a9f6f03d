/* CRK_WIDE has a function compiled for several widths of vector, of which the loader picks the
 * best. The resolver that does so runs before the thread sanitizer is ready. */
#ifndef CRK_HOST_WIDE_H
#define CRK_HOST_WIDE_H

#include <stdint.h> /* which defines __GLIBC__ */

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define CRK_WIDE __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define CRK_WIDE
#endif

#endif
