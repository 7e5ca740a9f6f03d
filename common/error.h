/* The calling thread's failure message. */
#ifndef CRK_COMMON_ERROR_H
#define CRK_COMMON_ERROR_H

#include "cryokern.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An argument may be crk_last_error() itself, to put context in front of an earlier message. */
void crk_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Gives the latest message its crk_last_errno(), which stays while context is put around it. */
void crk_set_errno(int number);

#ifdef __cplusplus
}
#endif

/* Leaves the message and yields `status`. */
#define CRK_FAIL(status, ...) (crk_set_error(__VA_ARGS__), (status))

/* The same for CRK_ERROR_FILE, with the system's number for the cause. */
#define CRK_FAIL_AS(number, ...) (crk_set_error(__VA_ARGS__), crk_set_errno(number), CRK_ERROR_FILE)

#define CRK_OUT_OF_MEMORY(what) CRK_FAIL(CRK_ERROR_MEMORY, "out of host memory for %s", (what))

/* Returns from the enclosing function unless `call` succeeds. */
#define CRK_TRY(call)                                                                              \
    do {                                                                                           \
        const crk_status tried = (call);                                                           \
        if (tried != CRK_OK) {                                                                     \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

#endif
