#include "kernels/cuda/two_pass/launch.cuh"

#include "kernels/cuda/runtime/scope.cuh"
#include "kernels/shared/geometry.h"

typedef crk_kernel<crk_two_pass_arguments> two_pass_kernel;

/* Scratch is for this many tiles, which is a gigabyte of small images. */
enum { SCRATCH_TILES = 1 << 18 };

struct crk_two_pass_state {
    crk_status launch(const crk_job &job, cudaStream_t stream) const;
    crk_status launch_both(crk_two_pass_arguments a, cudaStream_t stream) const;

    bool prefers_clusters(const crk_two_pass_arguments &a) const;

    crk_two_pass_arguments arguments;
    crk_zones tables[3];
    two_pass_kernel measure, apply;
    two_pass_kernel both_in_place, both_copying,
        both_shared; /* one kernel, in blocks of three sizes */
    two_pass_kernel clustered;
    crk_cluster_form cluster_form;
    crk_kernel<crk_two_stages> joined;
    int columns;
    int64_t most_images;
    bool scan_all, per_image, has_both;
};

static int64_t warps_of(const two_pass_kernel &kernel) {
    return crk_max(kernel.launcher.block / CRK_LANES, 1);
}

/* Images too few to fill half of the GPU are each shared among as many small blocks as they have
 * work for, and as the GPU holds at once. */
crk_status crk_two_pass_state::launch_both(crk_two_pass_arguments a, cudaStream_t stream) const {
    const int64_t images = a.job.count;
    const two_pass_kernel &whole = a.writes_inside != 0 ? both_copying : both_in_place;
    if (both_shared.launcher.cooperative && images <= most_images &&
        2 * images <= whole.launcher.resident && crk_has_whole_device(stream)) {
        while (warps_of(both_shared) << a.parts_log2 < a.tiling.tiles &&
               images << (a.parts_log2 + 1) <= both_shared.launcher.resident) {
            a.parts_log2++;
        }
    }
    return (a.parts_log2 > 0 ? both_shared : whole).launch(images << a.parts_log2, a, stream);
}

/* It is taken for the sizes where it is faster, and for any batch that the GPU holds all at once:
 * that is bound by latency, of which this kernel has least. */
bool crk_two_pass_state::prefers_clusters(const crk_two_pass_arguments &a) const {
    const int most =
        a.writes_inside != 0 ? cluster_form.spans_copying : cluster_form.spans_in_place;
    return clustered.launcher.resident > 0 && a.aligned &&
           (a.tiling.spans <= most ||
            a.job.count * clustered.launcher.cluster <= clustered.launcher.resident);
}

/* A few images pay for a cluster's start. With more, the slowest clusters would end alone. */
static unsigned clusters_for(const crk_launcher &launcher, const crk_two_pass_arguments &a) {
    const int64_t at_once = launcher.resident / launcher.cluster;
    const int turns = a.tiling.spans <= 64 ? 2 : 4;
    const int64_t waves = crk_ceil_div(a.job.count, at_once * turns);
    const int grid =
        crk_grid_for(launcher, crk_min(a.job.count, waves * at_once) * launcher.cluster);
    return grid / launcher.cluster;
}

static crk_status launch_tiles(const two_pass_kernel &kernel, const crk_two_pass_arguments &a,
                               int64_t tiles, cudaStream_t stream) {
    return kernel.launch(a.job.count * crk_ceil_div(tiles, warps_of(kernel)), a, stream);
}

static crk_two_pass_arguments arguments_for(const void *state, const crk_job &job) {
    crk_two_pass_arguments a = ((const crk_two_pass_state *)state)->arguments;
    const char *input = job.operands[CRK_OPERAND_INPUT].first;
    const char *output = job.operands[CRK_OPERAND_OUTPUT].first;
    a.job = job;
    a.writes_inside = input != output ? ~0U : 0;
    a.apply_reads_inside |= a.writes_inside;
    a.aligned = ((uintptr_t)input | (uintptr_t)output) % 16 == 0;
    a.crowds_cache &= a.aligned;
    return a;
}

