/* The launches that make a Fourier stage of the kernel of fft.cuh, and their schedules. */
#include "kernels/cuda/fft/task_shape.cuh"

#include "kernels/cuda/plain/fourier.cuh"

struct crk_fft_launch {
    crk_status launch(const crk_job &job, cudaStream_t stream) const {
        crk_fft_arguments a = arguments;
        a.job = job;
        a.planes = (unsigned)job.count * a.slices.value;
        const int behind = (int)crk_min(lag, a.planes);
        const int columns_delay = a.steps[CRK_ROWS].tasks > 0 ? behind : 0;
        const int last_delay = columns_delay + (a.steps[CRK_INVERSE_ROWS].tasks > 0 ? behind : 0);
        a.steps[CRK_COLUMNS].delay = columns_delay;
        a.steps[CRK_INVERSE_ROWS].delay = last_delay;
        a.tickets = (a.planes + last_delay) * a.tasks_per_plane.value;
        CRK_CUDA(cudaMemsetAsync(a.counters, 0, counter_bytes(), stream), "clearing counters");
        const int64_t tasks = (int64_t)a.planes * a.tasks_per_plane.value;
        return kernel.launch(crk_min(tasks, kernel.launcher.resident), a, stream);
    }

    size_t counter_bytes() const {
        return (size_t)(arguments.slots.value + 1) * CRK_COUNTER_STRIDE * sizeof(unsigned);
    }

    int lag; /* planes between one step and the next */
    crk_fft_arguments arguments;
    crk_kernel<crk_fft_arguments> kernel;
};

/* The most are for the crop of a map. */
enum { MOST_LAUNCHES = 4 };

struct crk_fft_state {
    crk_status launch(const crk_job &job, cudaStream_t stream) const {
        for (int i = 0; i < count; i++) {
            CRK_TRY(launches[i].launch(job, stream));
        }
        if (shell_sums.count == 0) {
            return CRK_OK;
        }
        crk_fourier_arguments a = summing;
        a.job = job;
        return shell_sums.launch(a, stream);
    }

    int count;
    crk_fft_launch launches[MOST_LAUNCHES];
    crk_fourier_kernels shell_sums; /* of a spectrum */
    crk_fourier_arguments summing;
};

/* The lag goes up to twice the tasks that the GPU holds at once, as long as the ring stays within
 * half of the L2 cache. A launch with a band needs the cache for that too. */
static int lag_of(const crk_context *context, const crk_fft_launch &fft) {
    const crk_fft_arguments &a = fft.arguments;
    const int resident = fft.kernel.launcher.resident;
    const int least = crk_least_lag(resident, (int)a.tasks_per_plane.value);
    const int most = 2 * resident / (int)a.tasks_per_plane.value + 1;
    if (a.band.spectra != nullptr) {
        return least;
    }
    const int64_t fits = context->l2_bytes / 2 / (CRK_ROLES * a.slot_length * (int)sizeof(float2));
    return (int)crk_max(least, crk_min(most, fits));
}

static void set_sizes(crk_fft_arguments *a, crk_shape shape, crk_factors factors) {
    a->r1 = crk_small_divisor::of(factors.r1);
    a->r2 = crk_small_divisor::of(factors.r2);
    a->stored_columns = crk_small_divisor::of((int)shape.nx / 2 + 1);
    a->pairs = CRK_PAIRS_OF(factors.r1, factors.r2);
    a->line_length = factors.r1 * crk_pitch_of(factors.r2);
    a->slices = crk_divisor::of(a->along_z ? 1 : shape.nz);
}

static crk_plane_lines lines_of(const crk_fft_arguments &a) {
    if (a.along_z) {
        return {{0, a.band.slice_length, 0}};
    }
    return {{a.forward ? a.pairs : 0, crk_bundled(a.columns), a.inverse ? a.pairs : 0}};
}

