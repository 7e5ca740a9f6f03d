/* Coverage as a kernel counts it: in each thread's registers, then by integer atomics. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_COVERAGE_CUH
#define CRK_KERNELS_CUDA_RUNTIME_COVERAGE_CUH

#include "kernels/cuda/runtime/operation.cuh"

static constexpr unsigned crk_whole_warp = 0xFFFFFFFFU;

/* Each lane ends with the same sum, added in the order of a fixed tree. */
template <class T>
static inline __device__ T crk_warp_sum(T value) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(crk_whole_warp, value, distance);
    }
    return value;
}

#if __CUDA_ARCH__ >= 800
static inline __device__ uint32_t crk_warp_sum(uint32_t value) {
    return __reduce_add_sync(crk_whole_warp, value);
}
#endif

/* Enters an element in the visit map, if there is one. Returns how often it is to be counted, which
 * is once unless a fault is planted. */
static inline __device__ int crk_note_visit(const crk_work &work, int64_t image, int pass,
                                            int64_t index, int64_t elements) {
#ifdef CRK_FAULTS
    const int times = crk_fault_visits(work.fault, pass, index, elements);
#else
    const int times = 1;
    (void)elements;
#endif
    if (work.visits.first != nullptr) {
        atomicAdd(work.visits.of(image) + index, times * crk_visit(pass));
    }
    return times;
}

/* `Count` must hold what a whole warp counts between two flushes. */
template <class Count>
struct crk_thread_tally {
    Count inside = 0, edge = 0, outside = 0;
    uint64_t checksum = 0;

    __device__ void add(crk_zone zone, int64_t index) {
        inside += zone == CRK_INSIDE;
        edge += zone == CRK_EDGE;
        outside += zone == CRK_OUTSIDE;
        checksum += (uint64_t)index;
    }

    /* One element, with its entry in the visit map and any planted fault. */
    __device__ void visit(const crk_work &work, int64_t image, int pass, crk_zone zone,
                          int64_t index, int64_t elements) {
        for (int times = crk_note_visit(work, image, pass, index, elements); times > 0; times--) {
            add(zone, index);
        }
    }

    /* For a thread whose warp may be at work on other images. */
    __device__ void flush_alone(crk_counts *total) const {
        auto *words = (unsigned long long *)total;
        atomicAdd(words + CRK_INSIDE, (unsigned long long)inside);
        atomicAdd(words + CRK_EDGE, (unsigned long long)edge);
        atomicAdd(words + CRK_OUTSIDE, (unsigned long long)outside);
        atomicAdd(words + 3, (unsigned long long)checksum);
    }

    /* All threads of a warp call this together, with the same `total`. */
    template <bool all_inside = false>
    __device__ void flush(crk_counts *total) const {
        if ((threadIdx.x | 31) >= blockDim.x) {
            flush_alone(total);
            return;
        }
        const Count insides = crk_warp_sum(inside);
        const Count edges = all_inside ? 0 : crk_warp_sum(edge);
        const Count outsides = all_inside ? 0 : crk_warp_sum(outside);
        const uint64_t sum = crk_warp_sum(checksum);
        /* Four lanes, one word each, make one transaction. */
        const unsigned word = threadIdx.x % 32;
        if (word < 4) {
            const Count count = word == 0 ? insides : word == 1 ? edges : outsides;
            atomicAdd((unsigned long long *)total + word, word == 3 ? sum : (uint64_t)count);
        }
    }
};

/* Whether runs of elements must be tallied one by one, for an audit or a planted fault. */
static inline __device__ bool crk_tallies_singly(const crk_work &work) {
#ifdef CRK_FAULTS
    if (work.fault.kind != CRK_FAULT_NONE) {
        return true;
    }
#endif
    return work.visits.first != nullptr;
}

/* Watches for a NaN or infinity at one instruction a value: either times zero is NaN. */
struct crk_finite_watch {
    float residue = 0;

    __device__ void see(float value) {
        residue = fmaf(value, 0, residue);
    }
    __device__ bool found() const {
        return residue != 0;
    }
    __device__ void report(crk_record *record) const {
        if (found()) {
            atomicOr(&record->flags, CRK_FLAG_NONFINITE);
        }
    }
};

#endif
