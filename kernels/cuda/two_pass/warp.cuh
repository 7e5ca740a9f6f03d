/* The threads that work on one tile, and their sums. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_WARP_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_WARP_CUH

#include "kernels/cuda/two_pass/fragment.cuh"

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

/* The sums of a whole warp, by the tree of crk_warp_sum(), left in every lane. While there are
 * several columns, two lanes that meet go on with half of them each, which saves most additions. */
template <int distance = CRK_LANES / 2, int columns>
static inline __device__ double crk_own_column_sum(const double (&of)[columns], unsigned lane) {
    if constexpr (distance == 0) {
        return of[0];
    } else {
        constexpr int kept = (columns + 1) / 2;
        const bool upper = columns > 1 && (lane & distance) != 0;
        double halves[kept];
#pragma unroll
        for (int i = 0; i < kept; i++) {
            const double even = of[2 * i];
            const double odd = of[min(2 * i + 1, columns - 1)];
            halves[i] = (upper ? odd : even) +
                        __shfl_xor_sync(crk_whole_warp, upper ? even : odd, distance);
        }
        return crk_own_column_sum<distance / 2>(halves, lane);
    }
}

template <int columns>
static inline __device__ crk_sums<columns> crk_warp_sums(crk_sums<columns> sums) {
    if constexpr (columns <= 3) {
        /* These have no registers to spare, and few additions to save. */
#pragma unroll
        for (double &sum : sums.of) {
            sum = crk_warp_sum(sum);
        }
    } else {
        const double own = crk_own_column_sum(sums.of, crk_unhoisted(threadIdx.x));
#pragma unroll
        for (int column = 0; column < columns; column++) {
            /* The lane's bits, from the top, are those of its column. */
            const int lane = (column & 1) << 4 | (column & 2) << 2 | (column & 4);
            sums.of[column] = __shfl_sync(crk_whole_warp, own, lane);
        }
    }
    return sums;
}

/* A warp, or all of a smaller block, whose threads then stand in for several lanes each. The
 * threads after a block's last whole warp belong to no warp. */
struct crk_warp {
    /* Its threads, and this one's place among them. */
    static __device__ unsigned size() {
        return min(crk_unhoisted(blockDim.x), (unsigned)CRK_LANES);
    }
    static __device__ unsigned rank() {
        return crk_unhoisted(threadIdx.x) % CRK_LANES;
    }

    /* The warps in the block, and this one's place among them. */
    static __device__ unsigned count() {
        return max(crk_unhoisted(blockDim.x) / CRK_LANES, 1U);
    }
    static __device__ unsigned index() {
        return crk_unhoisted(threadIdx.x) / CRK_LANES;
    }

    static __device__ bool exists() {
        return index() < count();
    }

    /* The sum of of_lane(0) ... of_lane(31), by the same tree for any size of warp. It is left in
     * the warp's first thread. */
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
            return crk_warp_sums(sums);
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

#endif
