/* The device functions of a build without CUDA. kernels/cuda/runtime/device.cu has the real ones.
 */
#include "common/error.h"

#ifndef CRK_WITH_CUDA

static crk_status not_built(void) {
    return CRK_FAIL(CRK_ERROR_NOT_BUILT,
                    "this build has no cuda back end: install the CUDA toolkit, "
                    "so that nvcc is on PATH, and run make again");
}

const char *crk_built_for(void) {
    return "";
}

crk_status crk_device_count(int32_t *count) {
    if (count == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the pointer to the count is NULL");
    }
    *count = 0;
    return not_built();
}

crk_status crk_device_query(int32_t device, crk_device_info *info) {
    (void)device;
    (void)info;
    return not_built();
}

crk_status crk_pinned_alloc(void **memory, size_t bytes, int32_t device) {
    (void)bytes;
    (void)device;
    if (memory != NULL) {
        *memory = NULL;
    }
    return not_built();
}

void crk_pinned_free(void *memory) {
    (void)memory;
}

#endif