crk_status crk_two_pass_state::launch(const crk_job &job, cudaStream_t stream) const {
    crk_two_pass_arguments a = arguments_for(this, job);
    for (const crk_zones &table : tables) {
        CRK_TRY(table.update(job, stream));
    }
    if (prefers_clusters(a) && crk_has_whole_device(stream)) {
        a.clusters = clusters_for(clustered.launcher, a);
        return clustered.launch(a.clusters * clustered.launcher.cluster, a, stream);
    }
    if (has_both) {
        return launch_both(a, stream);
    }
    if (a.measures) {
        a.parts = (unsigned)crk_ceil_div(a.tiling.tiles, warps_of(measure));
        CRK_TRY(launch_tiles(measure, a, a.tiling.tiles, stream));
    }
    return a.writes ? launch_tiles(apply, a, a.apply_tiles, stream) : CRK_OK;
}

static crk_status launch_joined(const void *self, const crk_job &job, const void *next,
                                const crk_job &next_job, cudaStream_t stream, bool *launched) {
    const auto *state = (const crk_two_pass_state *)self;
    crk_two_stages both = {arguments_for(self, job), arguments_for(next, next_job)};
    *launched = both.first.aligned && crk_has_whole_device(stream);
    if (!*launched) {
        return CRK_OK;
    }
    /* Both have the same particle, and the second fetches the first one's next image. */
    CRK_TRY(state->tables[CRK_TABLE_PARTICLE].update(job, stream));
    both.second.measured = both.second.applied = both.first.measured;
    both.second.job.operands[CRK_OPERAND_INPUT] = job.operands[CRK_OPERAND_INPUT];
    const crk_launcher &launcher = state->joined.launcher;
    both.first.clusters = both.second.clusters = clusters_for(launcher, both.first);
    return state->joined.launch(both.first.clusters * launcher.cluster, both, stream);
}

static void copy_settings(const crk_stage *stage, crk_two_pass_arguments *a) {
    a->tiling = crk_tiling_of(stage->input);
    /* So much of a small map is edge that one block would spend its time waiting for the weights.
     */
    if (stage->kind == CRK_OP_MASK && stage->input.nz > 1 && a->tiling.spans > CRK_SLOTS / 2 &&
        a->tiling.spans <= CRK_SLOTS) {
        a->tiling.tiles = a->tiling.tiles / 4 | 1;
    }
    a->rows = crk_rows::of(stage->input);
    /* Short tasks even out the load. An odd count keeps a tile off the same rows of each slice. */
    a->apply_tiles = (unsigned)(a->tiling.spans <= CRK_MOST_TILES
                                    ? a->tiling.spans
                                    : crk_max(a->tiling.tiles, a->tiling.spans / 2 | 1));
    a->measures = stage->measures;
    a->writes = stage->writes;
    a->ramp = stage->ramp;
    a->negate = stage->negate;
    a->withholds_level = stage->withholds_level;
    a->fill = stage->fill;
    a->fill_is_aligned = stage->follows_noise && crk_pixels(stage->input) % 4 == 0;
    a->fill_value = (float)stage->fill_value;
    a->white_dust = stage->white_dust;
    a->black_dust = stage->black_dust;
    a->fused_centroid_x = stage->fused_centroid_x;
    a->fused_centroid_y = stage->fused_centroid_y;
    a->region = stage->region;
}

static crk_status prepare_table(crk_context *context, const crk_stage *stage,
                                crk_two_pass_state *state, const crk_region &region,
                                crk_table_use use, crk_zone_table *table) {
    CRK_TRY(state->tables[use].prepare(context, stage, region, use, state->most_images));
    *table = state->tables[use].arguments.table;
    return CRK_OK;
}

