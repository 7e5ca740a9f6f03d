/* The CUDA runtime, for the tests that call it themselves. */
#ifndef CRK_TESTS_COMPUTE_GPU_H
#define CRK_TESTS_COMPUTE_GPU_H

#ifdef CRK_WITH_CUDA
#include <cuda_runtime_api.h>

/* Ends the program on an error: after a kernel's fault every later call would fail too. */
#define CUDA(call) require_cuda((call), #call)
void require_cuda(cudaError_t error, const char *call);
#endif

#endif
