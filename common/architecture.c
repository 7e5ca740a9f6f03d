#include "common/architecture.h"

#include "common/error.h"

crk_status crk_refuse_architecture(int device, const crk_device_info *info, const char *built_for,
                                   crk_toolkit toolkit) {
    const int architecture = 10 * info->major + info->minor;
    crk_set_error("GPU %d, %s, is sm_%d, and this build holds only %s, which it cannot run", device,
                  info->name, architecture, built_for);
    if (architecture >= toolkit.oldest && architecture <= toolkit.newest) {
        return CRK_FAIL(CRK_ERROR_ARCHITECTURE, "%s; rebuild with: make CUDA_ARCHS=%d",
                        crk_last_error(), architecture);
    }
    /* CUDA 12 is the oldest that builds this library, and the last for Pascal and Volta. */
    if (architecture < 60) {
        return CRK_FAIL(CRK_ERROR_ARCHITECTURE,
                        "%s; the kernels need sm_60 or later, so use the cpu back end",
                        crk_last_error());
    }
    return CRK_FAIL(CRK_ERROR_ARCHITECTURE,
                    "%s; CUDA %d.%d cannot compile for it, so install %s toolkit and rebuild with: "
                    "make NVCC=/path/to/its/nvcc CUDA_ARCHS=%d",
                    crk_last_error(), toolkit.version / 1000, toolkit.version % 1000 / 10,
                    architecture < toolkit.oldest ? "a CUDA 12" : "a newer", architecture);
}