static crk_status prepare_tables(crk_context *context, const crk_stage *stage,
                                 crk_two_pass_state *state) {
    crk_two_pass_arguments &a = state->arguments;
    if (stage->kind != CRK_OP_MASK) {
        CRK_TRY(
            prepare_table(context, stage, state, stage->region, CRK_TABLE_PARTICLE, &a.measured));
        a.applied = a.measured;
    }
    if (stage->kind != CRK_OP_MASK && !stage->fused) {
        return CRK_OK;
    }
    const crk_region &mask = stage->kind == CRK_OP_MASK ? stage->region : stage->fused_mask;
    const bool tube = stage->weights == nullptr && crk_has_tube(&mask);
    /* The filament beyond a helical mask's sphere is in no pass's sums. */
    a.apply_reads_outside = state->scan_all || (tube && stage->measures) ? ~0U : 0;
    crk_zone_table *background = stage->fused ? &a.mask_measured : &a.measured;
    if (stage->writes) {
        CRK_TRY(prepare_table(context, stage, state, mask, CRK_TABLE_APPLIED, &a.applied));
        *background = a.applied;
    }
    if (stage->measures && (tube || !stage->writes)) {
        CRK_TRY(prepare_table(context, stage, state, mask, CRK_TABLE_MEASURED, background));
    }
    return CRK_OK;
}

/* Leaves the kernel out if the GPU, the shape or a forced launch does not suit it. */
template <class Arguments>
static crk_status prepare_clustered(crk_context *context, const crk_two_pass_state *state,
                                    crk_kernel<Arguments> *kernel, void (*function)(Arguments),
                                    const char *name) {
    const crk_options &options = context->program->options;
    const crk_tiling &tiling = state->arguments.tiling;
    const int wanted = tiling.tiles <= 16 ? min(tiling.tiles, 4) : tiling.tiles <= 64 ? 8 : 16;
    const int block = options.block_threads > 0 ? options.block_threads : wanted * CRK_LANES;
    const int cluster = (int)crk_ceil_div(tiling.spans * CRK_LANES, block);
    if (function == nullptr || !context->on_hopper || !state->has_both || tiling.width != 4 ||
        block % CRK_LANES != 0 || cluster > CRK_LARGEST_CLUSTER ||
        options.grid_blocks % cluster != 0) {
        return CRK_OK;
    }
    const size_t bytes = (size_t)block * (CRK_FRAGMENT_PIXELS + 1) * sizeof(float) +
                         (size_t)2 * tiling.tiles * state->columns * sizeof(double);
    return kernel->prepare(context, function, name, block, bytes, cluster);
}

crk_status crk_join_clustered(crk_context *context, crk_cuda_op *op,
                              void (*function)(crk_two_stages), const char *name) {
    auto *state = (crk_two_pass_state *)op->state;
    CRK_TRY(prepare_clustered(context, state, &state->joined, function, name));
    op->launch_joined = state->joined.launcher.resident > 0 ? launch_joined : nullptr;
    return CRK_OK;
}

