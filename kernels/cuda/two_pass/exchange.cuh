/* Hands doubles from any warp of a thread-block cluster to all of its blocks, turn after turn.
 *
 * A cluster's own barrier waits for the writes in flight and then empties the L1 cache, which holds
 * the tables; that costs more than a cluster gains. Here the stores count themselves off at a
 * barrier in the receiver's shared memory instead.
 *
 * Turns use two arrays alternately. Each turn waits for values from every block, so no block gets
 * two turns ahead of another, and none leaves while values are on their way to it. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_EXCHANGE_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_EXCHANGE_CUH

#include "kernels/cuda/runtime/access.cuh"

struct crk_exchange {
    static __device__ unsigned barrier(unsigned turn) {
        __shared__ uint64_t barriers[2];
        return crk_shared_address(barriers + turn % 2);
    }

    /* All threads call this, and later wait_for_others(), before anything is sent. */
    static __device__ void open() {
        /* The addresses must not depend on the thread: synccheck also reads them from threads that
         * skip the instruction. */
        if (threadIdx.x == 0) {
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;"
                         "mbarrier.init.shared::cta.b64 [%1], 1;"
                         "fence.mbarrier_init.release.cluster;"
                         :
                         : "r"(barrier(0)), "r"(barrier(1))
                         : "memory");
        }
        __syncwarp();
        asm volatile("barrier.cluster.arrive.relaxed;" : : : "memory");
    }

    static __device__ void wait_for_others() {
        asm volatile("barrier.cluster.wait;" : : : "memory");
    }

    /* Counted stores are undefined in a cluster of one block, so that uses plain ones. */
    static __device__ bool alone() {
        unsigned blocks = 0;
        asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
        return blocks == 1;
    }

    static __device__ unsigned in_block(unsigned block, unsigned address) {
        asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
        return address;
    }

    /* Writes to where `place` is in the given block of the cluster. */
    template <int count>
    static __device__ void send(unsigned turn, unsigned block, double *place,
                                const double (&values)[count]) {
        if (alone()) {
#pragma unroll
            for (unsigned i = 0; i < count; i++) {
                place[i] = values[i];
            }
            return;
        }
        const unsigned first = in_block(block, crk_shared_address(place));
        const unsigned counter = in_block(block, barrier(turn));
#pragma unroll
        for (unsigned i = 0; i < count; i++) {
            asm volatile(
                "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.f64 [%0], %1, [%2];"
                :
                : "r"(first + i * (unsigned)sizeof(double)), "d"(values[i]), "r"(counter)
                : "memory");
        }
    }

    /* All threads call this. Those of the first warp may then read the turn's `count` values. */
    static __device__ void receive(unsigned turn, unsigned warp, unsigned count) {
        if (alone()) {
            __syncthreads();
            return;
        }
        if (warp != 0) {
            return;
        }
        if (threadIdx.x == 0) {
            asm volatile("mbarrier.arrive.expect_tx.relaxed.cta.shared::cta.b64 _, [%0], %1;"
                         :
                         : "r"(barrier(turn)), "r"(count * (unsigned)sizeof(double))
                         : "memory");
        }
        __syncwarp();
        asm volatile("{.reg .pred done; again:"
                     "mbarrier.try_wait.parity.relaxed.cluster.shared::cta.b64 done, [%0], %1;"
                     "@!done bra again;}"
                     "fence.acquire.sync_restrict::shared::cluster.cluster;"
                     :
                     : "r"(barrier(turn)), "r"(turn / 2 % 2)
                     : "memory");
    }
};

#endif
