/* One kernel for each fault that check_kernels.sh must find. They are compiled and never run. */
#include <assert.h>
#include <stdio.h>

__global__ void sound(float *data) {
    data[threadIdx.x] = 1;
}

__global__ void sound_but_greedy(float *data) {
    data[threadIdx.x] *= 2;
}

__global__ void unlisted(float *data) {
    data[threadIdx.x] = 3;
}

__global__ void chatty(float *data) {
    printf("here\n");
    assert(data != NULL);
}

__global__ void stacked(float *data, int index) {
    volatile float table[64];
    for (int i = 0; i < 64; i++) {
        table[i] = data[i];
    }
    data[0] = table[index];
}

/* A block of 1024 threads leaves each 64 registers. */
__global__ void __launch_bounds__(1024) spilling(volatile float *data) {
    float held[100];
#pragma unroll
    for (int i = 0; i < 100; i++) {
        held[i] = data[i];
    }
#pragma unroll
    for (int i = 0; i < 100; i++) {
        data[i] = held[99 - i];
    }
}