static crk_status prepare_kernels(crk_context *context, const crk_two_pass_kernels &kernels,
                                  crk_two_pass_state *state) {
    const crk_two_pass_arguments &a = state->arguments;
    const int form = a.tiling.width == 4;
    const int tiles = a.tiling.tiles;
    const size_t slot_bytes = (size_t)crk_min(tiles, CRK_SLOTS) * kernels.columns * sizeof(double);
    const auto prepare = [&](two_pass_kernel *kernel, const crk_by_width &forms, int warps,
                             size_t bytes) {
        return kernel->prepare(context, forms.function[form], forms.name[form], warps * CRK_LANES,
                               bytes);
    };
    state->has_both = a.measures && a.writes && kernels.both.function[form] != nullptr &&
                      a.tiling.spans <= CRK_SLOTS && tiles == a.tiling.spans;
    if (state->has_both) {
        /* Larger blocks keep fewer images in the cache at once, but a warp needs two spans to make
         * up for its waiting between the passes. */
        int useful = tiles >= 64 ? 32 : tiles >= 32 ? 16 : min(tiles, 8);
        CRK_TRY(prepare(&state->both_copying, kernels.both, 32, slot_bytes));
        if (state->both_copying.launcher.block < 32 * CRK_LANES) {
            useful = min(useful, 8); /* with more registers, only small blocks fill the GPU */
        }
        CRK_TRY(prepare(&state->both_shared, kernels.both, min(tiles, 4), slot_bytes));
        state->both_shared.launcher.cooperative =
            context->cooperates && context->program->options.grid_blocks == 0;
        CRK_TRY(prepare(&state->both_copying, kernels.both, min(useful, kernels.warps_copying),
                        slot_bytes));
        CRK_TRY(prepare(&state->both_in_place, kernels.both, min(useful, kernels.warps_in_place),
                        slot_bytes));
        state->cluster_form = kernels.clustered;
        return prepare_clustered(context, state, &state->clustered, kernels.clustered.function,
                                 kernels.clustered.name);
    }
    if (a.measures) {
        CRK_TRY(prepare(&state->measure, kernels.measure, min(tiles, 8), slot_bytes));
    }
    if (a.writes) {
        CRK_TRY(prepare(&state->apply, kernels.apply, 8, 0));
    }
    return CRK_OK;
}

/* For how many images there are tables at once, if each has its own. A mask's is as large as its
 * image. There is room for 64 MB of pixels, or for long runs, where each turn leaves the GPU part
 * idle for 20 microseconds, for 256 MB of masks and a gigabyte otherwise. */
static int64_t own_tables(const crk_context *context, const crk_stage *stage,
                          const crk_tiling &tiling) {
    const int64_t few = crk_images_within(SCRATCH_TILES / 16, tiling.spans);
    const int64_t many =
        crk_images_within(SCRATCH_TILES / (stage->kind == CRK_OP_MASK ? 4 : 1), tiling.spans);
    return crk_expects_more_than(context, 4 * few) ? many : few;
}

crk_status crk_make_two_pass(crk_context *context, const crk_stage *stage,
                             const crk_two_pass_kernels &kernels, crk_cuda_op *op) {
    crk_two_pass_state *state = nullptr;
    CRK_TRY(crk_begin_op(context, op, "one pass, a warp for each tile", &state));
    crk_two_pass_arguments &a = state->arguments;
    copy_settings(stage, &a);
    state->scan_all = context->program->options.scan_all != 0;
    a.apply_reads_inside = state->scan_all ? ~0U : 0;
    a.measure_reads_inside = state->scan_all && !stage->writes ? ~0U : 0;
    a.crowds_cache = context->on_hopper && a.tiling.spans >= 64;
    state->columns = kernels.columns;
    state->per_image = stage->per_image >= 0;
    state->most_images = state->per_image ? own_tables(context, stage, a.tiling)
                                          : crk_images_within(SCRATCH_TILES, a.tiling.tiles);
    CRK_TRY(prepare_kernels(context, kernels, state));
    /* The kernel of both passes needs scratch only for the few images that it shares out. */
    op->most_images = state->per_image || !state->has_both ? state->most_images : 1 << 30;
    CRK_TRY(prepare_tables(context, stage, state));
    if (!stage->measures) {
        return CRK_OK;
    }
    if (stage->writes) {
        op->description =
            state->has_both ? "two passes in one kernel" : "two passes, a warp for each tile";
    }
    CRK_TRY(crk_own(context, CRK_SCRATCH, &a.terms, state->most_images, "partial sums"));
    return crk_own(context, CRK_SCRATCH, &a.tile_sums,
                   state->most_images * a.tiling.tiles * kernels.columns, "partial sums");
}
