/* Both passes of kernels.cuh over an image that is held on the chip, for the H100.
 *
 * The plain kernel reads an image's outside and later its inside, and memory serves such pieces
 * more slowly than a copy. Here each warp of a thread-block cluster keeps one span in shared
 * memory, so the image is read once, from end to end. The sums are the same, in the same order. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_CLUSTER_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_CLUSTER_CUH

#include "kernels/cuda/two_pass/exchange.cuh"
#include "kernels/cuda/two_pass/kernels.cuh"

/* The block's dynamic shared memory is a span for each warp, and then the slots of two turns. */
static inline __device__ float *crk_shared_span(unsigned warp) {
    extern __shared__ __align__(128) float shared_spans[];
    return shared_spans + warp * CRK_SPAN_PIXELS;
}

/* A fragment in shared memory, where only its own thread touches it. */
struct crk_shared_fragment : crk_fragment<4> {
    static constexpr bool in_shared_memory = true;
    unsigned warp;

    __device__ unsigned place(int bit) const {
        return crk_shared_address(crk_shared_span(warp) + offset()) +
               crk_fragment_offset(bit, 4) * sizeof(float);
    }

    /* The warp's copy of the image's first pixels. */
    __device__ float4 *corner() const {
        __shared__ float4 corners[CRK_LANES];
        return corners + warp;
    }

    __device__ void read(uint32_t bits, float (&values)[CRK_FRAGMENT_PIXELS]) const {
#pragma unroll
        for (int bit = 0; bit < CRK_FRAGMENT_PIXELS; bit += 4) {
            crk_read_shared_four(bits, crk_group_of<4>(bit), place(bit), values + bit);
        }
    }

    /* Starts to bring in this fragment of the image that many further on, if there is one. */
    __device__ void fetch(const crk_two_pass_arguments &a, unsigned ahead) const {
        const bool exists = image + ahead < (unsigned)a.work.count;
        const int left = exists ? (int)(a.tiling.pixels - first()) : 0;
        const float *pixels = a.work.input.of(image + ahead);
        crk_fetch_four(exists && lane == 0, crk_shared_address(corner()), pixels);
#pragma unroll
        for (int bit = 0; bit < CRK_FRAGMENT_PIXELS; bit += 4) {
            const int step = crk_fragment_offset(bit, 4);
            crk_fetch_four(step < left, place(bit), pixels + first() + step);
        }
    }
};

static inline __device__ void crk_read_first(const crk_two_pass_arguments &,
                                             const crk_shared_fragment &fragment, uint32_t bits,
                                             float (&values)[CRK_FRAGMENT_PIXELS]) {
    crk_wait_for_fetches();
    fragment.read(bits, values);
}

/* That makes room, so the next image comes in while this one goes out. */
static inline __device__ void crk_read_last(const crk_two_pass_arguments &a,
                                            const crk_shared_fragment &fragment, uint32_t bits,
                                            float (&values)[CRK_FRAGMENT_PIXELS]) {
    fragment.read(bits, values);
    fragment.fetch(a, a.clusters);
}

static inline __device__ float crk_shift_of(const crk_two_pass_arguments &,
                                            const crk_shared_fragment &fragment) {
    crk_wait_for_fetches();
    __syncwarp();
    return crk_shift_from(fragment.corner()->x);
}

/* A grid-stride loop of clusters over the images. Spans are dealt round to a cluster's blocks. */
template <class Measure, class Apply>
__global__ void __launch_bounds__(1024, 1) crk_cluster_kernel(const crk_two_pass_arguments a) {
#if CRK_ON_HOPPER
    constexpr int columns = Measure::columns;
    __shared__ crk_image_terms terms[2];
    const unsigned blocks = __clusterSizeInBlocks();
    /* The shuffle shows the compiler that the lanes agree, which saves registers. */
    const unsigned warp = __shfl_sync(crk_whole_warp, threadIdx.x / CRK_LANES, 0);
    const unsigned span = warp * blocks + __clusterRelativeBlockRank();
    const bool has_span = span < (unsigned)a.tiling.spans;
    unsigned image = __clusterIdx().x;
    const auto fragment = [&] {
        return crk_shared_fragment{{image, span, crk_warp::rank()}, warp};
    };
    crk_exchange::open();
    if (has_span) {
        fragment().fetch(a, 0);
    }
    crk_exchange::wait_for_others();
    for (unsigned turn = 0; image < (unsigned)a.work.count; turn++, image += a.clusters) {
        double *slots =
            (double *)crk_shared_span(crk_warp::count()) + turn % 2 * a.tiling.tiles * columns;
        if (has_span) {
            crk_sums<columns> sums;
            crk_finite_watch watch;
            Measure::take(a, fragment(), watch, sums.of);
#pragma unroll
            for (double &sum : sums.of) {
                sum = crk_warp_sum(sum);
            }
            if (crk_warp::rank() < blocks) {
                crk_exchange::send(turn, crk_warp::rank(), slots + span * columns, sums.of);
            }
            watch.report(a.work.records.of(image));
        }
        crk_exchange::receive(turn, warp, a.tiling.tiles * columns);
        if (warp == 0) {
            crk_finish_sums<Measure>(a, image, crk_shift_of(a, fragment()), slots,
                                     &terms[turn % 2]);
        }
        __syncthreads();
        if (has_span) {
            crk_finite_watch watch;
            Apply::rewrite(a, fragment(), terms[turn % 2], watch);
            watch.report(a.work.records.of(image));
        }
    }
#else
    (void)a;
#endif
}

#endif
