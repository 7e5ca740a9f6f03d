/* For clang-tidy only. Clang's own needs texture references, which CUDA 12 removed. */
