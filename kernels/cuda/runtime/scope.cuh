/* Makes a GPU current until the end of a scope, and then leaves the thread as it was. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_SCOPE_CUH
#define CRK_KERNELS_CUDA_RUNTIME_SCOPE_CUH

#include <cuda.h>

#include "cryokern.h"

class crk_device_scope {
  public:
    /* The device must exist. */
    crk_status enter(int device);
    ~crk_device_scope();

  private:
    CUdevice handle = 0;
    CUcontext previous = nullptr, entered = nullptr;
};

/* Whether a stream may use all of its GPU. One of a green context has only some multiprocessors,
 * which may be too few for a cluster or a cooperative launch that was sized for them all. */
bool crk_has_whole_device(CUstream stream);

#endif
