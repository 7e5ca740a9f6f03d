/* The kernels of every operation that first measures an image's background and then rewrites the
 * image. Each is a grid-stride loop over images or over tiles (see kernels/shared/fragments.h).
 *
 * An operation's `Measure` has
 *
 *     columns                             how many sums it takes
 *     take(a, fragment, watch, sums)      to take them of one fragment
 *     finish_sums(a, image, shift, sums)  to fill the image's record and return its terms
 *
 * and its `Apply` has rewrite(a, fragment, terms, watch). take() counts what it loads, and
 * rewrite() returns the pixels that it finished, to be counted: see counter.cuh. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_KERNELS_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_KERNELS_CUH

#include <cooperative_groups.h>

#include "kernels/cuda/two_pass/pass_memory.cuh"
#include "kernels/cuda/two_pass/warp.cuh"

/* Hiding the memory's latency takes 32 warps on a multiprocessor, which leaves 64 registers. */
#define CRK_BOUNDS(tuned, elsewhere) __launch_bounds__(CRK_TUNED_OR(tuned, elsewhere), 1)

/* A pass that, as a kernel of its own, would spill with so few. */
template <class Pass>
inline constexpr bool crk_needs_registers = false;

/* Measures spans `first`, `first + stride` and so on. The warp's first thread hands each one's sums
 * to keep(span, sums). Like crk_apply_spans(), it returns the span after its last. */
template <class Measure, class Fragment, class Keep>
static inline __device__ unsigned crk_measure_spans(const crk_two_pass_arguments &a, unsigned image,
                                                    int first, int stride, Keep keep) {
    constexpr int columns = Measure::columns;
    crk_measure_counter::clear<Fragment>();
    if (Measure::measures_twice) {
        crk_mask_measure_counter::clear<Fragment>();
    }
    unsigned span = first;
    for (; span < (unsigned)a.tiling.spans; span += stride) {
        const crk_sums<columns> total = crk_warp::sum<columns>([&](int lane) {
            crk_sums<columns> sums;
            crk_finite_watch watch;
            const auto fragment = crk_fragment_at<Fragment>(image, span, lane);
            Measure::take(a, fragment, watch, sums.of);
            watch.report(crk_record_of(&a.job, crk_unhoisted(image)));
            return sums;
        });
        if (crk_warp::rank() == 0) {
            keep(span, total);
        }
    }
    crk_measure_counter::flush<Fragment>(a.job, image);
    if (Measure::measures_twice) {
        crk_mask_measure_counter::flush<Fragment>(a.job, image);
    }
    return span;
}

/* Adds up `slots` and has the block's first thread turn them into the image's terms. */
template <class Measure>
static inline __device__ void crk_finish_sums(const crk_two_pass_arguments &a, unsigned image,
                                              float shift, const double *slots,
                                              crk_image_terms *terms) {
    constexpr int columns = Measure::columns;
    if (crk_warp::index() != 0) {
        return;
    }
    const crk_sums<columns> total = crk_warp::sum<columns>([&](int lane) {
        crk_sums<columns> sums = {};
#pragma unroll 1
        for (int slot = lane; slot < min(a.tiling.tiles, (int)CRK_SLOTS); slot += CRK_LANES) {
            sums.add(slots + slot * columns);
        }
        return sums;
    });
    if (crk_warp::rank() == 0) {
        *terms = Measure::finish_sums(a, image, shift, total.of);
    }
}

template <class Apply, class Fragment, class Settings>
static inline __device__ unsigned crk_apply_spans(const crk_two_pass_arguments &a, unsigned image,
                                                  int first, int stride, Settings terms_of) {
    crk_apply_counter::clear<Fragment>();
    unsigned span = first;
    for (; span < (unsigned)a.tiling.spans; span += stride) {
#pragma unroll 1
        for (int lane = crk_warp::rank(); lane < CRK_LANES; lane += crk_warp::size()) {
            crk_finite_watch watch;
            const auto fragment = crk_fragment_at<Fragment>(image, span, lane);
            const crk_fragment_zones finished =
                Apply::rewrite(a, fragment, terms_of(fragment.image), watch);
            crk_apply_counter::count(a.job, crk_fragment_at<Fragment>(image, span, lane), finished);
            watch.report(crk_record_of(&a.job, crk_unhoisted(image)));
        }
    }
    crk_apply_counter::flush<Fragment>(a.job, image);
    return span;
}

/* Small images: a block does both passes over one image, and what the second pass needs of the
 * first one's pixels is still in the cache. A few images would leave the GPU idle, so then several
 * blocks share each, in a cooperative launch with one step for each block. */
