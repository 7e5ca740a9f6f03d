/* How a pass of two_pass.cuh gets at a strand's zones and pixels. held.cuh has functions of the
 * same names for its kind of strand. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_PASS_MEMORY_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_PASS_MEMORY_CUH

#include "kernels/cuda/two_pass/launch.cuh"

typedef crk_warp_tally<CRK_PASS_MEASURE> crk_measure_tally;
typedef crk_warp_tally<CRK_PASS_MEASURE_MASK> crk_second_measure_tally;
typedef crk_warp_tally<CRK_PASS_APPLY> crk_apply_tally;

template <class Tally, class Strand>
static inline __device__ crk_strand_mask<Strand::width>
crk_look_up(const crk_two_pass_arguments &a, const crk_zone_table &table, const Strand &strand) {
    return crk_look_up<Tally>(a.work, a.tiling.pixels, table, strand);
}

template <class Strand>
static inline __device__ Strand crk_strand_at(unsigned image, unsigned span, unsigned lane) {
    return Strand{crk_strand<Strand::width>{crk_afresh(image), crk_afresh(span), crk_afresh(lane)}};
}

/* The strand's pixels `bits`, for the first and the second pass. */
template <int width>
static inline __device__ void crk_read_first(const crk_two_pass_arguments &a,
                                             const crk_strand<width> &strand, uint32_t bits,
                                             float (&values)[CRK_STRAND_PIXELS]) {
    crk_read_strand<width, CRK_USED_AGAIN>(a.work.input.of(strand.image) + strand.first(), bits,
                                           a.aligned, values);
}

template <int width>
static inline __device__ void crk_read_last(const crk_two_pass_arguments &a,
                                            const crk_strand<width> &strand, uint32_t bits,
                                            float (&values)[CRK_STRAND_PIXELS]) {
    crk_read_strand<width, CRK_LAST_USE>(a.work.input.of(strand.image) + strand.first(), bits,
                                         a.aligned, values);
}

/* For a first pass of whose pixels the second reads only `again`. Where the images in progress
 * would overflow the L2 cache, it is asked to keep just those. */
template <class Strand>
static inline __device__ void crk_read_first(const crk_two_pass_arguments &a, const Strand &strand,
                                             uint32_t bits, uint32_t again,
                                             float (&values)[CRK_STRAND_PIXELS]) {
    if (Strand::is_held || Strand::may_be_large || Strand::width != 4 || !a.crowds_cache) {
        crk_read_first(a, strand, bits, values);
        return;
    }
    const float *pixels = a.work.input.of(strand.image) + strand.first();
    crk_read_strand<4, CRK_LAST_USE>(pixels, bits, true, values);
    crk_prefetch_strand<CRK_USED_AGAIN>(pixels, bits & again);
}

template <class Strand>
static inline __device__ void crk_write_output(const crk_two_pass_arguments &a,
                                               const Strand &strand, uint32_t bits,
                                               const float (&values)[CRK_STRAND_PIXELS]) {
    crk_write_strand<Strand::width>(a.work.output.of(strand.image) + strand.first(), bits,
                                    Strand::is_held || a.aligned, values);
}

/* Sums are taken about the first pixel, so that a large mean costs them no precision. */
static inline __device__ float crk_shift_from(float first) {
    return isfinite(first) ? first : 0;
}

static inline __device__ float crk_shift_of(const crk_two_pass_arguments &a, unsigned image) {
    return crk_shift_from(__ldca(a.work.input.of(image)));
}

/* Each strand asks for it along with its own pixels, so as to wait for the memory only once. */
template <int width>
static inline __device__ float crk_shift_of(const crk_two_pass_arguments &a,
                                            const crk_strand<width> &strand) {
    return crk_shift_of(a, strand.image);
}

#endif
