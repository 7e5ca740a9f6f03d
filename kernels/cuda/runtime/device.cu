/* Finding a GPU, and saying why there is none. */
#include <atomic>

#include "common/architecture.h"
#include "kernels/cuda/runtime/context.cuh"
#include "kernels/cuda/runtime/scope.cuh"

extern "C" {
#include "common/sized.h"
}

__global__ void crk_probe_kernel() {}

const char *crk_built_for(void) {
    return CRK_BUILT_FOR;
}

crk_status crk_cuda_check(cudaError_t error, const char *doing) {
    if (error == cudaSuccess) {
        return CRK_OK;
    }
    /* It is reported here, so the caller's next cudaGetLastError() must not find it. */
    (void)cudaGetLastError();
    crk_status status = CRK_ERROR_CUDA;
    if (error == cudaErrorMemoryAllocation) {
        status = CRK_ERROR_DEVICE_MEMORY;
    } else if (error == cudaErrorLaunchOutOfResources || error == cudaErrorInvalidConfiguration) {
        status = CRK_ERROR_LAUNCH;
    }
    return CRK_FAIL(status, "CUDA failed while %s: %s (%s)", doing, cudaGetErrorString(error),
                    cudaGetErrorName(error));
}

crk_status crk_device_count(int32_t *count) {
    if (count == nullptr) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the pointer to the count is NULL");
    }
    int found = 0;
    int driver = 0;
    const cudaError_t error = cudaGetDeviceCount(&found);
    (void)cudaDriverGetVersion(&driver);
    *count = error == cudaSuccess ? found : 0;
    if (*count > 0) {
        return CRK_OK;
    }
    (void)cudaGetLastError();
    if (driver == 0 || error == cudaErrorStubLibrary) {
        return CRK_FAIL(CRK_ERROR_NO_DRIVER, "no NVIDIA driver is installed (libcuda.so.1 was not "
                                             "found); install one, or use the cpu back end");
    }
    if (error == cudaErrorInsufficientDriver) {
        return CRK_FAIL(CRK_ERROR_OLD_DRIVER,
                        "the NVIDIA driver is too old: it runs CUDA %d.%d and this build needs "
                        "CUDA %d; update the driver, or build with an older toolkit",
                        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    }
    if (error == cudaSuccess || error == cudaErrorNoDevice) {
        return CRK_FAIL(CRK_ERROR_NO_DEVICE, "the NVIDIA driver finds no GPU; check nvidia-smi and "
                                             "CUDA_VISIBLE_DEVICES, or use the cpu back end");
    }
    return crk_cuda_check(error, "looking for GPUs");
}

static crk_status check_number(int device) {
    int32_t count = 0;
    CRK_TRY(crk_device_count(&count));
    if (device < 0 || device >= count) {
        return CRK_FAIL(
            CRK_ERROR_NO_DEVICE,
            "there is no GPU %d: this machine shows %d, so choose a device from 0 to %d", device,
            count, count - 1);
    }
    return CRK_OK;
}

crk_status crk_device_query(int32_t device, crk_device_info *info) {
    CRK_TRY(check_number(device));
    cudaDeviceProp properties;
    CRK_CUDA(cudaGetDeviceProperties(&properties, device), "querying the device");
    crk_device_info ours = {};
    memcpy(ours.name, properties.name, sizeof ours.name - 1);
    ours.major = properties.major;
    ours.minor = properties.minor;
    ours.multiprocessors = properties.multiProcessorCount;
    ours.memory_bytes = properties.totalGlobalMem;
    ours.l2_bytes = (uint64_t)properties.l2CacheSize;
    CRK_CUDA(cudaDriverGetVersion(&ours.driver_version), "querying the driver");
    return crk_sized_write(info, &ours, sizeof ours, CRK_SIZE_THROUGH(crk_device_info, l2_bytes),
                           "crk_device_info");
}

crk_status crk_cuda_check_device(int device) {
    CRK_TRY(check_number(device));
    crk_device_scope scope;
    CRK_TRY(scope.enter(device));
    cudaFuncAttributes compiled;
    const cudaError_t error = cudaFuncGetAttributes(&compiled, crk_probe_kernel);
    if (error != cudaErrorNoKernelImageForDevice && error != cudaErrorInvalidDeviceFunction &&
        error != cudaErrorUnsupportedPtxVersion && error != cudaErrorJitCompilationDisabled &&
        error != cudaErrorJitCompilerNotFound) {
        return crk_cuda_check(error, "starting on the GPU");
    }
    (void)cudaGetLastError();
    crk_device_info info = {};
    info.size = sizeof info;
    CRK_TRY(crk_device_query(device, &info));
    return crk_refuse_architecture(device, &info, CRK_BUILT_FOR,
                                   {CUDART_VERSION, CRK_OLDEST_ARCH, CRK_NEWEST_ARCH});
}

/* Freeing pinned memory takes a GPU, any GPU. This one is already open. */
static std::atomic<int> last_to_pin;

crk_status crk_pinned_alloc(void **memory, size_t bytes, int32_t device) {
    if (memory == nullptr) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the pointer that is to receive the memory is NULL");
    }
    *memory = nullptr;
    if (bytes == 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "0 bytes of pinned memory were asked for");
    }
    CRK_TRY(check_number(device));
    crk_device_scope scope;
    CRK_TRY(scope.enter(device));
    last_to_pin = device;
    const cudaError_t error = cudaHostAlloc(memory, bytes, cudaHostAllocPortable);
    if (error == cudaErrorMemoryAllocation) {
        (void)cudaGetLastError();
        return CRK_FAIL(CRK_ERROR_MEMORY, "%zu bytes of host memory could not be pinned", bytes);
    }
    return crk_cuda_check(error, "pinning host memory");
}

void crk_pinned_free(void *memory) {
    crk_device_scope scope;
    if (memory != nullptr && scope.enter(last_to_pin) == CRK_OK) {
        (void)cudaFreeHost(memory);
    }
}
