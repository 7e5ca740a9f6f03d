#include "kernels/cuda/fft/task_shape.cuh"

enum { MOST_LINES = 64 };

/* What the driver and the kernel's tickets and counts add to a block's shared memory. */
enum { DRIVERS_BYTES = 1024, SHARED_OVERHEAD = DRIVERS_BYTES + 512 };

static crk_task_shape shape_of(crk_fft_form form, crk_factors factors, int block, int rows,
                               int columns) {
    const int line_length = factors.r1 * crk_pitch_of(factors.r2);
    const int points = max(rows, columns) * line_length;
    return {form, block, {{rows, columns, rows}}, points * sizeof(float2)};
}

static int blocks_at_once(const crk_context *context, const crk_task_shape &shape) {
    const size_t bytes =
        shape.shared_bytes + shape.form.longest_line * sizeof(float2) + SHARED_OVERHEAD;
    const int room = (context->most_shared_bytes + DRIVERS_BYTES) / (int)bytes;
    return min(room, min(shape.form.most_threads, context->most_threads) / shape.block);
}

static crk_task_shape smallest_shape(crk_fft_form form, crk_factors factors) {
    return shape_of(form, factors, CRK_BUNDLE * CRK_LARGEST_FACTOR, CRK_BUNDLE, CRK_BUNDLE);
}

static crk_fft_form general_form(const crk_context *context, crk_factors factors, bool extras) {
    const crk_fft_form lean =
        extras ? crk_lean_fft_form_with_extras(factors) : crk_lean_fft_form(factors);
    return context->on_hopper && lean.function != nullptr ? lean : crk_general_fft_form(factors);
}

bool crk_has_room_for(const crk_context *context, int64_t side) {
    const crk_factors factors = crk_factors_of(side);
    return factors.r1 != 0 &&
           blocks_at_once(context, smallest_shape(general_form(context, factors, true), factors)) >
               0;
}

/* The time for a plane, in no particular unit. A leg takes whole turns of the block, each as long
 * as a thread's points and four more. The powers say what more blocks and more threads on a
 * multiprocessor gain; they are fitted to timings of all sides. */
static double cost_of(const crk_task_shape &shape, int blocks, crk_factors factors,
                      crk_fft_work work, crk_plane_lines lines) {
    const auto task = [&](int count) {
        return crk_ceil_div(count * factors.r2, shape.block) * (factors.r1 + 4) +
               crk_ceil_div(count * factors.r1, shape.block) * (factors.r2 + 4);
    };
    int64_t turns = 0;
    for (int role = 0; role < CRK_ROLES; role++) {
        const int transforms = role == CRK_COLUMNS ? work.forward + work.inverse : 1;
        const int length = shape.lines.of[role];
        turns +=
            transforms * (lines.of[role] / length * task(length) + task(lines.of[role] % length));
    }
    return (double)turns * pow(shape.block, 0.41) / pow(blocks, 0.26);
}

/* What the cost is multiplied by for the ring's share of the L2 cache. The pixels pass through
 * there too, so it begins to spill before it fills that. */
static double overflow_of(const crk_context *context, const crk_task_shape &shape, int blocks,
                          crk_plane_lines lines) {
    int64_t tasks = 0;
    int steps = 0;
    for (int role = 0; role < CRK_ROLES; role++) {
        tasks += crk_ceil_div(lines.of[role], shape.lines.of[role]);
        steps += lines.of[role] > 0;
    }
    const int64_t slots = steps * crk_least_lag(blocks * context->multiprocessors, (int)tasks);
    const double filled =
        (double)slots * crk_slot_length(lines) * sizeof(float2) / context->l2_bytes;
    return filled > 1 ? 2 * filled : fmax(1, filled + 0.4);
}

/* A block that is alone on its multiprocessor would leave it idle at each barrier, so that is the
 * last resort. */
static crk_task_shape cheapest_shape(const crk_context *context, crk_fft_form form,
                                     crk_factors factors, crk_fft_work work,
                                     crk_plane_lines lines) {
    const int pairs = CRK_PAIRS_OF(factors.r1, factors.r2);
    crk_task_shape best = smallest_shape(form, factors);
    double least = INFINITY;
    for (int columns = CRK_BUNDLE; columns <= MOST_LINES; columns += CRK_BUNDLE) {
        for (int rows = 4; rows <= crk_min(pairs, MOST_LINES); rows++) {
            for (int block = 64; block <= form.most_threads / 2; block += 32) {
                const crk_task_shape shape = shape_of(form, factors, block, rows, columns);
                const int blocks = blocks_at_once(context, shape);
                if (blocks < 2) {
                    continue;
                }
                /* Of equals, the longest tasks are the fewest. */
                const double cost = cost_of(shape, blocks, factors, work, lines) *
                                    overflow_of(context, shape, blocks, lines);
                if (cost <= least) {
                    least = cost;
                    best = shape;
                }
            }
        }
    }
    return best;
}

crk_task_shape crk_shape_tasks(const crk_context *context, crk_shape shape, crk_fft_work work,
                               crk_plane_lines lines) {
    const crk_factors factors = crk_factors_of(shape.nx);
    const bool extras = work.extras != 0;
    const crk_fft_form fixed =
        extras ? crk_fixed_fft_form_with_extras(factors) : crk_fixed_fft_form(factors);
    if (fixed.function != nullptr && shape.nz == 1 && context->on_hopper) {
        return shape_of(fixed, factors, fixed.block, fixed.lines, fixed.lines);
    }
    return cheapest_shape(context, general_form(context, factors, extras), factors, work, lines);
}
