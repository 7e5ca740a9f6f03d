/* Launches the plain kernels. */
#include "kernels/cuda/plain/sums.cuh"

dim3 crk_plain_grid(const crk_launcher &launcher, int64_t images, int64_t elements,
                    int64_t per_thread) {
    const int64_t steps = crk_ceil_div(elements, launcher.block);
    const int64_t wanted = crk_max(crk_max(steps / per_thread, launcher.resident / images), 1);
    return {(unsigned)crk_min(steps, crk_grid_for(launcher, wanted)), (unsigned)images};
}

/* The order of a sum follows from the grid, so this one follows from the shape alone. */
static int summing_blocks(const crk_launcher &launcher, int64_t pixels) {
    enum { MOST_BLOCKS = 1024 };
    const int64_t steps = crk_ceil_div(pixels, launcher.block);
    const int64_t wanted = launcher.forced_grid > 0 ? launcher.forced_grid
                                                    : crk_ceil_div(steps, CRK_ELEMENTS_PER_THREAD);
    return (int)crk_min(crk_min(wanted, steps), MOST_BLOCKS);
}

/* Enough threads for one map to be quick, and few enough for one more to add up their sums. */
static int summing_threads(int64_t pixels) {
    enum { PIXELS_EACH = 256, MOST_THREADS = 8192 };
    return (int)crk_min(crk_round_up(crk_ceil_div(pixels, PIXELS_EACH), 32), MOST_THREADS);
}

crk_status crk_set_plain_arguments(crk_context *context, const crk_stage *stage,
                                   crk_plain_arguments *arguments) {
    arguments->stage = *stage;
    arguments->scan_all = context->program->options.scan_all != 0;
    crk_stage &own = arguments->stage;
    const int64_t pixels = crk_pixels(stage->input);
    if (stage->pixel_weights != nullptr) {
        own.weights = nullptr;
        CRK_TRY(
            crk_upload_once(context, &own.pixel_weights, stage->pixel_weights, pixels, "a mask"));
    } else if (stage->weights != nullptr) {
        CRK_TRY(crk_upload(context, &own.weights, stage->weights, pixels, "a mask"));
    }
    const int64_t values = crk_max(stage->table.groups, 1) * stage->table.shells;
    return stage->table.values != nullptr
               ? crk_upload(context, &own.table.values, stage->table.values, values, "a table")
               : CRK_OK;
}

struct crk_plain_state {
    dim3 grid_of(int index, int64_t images) const {
        const crk_launcher &launcher = kernels[index].launcher;
        switch (loops[index]) {
        case CRK_SUMMING:
            return {(unsigned)arguments.parts, (unsigned)images};
        case CRK_OVER_PARTS:
            return crk_plain_grid(launcher, images, arguments.parts, 1);
        case CRK_OVER_IMAGES:
            return crk_plain_grid(launcher, 1, images, 1);
        default:
            return crk_plain_grid(launcher, images, crk_pixels(arguments.stage.output));
        }
    }

    crk_status launch(const crk_job &job, cudaStream_t stream) const {
        crk_plain_arguments a = arguments;
        a.job = job;
        for (int index = 0; index < count; index++) {
            CRK_TRY(
                crk_launch_grid(kernels[index].launcher, grid_of(index, job.count), &a, stream));
        }
        return CRK_OK;
    }

    crk_plain_arguments arguments;
    int count;
    crk_kernel<crk_plain_arguments> kernels[3];
    crk_plain_loop loops[3];
};

crk_status crk_make_plain(crk_context *context, const crk_stage *stage, crk_cuda_op *op,
                          std::initializer_list<crk_plain_kernel> kernels) {
    crk_plain_state *state = nullptr;
    CRK_TRY(crk_begin_op(context, op, "plain grid-stride kernels", &state));
    crk_plain_arguments &a = state->arguments;
    CRK_TRY(crk_set_plain_arguments(context, stage, &a));
    op->most_images = CRK_MOST_PLAIN_IMAGES;
    for (const crk_plain_kernel &wanted : kernels) {
        if (!wanted.needed) {
            continue;
        }
        state->loops[state->count] = wanted.loop;
        crk_kernel<crk_plain_arguments> &kernel = state->kernels[state->count++];
        CRK_TRY(kernel.prepare(context, wanted.function, wanted.name));
        if (wanted.loop == CRK_SUMMING || wanted.loop == CRK_OVER_PARTS) {
            const int64_t pixels = crk_pixels(stage->input);
            const bool of_blocks = wanted.loop == CRK_SUMMING;
            a.parts = of_blocks ? summing_blocks(kernel.launcher, pixels) : summing_threads(pixels);
            /* It takes some 2^19 threads to fill a GPU. */
            op->most_images =
                crk_images_within(of_blocks ? CRK_MOST_PLAIN_IMAGES : 1 << 19, a.parts);
            CRK_TRY(crk_own(context, CRK_SCRATCH, &a.partial_sums,
                            op->most_images * a.parts * CRK_MOST_SUMS, "partial sums"));
        }
    }
    return CRK_OK;
}
