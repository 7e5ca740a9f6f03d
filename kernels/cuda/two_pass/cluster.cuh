/* Both passes of kernels.cuh over an image that is held on the chip, for the H100.
 *
 * The kernel of both passes reads an image's outside and later its inside, and memory serves such
 * pieces more slowly than a copy. Here each warp of a thread-block cluster keeps one span in shared
 * memory, so the image is read once, from end to end. The sums are the same, in the same order. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_CLUSTER_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_CLUSTER_CUH

#include "kernels/cuda/two_pass/exchange.cuh"
#include "kernels/cuda/two_pass/kernels.cuh"

/* The block's dynamic shared memory is a span for each warp, a word for each thread, and then the
 * slots of two turns. */
static inline __device__ float *crk_shared_span(unsigned warp) {
    extern __shared__ __align__(128) float shared_spans[];
    return shared_spans + warp * CRK_SPAN_PIXELS;
}

static inline __device__ uint32_t *crk_thread_words() {
    return (uint32_t *)crk_shared_span(crk_warp::count());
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

    __device__ uint32_t read(uint32_t bits, float (&values)[CRK_FRAGMENT_PIXELS]) const {
        uint32_t taken = 0;
#pragma unroll
        for (int bit = 0; bit < CRK_FRAGMENT_PIXELS; bit += 4) {
            taken |= crk_read_shared_four(bits, crk_group_of<4>(bit), place(bit), values + bit);
        }
        return taken;
    }

    __device__ uint32_t write(uint32_t bits, const float (&values)[CRK_FRAGMENT_PIXELS]) const {
        uint32_t taken = 0;
#pragma unroll
        for (int bit = 0; bit < CRK_FRAGMENT_PIXELS; bit += 4) {
            if ((bits & crk_group_of<4>(bit)) != 0) {
                *(float4 *)(crk_shared_span(warp) + offset() + crk_fragment_offset(bit, 4)) = {
                    values[bit], values[bit + 1], values[bit + 2], values[bit + 3]};
                taken |= crk_group_of<4>(bit);
            }
        }
        return taken;
    }

    /* Starts to bring in this fragment of the image that many further on, if there is one. */
    __device__ void fetch(const crk_two_pass_arguments &a, unsigned ahead) const {
        const bool exists = image + ahead < (unsigned)a.job.count;
        const int left = exists ? max((int)(a.tiling.pixels - first()), 0) : 0;
        const uint32_t bits = crk_low_bits(min((left + 127U) / 128 * 4, 32U));
        const float *pixels = crk_input_of(&a.job, image + ahead);
        crk_fetch_four(exists && lane == 0, 1, crk_shared_address(corner()), pixels);
        uint32_t fetched = 0;
#pragma unroll
        for (int bit = 0; bit < CRK_FRAGMENT_PIXELS; bit += 4) {
            fetched |= crk_fetch_four(bits, crk_group_of<4>(bit), place(bit),
                                      pixels + first() + crk_fragment_offset(bit, 4));
        }
        crk_thread_words()[crk_unhoisted(threadIdx.x)] = fetched;
    }
};

static inline __device__ uint32_t crk_read_first(const crk_two_pass_arguments &,
                                                 const crk_shared_fragment &fragment, uint32_t bits,
                                                 float (&values)[CRK_FRAGMENT_PIXELS]) {
    crk_wait_for_fetches();
    return fragment.read(bits, values);
}

/* That makes room, so the next image comes in while this one goes out. */
static inline __device__ uint32_t crk_read_last(const crk_two_pass_arguments &a,
                                                const crk_shared_fragment &fragment, uint32_t bits,
                                                float (&values)[CRK_FRAGMENT_PIXELS]) {
    const uint32_t loaded = fragment.read(bits, values);
    fragment.fetch(a, a.clusters);
    return loaded;
}

/* Both passes work on what was fetched, so only that can be measured or skipped. */
static inline __device__ uint32_t crk_present(const crk_shared_fragment &) {
    return crk_thread_words()[crk_unhoisted(threadIdx.x)];
}

static inline __device__ float crk_shift_of(const crk_two_pass_arguments &,
                                            const crk_shared_fragment &fragment) {
    crk_wait_for_fetches();
    __syncwarp();
    return crk_shift_from(fragment.corner()->x);
}

/* A warp of a cluster, with its span of one image after another. Spans are dealt round to the
 * cluster's blocks. */
struct crk_cluster_warp {
    unsigned blocks, warp, span;
    bool has_span;
    unsigned image;

    /* Starts to fetch the first image. */
    __device__ explicit crk_cluster_warp(const crk_two_pass_arguments &a) {
#if CRK_ON_HOPPER
        blocks = __clusterSizeInBlocks();
        /* The shuffle shows the compiler that the lanes agree, which saves registers. */
        warp = __shfl_sync(crk_whole_warp, threadIdx.x / CRK_LANES, 0);
        span = warp * blocks + __clusterRelativeBlockRank();
        image = __clusterIdx().x;
#endif
        has_span = span < (unsigned)a.tiling.spans;
        crk_exchange::open();
        if (has_span) {
            fragment().fetch(a, 0);
            /* A few images are bound by latency, and would wait for each part of the table in turn.
             */
            if (a.job.count <= a.clusters && image < (unsigned)a.job.count) {
                const auto mask = crk_look_up(a.measured, fragment());
                crk_prefetch_fragment<CRK_TABLE>(mask.weights(), mask.zones.edge());
            }
        }
        crk_exchange::wait_for_others();
    }

    __device__ crk_shared_fragment fragment() const {
        return {{image, span, crk_warp::rank()}, warp};
    }

    /* Both passes over the image. Each call of the cluster's has the next `turn`. */
    template <class Measure, class Apply>
    __device__ void run(const crk_two_pass_arguments &a, unsigned turn) const {
        constexpr int columns = Measure::columns;
        /* Aligned, or a wide load of one would overlap the other while that is written. */
        struct alignas(16) aligned_terms : crk_image_terms {};
        __shared__ aligned_terms terms[2];
        double *slots = (double *)(crk_thread_words() + crk_unhoisted(blockDim.x)) +
                        turn % 2 * a.tiling.tiles * columns;
        if (has_span) {
            crk_sums<columns> sums;
            crk_finite_watch watch;
            Measure::take(a, fragment(), watch, sums.of);
            sums = crk_warp_sums(sums);
            if (crk_warp::rank() < blocks) {
                crk_exchange::send(turn, crk_warp::rank(), slots + span * columns, sums.of);
            }
            watch.report(crk_record_of(&a.job, image));
        }
        crk_exchange::receive(turn, warp, a.tiling.tiles * columns);
        if (warp == 0) {
            crk_finish_sums<Measure>(a, image, crk_shift_of(a, fragment()), slots,
                                     &terms[turn % 2]);
        }
        __syncthreads();
        if (has_span) {
            crk_finite_watch watch;
            const crk_fragment_zones finished =
                Apply::rewrite(a, fragment(), terms[turn % 2], watch);
            crk_apply_counter::count(a.job, fragment(), finished);
            watch.report(crk_record_of(&a.job, image));
        }
    }
};

/* A grid-stride loop of clusters over the images. */
template <class Measure, class Apply>
__global__ void __launch_bounds__(1024, 1) crk_cluster_kernel(const crk_two_pass_arguments a) {
#if CRK_ON_HOPPER
    crk_cluster_warp own(a);
    for (unsigned turn = 0; own.image < (unsigned)a.job.count; turn++, own.image += a.clusters) {
        own.run<Measure, Apply>(a, turn);
    }
#else
    (void)a;
#endif
}

#endif
