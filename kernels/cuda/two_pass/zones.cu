#include "kernels/cuda/two_pass/zones.cuh"

#include "kernels/shared/geometry.h"

/* The table of up to 512 x 512 pixels stays in cache. */
enum { CACHED_SPANS = 256 };

/* `weights` is at the fragment's pixel 0. */
static __device__ crk_fragment_zones classify_fragment(const crk_classify_arguments &a,
                                                       const crk_region &region, int64_t first,
                                                       float *weights) {
    const int width = a.tiling.width;
    const int length = crk_fragment_length(first, a.tiling.pixels, width);
    crk_fragment_zones zones = {0, 0};
    crk_cursor at = crk_cursor_at(first, a.shape);
    for (int bit = 0; bit < length; bit += width) {
#pragma unroll 1
        for (int i = 0; i < width; i++) {
            const int offset = bit * CRK_LANES + i;
            const float w =
                weights != nullptr && a.weights_given
                    ? weights[offset]
                    : crk_weight(&region, crk_distances_at(&region, a.shape, at.x + i, at.y, at.z));
            zones.weighted |= (uint32_t)(w > 0) << (bit + i);
            zones.kept |= (uint32_t)(w < 1) << (bit + i);
            if (w > 0 && w < 1 && weights != nullptr) {
                weights[offset] = w;
            }
        }
        at = crk_cursor_after(at, a.step, a.shape);
    }
    return zones;
}

__global__ void crk_classify_kernel(const crk_classify_arguments a) {
    const int64_t fragments = a.tiling.spans * CRK_LANES;
    for (int64_t entry = crk_first_index(); entry < a.job.count * fragments;
         entry += crk_grid_size()) {
        const int64_t image = entry / fragments;
        const int64_t span = entry % fragments / CRK_LANES;
        const int64_t first = crk_fragment_first(span, entry % CRK_LANES, a.tiling.width);
        crk_region region = crk_copy_region(a.job, image, a.region);
        if (a.measured_part) {
            crk_keep_measured_part(&region);
        }
        float *weights = a.table.weights != nullptr
                             ? a.table.weights + image * a.tiling.spans * CRK_SPAN_PIXELS + first
                             : nullptr;
        const crk_fragment_zones zones = classify_fragment(a, region, first, weights);
        a.table.zones[entry] = zones;
        if (a.table.varied != nullptr && zones.outside() != ~0U) {
            atomicOr(a.table.varied + span / 32, 1U << span % 32);
        }
    }
}

static crk_status classify(const crk_zones &zones, const crk_classify_arguments &a,
                           cudaStream_t stream) {
    return zones.kernel.launch_threads(a.job.count * a.tiling.spans * CRK_LANES, a, stream);
}

crk_status crk_zones::prepare(crk_context *context, const crk_stage *stage,
                              const crk_region &region, crk_table_use use, int64_t most_images) {
    crk_classify_arguments &a = arguments;
    a.shape = stage->input;
    a.tiling = crk_tiling_of(a.shape);
    a.step = crk_cursor_at(CRK_LANES * a.tiling.width, a.shape);
    a.job.count = 1;
    a.region = region;
    a.measured_part = use == CRK_TABLE_MEASURED;
    a.weights_given = use != CRK_TABLE_PARTICLE && stage->weights != nullptr;
    CRK_TRY(kernel.prepare(context, crk_classify_kernel, "classify"));

    const bool own = stage->per_image >= 0;
    const crk_place place = own ? CRK_SCRATCH : CRK_ON_DEVICE;
    const int64_t spans = (own ? most_images : 1) * a.tiling.spans;
    a.table.image_stride = own ? (unsigned)a.tiling.spans : 0;
    CRK_TRY(crk_own(context, place, &a.table.zones, spans * CRK_LANES, "a mask's table"));
    if (!own && spans > CACHED_SPANS) {
        CRK_TRY(crk_own(context, CRK_ON_DEVICE, &a.table.varied, crk_ceil_div(spans, 32),
                        "a mask's table"));
    }
    if (a.weights_given) {
        CRK_TRY(crk_upload(context, (const float **)&a.table.weights, stage->weights,
                           a.tiling.pixels, "a mask"));
    } else if (use != CRK_TABLE_PARTICLE) {
        CRK_TRY(
            crk_own(context, place, &a.table.weights, spans * CRK_SPAN_PIXELS, "a mask's weights"));
    }
    return own ? CRK_OK : classify(*this, a, context->stream);
}

crk_status crk_zones::update(const crk_job &job, cudaStream_t stream) const {
    if (arguments.table.image_stride == 0) {
        return CRK_OK;
    }
    crk_classify_arguments a = arguments;
    a.job = job;
    return classify(*this, a, stream);
}
