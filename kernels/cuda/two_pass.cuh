/* The kernels of every operation that first measures an image's background and then rewrites the
 * image. Each is a grid-stride loop over images or over tiles (see kernels/shared/strands.h).
 *
 * An operation's `Measure` has
 *
 *     columns                         how many sums it takes
 *     take(a, strand, shift, watch, sums)    to take them of one strand
 *     settle(a, image, shift, sums)   to fill the image's record and return its settings
 *
 * and its `Apply` has rewrite(a, strand, settings, watch). */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_CUH

#include <cooperative_groups.h>

#include "kernels/cuda/two_pass_host.cuh"

/* Hiding the memory's latency takes 32 warps on a multiprocessor, which leaves 64 registers. */
#define CRK_BOUNDS(tuned, elsewhere) __launch_bounds__(CRK_TUNED_OR(tuned, elsewhere), 1)

template <int columns>
struct crk_sums {
    double of[columns];

    __device__ void add(const double *other) {
#pragma unroll
        for (int column = 0; column < columns; column++) {
            of[column] += other[column];
        }
    }
    __device__ void store(double *into) const {
#pragma unroll
        for (int column = 0; column < columns; column++) {
            into[column] = of[column];
        }
    }
};

/* The threads that work on one tile: a warp, or all of a smaller block, whose threads then stand in
 * for several lanes each. The threads after a block's last whole warp belong to no team. */
struct crk_team {
    /* Its threads, and this one's place among them. */
    static __device__ unsigned size() {
        return min(crk_afresh(blockDim.x), (unsigned)CRK_LANES);
    }
    static __device__ unsigned rank() {
        return crk_afresh(threadIdx.x) % CRK_LANES;
    }

    /* The teams in the block, and this one's place among them. */
    static __device__ unsigned count() {
        return max(crk_afresh(blockDim.x) / CRK_LANES, 1U);
    }
    static __device__ unsigned index() {
        return crk_afresh(threadIdx.x) / CRK_LANES;
    }

    static __device__ bool exists() {
        return index() < count();
    }

    /* The sum of of_lane(0) ... of_lane(31), by the same tree for any size of team. It is left in
     * the team's first thread. */
    template <int columns, class OfLane>
    static __device__ crk_sums<columns> sum(OfLane of_lane) {
        __shared__ crk_sums<columns> lanes[CRK_LANES];
        crk_sums<columns> sums;
        unsigned lane = rank();
#pragma unroll 1
        do {
            sums = of_lane(lane);
            if (size() < CRK_LANES) {
                lanes[lane] = sums;
            }
            lane += size();
        } while (lane < CRK_LANES);
        if (size() == CRK_LANES) {
#pragma unroll
            for (int column = 0; column < columns; column++) {
                sums.of[column] = crk_warp_sum(sums.of[column]);
            }
            return sums;
        }
        __syncthreads();
        if (rank() == 0) {
            for (int distance = CRK_LANES / 2; distance > 0; distance /= 2) {
#pragma unroll 1
                for (int low = 0; low < distance; low++) {
                    lanes[low].add(lanes[low + distance].of);
                }
            }
            sums = lanes[0];
        }
        __syncthreads();
        return sums;
    }
};

typedef crk_warp_tally<CRK_PASS_MEASURE> crk_measure_tally;
typedef crk_warp_tally<CRK_PASS_MEASURE_MASK> crk_second_measure_tally;
typedef crk_warp_tally<CRK_PASS_APPLY> crk_apply_tally;

template <class Tally, int width>
static inline __device__ crk_strand_mask<width> crk_look_up(const crk_two_pass_arguments &a,
                                                            const crk_zone_table &table,
                                                            const crk_strand<width> &strand) {
    return crk_look_up<Tally>(a.work, a.tiling.pixels, table, strand);
}

template <int width>
static inline __device__ crk_strand<width> crk_strand_at(unsigned image, unsigned span,
                                                         unsigned lane) {
    return {crk_afresh(image), crk_afresh(span), crk_afresh(lane)};
}

/* Sums are taken about the first pixel, so that a large mean costs them no precision. */
static inline __device__ float crk_shift_of(const crk_two_pass_arguments &a, unsigned image) {
    const float first = __ldcg(a.work.input.of(image));
    return isfinite(first) ? first : 0;
}

/* Measures spans `first`, `first + stride` and so on. The team's first thread hands each one's sums
 * to keep(span, sums). */
