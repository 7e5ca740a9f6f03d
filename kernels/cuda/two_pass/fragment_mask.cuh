/* A fragment's share of a table (see zones.cuh). It is tallied as it is read, so the very bits that
 * steer the work are what coverage counts. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_FRAGMENT_MASK_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_FRAGMENT_MASK_CUH

#include "kernels/cuda/runtime/coverage.cuh"
#include "kernels/cuda/two_pass/fragment.cuh"
#include "kernels/cuda/two_pass/zones.cuh"

/* The coverage of one span fits in two words. */
struct crk_span_counts {
    uint32_t inside_and_edge;     /* 16 bits each */
    uint32_t offsets_and_outside; /* 20 and 12 bits */

    __device__ void add(bool inside, bool outside, int offset, int times) {
        inside_and_edge += times * (inside ? 1 : outside ? 0 : 1 << 16);
        offsets_and_outside += times * (offset + (outside ? 1 << 20 : 0));
    }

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

/* A warp's coverage of one pass. Its first four lanes keep a word each, in shared memory, as the
 * registers are needed for pixels. */
template <int pass_number>
struct crk_warp_tally {
    static constexpr int pass = pass_number;

    static __device__ bool keeps_word() {
        return crk_unhoisted(threadIdx.x) % CRK_LANES < 4;
    }

    static __device__ uint64_t &word() {
        __shared__ uint64_t of_warps[CRK_LANES][4];
        return of_warps[threadIdx.x / CRK_LANES][threadIdx.x % 4];
    }

    static __device__ void clear() {
        if (keeps_word()) {
            word() = 0;
        }
    }

    static __device__ unsigned long long *words(const crk_work &work, unsigned image) {
        return (unsigned long long *)&work.records.of(image)->pass[pass];
    }

    /* All lanes call this together, unless the block is smaller than a warp. */
    template <class Fragment>
    static __device__ void add(const crk_work &work, const Fragment &fragment,
                               crk_span_counts counts) {
        if (!Fragment::in_shared_memory && crk_unhoisted(blockDim.x) < CRK_LANES) {
#pragma unroll 1
            for (int which = 0; which < 4; which++) {
                atomicAdd(words(work, fragment.image) + which,
                          counts.word(which, fragment.start()));
            }
            return;
        }
        counts = {crk_warp_sum(counts.inside_and_edge), crk_warp_sum(counts.offsets_and_outside)};
        if (!keeps_word()) {
            return;
        }
        const uint64_t counted = counts.word(fragment.lane, fragment.start());
        /* A warp that holds its span has no other in the image, so nothing to clear or flush. */
        if constexpr (Fragment::in_shared_memory) {
            atomicAdd(words(work, fragment.image) + fragment.lane, counted);
        } else {
            word() += counted;
        }
    }

    static __device__ void flush(const crk_work &work, unsigned image) {
        if (keeps_word()) {
            atomicAdd(words(work, image) + threadIdx.x % CRK_LANES, word());
        }
    }
};

template <int width>
struct crk_fragment_mask {
    crk_fragment_zones zones;
    const float *weights; /* at the fragment's pixel 0 */

    /* The weights of the group at `bit`, where it has pixels on the edge. */
    __device__ void read_weights(int bit, float (&group)[width]) const {
        crk_read<width, CRK_TABLE>(zones.edge(), crk_group_of<width>(bit),
                                   weights + crk_fragment_offset(bit, width), group);
    }

    /* Makes pixel `bits` the new pixel 0. */
    __device__ void skip(int bits) {
        zones = {zones.weighted >> bits, zones.kept >> bits};
        weights += crk_fragment_offset(bits, width);
    }
};

template <int width>
static inline __device__ crk_span_counts crk_count_fragment(const crk_work &work, int pass,
                                                            int64_t pixels,
                                                            const crk_fragment<width> &fragment,
                                                            crk_fragment_zones zones) {
    if (!crk_tallies_singly(work)) {
        return {(uint32_t)(__popc(zones.inside()) + (__popc(zones.edge()) << 16)),
                (uint32_t)(crk_fragment_checksum(zones.all(), fragment.lane, width) +
                           (__popc(zones.outside()) << 20))};
    }
    crk_span_counts counts = {};
#pragma unroll 1
    for (unsigned bit = 0; bit < (unsigned)__popc(zones.all()); bit++) {
        const int offset = fragment.offset() + crk_fragment_offset(bit, width);
        counts.add(crk_has(zones.inside(), bit), crk_has(zones.outside(), bit), offset,
                   crk_note_visit(work, fragment.image, pass, fragment.start() + offset, pixels));
    }
    return counts;
}

/* All lanes call this together. */
template <class Tally, class Fragment, int width = Fragment::width>
static inline __device__ crk_fragment_mask<width> crk_look_up(const crk_work &work, int64_t pixels,
                                                              const crk_zone_table &table,
                                                              const Fragment &fragment) {
    const int64_t span = fragment.image * table.image_stride + fragment.span;
    const bool large = Fragment::may_be_large && table.varied != nullptr;
    uint2 words = {~0U, 0};
    if (!large || crk_has(__ldg(table.varied + fragment.span / 32), fragment.span % 32)) {
        words = __ldg((const uint2 *)table.zones + span * CRK_LANES + fragment.lane);
    }
    const crk_fragment_mask<width> mask = {
        {words.x, words.y}, table.weights + span * CRK_SPAN_PIXELS + fragment.offset()};
    if (large && width == 4) {
        /* There are registers for only a few groups' weights, which would each wait for memory. */
        crk_prefetch_fragment<CRK_TABLE>(mask.weights, mask.zones.edge());
    }
    Tally::add(work, fragment, crk_count_fragment(work, Tally::pass, pixels, fragment, mask.zones));
    return mask;
}

#endif
