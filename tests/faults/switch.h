/* Included ahead of every source of the build that plant.py makes. The fault whose number is in the
 * environment's CRYOKERN_FAULT is on, from the next crk_run(). */
#ifndef CRK_TESTS_FAULTS_SWITCH_H
#define CRK_TESTS_FAULTS_SWITCH_H

#ifdef __cplusplus
extern "C" {
#endif

extern int crk_fault;

/* Each CUDA source has its own copy of that number on the device, and a function that sets it. */
int crk_add_fault_sender(void (*send)(void));

#ifdef __cplusplus
}
#endif

#ifdef __CUDACC__
static __device__ int crk_fault_on_device;

static void crk_send_fault() {
    cudaMemcpyToSymbol(crk_fault_on_device, &crk_fault, sizeof crk_fault);
    cudaDeviceSynchronize();
}

static const int crk_fault_sender = crk_add_fault_sender(crk_send_fault);
#endif

#ifdef __CUDA_ARCH__
#define CRK_FAULT(number) (crk_fault_on_device == (number))
#else
#define CRK_FAULT(number) (crk_fault == (number))
#endif

#endif
