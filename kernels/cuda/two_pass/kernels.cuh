/* The kernels of every operation that first measures an image's background and then rewrites the
 * image. Each is a grid-stride loop over images or over tiles (see kernels/shared/fragments.h).
 *
 * An operation's `Measure` has
 *
 *     columns                          how many sums it takes
 *     take(a, strand, watch, sums)     to take them of one strand
 *     settle(a, image, shift, sums)    to fill the image's record and return its settings
 *
 * and its `Apply` has rewrite(a, strand, settings, watch). */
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

/* Measures spans `first`, `first + stride` and so on. The team's first thread hands each one's sums
 * to keep(span, sums). */
template <class Measure, class Strand, class Keep>
static inline __device__ void crk_measure_spans(const crk_two_pass_arguments &a, unsigned image,
                                                int first, int stride, Keep keep) {
    constexpr int columns = Measure::columns;
    crk_measure_tally::clear();
    if (Measure::measures_twice) {
        crk_second_measure_tally::clear();
    }
    for (unsigned span = first; span < (unsigned)a.tiling.spans; span += stride) {
        const crk_sums<columns> total = crk_team::sum<columns>([&](int lane) {
            crk_sums<columns> sums;
            crk_finite_watch watch;
            const auto strand = crk_strand_at<Strand>(image, span, lane);
            Measure::take(a, strand, watch, sums.of);
            watch.report(a.work.records.of(strand.image));
            return sums;
        });
        if (crk_team::rank() == 0) {
            keep(span, total);
        }
    }
    crk_measure_tally::flush(a.work, image);
    if (Measure::measures_twice) {
        crk_second_measure_tally::flush(a.work, image);
    }
}

/* Adds up `slots` and has the block's first thread settle the image. */
template <class Measure>
static inline __device__ void crk_settle(const crk_two_pass_arguments &a, unsigned image,
                                         float shift, const double *slots, crk_settings *settings) {
    constexpr int columns = Measure::columns;
    if (crk_team::index() != 0) {
        return;
    }
    const crk_sums<columns> total = crk_team::sum<columns>([&](int lane) {
        crk_sums<columns> sums = {};
#pragma unroll 1
        for (int slot = lane; slot < min(a.tiling.tiles, (int)CRK_SLOTS); slot += CRK_LANES) {
            sums.add(slots + slot * columns);
        }
        return sums;
    });
    if (crk_team::rank() == 0) {
        *settings = Measure::settle(a, image, shift, total.of);
    }
}

template <class Apply, class Strand, class Settings>
static inline __device__ void crk_apply_spans(const crk_two_pass_arguments &a, unsigned image,
                                              int first, int stride, Settings settings_of) {
    crk_apply_tally::clear();
    for (unsigned span = first; span < (unsigned)a.tiling.spans; span += stride) {
#pragma unroll 1
        for (int lane = crk_team::rank(); lane < CRK_LANES; lane += crk_team::size()) {
            crk_finite_watch watch;
            const auto strand = crk_strand_at<Strand>(image, span, lane);
            Apply::rewrite(a, strand, settings_of(strand.image), watch);
            watch.report(a.work.records.of(strand.image));
        }
    }
    crk_apply_tally::flush(a.work, image);
}

/* Small images: a block does both passes over one image, and what the second pass needs of the
 * first one's pixels is still in the cache. A few images would leave the GPU idle, so then several
 * blocks share each, in a cooperative launch with one step for each block. */
