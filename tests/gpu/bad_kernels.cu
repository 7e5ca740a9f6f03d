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

/* More entries than a thread has registers, at indices that the compiler cannot know. */
__global__ void stacked(int *data, int count) {
    int histogram[512] = {0};
    for (int i = 0; i < count; i++) {
        histogram[data[i] & 511]++;
    }
    data[0] = histogram[count & 511];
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
