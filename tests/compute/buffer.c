/* Arrays in host, pinned or device memory, between guard bands. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/compute/gpu.h"
#include "tests/compute/harness.h"

/* A float of four POISON bytes is a NaN, so a read from a guard shows too. */
enum { GUARD_BYTES = 4096, ALIGNMENT = 256, POISON = 0xFF };

#ifdef CRK_WITH_CUDA

void require_cuda(cudaError_t error, const char *call) {
    if (!check(error == cudaSuccess, "CUDA", "%s: %s", call, cudaGetErrorString(error))) {
        abort();
    }
}

void *stream_open(void) {
    cudaStream_t stream = NULL;
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

void stream_close(void *stream) {
    CUDA(cudaStreamDestroy(stream));
}

#else

void *stream_open(void) {
    return NULL;
}

void stream_close(void *stream) {
    (void)stream;
}

#endif

static void *block_of(crk_memory memory, size_t bytes) {
    void *block = NULL;
    if (memory == CRK_MEMORY_HOST && posix_memalign(&block, ALIGNMENT, bytes) == 0) {
        return block;
    }
    if (memory == CRK_MEMORY_PINNED && crk_pinned_alloc(&block, bytes, 0) == CRK_OK) {
        return block;
    }
#ifdef CRK_WITH_CUDA
    if (memory == CRK_MEMORY_DEVICE && cudaMalloc(&block, bytes) == cudaSuccess) {
        return block;
    }
#endif
    (void)fprintf(stderr, "no test buffer of %zu bytes in memory of kind %d\n", bytes, memory);
    abort();
}

static void free_block(crk_memory memory, void *block) {
    if (memory == CRK_MEMORY_HOST) {
        free(block);
    } else if (memory == CRK_MEMORY_PINNED) {
        crk_pinned_free(block);
    }
#ifdef CRK_WITH_CUDA
    if (memory == CRK_MEMORY_DEVICE) {
        CUDA(cudaFree(block));
    }
#endif
}

/* With `from` NULL it writes poison. It is done on return, whichever stream comes next. */
static void copy(crk_memory memory, void *to, const void *from, size_t bytes) {
#ifdef CRK_WITH_CUDA
    if (memory == CRK_MEMORY_DEVICE) {
        CUDA(from == NULL ? cudaMemset(to, POISON, bytes)
                          : cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
        CUDA(cudaStreamSynchronize(NULL));
        return;
    }
#endif
    (void)memory;
    if (from == NULL) {
        memset(to, POISON, bytes);
    } else {
        memcpy(to, from, bytes);
    }
}

buffer buffer_of(crk_memory memory, const void *contents, size_t bytes, int shift, bool bare) {
    const size_t guard = bare ? 0 : GUARD_BYTES;
    const size_t before = guard + (size_t)shift * sizeof(float);
    char *block = block_of(memory, before + bytes + guard);
    const buffer b = {memory, block, block + before, bytes, guard};
    if (!bare) {
        copy(memory, block, NULL, before + bytes + guard);
    }
    if (contents != NULL) {
        buffer_write(&b, contents);
    }
    return b;
}

void buffer_write(const buffer *b, const void *contents) {
    copy(b->memory, b->data, contents, b->bytes);
}

void buffer_read(const buffer *b, void *contents) {
    copy(b->memory, contents, b->data, b->bytes);
}

static bool is_poison(const buffer *b, const char *start) {
    unsigned char guard[GUARD_BYTES];
    copy(b->memory, guard, start, sizeof guard);
    return guard[0] == POISON && memcmp(guard, guard + 1, sizeof guard - 1) == 0;
}

bool buffer_close(buffer *b) {
    const char *data = b->data;
    const bool whole =
        b->guard == 0 || (is_poison(b, data - b->guard) && is_poison(b, data + b->bytes));
    free_block(b->memory, b->block);
    *b = (buffer){0};
    return whole;
}
