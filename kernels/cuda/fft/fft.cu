/* Tables and schedules for the kernel of fft.cuh. */
#include "kernels/cuda/fft/fft.cuh"

#include "kernels/shared/gain.h"

/* One launch: a whole filter, or one half of a crop. */
struct crk_fft_launch {
    crk_status launch(const crk_job &job, cudaStream_t stream) const {
        crk_fft_arguments a = arguments;
        a.job = job;
        const int behind = (int)crk_min(lag, job.count);
        a.delay[CRK_COLUMNS] = a.tasks[CRK_ROWS] > 0 ? behind : 0;
        a.delay[CRK_INVERSE_ROWS] = a.delay[CRK_COLUMNS] + behind;
        a.tickets = (unsigned)(job.count + a.delay[CRK_INVERSE_ROWS]) * a.tasks_per_image;
        CRK_CUDA(cudaMemsetAsync(a.counters, 0, counter_bytes(), stream), "clearing counters");
        return kernel.launch(crk_min(job.count * a.tasks_per_image, kernel.launcher.resident), a,
                             stream);
    }

    size_t counter_bytes() const {
        return (size_t)(arguments.slots + 1) * CRK_COUNTER_STRIDE * sizeof(unsigned);
    }

    const crk_fft_size *size;
    int side;
    int lag; /* images between one step and the next */
    crk_fft_arguments arguments;
    crk_kernel<crk_fft_arguments> kernel;
};

struct crk_fft_state {
    crk_status launch(const crk_job &job, cudaStream_t stream) const {
        CRK_TRY(first.launch(job, stream));
        return second.size != nullptr ? second.launch(job, stream) : CRK_OK;
    }

    crk_fft_launch first, second;
};

static crk_status make_turns(crk_context *context, crk_fft_launch *fft) {
    const int side = fft->side;
    const int r2 = fft->size->r2;
    float2 *turns = nullptr;
    CRK_TRY(crk_own(context, CRK_ON_HOST, &turns, side, "a transform's table"));
    for (int i = 0; i < side; i++) {
        const int product = i / r2 * (i % r2);
        const double angle = -2 * M_PI * product / side;
        turns[i] = {(float)cos(angle), (float)sin(angle)};
    }
    return crk_upload(context, &fft->arguments.turns, turns, side, "a transform's table");
}

static crk_status make_gains(crk_context *context, const crk_filter *filter, crk_fft_launch *fft) {
    crk_fft_arguments &a = fft->arguments;
    const int side = fft->side;
    const int stored = side / 2 + 1;
    const int r1 = fft->size->r1;
    crk_column_zones *zones = nullptr;
    float *gains = nullptr;
    CRK_TRY(crk_own(context, CRK_ON_HOST, &zones, stored * r1, "a filter's table"));
    CRK_TRY(crk_own(context, CRK_ON_HOST, &gains, stored * side, "a filter's table"));
    /* Parting two rows doubles them. */
    a.scale = (float)(0.5 / side / side);
    a.inside_varies = filter->has_bfactor ? ~0U : 0;
    for (int kx = 0; kx < stored; kx++) {
        for (int ky = 0; ky < side; ky++) {
            const double squared = kx * kx + crk_squared_shell_along(ky, side, side);
            const crk_zone zone = crk_filter_zone(filter, squared);
            gains[ky * stored + kx] = a.scale * crk_filter_gain(filter, zone, squared, side);
            zones[kx * r1 + ky % r1].inside |= (uint32_t)(zone == CRK_INSIDE) << ky / r1;
            zones[kx * r1 + ky % r1].live |= (uint32_t)(zone != CRK_OUTSIDE) << ky / r1;
        }
    }
    CRK_TRY(crk_upload(context, &a.zones, zones, stored * r1, "a filter's table"));
    CRK_TRY(crk_upload(context, &a.gains, gains, stored * side, "a filter's table"));
    crk_release(context, zones);
    crk_release(context, gains);
    return CRK_OK;
}

/* One launch works at the size of the stage's input or of its output. */
static crk_status begin_launch(crk_context *context, const crk_stage *stage, int64_t side,
                               int zoned_pass, crk_fft_launch *fft) {
    fft->size = crk_fft_size_for(side);
    fft->side = (int)side;
    fft->arguments.zoned_pass = zoned_pass;
    fft->arguments.columns = (int)stage->columns;
    return make_turns(context, fft);
}

static int64_t bundled(int columns) {
    return crk_round_up(columns, CRK_BUNDLE);
}

/* A step should be finished by the time that the next is handed out, so it runs ahead by more than
 * the tasks that the GPU holds at once: twice as many if the ring then stays within half of the L2
 * cache, and otherwise down to one and a half times. A crop needs the cache for its output. */
