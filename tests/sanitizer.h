/* Defines WITH_ADDRESS_SANITIZER in such a build. */
#ifndef CRK_TESTS_SANITIZER_H
#define CRK_TESTS_SANITIZER_H

/* GCC and Clang each have their own way to tell. */
#if defined(__SANITIZE_ADDRESS__)
#define WITH_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WITH_ADDRESS_SANITIZER
#endif
#endif

#endif
