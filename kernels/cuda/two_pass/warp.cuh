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

#endif
