/* The plain grid-stride kernel: each thread takes every (grid size)-th element of an image, hands
 * it to an operation and tallies the zone that comes back. */
#ifndef CRK_KERNELS_CUDA_PLAIN_SWEEP_CUH
#define CRK_KERNELS_CUDA_PLAIN_SWEEP_CUH

#include "kernels/cuda/runtime/coverage.cuh"
#include "kernels/shared/fragments.h"

struct crk_element {
    int64_t image, index;
    crk_cursor at;
};

/* An operation `Op` has
 *
 *     Value fetch(work, element)                          to read what the element needs, and
 *     crk_zone finish(work, element, value, watch)        to write it.
 *
 * They are apart so that several reads can be under way at once. */
template <class Op>
struct crk_sweep_arguments {
    crk_work work;
    Op op;
    crk_shape shape;
    int pass;
    int blocks_per_image;
    crk_cursor step;
};

enum { CRK_SWEEP_DEPTH = 4 };

template <class Op>
__global__ void crk_sweep_kernel(const crk_sweep_arguments<Op> a) {
    const int64_t elements = crk_pixels(a.shape);
    const int64_t stride = (int64_t)a.blocks_per_image * blockDim.x;
    for (int64_t item = blockIdx.x; item < a.work.count * a.blocks_per_image; item += gridDim.x) {
        const int64_t image = item / a.blocks_per_image;
        const int64_t first = (item - image * a.blocks_per_image) * blockDim.x + threadIdx.x;
        crk_thread_tally<uint64_t> tally;
        crk_finite_watch watch;
        for (crk_element next = {image, first, crk_cursor_at(first, a.shape)};
             next.index < elements;) {
            crk_element taken[CRK_SWEEP_DEPTH];
            decltype(a.op.fetch(a.work, next)) values[CRK_SWEEP_DEPTH] = {};
#pragma unroll
            for (int i = 0; i < CRK_SWEEP_DEPTH; i++) {
                taken[i] = next;
                if (next.index < elements) {
                    values[i] = a.op.fetch(a.work, next);
                }
                next = {image, next.index + stride, crk_cursor_after(next.at, a.step, a.shape)};
            }
#pragma unroll
            for (int i = 0; i < CRK_SWEEP_DEPTH; i++) {
                if (taken[i].index < elements) {
                    const crk_zone zone = a.op.finish(a.work, taken[i], values[i], watch);
                    tally.visit(a.work, image, a.pass, zone, taken[i].index, elements);
                }
            }
        }
        tally.flush(&a.work.records.of(image)->pass[a.pass]);
        watch.report(a.work.records.of(image));
    }
}

template <class Op>
struct crk_sweep {
    crk_status prepare(crk_context *context, const char *name, crk_shape swept, int tallied_as) {
        shape = swept;
        pass = tallied_as;
        return kernel.prepare(context, crk_sweep_kernel<Op>, name);
    }

    crk_status launch(const crk_work &work, cudaStream_t stream) const {
        /* Enough elements for each thread to pay for its tally, unless that leaves the GPU idle. */
        const crk_launcher &launcher = kernel.launcher;
        const int64_t steps = crk_ceil_div(crk_pixels(shape), launcher.block);
        const int64_t to_fill = crk_min(steps, crk_ceil_div(launcher.resident, work.count));
        const int blocks = crk_grid_for(launcher, crk_max(steps / 32, to_fill));
        const crk_cursor step = crk_cursor_at((int64_t)blocks * launcher.block, shape);
        return kernel.launch(work.count * blocks, {work, op, shape, pass, blocks, step}, stream);
    }

    Op op;
    crk_shape shape;
    int pass;
    crk_kernel<crk_sweep_arguments<Op>> kernel;
};

#endif
