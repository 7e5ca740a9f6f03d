/* A filter's last two steps if a normalisation and a mask come after it: their two passes, over an
 * image that the inverse rows have just left in the L2 cache. The sums are those of the kernels in
 * two_pass/, in the same order, so the bits are too.
 *
 * An image's record counts its arrivals: the tasks of the inverse rows, those that measure, and
 * then the terms that the last of those works out. */
#ifndef CRK_KERNELS_CUDA_FFT_FINISH_CUH
#define CRK_KERNELS_CUDA_FFT_FINISH_CUH

#include <cuda/atomic>

#include "kernels/cuda/fft/task.cuh"
#include "kernels/cuda/two_pass/normalize_mask.cuh"

typedef cuda::atomic_ref<unsigned, cuda::thread_scope_device> crk_task_counter;

static inline __device__ crk_task_counter crk_arrivals_of(const crk_fft_arguments &a, int image) {
    return crk_task_counter(crk_record_of(&a.next.job, image)->arrivals);
}

static inline __device__ unsigned crk_arrivals_before(const crk_fft_arguments &a, int role) {
    const unsigned rows = a.steps[CRK_INVERSE_ROWS].tasks;
    return role == CRK_MEASURE ? rows : rows + a.steps[CRK_MEASURE].tasks + 1;
}

/* The image's spans are dealt round to the warps of a step's tasks. */
static inline __device__ int crk_first_span(const crk_ticket &ticket) {
    return ticket.index * (int)crk_warp::count() + (int)crk_warp::index();
}

static __device__ __forceinline__ void crk_measure_filtered(const crk_fft_arguments &a,
                                                            const crk_ticket &ticket) {
    typedef crk_statistics_and_background measure;
    __shared__ bool is_last;
    const auto sums_of = [&](unsigned span) {
        return a.next.tile_sums + (ticket.image * a.next.tiling.tiles + span) * measure::columns;
    };
    crk_measure_spans<measure, crk_fragment<4>>(
        a.next, ticket.image, crk_first_span(ticket), a.steps[CRK_MEASURE].tasks * crk_warp::count(),
        [&](unsigned span, const auto &sums) { sums.store(sums_of(span)); });
    __syncthreads();
    if (threadIdx.x == 0) {
        const unsigned before = crk_arrivals_of(a, ticket.image).fetch_add(1, cuda::memory_order_acq_rel);
        is_last = before + 2 == crk_arrivals_before(a, CRK_APPLY);
    }
    __syncthreads();
    if (is_last) {
        crk_finish_sums<measure>(a.next, ticket.image, crk_shift_of(a.next, ticket.image), sums_of(0),
                                 a.next.terms + ticket.image);
        if (threadIdx.x == 0) {
            crk_arrivals_of(a, ticket.image).fetch_add(1, cuda::memory_order_release);
        }
    }
}

static __device__ __forceinline__ void crk_apply_to_filtered(const crk_fft_arguments &a,
                                                             const crk_ticket &ticket) {
    crk_apply_spans<crk_normalize_and_blend, crk_fragment<4>>(
        a.next, ticket.image, crk_first_span(ticket), a.steps[CRK_APPLY].tasks * crk_warp::count(),
        [&](unsigned image) { return a.next.terms[image]; });
}

#endif