template <class Measure, class Apply, int width>
__global__ void CRK_BOUNDS(crk_needs_registers<Measure> ? 768 : 1024, 512)
    crk_both_passes_kernel(const crk_two_pass_arguments a) {
    constexpr int columns = Measure::columns;
    extern __shared__ double own_slots[];
    __shared__ crk_image_terms terms;
    const unsigned stride = crk_warp::count() << a.parts_log2;
    for (unsigned image = blockIdx.x >> a.parts_log2; image < (unsigned)a.job.count;
         image += gridDim.x >> a.parts_log2) {
        const auto first = [&] {
            const unsigned part = crk_unhoisted(blockIdx.x) & ((1U << a.parts_log2) - 1);
            return part * crk_warp::count() + crk_warp::index();
        };
        const auto slots = [&] {
            return a.parts_log2 > 0 ? a.tile_sums + image * a.tiling.tiles * columns : own_slots;
        };
        if (crk_warp::exists()) {
            crk_measure_spans<Measure, crk_fragment<width>>(
                a, image, first(), stride,
                [&](unsigned span, const auto &sums) { sums.store(slots() + span * columns); });
        }
        const float shift = crk_shift_of(a, image);
        if (a.parts_log2 > 0) {
            cooperative_groups::this_grid().sync();
        } else {
            __syncthreads();
        }
        crk_finish_sums<Measure>(a, image, shift, slots(), &terms);
        __syncthreads();
        if (crk_warp::exists()) {
            crk_apply_spans<Apply, crk_fragment<width>>(
                a, image, first(), stride,
                [](unsigned) -> const crk_image_terms & { return terms; });
        }
    }
}

/* Otherwise the two passes are two kernels, and many blocks share an image. The last of them to
 * arrive adds up the tiles, so no block ever waits for another. */
template <class Measure, int width>
__global__ void CRK_BOUNDS(width == 4 && !crk_needs_registers<Measure> ? 1024 : 768,
                           width == 4 ? 512 : 384)
    crk_measure_kernel(const crk_two_pass_arguments a) {
    constexpr int columns = Measure::columns;
    extern __shared__ double slots[];
    __shared__ crk_sums<columns> so_far[CRK_LANES]; /* of each warp's tile */
    __shared__ bool is_last;
    const int tiles = a.tiling.tiles;
    for (unsigned item = blockIdx.x; item < (unsigned)a.job.count * a.parts; item += gridDim.x) {
        const unsigned image = item / crk_unhoisted(a.parts);
        int tile = (item - image * a.parts) * crk_warp::count() + crk_warp::index();
        const auto totals = [&] {
            return a.tile_sums + (int64_t)crk_unhoisted(image) * tiles * columns;
        };
        if (crk_warp::exists() && tile < tiles) {
            const unsigned end = crk_measure_spans<Measure, crk_large_fragment<width>>(
                a, image, tile, tiles, [&](unsigned span, crk_sums<columns> sums) {
                    if (span >= (unsigned)tiles) {
                        sums.add(so_far[crk_warp::index()].of);
                    }
                    so_far[crk_warp::index()] = sums;
                });
            tile = end % tiles;
            if (crk_warp::rank() == 0) {
                so_far[crk_warp::index()].store(totals() + tile * columns);
            }
        }
        /* Worked out again, as there were no registers to keep it in. */
        item = image * a.parts + (tile - crk_warp::index()) / crk_warp::count();
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence();
            is_last = atomicAdd(&crk_record_of(&a.job, image)->arrivals, 1) == a.parts - 1;
            __threadfence();
        }
        __syncthreads();
        if (is_last) {
            const int entries = min(tiles, (int)CRK_SLOTS) * columns;
            for (int entry = crk_unhoisted(threadIdx.x); entry < entries; entry += blockDim.x) {
                double sum = __ldcg(totals() + entry);
                /* With a fixed count all the loads are in flight at once. */
#pragma unroll
                for (int round = 1; round * CRK_SLOTS < CRK_MOST_TILES; round++) {
                    const int more = entry + round * CRK_SLOTS * columns;
                    sum += more < tiles * columns ? __ldcg(totals() + more) : 0;
                }
                slots[entry] = sum;
            }
            __syncthreads();
            crk_finish_sums<Measure>(a, image, crk_shift_of(a, image), slots, a.terms + image);
        }
    }
}

template <class Apply, int width>
__global__ void CRK_BOUNDS(crk_needs_registers<Apply> ? 768 : 1024, 512)
    crk_apply_kernel(const crk_two_pass_arguments a) {
    const unsigned tiles = a.apply_tiles;
    const unsigned items = (unsigned)a.job.count * tiles;
    /* The warp's item that many blocks further on, kept within 32 bits. */
    const auto after = [&](unsigned item, unsigned blocks) {
        return (unsigned)crk_min(item + (int64_t)blocks * crk_warp::count(), items);
    };
    const auto terms_of = [&](unsigned image) {
        crk_image_terms terms = {};
        if (a.measures) {
            terms = a.terms[image];
        } else {
            terms.fill = a.fill == CRK_FILL_VALUES
                             ? *crk_floats_of(&a.job, CRK_OPERAND_FILL_VALUES, image)
                             : a.fill_value;
        }
        return terms;
    };
    if (!crk_warp::exists()) {
        return;
    }
    for (unsigned item = after(crk_warp::index(), blockIdx.x); item < items;
         item = after(item, gridDim.x)) {
        const unsigned image = item / tiles;
        const unsigned end = crk_apply_spans<Apply, crk_large_fragment<width>>(
            a, image, item % tiles, tiles, terms_of);
        item = image * tiles + end % tiles; /* there were no registers to keep it in */
    }
}

/* The forms of a kernel for groups of one and of four, with their names. */
#define CRK_BY_WIDTH(name, kernel, ...)                                                            \
    crk_by_width {                                                                                 \
        {kernel<__VA_ARGS__, 1>, kernel<__VA_ARGS__, 4>}, {                                        \
            name "<1>", name "<4>"                                                                 \
        }                                                                                          \
    }

#endif
