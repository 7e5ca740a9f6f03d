/* The kernel of fft.cuh, for each size. */
#include <cuda/atomic>

#include "kernels/cuda/fft/lines.cuh"

static __device__ cuda::atomic_ref<unsigned, cuda::thread_scope_device>
finished_tasks(const crk_fft_arguments &a, int slot) {
    return cuda::atomic_ref<unsigned, cuda::thread_scope_device>(
        a.counters[(slot + 1) * CRK_COUNTER_STRIDE]);
}

struct crk_ticket {
    int role; /* CRK_ROLES when there is no more work */
    int image, index, slot;
};

/* Tickets are drawn by the block's last thread. */
static __device__ unsigned draw_ticket(const crk_fft_arguments &a) {
    return threadIdx.x == blockDim.x - 1 ? atomicAdd(a.counters, 1) : 0;
}

/* Finds the task of a ticket, or of the next that has one, and waits until those that it depends on
 * are finished: the image's earlier steps, and all steps of the image that had its slot before.
 * They have earlier tickets, so blocks that are running hold them, and on no grid can this wait for
 * ever. */
static __device__ crk_ticket wait_for_turn(const crk_fft_arguments &a, unsigned ticket) {
    for (;; ticket = draw_ticket(a)) {
        if (ticket >= a.tickets) {
            return {CRK_ROLES, 0, 0, 0};
        }
        const int place = ticket % a.tasks_per_image;
        const int after_rows = a.tasks[CRK_ROWS];
        const int after_columns = after_rows + a.tasks[CRK_COLUMNS];
        const int role = (place >= after_rows) + (place >= after_columns);
        const int earlier = role == CRK_ROWS ? 0 : role == CRK_COLUMNS ? after_rows : after_columns;
        const int delay = role == CRK_ROWS      ? 0
                          : role == CRK_COLUMNS ? a.delay[CRK_COLUMNS]
                                                : a.delay[CRK_INVERSE_ROWS];
        const unsigned image = ticket / a.tasks_per_image - delay;
        if (image >= a.job.count) {
            continue;
        }
        const int slot = image % a.slots;
        const unsigned needed = image / a.slots * a.tasks_per_image + earlier;
        while (finished_tasks(a, slot).load(cuda::memory_order_acquire) < needed) {
        }
        return {role, (int)image, place - earlier, slot};
    }
}

template <int r1, int r2, int tuned, int elsewhere>
__global__ void __launch_bounds__(CRK_TUNED_OR(tuned, elsewhere), 1)
    crk_fft_kernel(const crk_fft_arguments a) {
    extern __shared__ float2 exchange[];
    __shared__ float2 turns[r1 * r2];
    __shared__ crk_task_counts counts;
    __shared__ crk_ticket next;
    __shared__ crk_ticket current; /* as there are no registers to keep it in */
    CRK_FOR_EACH_THREAD(i, r1 * r2) {
        turns[i] = a.turns[i];
    }
    CRK_FOR_EACH_THREAD(i, crk_task_counts::WORDS) {
        counts.words[i] = 0;
    }
    unsigned drawn = draw_ticket(a);
    for (;;) {
        /* The last thread fetches the next task while the first one hands in the last. */
        if (threadIdx.x == blockDim.x - 1) {
            next = wait_for_turn(a, drawn);
        }
        __syncthreads();
        const crk_ticket ticket = next;
        if (threadIdx.x == 0) {
            current = ticket;
        }
        const crk_task<r1, r2> task = {a,
                                       turns,
                                       exchange,
                                       counts,
                                       ticket.image,
                                       ticket.index * a.lines,
                                       a.ring + ticket.slot * a.slot_length};
        if (ticket.role == CRK_ROWS) {
            task.rows();
        } else if (ticket.role == CRK_COLUMNS) {
            task.columns();
        } else if (ticket.role == CRK_INVERSE_ROWS) {
            task.inverse_rows();
        } else {
            return;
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

#define SIZE(side, r1, r2, lines, block, ...)                                                      \
    {r1, r2, lines, block, crk_fft_kernel<r1, r2, __VA_ARGS__>, "fft<" #side ">"},

const crk_fft_size *crk_fft_size_for(int64_t side) {
    static const crk_fft_size sizes[] = {CRK_FOR_EACH_FFT_SIZE(SIZE)};
    for (const crk_fft_size &size : sizes) {
        if (size.r1 * size.r2 == side) {
            return &size;
        }
    }
    return nullptr;
}