static int lag_of(const crk_context *context, const crk_fft_launch &fft, bool whole_filter) {
    const crk_fft_arguments &a = fft.arguments;
    const int resident = fft.kernel.launcher.resident;
    const int least = 3 * resident / 2 / a.tasks_per_image + 1;
    const int most = 2 * resident / a.tasks_per_image + 1;
    const int64_t fits = context->l2_bytes / 2 / (CRK_ROLES * a.slot_length * (int)sizeof(float2));
    return whole_filter ? (int)crk_max(least, crk_min(most, fits)) : least;
}

static crk_status schedule(crk_context *context, bool forward, bool inverse, crk_fft_launch *fft) {
    const crk_fft_size &size = *fft->size;
    crk_fft_arguments &a = fft->arguments;
    const int line_bytes = size.r1 * crk_pitch_of(size.r2) * (int)sizeof(float2);
    /* Long tasks are faster, but only if a multiprocessor has room for several. */
    const int cut =
        size.lines > CRK_BUNDLE && 3 * size.lines * line_bytes > context->most_shared_bytes ? 2 : 1;
    a.lines = size.lines / cut;
    CRK_TRY(fft->kernel.prepare(context, size.function, size.name, size.block / cut,
                                (size_t)a.lines * line_bytes));
    const int pairs = CRK_PAIRS_OF(size.r1, size.r2);
    const int row_tasks = (int)crk_ceil_div(pairs, a.lines);
    a.tasks[CRK_ROWS] = forward ? row_tasks : 0;
    a.tasks[CRK_COLUMNS] = (int)crk_ceil_div(a.columns, a.lines);
    a.tasks[CRK_INVERSE_ROWS] = inverse ? row_tasks : 0;
    a.tasks_per_image = a.tasks[CRK_ROWS] + a.tasks[CRK_COLUMNS] + a.tasks[CRK_INVERSE_ROWS];
    a.slot_length = (int)bundled(a.columns) * 2 * pairs;
    fft->lag = lag_of(context, *fft, forward && inverse);
    a.slots = (1 + forward + inverse) * fft->lag;
    CRK_TRY(crk_own(context, CRK_SCRATCH, &a.ring, (int64_t)a.slots * a.slot_length, "spectra"));
    return crk_own_bytes(context, CRK_ON_DEVICE, (void **)&a.counters, fft->counter_bytes(),
                         "counters");
}

static crk_status make_crop(crk_context *context, const crk_stage *stage, crk_cuda_op *op,
                            crk_fft_state *state) {
    const int side = (int)stage->output.nx;
    CRK_TRY(begin_launch(context, stage, side, CRK_PASS_RESIZE, &state->second));
    CRK_TRY(schedule(context, true, false, &state->first));
    CRK_TRY(schedule(context, false, true, &state->second));
    crk_fft_arguments &first = state->first.arguments;
    crk_fft_arguments &second = state->second.arguments;
    first.cropped_side = second.cropped_side = side;
    first.cropped_length = second.cropped_length = (int)bundled(first.columns) * side;
    op->most_images = crk_images_within(128 << 20, first.cropped_length * (int64_t)sizeof(float2));
    CRK_TRY(crk_own(context, CRK_SCRATCH, &first.cropped, op->most_images * first.cropped_length,
                    "cropped spectra"));
    second.cropped = first.cropped;
    return CRK_OK;
}

crk_status crk_tuned_fourier(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    const crk_shape from = stage->input;
    const int64_t to = stage->output.nx;
    if (context->program->options.cufft_only || from.nz != 1 || from.nx != from.ny ||
        crk_fft_size_for(from.nx) == nullptr || crk_fft_size_for(to) == nullptr ||
        (stage->resizes && to >= from.nx)) {
        return CRK_OK;
    }
    crk_fft_state *state = nullptr;
    CRK_TRY(
        crk_begin_op(context, op, "our own transforms, of only the columns that are kept", &state));
    CRK_TRY(begin_launch(context, stage, from.nx, stage->filters ? CRK_PASS_FILTER : -1,
                         &state->first));
    CRK_TRY(make_gains(context, &stage->filter, &state->first));
    crk_fft_arguments &a = state->first.arguments;
    a.uncropped_columns = (int)to / 2 + 1;
    a.subtracts_level = crk_subtracts_level(stage);
    a.withholds_level = stage->withholds_level;
    /* Tickets have 32 bits. */
    op->most_images = 1 << 20;
    return stage->resizes ? make_crop(context, stage, op, state)
                          : schedule(context, true, true, &state->first);
}
