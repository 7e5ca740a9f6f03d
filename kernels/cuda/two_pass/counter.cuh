/* How the two-pass kernels count. A measuring pass counts a fragment from the bits that its loads
 * return, and the sum of weights then shows that the pixels reached the totals. A writing pass
 * counts the pixels whose load, arithmetic and store each returned their bit, and those that it
 * skipped. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_COUNTER_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_COUNTER_CUH

#include "kernels/cuda/two_pass/fragment_mask.cuh"

/* The coverage of one span fits in two words. */
struct crk_span_counts {
    uint32_t inside_and_edge;     /* 16 bits each */
    uint32_t offsets_and_outside; /* 20 and 12 bits */

    /* What they add to the given word of a crk_counts. */
    __device__ uint64_t word(unsigned which, int64_t span_start) const {
        const uint32_t inside = inside_and_edge & 0xFFFF;
        const uint32_t edge = inside_and_edge >> 16;
        const uint32_t outside = offsets_and_outside >> 20;
        const uint32_t count = which == CRK_INSIDE ? inside : which == CRK_EDGE ? edge : outside;
        return which < 3 ? count
                         : (uint64_t)span_start * (inside + edge + outside) +
                               (offsets_and_outside & 0xFFFFF);
    }
};

/* A warp's coverage of one pass. Its first four lanes take a word each. In a large image a warp has
 * many spans, and keeps its words in shared memory until the last, as the registers are needed for
 * pixels. Otherwise they go straight to the record, which is quicker. */
template <int pass_number>
struct crk_warp_counter {
    static constexpr int pass = pass_number;

    static __device__ bool takes_word() {
        return crk_unhoisted(threadIdx.x) % CRK_LANES < 4;
    }

    static __device__ uint64_t &word() {
        __shared__ uint64_t of_warps[CRK_LANES][4];
        return of_warps[threadIdx.x / CRK_LANES][threadIdx.x % 4];
    }

    template <class Fragment>
    static __device__ void clear() {
        if (Fragment::may_be_large && takes_word()) {
            word() = 0;
        }
    }

    static __device__ unsigned long long *words(const crk_job &job, unsigned image) {
        return (unsigned long long *)crk_counts_of(crk_record_of(&job, image), pass);
    }

    /* All lanes call this together, unless the block is smaller than a warp. */
    template <class Fragment>
    static __device__ void add(const crk_job &job, const Fragment &fragment,
                               crk_span_counts counts) {
        if (!Fragment::in_shared_memory && crk_unhoisted(blockDim.x) < CRK_LANES) {
#pragma unroll 1
            for (int which = 0; which < 4; which++) {
                atomicAdd(words(job, fragment.image) + which, counts.word(which, fragment.start()));
            }
            return;
        }
        counts = {crk_warp_sum(counts.inside_and_edge), crk_warp_sum(counts.offsets_and_outside)};
        if (!takes_word()) {
            return;
        }
        const uint64_t counted = counts.word(fragment.lane, fragment.start());
        if constexpr (Fragment::may_be_large) {
            word() += counted;
        } else {
            atomicAdd(words(job, fragment.image) + fragment.lane, counted);
        }
    }

    /* `zones` holds only the pixels that the pass has finished. */
    template <class Fragment>
    static __device__ void count(const crk_job &job, const Fragment &fragment,
                                 crk_fragment_zones zones) {
        constexpr int width = Fragment::width;
        if (crk_has_operand(&job, CRK_OPERAND_VISITS)) {
#pragma unroll 1
            for (uint32_t left = zones.all(); left != 0; left &= left - 1) {
                crk_note_visit(crk_visits_of(&job, fragment.image, pass),
                               fragment.first() + crk_fragment_offset(__ffs(left) - 1U, width));
            }
        }
        add(job, fragment,
            {(uint32_t)(__popc(zones.inside()) + (__popc(zones.edge()) << 16)),
             (uint32_t)(crk_fragment_checksum(zones.all(), fragment.lane, width) +
                        (__popc(zones.outside()) << 20))});
    }

    template <class Fragment>
    static __device__ void flush(const crk_job &job, unsigned image) {
        if (Fragment::may_be_large && takes_word()) {
            atomicAdd(words(job, image) + threadIdx.x % CRK_LANES, word());
        }
    }
};

typedef crk_warp_counter<CRK_PASS_MEASURE> crk_measure_counter;
typedef crk_warp_counter<CRK_PASS_MEASURE_MASK> crk_mask_measure_counter;
typedef crk_warp_counter<CRK_PASS_APPLY> crk_apply_counter;

#endif
