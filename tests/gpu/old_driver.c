/* A stand-in for libcuda.so.1 that says it runs CUDA 10.2 at most. */
__attribute__((visibility("default"))) int cuDriverGetVersion(int *version);

int cuDriverGetVersion(int *version) {
    *version = 10020;
    return 0;
}
