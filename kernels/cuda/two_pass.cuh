/* The kernels of every operation that first measures an image's background and then rewrites the
 * image. Each is a grid-stride loop over images or over tiles (see kernels/shared/strands.h).
 *
 * An operation's `Measure` has
 *
 *     columns                         how many sums it takes
 *     add(a, strand, shift, tallies, watch, sums)    to add one strand to them
 *     settle(a, image, shift, sums)   to fill the image's record and return its settings
 *
 * and its `Apply` has rewrite(a, strand, settings, tally, watch). */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_CUH

#include "kernels/cuda/two_pass_host.cuh"

#ifndef CRK_BOUNDS
#define CRK_BOUNDS __launch_bounds__(512, 1)
#endif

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
    int size, rank;   /* threads, and this one's place among them */
    int count, index; /* teams in the block, and this one's place among them */

    __device__ crk_team()
        : size(min((int)blockDim.x, CRK_LANES)), rank((int)threadIdx.x % CRK_LANES),
          count(max((int)blockDim.x / CRK_LANES, 1)), index((int)threadIdx.x / CRK_LANES) {}

    __device__ bool exists() const {
        return index < count;
    }

    /* The sum of of_lane(0) ... of_lane(31), by the same tree for any size of team. It is left in
     * the team's first thread. */
    template <int columns, class OfLane>
    __device__ crk_sums<columns> sum(OfLane of_lane) const {
        __shared__ crk_sums<columns> lanes[CRK_LANES];
        crk_sums<columns> sums;
        int lane = rank;
#pragma unroll 1
        do {
            sums = of_lane(lane);
            if (size < CRK_LANES) {
                lanes[lane] = sums;
            }
            lane += size;
        } while (lane < CRK_LANES);
        if (size == CRK_LANES) {
#pragma unroll
            for (int column = 0; column < columns; column++) {
                sums.of[column] = crk_warp_sum(sums.of[column]);
            }
            return sums;
        }
        __syncthreads();
        if (rank == 0) {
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

/* A fused normalisation and mask measures two things at once. */
struct crk_measure_tallies {
    crk_thread_tally<uint32_t> first, second;
};

/* Sums are taken about the first pixel, so that a large mean costs them no precision. */
static inline __device__ float crk_shift_of(const crk_two_pass_arguments &a, int64_t image) {
    const float first = __ldcg(a.work.input.of(image));
    return isfinite(first) ? first : 0;
}

/* Measures tiles `first`, `first + stride` and so on, and leaves their sums in totals[tile]. */
template <class Measure, int width>
static inline __device__ void crk_measure_tiles(const crk_two_pass_arguments &a, crk_team team,
                                                int64_t image, int first, int stride, float shift,
                                                double *totals) {
    constexpr int columns = Measure::columns;
    crk_measure_tallies tallies;
    crk_finite_watch watch;
    for (int tile = first; tile < a.tiling.tiles; tile += stride) {
        const crk_sums<columns> total = team.sum<columns>([&](int lane) {
            crk_sums<columns> sums = {};
            for (int64_t span = tile; span < a.tiling.spans; span += a.tiling.tiles) {
                const crk_strand strand = {image, span, lane, crk_strand_first(span, lane, width)};
                Measure::template add<width>(a, strand, shift, tallies, watch, sums.of);
            }
            return sums;
        });
        if (team.rank == 0) {
            total.store(totals + tile * columns);
        }
    }
    crk_record *record = a.work.records.of(image);
    tallies.first.flush(&record->pass[CRK_PASS_MEASURE]);
    if (Measure::measures_twice) {
        tallies.second.flush(&record->pass[CRK_PASS_MEASURE_MASK]);
    }
    watch.report(record);
}

/* Adds up `slots` and has the block's first thread settle the image. */
template <class Measure>
static inline __device__ void crk_settle(const crk_two_pass_arguments &a, crk_team team,
                                         int64_t image, float shift, const double *slots,
                                         crk_settings *settings) {
    constexpr int columns = Measure::columns;
    if (team.index != 0) {
        return;
    }
    const crk_sums<columns> total = team.sum<columns>([&](int lane) {
        crk_sums<columns> sums = {};
#pragma unroll 1
        for (int slot = lane; slot < min(a.tiling.tiles, (int)CRK_SLOTS); slot += CRK_LANES) {
            sums.add(slots + slot * columns);
        }
        return sums;
    });
    if (team.rank == 0) {
        *settings = Measure::settle(a, image, shift, total.of);
    }
}

template <class Apply, int width>
static inline __device__ void crk_apply_tiles(const crk_two_pass_arguments &a, crk_team team,
                                              int64_t image, int first, int stride,
                                              const crk_settings &settings) {
    crk_thread_tally<uint32_t> tally;
    crk_finite_watch watch;
    for (int64_t span = first; span < a.tiling.spans; span += stride) {
#pragma unroll 1
        for (int lane = team.rank; lane < CRK_LANES; lane += team.size) {
            const crk_strand strand = {image, span, lane, crk_strand_first(span, lane, width)};
            Apply::template rewrite<width>(a, strand, settings, tally, watch);
        }
    }
    tally.flush(&a.work.records.of(image)->pass[CRK_PASS_APPLY]);
    watch.report(a.work.records.of(image));
}

/* Many small images: a block does both passes over one image, and what the second pass needs of the
 * first one's pixels is still in the cache. */
template <class Measure, class Apply, int width>
__global__ void CRK_BOUNDS crk_both_passes_kernel(const crk_two_pass_arguments a) {
    extern __shared__ double slots[];
    __shared__ crk_settings settings;
    const crk_team team;
    for (int64_t image = blockIdx.x; image < a.work.count; image += gridDim.x) {
        const float shift = crk_shift_of(a, image);
        if (team.exists()) {
            crk_measure_tiles<Measure, width>(a, team, image, team.index, team.count, shift, slots);
        }
        __syncthreads();
        crk_settle<Measure>(a, team, image, shift, slots, &settings);
        __syncthreads();
        if (team.exists()) {
            crk_apply_tiles<Apply, width>(a, team, image, team.index, team.count, settings);
        }
    }
}

/* Otherwise the two passes are two kernels, and many blocks share an image. The last of them to
 * arrive adds up the tiles, so no block ever waits for another. */
template <class Measure, int width>
__global__ void CRK_BOUNDS crk_measure_kernel(const crk_two_pass_arguments a) {
    constexpr int columns = Measure::columns;
    extern __shared__ double slots[];
    __shared__ bool is_last;
    const crk_team team;
    const int tiles = a.tiling.tiles;
    const int parts = (tiles + team.count - 1) / team.count;
    for (int item = blockIdx.x; item < (int)a.work.count * parts; item += gridDim.x) {
        const int image = item / parts;
        const float shift = crk_shift_of(a, image);
        double *totals = a.tile_sums + (int64_t)image * tiles * columns;
        if (team.exists()) {
            const int tile = item % parts * team.count + team.index;
            crk_measure_tiles<Measure, width>(a, team, image, tile, tiles, shift, totals);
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
            crk_settle<Measure>(a, team, image, shift, slots, a.settings + image);
        }
    }
}

template <class Apply, int width>
__global__ void CRK_BOUNDS crk_apply_kernel(const crk_two_pass_arguments a) {
    const crk_team team;
    const int tiles = a.tiling.tiles;
    const int items = team.exists() ? (int)a.work.count * tiles : 0;
    for (int64_t item = (int64_t)blockIdx.x * team.count + team.index; item < items;
         item += (int64_t)gridDim.x * team.count) {
        const int image = (int)item / tiles;
        crk_settings settings = {};
        if (a.measures) {
            settings = a.settings[image];
        } else {
            settings.fill =
                a.fill == CRK_FILL_VALUES ? *a.work.fill_values.of(image) : a.fill_value;
        }
        crk_apply_tiles<Apply, width>(a, team, image, (int)item % tiles, tiles, settings);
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
