/* The runtime's way back, cudaSetDevice(0), would open GPU 0 for every thread that has only used
 * another one. That takes hundreds of megabytes there, or in exclusive mode the whole GPU. The
 * driver can give a thread back what it had, even if that was no context at all. */
#include "kernels/cuda/runtime/scope.cuh"

#include <dlfcn.h>

#include "kernels/cuda/runtime/context.cuh"

/* Looked up rather than linked, so that programs start on machines without a driver. */
#define CRK_FIND(symbol) ((decltype(&(symbol)))dlsym(library, #symbol))

struct crk_driver {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    decltype(&cuDeviceGet) get_device = CRK_FIND(cuDeviceGet);
    decltype(&cuCtxGetCurrent) get_context = CRK_FIND(cuCtxGetCurrent);
    decltype(&cuCtxSetCurrent) set_context = CRK_FIND(cuCtxSetCurrent);
    decltype(&cuDevicePrimaryCtxRetain) retain = CRK_FIND(cuDevicePrimaryCtxRetain);
    decltype(&cuDevicePrimaryCtxRelease_v2) release = CRK_FIND(cuDevicePrimaryCtxRelease_v2);
    /* NULL in a driver before 12.4, which has no green contexts. Nor do those headers declare it.
     */
    typedef CUresult green_context_query(CUstream, void **);
    green_context_query *get_green_context =
        (green_context_query *)dlsym(library, "cuStreamGetGreenCtx");
};

static const crk_driver &driver() {
    static const crk_driver calls{};
    return calls;
}

/* The driver and the runtime number their errors alike. */
static crk_status selected(CUresult result) {
    return crk_cuda_check((cudaError_t)result, "selecting the device");
}

crk_status crk_device_scope::enter(int device) {
    CRK_TRY(selected(driver().get_context(&previous)));
    if (previous != nullptr) {
        int current = 0;
        CRK_CUDA(cudaGetDevice(&current), "asking for the current device");
        if (current == device) {
            return CRK_OK;
        }
    }
    /* The runtime holds on to the context from here on, so it outlives the scope. */
    CRK_CUDA(cudaInitDevice(device, 0, 0), "starting on the GPU");
    CRK_TRY(selected(driver().get_device(&handle, device)));
    CRK_TRY(selected(driver().retain(&entered, handle)));
    return selected(driver().set_context(entered));
}

crk_device_scope::~crk_device_scope() {
    if (entered != nullptr) {
        (void)driver().set_context(previous);
        (void)driver().release(handle);
    }
}

bool crk_has_whole_device(CUstream stream) {
    void *green = nullptr;
    return driver().get_green_context == nullptr ||
           driver().get_green_context(stream, &green) != CUDA_SUCCESS || green == nullptr;
}