static void set_steps(crk_fft_arguments *a, crk_factors factors, crk_plane_lines per_task) {
    const crk_plane_lines lines = lines_of(*a);
    int tasks = 0;
    for (int role = 0; role < CRK_ROLES; role++) {
        crk_leg_plan *legs = a->legs + role * CRK_LEGS;
        for (int leg = 0; leg < CRK_LEGS; leg++) {
            legs[leg] = crk_plan_leg(*a, factors, role, leg);
        }
        const bool from_space = legs[CRK_IN_FREQUENCY].from == CRK_IN_EXCHANGE;
        a->steps[role] = {lines.of[role], per_task.of[role],
                          (int)crk_ceil_div(lines.of[role], per_task.of[role]), 0,
                          role * CRK_LEGS + (from_space ? CRK_FROM_SPACE : CRK_IN_FREQUENCY)};
        tasks += a->steps[role].tasks;
    }
    a->tasks_per_plane = crk_divisor::of(tasks);
    a->slot_length = crk_slot_length(lines);
    a->last_bundle = lines.of[CRK_COLUMNS] - CRK_BUNDLE * (a->along_z ? a->band.rows.value : 1);
}

/* Adds a launch for images of this shape, whose `arguments` say what it is to do. */
static crk_status add_launch(crk_context *context, crk_fft_state *state, crk_shape shape,
                             const crk_fft_arguments &arguments) {
    crk_fft_launch *fft = &state->launches[state->count++];
    crk_fft_arguments &a = fft->arguments = arguments;
    const crk_factors factors = crk_factors_of(shape.nx);
    set_sizes(&a, shape, factors);
    const crk_task_shape tasks = crk_shape_tasks(context, shape, a, lines_of(a));
    set_steps(&a, factors, tasks.lines);
    CRK_TRY(fft->kernel.prepare(context, tasks.form.function, tasks.form.name, tasks.block,
                                tasks.shared_bytes));
    CRK_TRY(crk_make_turns(context, factors, &a.turns));
    fft->lag = lag_of(context, *fft);
    a.slots = crk_divisor::of((1 + a.forward + a.inverse) * fft->lag);
    if (!a.along_z) {
        CRK_TRY(crk_own(context, CRK_SCRATCH, &a.ring, (int64_t)a.slots.value * a.slot_length,
                        "spectra"));
    }
    return crk_own_bytes(context, CRK_ON_DEVICE, (void **)&a.counters, fft->counter_bytes(),
                         "counters");
}

static crk_status make_band(crk_context *context, const crk_stage *stage, crk_cuda_op *op,
                            crk_fft_band *band) {
    band->kept = (int)crk_band_rows(stage);
    band->rows = crk_small_divisor::of(band->kept);
    band->slice_length = crk_bundled(stage->columns) * band->kept;
    band->image_length = stage->input.nz * band->slice_length;
    const int64_t bytes = band->image_length * (int64_t)sizeof(float2);
    op->most_images =
        crk_min(op->most_images, crk_images_between_launches(context, bytes, stage->input.nz > 1));
    return crk_own(context, CRK_SCRATCH, &band->spectra, op->most_images * band->image_length,
                   "spectra");
}

/* The columns that apply the gain: in one launch, or in two with a crop between them. */
static crk_status add_filter(crk_context *context, const crk_stage *stage, crk_fft_state *state,
                             const crk_fft_arguments &common) {
    crk_fft_arguments first = common;
    first.along_z = stage->input.nz > 1;
    crk_fft_arguments second = first;
    first.forward = first.applies_gain = true;
    first.inverse = !stage->resizes;
    first.records_mean = stage->withholds_level;
    first.extras =
        (stage->extracts ? CRK_EXTRACTS : 0) | (crk_has_own_gains(stage) ? CRK_OWN_GAINS : 0);
    first.zoned_pass = stage->filters ? CRK_PASS_FILTER : -1;
    first.band_pass = CRK_PASS_CROPPED_OUT;
    CRK_TRY(crk_make_gains(context, stage, &first.filter));
    CRK_TRY(add_launch(context, state, stage->input, first));
    second.inverse = true;
    second.zoned_pass = second.band_pass = CRK_PASS_RESIZE;
    return stage->resizes ? add_launch(context, state, stage->output, second) : CRK_OK;
}

/* A map's slices, into the band or out of it. */
static crk_status add_slices(crk_context *context, const crk_stage *stage, crk_fft_state *state,
                             crk_fft_arguments a, bool forward) {
    a.forward = forward;
    a.inverse = !forward;
    a.band_pass = forward ? CRK_PASS_FORWARD_Y : CRK_PASS_INVERSE_Y;
    return add_launch(context, state, forward ? stage->input : stage->output, a);
}

