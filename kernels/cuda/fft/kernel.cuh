/* The kernel of fft.cuh: blocks draw tickets for tasks until there are none left. */
#ifndef CRK_KERNELS_CUDA_FFT_KERNEL_CUH
#define CRK_KERNELS_CUDA_FFT_KERNEL_CUH

#include "kernels/cuda/fft/finish.cuh"
#include "kernels/cuda/fft/step.cuh"

static __device__ crk_task_counter finished_tasks(const crk_fft_arguments &a, int slot) {
    return crk_task_counter(a.counters[(slot + 1) * CRK_COUNTER_STRIDE]);
}

/* Tickets are drawn by the block's last thread. */
static __device__ unsigned draw_ticket(const crk_fft_arguments &a) {
    return threadIdx.x == blockDim.x - 1 ? atomicAdd(a.counters, 1) : 0;
}

/* Finds the task of a ticket, or of the next that has one, and waits until those that it depends on
 * are finished: the plane's earlier steps, and all steps of the plane that had its slot before.
 * They have earlier tickets, so blocks that are running hold them, and on no grid can this wait for
 * ever. */
template <class Factors>
static __device__ void wait_for_turn(const crk_fft_arguments &a, unsigned ticket, crk_ticket *turn) {
    for (; ticket < a.tickets; ticket = draw_ticket(a)) {
        const unsigned round = a.round_length.divide(ticket);
        const int place = ticket - round * a.round_length.value;
        int role = 0;
#pragma unroll
        for (int later = CRK_COLUMNS; later < (Factors::finishes ? CRK_ROLES : CRK_MEASURE); later++) {
            role += place >= a.steps[later].first_place;
        }
        const crk_fft_step &step = a.steps[role];
        const unsigned in_round = step.per_plane.divide((unsigned)(place - step.first_place));
        const int index = place - step.first_place - in_round * step.tasks;
        const unsigned plane = round * a.planes_per_round + in_round - step.delay;
        if (plane >= a.planes) {
            continue;
        }
        const unsigned lap = a.slots.divide(plane);
        const int slot = plane - lap * a.slots.value;
        const int image = Factors::fixed ? plane : a.slices.divide(plane);
        const int slice = Factors::fixed ? 0 : plane - image * a.slices.value;
        const int side = a.r1.value * a.r2.value;
        const int first_line = index * step.lines_per_task;
        void *start = a.band.spectra + image * a.band.image_length + slice * a.band.slice_length;
        if (role != CRK_COLUMNS) {
            start = (role == CRK_ROWS ? (float *)crk_input_of(&a.job, image) : crk_output_of(&a.job, image)) + slice * side * side;
        }
        *turn = {role, image, slice, index, first_line, min(step.lines_per_task, step.lines - first_line), slot, a.ring + slot * a.slot_length, start};
        const bool in_ring = !Factors::finishes || role < CRK_MEASURE;
        const crk_task_counter finished = in_ring ? finished_tasks(a, slot) : crk_arrivals_of(a, image);
        const unsigned needed = in_ring ? lap * a.steps[CRK_MEASURE].earlier + step.earlier : crk_arrivals_before(a, role);
        while (finished.load(cuda::memory_order_acquire) < needed) {
        }
        return;
    }
    turn->role = CRK_ROLES;
}

/* What is needed to hand a task in, while the next takes its ticket's place. */
struct crk_finished_task {
    int role, image, slot; };

/* For one thread, after a barrier. */
template <class Factors>
static __device__ void hand_in(const crk_fft_arguments &a, const crk_finished_task &done) {
    if (Factors::finishes && done.role >= CRK_MEASURE) {
        return;
    }
    /* The inverse rows leave nothing in the slot, and their reads are behind them. */
    const bool measured_next = Factors::finishes && done.role == CRK_INVERSE_ROWS && a.steps[CRK_MEASURE].tasks > 0;
    if (done.role != CRK_INVERSE_ROWS || measured_next) {
        cuda::atomic_thread_fence(cuda::memory_order_release, cuda::thread_scope_device);
    }
    finished_tasks(a, done.slot).fetch_add(1, cuda::memory_order_relaxed);
    if (measured_next) {
        crk_arrivals_of(a, done.image).fetch_add(1, cuda::memory_order_relaxed);
    }
}

/* The block's dynamic shared memory holds the turns and then the exchange. */
template <class Factors>
static __device__ __forceinline__ void crk_run_tasks(const crk_fft_arguments &a) {
    extern __shared__ __align__(128) float2 turns[];
    __shared__ crk_task_counts counts;
    __shared__ crk_ticket ticket;
    __shared__ crk_finished_task done;
    const int line_length =
        Factors::fixed ? Factors::r1 * crk_pitch_of(Factors::r2) : a.line_length;
    CRK_FOR_EACH_THREAD(i, (unsigned)line_length) {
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
            wait_for_turn<Factors>(a, drawn, &ticket);
        }
        __syncthreads();
        const int role = ticket.role;
        if (role == CRK_ROLES) {
            return;
        }
        if (threadIdx.x == 0) {
            done = {role, ticket.image, ticket.slot_number};
        }
        const crk_step_runner<Factors> step = {
            a, counts, ticket, turns, turns + crk_exchange_start(line_length), points};
        if (Factors::finishes && role >= CRK_MEASURE) {
            role == CRK_MEASURE ? crk_measure_filtered(a, ticket) : crk_apply_to_filtered(a, ticket);
            points.clear(); /* which frees their registers for those */
        } else if constexpr (!Factors::fixed) {
            step.run(role);
        } else if (role == CRK_ROWS) {
            step.run(CRK_ROWS);
        } else if (role == CRK_COLUMNS) {
            step.run(CRK_COLUMNS);
        } else {
            step.run(CRK_INVERSE_ROWS);
        }
        drawn = draw_ticket(a);
        __syncthreads();
        if (threadIdx.x == 0) {
            hand_in<Factors>(a, done);
        }
        __syncwarp();
        counts.report(a.job, done.image);
    }
}

#endif
