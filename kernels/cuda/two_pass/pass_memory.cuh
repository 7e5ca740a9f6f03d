/* How a pass of kernels.cuh gets at a fragment's pixels. Each returns those that it took.
 * cluster.cuh has functions of the same names for its kind of fragment. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_PASS_MEMORY_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_PASS_MEMORY_CUH

#include "kernels/cuda/two_pass/counter.cuh"
#include "kernels/cuda/two_pass/launch.cuh"

template <class Fragment>
static inline __device__ Fragment crk_fragment_at(unsigned image, unsigned span, unsigned lane) {
    return Fragment{crk_fragment<Fragment::width>{crk_unhoisted(image), crk_unhoisted(span),
                                                  crk_unhoisted(lane)}};
}

/* The fragment's pixels `bits`, for the first and the second pass. */
template <int width>
static inline __device__ uint32_t crk_read_first(const crk_two_pass_arguments &a,
                                                 const crk_fragment<width> &fragment, uint32_t bits,
                                                 float (&values)[CRK_FRAGMENT_PIXELS]) {
    return crk_read_fragment<width, CRK_USED_AGAIN>(
        crk_input_of(&a.job, fragment.image) + fragment.first(), bits, a.aligned, values);
}

template <int width>
static inline __device__ uint32_t crk_read_last(const crk_two_pass_arguments &a,
                                                const crk_fragment<width> &fragment, uint32_t bits,
                                                float (&values)[CRK_FRAGMENT_PIXELS]) {
    return crk_read_fragment<width, CRK_LAST_USE>(
        crk_input_of(&a.job, fragment.image) + fragment.first(), bits, a.aligned, values);
}

/* For a first pass of whose pixels the second reads only `again`. Where the images in progress
 * would overflow the L2 cache, it is asked to keep just those. */
template <class Fragment>
static inline __device__ uint32_t crk_read_first(const crk_two_pass_arguments &a,
                                                 const Fragment &fragment, uint32_t bits,
                                                 uint32_t again,
                                                 float (&values)[CRK_FRAGMENT_PIXELS]) {
    if (Fragment::in_shared_memory || Fragment::may_be_large || Fragment::width != 4 ||
        !a.crowds_cache) {
        return crk_read_first(a, fragment, bits, values);
    }
    const float *pixels = crk_input_of(&a.job, fragment.image) + fragment.first();
    const uint32_t loaded = crk_read_fragment<4, CRK_LAST_USE>(pixels, bits, true, values);
    crk_prefetch_fragment<CRK_USED_AGAIN>(pixels, bits & again);
    return loaded;
}

template <class Fragment>
static inline __device__ uint32_t crk_write_output(const crk_two_pass_arguments &a,
                                                   const Fragment &fragment, uint32_t bits,
                                                   const float (&values)[CRK_FRAGMENT_PIXELS]) {
    return crk_write_fragment<Fragment::width>(
        crk_output_of(&a.job, fragment.image) + fragment.first(), bits,
        Fragment::in_shared_memory || a.aligned, values);
}

/* The pixels that a pass can get at. */
template <int width>
static inline __device__ uint32_t crk_present(const crk_fragment<width> &) {
    return ~0U;
}

/* Counts a measuring pass, which needs the weighted pixels and skips the others. */
template <class Counter, class Fragment>
static inline __device__ void crk_count_loads(const crk_two_pass_arguments &a,
                                              const Fragment &fragment, crk_fragment_zones zones,
                                              uint32_t loaded) {
    Counter::count(a.job, fragment, zones.only((loaded | ~zones.weighted) & crk_present(fragment)));
}

/* Sums are taken about the first pixel, so that a large mean costs them no precision. */
static inline __device__ float crk_shift_from(float first) {
    return isfinite(first) ? first : 0;
}

static inline __device__ float crk_shift_of(const crk_two_pass_arguments &a, unsigned image) {
    return crk_shift_from(__ldca(crk_input_of(&a.job, image)));
}

/* Each fragment asks for it along with its own pixels, so as to wait for the memory only once. */
template <int width>
static inline __device__ float crk_shift_of(const crk_two_pass_arguments &a,
                                            const crk_fragment<width> &fragment) {
    return crk_shift_of(a, fragment.image);
}

#endif
