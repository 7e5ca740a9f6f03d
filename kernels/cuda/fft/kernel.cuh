/* The kernel of fft.cuh: blocks draw tickets for tasks until there are none left. */
#ifndef CRK_KERNELS_CUDA_FFT_KERNEL_CUH
#define CRK_KERNELS_CUDA_FFT_KERNEL_CUH

#include <cuda/atomic>

#include "kernels/cuda/fft/step.cuh"

static __device__ cuda::atomic_ref<unsigned, cuda::thread_scope_device>
finished_tasks(const crk_fft_arguments &a, int slot) {
    return cuda::atomic_ref<unsigned, cuda::thread_scope_device>(
        a.counters[(slot + 1) * CRK_COUNTER_STRIDE]);
}

/* Tickets are drawn by the block's last thread. */
static __device__ unsigned draw_ticket(const crk_fft_arguments &a) {
    return threadIdx.x == blockDim.x - 1 ? atomicAdd(a.counters, 1) : 0;
}

/* Finds the task of a ticket, or of the next that has one, and waits until those that it depends on
 * are finished: the plane's earlier steps, and all steps of the plane that had its slot before.
 * They have earlier tickets, so blocks that are running hold them, and on no grid can this wait for
 * ever. */
template <bool has_slices>
static __device__ crk_ticket wait_for_turn(const crk_fft_arguments &a, unsigned ticket) {
    for (;; ticket = draw_ticket(a)) {
        if (ticket >= a.tickets) {
            return {CRK_ROLES, 0, 0, 0, 0};
        }
        const int place = ticket % a.tasks_per_plane;
        const int after_rows = a.tasks[CRK_ROWS];
        const int after_columns = after_rows + a.tasks[CRK_COLUMNS];
        const int role = (place >= after_rows) + (place >= after_columns);
        const int earlier = role == CRK_ROWS ? 0 : role == CRK_COLUMNS ? after_rows : after_columns;
        const int delay = role == CRK_ROWS      ? 0
                          : role == CRK_COLUMNS ? a.delay[CRK_COLUMNS]
                                                : a.delay[CRK_INVERSE_ROWS];
        const unsigned plane = ticket / a.tasks_per_plane - delay;
        if (plane >= a.planes) {
            continue;
        }
        const int slot = plane % a.slots;
        const unsigned needed = plane / a.slots * a.tasks_per_plane + earlier;
        const unsigned slices = has_slices ? a.slices : 1;
        const crk_ticket turn = {role, (int)(plane / slices), place - earlier, slot,
                                 (int)(plane % slices)};
        while (finished_tasks(a, slot).load(cuda::memory_order_acquire) < needed) {
        }
        return turn;
    }
}

/* The block's dynamic shared memory holds the turns and then the exchange. */
template <class Factors>
static __device__ __forceinline__ void crk_run_tasks(const crk_fft_arguments &a) {
    extern __shared__ __align__(128) float2 turns[];
    __shared__ crk_task_counts counts;
    __shared__ crk_ticket next;
    __shared__ crk_ticket current; /* as there are no registers to keep it in */
    const int line_length = Factors::fixed ? Factors::r1 * crk_pitch_of(Factors::r2)
                                           : a.r1.value * crk_pitch_of(a.r2.value);
    CRK_FOR_EACH_THREAD(i, (unsigned)line_length) {
        turns[i] = a.turns[i];
    }
    CRK_FOR_EACH_THREAD(i, crk_task_counts::WORDS) {
        counts.words[i] = 0;
    }
    unsigned drawn = draw_ticket(a);
    for (;;) {
        /* The last thread fetches the next task while the first one hands in the last. */
        if (threadIdx.x == blockDim.x - 1) {
            next = wait_for_turn<!Factors::fixed>(a, drawn);
        }
        __syncthreads();
        const crk_ticket ticket = next;
        if (threadIdx.x == 0) {
            current = ticket;
        }
        const auto run = [&](int role) __attribute__((always_inline)) {
            crk_step_of_task<Factors>{a, counts, ticket, turns, turns + crk_exchange_start(line_length), role}.run();
        };
        if (ticket.role == CRK_ROLES) {
            return;
        }
        if constexpr (!Factors::fixed) {
            run(ticket.role);
        } else if (ticket.role == CRK_ROWS) {
            run(CRK_ROWS);
        } else if (ticket.role == CRK_COLUMNS) {
            run(CRK_COLUMNS);
        } else {
            run(CRK_INVERSE_ROWS);
        }
        drawn = draw_ticket(a);
        __syncthreads();
        if (threadIdx.x == 0) {
            /* The last step leaves nothing in the slot, and its reads are behind it. */
            if (current.role != CRK_INVERSE_ROWS) {
                cuda::atomic_thread_fence(cuda::memory_order_release, cuda::thread_scope_device);
            }
            finished_tasks(a, current.slot).fetch_add(1, cuda::memory_order_relaxed);
        }
        __syncwarp();
        counts.report(a.job, current.image);
    }
}

#endif
