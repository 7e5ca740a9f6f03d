/* Reads and writes of pixels that happen only if `bits` has one of `group`.
 *
 * They are predicated instructions, not `if`s: the compiler moves a copy of the address arithmetic
 * into each branch, which makes five instructions of one and takes the registers of many more.
 *
 * Each returns `bits & group`, its very predicate, from which coverage is counted. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_ACCESS_CUH
#define CRK_KERNELS_CUDA_RUNTIME_ACCESS_CUH

#include "kernels/cuda/runtime/coverage.cuh"

#define CRK_WHEN(bits, group, instruction)                                                         \
    "{.reg .b32 both; .reg .pred p; and.b32 both, " bits ", " group ";"                            \
    "setp.ne.u32 p, both, 0; @p " instruction ";}"

#define CRK_READ_ONE(cache)                                                                        \
    asm volatile(CRK_WHEN("%1", "%2", "ld.global." cache ".f32 %0, [%3]")                          \
                 : "+f"(values[0])                                                                 \
                 : "r"(bits), "r"(group), "l"(pixels))

#define CRK_READ_FOUR(cache)                                                                       \
    asm volatile(CRK_WHEN("%4", "%5", "ld.global." cache ".v4.f32 {%0, %1, %2, %3}, [%6]")         \
                 : "+f"(values[0]), "+f"(values[1]), "+f"(values[2]), "+f"(values[3])              \
                 : "r"(bits), "r"(group), "l"(pixels))

/* Pixels that are read for the last time, and all that are written, are marked as the first to
 * leave the L2 cache, which keeps it for those that a second pass will read. Tables may use L1. */
enum crk_reuse { CRK_LAST_USE, CRK_USED_AGAIN, CRK_TABLE };

#define CRK_READ_GROUP(cache)                                                                      \
    if constexpr (count == 1) {                                                                    \
        CRK_READ_ONE(cache);                                                                       \
    } else {                                                                                       \
        CRK_READ_FOUR(cache);                                                                      \
    }

/* `count` is 1, or 4 at a 16-byte boundary. */
template <int count, crk_reuse reuse>
static inline __device__ uint32_t crk_read(uint32_t bits, uint32_t group, const float *pixels,
                                           float *values) {
    if constexpr (reuse == CRK_LAST_USE) {
        CRK_READ_GROUP("cs")
    } else if constexpr (reuse == CRK_USED_AGAIN) {
        CRK_READ_GROUP("cg")
    } else {
        CRK_READ_GROUP("nc")
    }
    return bits & group;
}

template <int count>
static inline __device__ uint32_t crk_write(uint32_t bits, uint32_t group, float *pixels,
                                            const float *values) {
    if constexpr (count == 1) {
        asm volatile(CRK_WHEN("%0", "%1", "st.global.cs.f32 [%2], %3")
                     :
                     : "r"(bits), "r"(group), "l"(pixels), "f"(values[0])
                     : "memory");
    } else {
        asm volatile(CRK_WHEN("%0", "%1", "st.global.cs.v4.f32 [%2], {%3, %4, %5, %6}")
                     :
                     : "r"(bits), "r"(group), "l"(pixels), "f"(values[0]), "f"(values[1]),
                       "f"(values[2]), "f"(values[3])
                     : "memory");
    }
    return bits & group;
}

#define CRK_PREFETCH(cache)                                                                        \
    asm volatile(CRK_WHEN("%0", "%1", "prefetch.global." cache " [%2]")                            \
                 :                                                                                 \
                 : "r"(bits), "r"(group), "l"(pixels))

/* A table goes to the L1 cache. Pixels go to L2, where this also lifts a mark of last use. */
template <crk_reuse reuse>
static inline __device__ void crk_prefetch(uint32_t bits, uint32_t group, const float *pixels) {
    if constexpr (reuse == CRK_TABLE) {
        CRK_PREFETCH("L1");
    } else {
#if __CUDA_ARCH__ >= 800
        CRK_PREFETCH("L2::evict_normal");
#else
        CRK_PREFETCH("L2");
#endif
    }
}

/* ---- By way of shared memory, in groups of four ---------------------------------------------- */

static inline __device__ unsigned crk_shared_address(const void *pointer) {
    return (unsigned)__cvta_generic_to_shared(pointer);
}

/* Starts a copy that takes no registers. */
static inline __device__ uint32_t crk_fetch_four(uint32_t bits, uint32_t group, unsigned place,
                                                 const float *pixels) {
    asm volatile(CRK_WHEN("%0", "%1", "cp.async.cg.shared.global [%2], [%3], 16")
                 :
                 : "r"(bits), "r"(group), "r"(place), "l"(pixels)
                 : "memory");
    return bits & group;
}

/* For this thread's own. */
static inline __device__ void crk_wait_for_fetches() {
    asm volatile("cp.async.wait_all;" : : : "memory");
}

static inline __device__ uint32_t crk_read_shared_four(uint32_t bits, uint32_t group,
                                                       unsigned place, float *values) {
    asm volatile(CRK_WHEN("%4", "%5", "ld.shared.v4.f32 {%0, %1, %2, %3}, [%6]")
                 : "+f"(values[0]), "+f"(values[1]), "+f"(values[2]), "+f"(values[3])
                 : "r"(bits), "r"(group), "r"(place)
                 : "memory");
    return bits & group;
}

#endif