template <class Measure, class Apply, int width>
__global__ void CRK_BOUNDS(1024, 512) crk_both_passes_kernel(const crk_two_pass_arguments a) {
    constexpr int columns = Measure::columns;
    extern __shared__ double own_slots[];
    __shared__ crk_settings settings;
    const unsigned stride = crk_team::count() << a.parts_log2;
    for (unsigned image = blockIdx.x >> a.parts_log2; image < (unsigned)a.work.count;
         image += gridDim.x >> a.parts_log2) {
        const auto first = [&] {
            const unsigned part = crk_afresh(blockIdx.x) & ((1U << a.parts_log2) - 1);
            return part * crk_team::count() + crk_team::index();
        };
        const auto slots = [&] {
            return a.parts_log2 > 0 ? a.tile_sums + image * a.tiling.tiles * columns : own_slots;
        };
        if (crk_team::exists()) {
            crk_measure_spans<Measure, crk_strand<width>>(
                a, image, first(), stride,
                [&](unsigned span, const auto &sums) { sums.store(slots() + span * columns); });
        }
        const float shift = crk_shift_of(a, image);
        if (a.parts_log2 > 0) {
            cooperative_groups::this_grid().sync();
        } else {
            __syncthreads();
        }
        crk_settle<Measure>(a, image, shift, slots(), &settings);
        __syncthreads();
        if (crk_team::exists()) {
            crk_apply_spans<Apply, crk_strand<width>>(
                a, image, first(), stride,
                [](unsigned) -> const crk_settings & { return settings; });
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
    __shared__ crk_sums<columns> so_far[CRK_LANES]; /* of each team's tile */
    __shared__ bool is_last;
    const int tiles = a.tiling.tiles;
    const int parts = (tiles + crk_team::count() - 1) / crk_team::count();
    for (unsigned item = blockIdx.x; item < (unsigned)a.work.count * parts; item += gridDim.x) {
        const unsigned image = (int)item / parts;
        const int tile = (int)item % parts * crk_team::count() + crk_team::index();
        double *totals = a.tile_sums + (int64_t)image * tiles * columns;
        if (crk_team::exists() && tile < tiles) {
            crk_measure_spans<Measure, crk_large_strand<width>>(
                a, image, tile, tiles, [&](unsigned span, crk_sums<columns> sums) {
                    if (span >= (unsigned)tiles) {
                        sums.add(so_far[crk_team::index()].of);
                    }
                    so_far[crk_team::index()] = sums;
                });
            if (crk_team::rank() == 0) {
                so_far[crk_team::index()].store(totals + tile * columns);
            }
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence();
            is_last = atomicAdd(&a.work.records.of(image)->arrivals, 1) == (unsigned)parts - 1;
            __threadfence();
        }
        __syncthreads();
        if (is_last) {
            const int entries = min(tiles, (int)CRK_SLOTS) * columns;
            for (int entry = crk_afresh(threadIdx.x); entry < entries; entry += blockDim.x) {
                double sum = __ldcg(totals + entry);
                /* With a fixed count all the loads are in flight at once. */
#pragma unroll
                for (int round = 1; round * CRK_SLOTS < CRK_MOST_TILES; round++) {
                    const int more = entry + round * CRK_SLOTS * columns;
                    sum += more < tiles * columns ? __ldcg(totals + more) : 0;
                }
                slots[entry] = sum;
            }
            __syncthreads();
            crk_settle<Measure>(a, image, crk_shift_of(a, image), slots, a.settings + image);
        }
    }
}

template <class Apply, int width>
__global__ void CRK_BOUNDS(crk_needs_registers<Apply> ? 768 : 1024, 512)
    crk_apply_kernel(const crk_two_pass_arguments a) {
    const unsigned tiles = a.apply_tiles;
    const unsigned items = (unsigned)a.work.count * tiles;
    /* The team's item that many blocks further on, kept within 32 bits. */
    const auto after = [&](unsigned item, unsigned blocks) {
        return (unsigned)crk_min(item + (int64_t)blocks * crk_team::count(), items);
    };
    const auto settings_of = [&](unsigned image) {
        crk_settings settings = {};
        if (a.measures) {
            settings = a.settings[image];
        } else {
            settings.fill =
                a.fill == CRK_FILL_VALUES ? *a.work.fill_values.of(image) : a.fill_value;
        }
        return settings;
    };
    if (!crk_team::exists()) {
        return;
    }
    for (unsigned item = after(crk_team::index(), blockIdx.x); item < items;
         item = after(item, gridDim.x)) {
        crk_apply_spans<Apply, crk_large_strand<width>>(a, item / tiles, item % tiles, tiles,
                                                        settings_of);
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