/* The first half of a filter, and then the plain sums by shell. */
static crk_status add_spectrum(crk_context *context, const crk_stage *stage, crk_cuda_op *op,
                               crk_fft_state *state, crk_fft_arguments a) {
    const int64_t powers = stage->input.ny * crk_power_pitch(stage->input.nx);
    op->most_images =
        crk_min(crk_images_between_launches(context, powers * (int64_t)sizeof(float), true),
                CRK_MOST_PLAIN_IMAGES);
    CRK_TRY(crk_add_shell_sums(context, op->most_images, &state->summing, &state->shell_sums));
    a.band.spectra = (float2 *)state->summing.powers;
    a.band.image_length = powers / 2;
    a.forward = true;
    a.extras = CRK_POWERS;
    a.records_mean = crk_records_mean(stage);
    a.band_pass = CRK_PASS_POWERS;
    return add_launch(context, state, stage->input, a);
}

/* The second half. */
static crk_status add_noise(crk_context *context, const crk_stage *stage, crk_fft_state *state,
                            crk_fft_arguments a) {
    a.inverse = true;
    a.extras = CRK_DRAWS;
    a.band_pass = CRK_PASS_DRAW;
    return add_launch(context, state, stage->output, a);
}

/* Below it there is so little to a task that cuFFT is as fast. */
enum { SMALLEST_SIDE = 24 };

static bool serves(const crk_context *context, const crk_stage *stage) {
    const int64_t from = stage->input.nx;
    const int64_t to = stage->output.nx;
    const bool suits_maps = stage->kind == CRK_OP_FOURIER && !stage->extracts;
    const crk_shape micrograph = stage->window.micrograph;
    return !stage->amplitudes && !stage->table.by_squared_shell && !crk_is_oblong(stage->input) &&
           from >= SMALLEST_SIDE && crk_has_room_for(context, from) &&
           crk_has_room_for(context, to) && (!stage->resizes || to < from) &&
           (stage->input.nz == 1 || suits_maps) && micrograph.nz <= 1 &&
           (micrograph.nx + from) * (micrograph.ny + from) <= INT32_MAX;
}

/* What all of a stage's launches share. `plain` has the stage with its tables on the device. */
static crk_fft_arguments arguments_of(const crk_plain_arguments &plain) {
    const crk_stage &stage = plain.stage;
    crk_fft_arguments a = {};
    a.columns = (int)stage.columns;
    a.cropped_side = (int)stage.output.nx;
    a.subtracts_level = crk_subtracts_level(&stage);
    /* Parting two rows doubles them. */
    a.half_per_pixel = 0.5 / (double)crk_pixels(stage.input);
    a.filter.scale = (float)a.half_per_pixel;
    a.zoned_pass = -1;
    a.window = stage.window;
    a.fill = stage.fill;
    a.fill_value = (float)stage.fill_value;
    a.mirror_gain = stage.mirror_gain;
    a.pixel_weights = stage.pixel_weights;
    a.table = stage.table;
    a.ctf = stage.ctf;
    return a;
}

crk_status crk_tuned_fourier(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    if (context->program->options.cufft_only || !serves(context, stage)) {
        return CRK_OK;
    }
    crk_fft_state *state = nullptr;
    CRK_TRY(
        crk_begin_op(context, op, "our own transforms, of only the columns that are kept", &state));
    CRK_TRY(crk_set_plain_arguments(context, stage, &state->summing));
    crk_fft_arguments a = arguments_of(state->summing);
    /* Tickets have 32 bits. */
    op->most_images = (1 << 20) / stage->input.nz;
    if (stage->kind == CRK_OP_SPECTRUM) {
        return add_spectrum(context, stage, op, state, a);
    }
    if (stage->kind == CRK_OP_NOISE) {
        return add_noise(context, stage, state, a);
    }
    const bool map = stage->input.nz > 1;
    CRK_TRY(map || stage->resizes ? make_band(context, stage, op, &a.band) : CRK_OK);
    CRK_TRY(map ? add_slices(context, stage, state, a, true) : CRK_OK);
    CRK_TRY(add_filter(context, stage, state, a));
    return map ? add_slices(context, stage, state, a, false) : CRK_OK;
}
