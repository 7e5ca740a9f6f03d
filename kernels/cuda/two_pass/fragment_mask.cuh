/* A fragment's share of a table (see zones.cuh). */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_FRAGMENT_MASK_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_FRAGMENT_MASK_CUH

#include "kernels/cuda/two_pass/fragment.cuh"
#include "kernels/cuda/two_pass/zones.cuh"

template <int width>
struct crk_fragment_mask {
    crk_fragment_zones zones;
    const crk_zone_table &table;
    crk_fragment<width> fragment;
    int skipped; /* pixels, by skip() */

    /* At the fragment's pixel 0. Only the edge needs it, so it is not kept in registers. */
    __device__ const float *weights() const {
        const int64_t span = fragment.image * table.image_stride + crk_unhoisted(fragment.span);
        return table.weights + span * CRK_SPAN_PIXELS + (fragment.offset() + skipped);
    }

    /* Makes pixel `bits` the new pixel 0. */
    __device__ void skip(int bits) {
        zones = {zones.weighted >> bits, zones.kept >> bits};
        skipped += crk_fragment_offset(bits, width);
    }
};

template <class Fragment, int width = Fragment::width>
static inline __device__ crk_fragment_mask<width> crk_look_up(const crk_zone_table &table,
                                                              const Fragment &fragment) {
    const int64_t span = fragment.image * table.image_stride + fragment.span;
    const bool large = Fragment::may_be_large && table.varied != nullptr;
    uint2 words = {~0U, 0};
    if (!large || crk_has(__ldg(table.varied + fragment.span / 32), fragment.span % 32)) {
        words = __ldg((const uint2 *)table.zones + span * CRK_LANES + fragment.lane);
    }
    const crk_fragment_mask<width> mask = {{words.x, words.y}, table, fragment, 0};
    if (large && width == 4) {
        /* There are registers for only a few groups' weights, which would each wait for memory. */
        crk_prefetch_fragment<CRK_TABLE>(mask.weights(), mask.zones.edge());
    }
    return mask;
}

#endif