template <class Measure, int width, class Keep>
static inline __device__ void crk_measure_spans(const crk_two_pass_arguments &a, unsigned image,
                                                int first, int stride, float shift, Keep keep) {
    constexpr int columns = Measure::columns;
    crk_measure_tally::clear();
    if (Measure::measures_twice) {
        crk_second_measure_tally::clear();
    }
    for (unsigned span = first; span < (unsigned)a.tiling.spans; span += stride) {
        const crk_sums<columns> total = crk_team::sum<columns>([&](int lane) {
            crk_sums<columns> sums;
            crk_finite_watch watch;
            const auto strand = crk_strand_at<width>(image, span, lane);
            Measure::take(a, strand, shift, watch, sums.of);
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

template <class Apply, int width>
static inline __device__ void crk_apply_spans(const crk_two_pass_arguments &a, unsigned image,
                                              int first, int stride, const crk_settings &settings) {
    crk_apply_tally::clear();
    for (unsigned span = first; span < (unsigned)a.tiling.spans; span += stride) {
#pragma unroll 1
        for (int lane = crk_team::rank(); lane < CRK_LANES; lane += crk_team::size()) {
            crk_finite_watch watch;
            const auto strand = crk_strand_at<width>(image, span, lane);
            Apply::rewrite(a, strand, settings, watch);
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
    for (unsigned item = blockIdx.x; item < (unsigned)a.work.count << a.parts_log2;
         item += gridDim.x) {
        const unsigned image = item >> a.parts_log2;
        const unsigned first =
            (item - (image << a.parts_log2)) * crk_team::count() + crk_team::index();
        const auto slots = [&] {
            return a.parts_log2 > 0 ? a.tile_sums + image * a.tiling.tiles * columns : own_slots;
        };
        const float shift = crk_shift_of(a, image);
        if (crk_team::exists()) {
            crk_measure_spans<Measure, width>(
                a, image, first, stride, shift,
                [&](unsigned span, const auto &sums) { sums.store(slots() + span * columns); });
        }
        if (a.parts_log2 > 0) {
            cooperative_groups::this_grid().sync();
        } else {
            __syncthreads();
        }
        crk_settle<Measure>(a, image, shift, slots(), &settings);
        __syncthreads();
        if (crk_team::exists()) {
            crk_apply_spans<Apply, width>(a, image, first, stride, settings);
        }
    }
}

/* Otherwise the two passes are two kernels, and many blocks share an image. The last of them to
 * arrive adds up the tiles, so no block ever waits for another. */
template <class Measure, int width>
__global__ void CRK_BOUNDS(width == 4 ? 1024 : 768, width == 4 ? 512 : 384)
    crk_measure_kernel(const crk_two_pass_arguments a) {
    constexpr int columns = Measure::columns;
    extern __shared__ double slots[];
    __shared__ crk_sums<columns> so_far[CRK_LANES]; /* of each team's tile */
    __shared__ bool is_last;
    const int tiles = a.tiling.tiles;
    const int parts = (tiles + crk_team::count() - 1) / crk_team::count();
    for (unsigned item = blockIdx.x; item < (unsigned)a.work.count * parts; item += gridDim.x) {
        const unsigned image = (int)item / parts;
        const float shift = crk_shift_of(a, image);
        double *totals = a.tile_sums + (int64_t)image * tiles * columns;
        const int tile = (int)item % parts * crk_team::count() + crk_team::index();
        if (crk_team::exists() && tile < tiles) {
            crk_measure_spans<Measure, width>(a, image, tile, tiles, shift,
                                              [&](unsigned span, crk_sums<columns> sums) {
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
            for (int entry = threadIdx.x; entry < entries; entry += blockDim.x) {
                double sum = __ldcg(totals + entry);
#pragma unroll 16
                for (int more = entry + entries; more < tiles * columns; more += entries) {
                    sum += __ldcg(totals + more);
                }
                slots[entry] = sum;
            }
            __syncthreads();
            crk_settle<Measure>(a, image, shift, slots, a.settings + image);
        }
    }
}

template <class Apply, int width>
__global__ void CRK_BOUNDS(1024, 512) crk_apply_kernel(const crk_two_pass_arguments a) {
    const unsigned tiles = a.apply_tiles;
    const unsigned items = crk_team::exists() ? (unsigned)a.work.count * tiles : 0;
    /* Blocks beyond the items have none, so leaving them out keeps the indices within 32 bits. */
    const unsigned blocks = min(gridDim.x, items);
    for (unsigned item = min(blockIdx.x, blocks) * crk_team::count() + crk_team::index();
         item < items; item += blocks * crk_team::count()) {
        const unsigned image = item / tiles;
        crk_settings settings = {};
        if (a.measures) {
            settings = a.settings[image];
        } else {
            settings.fill =
                a.fill == CRK_FILL_VALUES ? *a.work.fill_values.of(image) : a.fill_value;
        }
        crk_apply_spans<Apply, width>(a, image, item % tiles, tiles, settings);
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
