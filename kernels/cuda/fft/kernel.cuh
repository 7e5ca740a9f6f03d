/* The kernel of fft.cuh: blocks draw tickets for tasks until there are none left. */
#ifndef CRK_KERNELS_CUDA_FFT_KERNEL_CUH
#define CRK_KERNELS_CUDA_FFT_KERNEL_CUH

#include <cuda/atomic>

#include "kernels/cuda/fft/step.cuh"

static inline __device__ cuda::atomic_ref<unsigned, cuda::thread_scope_device>
finished_tasks(const crk_fft_arguments &a, int slot) {
    return cuda::atomic_ref<unsigned, cuda::thread_scope_device>(
        a.counters[(slot + 1) * CRK_COUNTER_STRIDE]);
}

/* Tickets are drawn by the block's last thread. */
static inline __device__ unsigned draw_ticket(const crk_fft_arguments &a) {
    return threadIdx.x == blockDim.x - 1 ? atomicAdd(a.counters, 1) : 0;
}

/* Finds the task of a ticket, or of the next that has one, and waits until those that it depends on
 * are finished: the plane's earlier steps, and all steps of the plane that had its slot before.
 * They have earlier tickets, so blocks that are running hold them, and on no grid can this wait for
 * ever. */
template <bool has_slices>
static __device__ void wait_for_turn(const crk_fft_arguments &a, unsigned ticket,
                                     crk_ticket *turn) {
    for (; ticket < a.tickets; ticket = draw_ticket(a)) {
        const unsigned round = a.tasks_per_plane.divide(ticket);
        const int place = ticket - round * a.tasks_per_plane.value;
        const int after_rows = a.steps[CRK_ROWS].tasks;
        const int after_columns = after_rows + a.steps[CRK_COLUMNS].tasks;
        const int role = (place >= after_rows) + (place >= after_columns);
        const int earlier = role == CRK_ROWS ? 0 : role == CRK_COLUMNS ? after_rows : after_columns;
        const crk_fft_step &step = a.steps[role];
        const unsigned plane = round - step.delay;
        if (plane >= a.planes) {
            continue;
        }
        const unsigned lap = a.slots.divide(plane);
        const int slot = plane - lap * a.slots.value;
        const auto finished = finished_tasks(a, slot);

        const int image = has_slices ? a.slices.divide(plane) : plane;
        const int slice = has_slices ? plane - image * a.slices.value : 0;
        const int side = a.r1.value * a.r2.value;
        const int first_line = (place - earlier) * step.lines_per_task;
        void *start = a.band.spectra + image * a.band.image_length + slice * a.band.slice_length;
        if (role != CRK_COLUMNS) {
            start = crk_floats_of(&a.job, role == CRK_ROWS ? CRK_OPERAND_INPUT : CRK_OPERAND_OUTPUT,
                                  image) +
                    slice * side * side;
        }
        *turn = {role,       image,
                 slice,      place - earlier,
                 first_line, min(step.lines_per_task, step.lines - first_line),
                 slot,       a.ring + slot * a.slot_length,
                 start};
        while (finished.load(cuda::memory_order_acquire) <
               lap * a.tasks_per_plane.value + earlier) {
        }
        return;
    }
    turn->role = CRK_ROLES;
}

/* What is needed to hand a task in, while the next takes its ticket's place. */
struct crk_finished_task {
    int role, image, slot;
};

template <class Factors>
static __device__ __forceinline__ void crk_run_tasks(const crk_fft_arguments &a) {
    extern __shared__ __align__(128) float2 exchange[];
    __shared__ float2 turns[Factors::longest_line];
    __shared__ crk_task_counts counts;
    __shared__ crk_ticket ticket;
    __shared__ crk_finished_task done;
    __shared__ float twice_the_sum;
    CRK_FOR_EACH_THREAD(i, (unsigned)a.line_length) {
        turns[i] = a.turns[i];
    }
    CRK_FOR_EACH_THREAD(i, crk_task_counts::WORDS) {
        counts.words[i] = 0;
    }
    crk_points<Factors::most, Factors::fixed> points = {};
    unsigned drawn = draw_ticket(a);
    for (;;) {
        /* The last thread fetches the next task while the first one hands in the last. */
        if (threadIdx.x == blockDim.x - 1) {
            wait_for_turn<!Factors::fixed>(a, drawn, &ticket);
        }
        __syncthreads();
        const int role = ticket.role;
        if (role == CRK_ROLES) {
            return;
        }
        if (threadIdx.x == 0) {
            done = {role, ticket.image, ticket.slot_number};
        }
        /* Only a fixed kernel has the registers for its own copy. */
        const crk_ticket own = ticket;
        const crk_step_runner<Factors> step = {
            {a, counts, Factors::fixed ? own : ticket, turns, exchange, twice_the_sum}, points};
        if constexpr (Factors::fixed) {
            if (role == CRK_ROWS) {
                step.template run_fixed<CRK_ROWS>();
            } else if (role == CRK_COLUMNS) {
                step.template run_fixed<CRK_COLUMNS>();
            } else {
                step.template run_fixed<CRK_INVERSE_ROWS>();
            }
            drawn = draw_ticket(a);
        } else {
            step.run_general([&] { drawn = draw_ticket(a); });
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            /* The last step leaves nothing in the slot, and its reads are behind it. */
            if (done.role != CRK_INVERSE_ROWS) {
                cuda::atomic_thread_fence(cuda::memory_order_release, cuda::thread_scope_device);
            }
            finished_tasks(a, done.slot).fetch_add(1, cuda::memory_order_relaxed);
        }
        __syncwarp();
        counts.report(a.job, done.image);
    }
}

/* A kernel's form, for `Factors` and a launch bound of `most_threads`. */
#define CRK_FFT_FORM(kernel, name, most_threads, lines, block, ...)                                \
    crk_fft_form {                                                                                 \
        kernel<__VA_ARGS__, most_threads>, name, __VA_ARGS__::longest_line, most_threads, lines,   \
            block                                                                                  \
    }

#endif
