#include "common/sized.h"

#include "common/error.h"

/* A size beyond this is an uninitialised field, not a later release. */
enum { LARGEST_STRUCT = 16384 };

crk_status crk_sized_check(size_t size, size_t least, const char *type) {
    if (size < least || size > LARGEST_STRUCT || size % sizeof(size_t) != 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the size of a %s is given as %zu; set it to sizeof(%s)", type, size, type);
    }
    return CRK_OK;
}

crk_status crk_sized_read(void *ours, size_t our_size, const void *theirs, size_t their_size,
                          size_t least, const char *type) {
    CRK_TRY(crk_sized_check(their_size, least, type));
    for (size_t i = our_size; i < their_size; i++) {
        if (((const unsigned char *)theirs)[i] != 0) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "a %s sets a field that this release does not know; link a newer one",
                            type);
        }
    }
    memset(ours, 0, our_size);
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    return CRK_OK;
}

crk_status crk_sized_write(void *theirs, const void *ours, size_t our_size, size_t least,
                           const char *type) {
    if (theirs == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the pointer to a %s is NULL", type);
    }
    const size_t size = *(const size_t *)theirs;
    CRK_TRY(crk_sized_check(size, least, type));
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    *(size_t *)theirs = size;
    return CRK_OK;
}
