/* Tables and schedules for the kernel of fft.cuh. */
#include "kernels/cuda/fft/fft.cuh"

#include "kernels/cuda/level.cuh"

/* One launch: a whole filter, or one half of a crop. */
struct crk_fft_launch {
    crk_status launch(const crk_work &work, cudaStream_t stream) const {
        crk_fft_arguments a = arguments;
        a.work = work;
        const int behind = (int)crk_min(lag, work.count);
        a.delay[CRK_COLUMNS] = a.tasks[CRK_ROWS] > 0 ? behind : 0;
        a.delay[CRK_INVERSE_ROWS] = a.delay[CRK_COLUMNS] + behind;
        a.tickets = (unsigned)(work.count + a.delay[CRK_INVERSE_ROWS]) * a.tasks_per_image;
        CRK_CUDA(cudaMemsetAsync(a.counters, 0, counter_bytes(), stream), "clearing counters");
        return kernel.launch(crk_min(work.count * a.tasks_per_image, kernel.launcher.resident), a,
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
    crk_status launch(const crk_work &work, cudaStream_t stream) const {
        for (int64_t start = 0; start < work.count; start += most_images) {
            const crk_work part = work.part(start, most_images);
            CRK_TRY(first.launch(part, stream));
            CRK_TRY(second.size != nullptr ? second.launch(part, stream) : CRK_OK);
        }
        return CRK_OK;
    }

    crk_fft_launch first, second;
    int64_t most_images;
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

/* Also finds how many columns the filter leaves. There is always one, to carry a NaN through. */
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
    a.columns = 1;
    for (int kx = 0; kx < stored; kx++) {
        for (int ky = 0; ky < side; ky++) {
            const double squared = kx * kx + crk_squared_shell_along(ky, side, side);
            const crk_zone zone = crk_filter_zone(filter, squared);
            gains[ky * stored + kx] = a.scale * crk_filter_gain(filter, zone, squared, side);
            zones[kx * r1 + ky % r1].inside |= (uint32_t)(zone == CRK_INSIDE) << ky / r1;
            zones[kx * r1 + ky % r1].live |= (uint32_t)(zone != CRK_OUTSIDE) << ky / r1;
            a.columns = zone != CRK_OUTSIDE ? kx + 1 : a.columns;
        }
    }
    CRK_TRY(crk_upload(context, &a.zones, zones, stored * r1, "a filter's table"));
    CRK_TRY(crk_upload(context, &a.gains, gains, stored * side, "a filter's table"));
    crk_release(context, zones);
    crk_release(context, gains);
    return CRK_OK;
}

static crk_status make_tables(crk_context *context, const crk_filter *filter, int64_t side,
                              int tallied_as, crk_fft_launch *fft) {
    fft->size = crk_fft_size_for(side);
    fft->side = (int)side;
    fft->arguments.tallied_as = tallied_as;
    CRK_TRY(make_turns(context, fft));
    return make_gains(context, filter, fft);
}

static int64_t bundled(int columns) {
    return crk_ceil_div(columns, CRK_BUNDLE) * CRK_BUNDLE;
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
    const int pairs = crk_pairs_of(size.r1, size.r2);
    const int row_tasks = (int)crk_ceil_div(pairs, a.lines);
    a.tasks[CRK_ROWS] = forward ? row_tasks : 0;
    a.tasks[CRK_COLUMNS] = (int)crk_ceil_div(a.columns, a.lines);
    a.tasks[CRK_INVERSE_ROWS] = inverse ? row_tasks : 0;
    a.tasks_per_image = a.tasks[CRK_ROWS] + a.tasks[CRK_COLUMNS] + a.tasks[CRK_INVERSE_ROWS];
    /* A step should be finished by the time that the next is handed out, so it runs ahead by twice
     * the tasks that the GPU holds at once; by no more, or the ring would leave the cache. */
    fft->lag = 2 * fft->kernel.launcher.resident / a.tasks_per_image + 1;
    a.slots = (1 + forward + inverse) * fft->lag;
    a.slot_length = (int)bundled(a.columns) * 2 * pairs;
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &a.ring, (int64_t)a.slots * a.slot_length, "spectra"));
    return crk_own_bytes(context, CRK_ON_DEVICE, (void **)&a.counters, fft->counter_bytes(),
                         "counters");
}

static crk_status make_crop(crk_context *context, const crk_stage *stage, crk_fft_state *state) {
    const int side = (int)stage->output.nx;
    crk_filter everything = {};
    everything.stop_below = -1;
    everything.pass_to = everything.stop_above = INFINITY;
    CRK_TRY(make_tables(context, &everything, side, CRK_PASS_RESIZE, &state->second));
    crk_fft_arguments &first = state->first.arguments;
    crk_fft_arguments &second = state->second.arguments;
    first.columns = second.columns = min(first.columns, second.columns);
    first.cropped_side = second.cropped_side = side;
    first.cropped.stride = bundled(first.columns) * side;
    state->most_images =
        crk_images_within(128 << 20, first.cropped.stride * (int64_t)sizeof(float2));
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &first.cropped.first,
                    state->most_images * first.cropped.stride, "cropped spectra"));
    second.cropped = first.cropped;
    CRK_TRY(schedule(context, true, false, &state->first));
    return schedule(context, false, true, &state->second);
}

crk_status crk_cuda_own_fourier(crk_context *context, crk_stage *stage, crk_operation *operation) {
    const crk_shape from = stage->input;
    const int64_t to = stage->output.nx;
    if (from.nz != 1 || from.nx != from.ny || crk_fft_size_for(from.nx) == nullptr ||
        crk_fft_size_for(to) == nullptr || (stage->resizes && to >= from.nx)) {
        return CRK_OK;
    }
    crk_fft_state *state = nullptr;
    CRK_TRY(crk_begin_operation(context, operation,
                                "our own transforms, of only the columns that are kept", &state));
    stage->tallies_forward = stage->tallies_inverse = true;
    CRK_TRY(make_tables(context, &stage->filter, from.nx, stage->filters ? CRK_PASS_FILTER : -1,
                        &state->first));
    state->first.arguments.takes_level = crk_needs_level(stage);
    /* Tickets have 32 bits. */
    state->most_images = 1 << 20;
    return stage->resizes ? make_crop(context, stage, state)
                          : schedule(context, true, true, &state->first);
}
